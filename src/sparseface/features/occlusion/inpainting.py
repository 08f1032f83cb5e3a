"""Inpaint the occluded pixels of a face from the gallery's eigenfaces."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sparseface.features.config import OCCLUSION_CONFIG
from sparseface.features.gradients import build_gaussian_filter
from sparseface.features.resize import THUMBNAIL_SIZE
from sparseface.features.whitening import estimate_leading_axes
from sparseface.utils.typing import Float32Array


@dataclass(frozen=True)
class Inpainter:
    """A Gaussian model of log brightness: the gallery's eigenfaces plus smooth lighting."""

    mean: Float32Array
    axes: Float32Array  # scaled by their standard deviations

    @classmethod
    def fit(cls, faces: Float32Array) -> Self:
        """Fit the model.

        Parameters
        ----------
        faces : ndarray of shape (face_count, THUMBNAIL_SIZE, THUMBNAIL_SIZE)
            Unoccluded thumbnails.

        Returns
        -------
        Inpainter
        """
        rows = _compute_log_brightness(faces, np.ones_like(faces))
        mean = rows.mean(axis=0)
        axes, variances = estimate_leading_axes(rows - mean, OCCLUSION_CONFIG.pixel_model_rank)
        phases = np.outer(np.arange(5), np.arange(THUMBNAIL_SIZE) + 0.5) * np.pi / THUMBNAIL_SIZE
        dct_basis, lighting_std = np.cos(phases), OCCLUSION_CONFIG.lighting_std
        lighting_axes = [
            np.outer(dct_basis[i], dct_basis[j]).ravel() * lighting_std / (0.3 + i + j) ** 1.5
            for i in range(5)
            for j in range(5 - i)
        ]
        return cls(mean, np.vstack([axes * np.sqrt(variances)[:, None], lighting_axes], dtype="f4"))

    def inpaint_faces(self, faces: Float32Array, pixel_masks: Float32Array) -> Float32Array:
        """Replace the masked pixels by their maximum a posteriori estimates.

        Parameters
        ----------
        faces, pixel_masks : ndarray of shape (face_count, THUMBNAIL_SIZE, THUMBNAIL_SIZE)
            Thumbnails, and 1 where they are occluded.

        Returns
        -------
        ndarray of the same shape
            Inpainted thumbnails, divided by their mean visible brightness.
        """
        visible = 1 - pixel_masks
        observed = _compute_log_brightness(faces, visible)
        ridge = OCCLUSION_CONFIG.pixel_model_ridge * np.eye(len(self.axes), dtype=np.float32)
        estimates = np.empty_like(observed)
        for estimate, row, mask in zip(estimates, observed - self.mean, visible, strict=True):
            axes = self.axes * mask.ravel()
            estimate[:] = np.linalg.solve(axes @ axes.T + ridge, axes @ row) @ self.axes + self.mean
        observed, estimates = observed.reshape(faces.shape), estimates.reshape(faces.shape)
        # Diffuse the visible residual into the mask, so that the patch has no seam.
        blur = build_gaussian_filter(THUMBNAIL_SIZE, THUMBNAIL_SIZE, 1.5)
        residuals = visible * (observed - estimates)
        estimates += blur @ residuals @ blur.T / (blur @ visible @ blur.T + 0.05)
        log_brightness = np.where(pixel_masks, estimates, observed)
        return np.maximum(np.exp(log_brightness) - OCCLUSION_CONFIG.log_offset, 0)


def _compute_log_brightness(faces: Float32Array, visible: Float32Array) -> Float32Array:
    brightness = np.average(faces, (1, 2), visible, keepdims=True)
    return np.log(faces / (brightness + 1e-3) + OCCLUSION_CONFIG.log_offset).reshape(len(faces), -1)
