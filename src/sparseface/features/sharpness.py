"""A measure of sharpness that noise does not raise."""

import numpy as np

from sparseface.features.config import FEATURE_CONFIG
from sparseface.features.resize import THUMBNAIL_SIZE
from sparseface.utils.typing import Array, Float32Array


def compute_thumbnail_sharpness(faces: Array) -> Float32Array:
    """Compute the fraction of the gradient amplitude that is fine detail.

    White noise has equal power at every frequency, so its power is measured at the highest
    frequencies and subtracted from the others.

    Parameters
    ----------
    faces : ndarray of shape (face_count, THUMBNAIL_SIZE, THUMBNAIL_SIZE)
        Non-negative pixels.

    Returns
    -------
    ndarray of shape (face_count,)
        Between 0 and 1, and 0 for a constant image.
    """
    axis_frequencies = np.arange(THUMBNAIL_SIZE, dtype=np.float32) / THUMBNAIL_SIZE
    phases = np.pi * np.outer(axis_frequencies, np.arange(THUMBNAIL_SIZE, dtype=np.float32) + 0.5)
    dct_basis = np.cos(phases)
    dct_basis /= np.linalg.norm(dct_basis, axis=1, keepdims=True)
    sqrt_pixels = np.sqrt(faces, dtype=np.float32)
    power = np.square(dct_basis @ (sqrt_pixels - sqrt_pixels[:, :1, :1]) @ dct_basis.T)
    frequencies = np.hypot(axis_frequencies[:, None], axis_frequencies)
    noise_power = power[:, frequencies > FEATURE_CONFIG.min_noise_frequency].mean(axis=1)
    gradient_power = (power - noise_power[:, None, None]) * frequencies**2
    low, high = FEATURE_CONFIG.detail_band
    detail, total = (
        gradient_power[:, (frequencies > start) & (frequencies < high)].sum(axis=1).clip(0)
        for start in (low, 0)
    )
    return np.asarray(np.sqrt(detail / np.maximum(total, detail + 1e-6)))
