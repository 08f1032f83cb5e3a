"""Synthesize and measure degradations of aligned 112 x 112 RGB crops."""

from collections.abc import Callable

import numpy as np
lazy import cv2

from sparseface.recognition.config import EMBEDDING_CONFIG
from sparseface.utils.typing import UInt8Array
lazy from sparseface.vision.quality import FACE_REGION, compute_sharpness

_MASK_OUTLINE = np.array([(0, 70), (20, 68), (56, 59), (92, 68), (112, 70), (112, 112), (0, 112)])
_MASK_COLOR = (128, 128, 128)
_LENS_COLOR = (20, 20, 20)
_SYMMETRY_REGION = np.s_[36:104, 20:92]
_LOWER_FACE = np.s_[72:100:2, 36:76:2]
_NOSE_BRIDGE = np.s_[46:60:2, 48:64:2]
_FOREHEAD = np.s_[26:38:2, 40:72:2]
_EYES = np.s_[46:60, 28:48], np.s_[46:60, 64:84]


def add_mask(crop: UInt8Array) -> UInt8Array:
    """Paint the lower face gray. A masked and an unmasked photo then differ only above the mask."""
    return np.asarray(cv2.fillPoly(crop.copy(), [_MASK_OUTLINE], _MASK_COLOR, cv2.LINE_AA))


def add_sunglasses(crop: UInt8Array) -> UInt8Array:
    """Paint a frame and two dark lenses."""
    result = crop.copy()
    result[42:47, 16:97] = result[42:63, 23:53] = result[42:63, 60:90] = _LENS_COLOR
    return result


def reduce_resolution(crop: UInt8Array) -> UInt8Array:
    """Resample to 19 pixels and back."""
    small = cv2.resize(crop, (19, 19), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(small, crop.shape[1::-1], interpolation=cv2.INTER_CUBIC))


def _add_noise(crop: UInt8Array, exposure: float, std: float) -> UInt8Array:
    rng = np.random.default_rng(crop.sum())
    noise = cv2.GaussianBlur(rng.standard_normal(crop.shape), (0, 0), rng.uniform(0.2, 0.8))
    return np.asarray((exposure * crop + std / noise.std() * noise).clip(0, 255), np.uint8)


# Every enrolled crop is embedded again under these conditions, in this order.
CONDITIONS = (add_mask, add_sunglasses, reduce_resolution)

COHORT_DEGRADATIONS: dict[str, Callable[[UInt8Array], UInt8Array]] = {
    "mask": add_mask,
    "sunglasses": add_sunglasses,
    "low resolution": reduce_resolution,
    "mask and sunglasses": lambda crop: add_sunglasses(add_mask(crop)),
    "blur": lambda crop: np.asarray(cv2.GaussianBlur(crop, (0, 0), 4.5)),
    "noise": lambda crop: _add_noise(crop, 1.0, 35.0),
    "darkness": lambda crop: _add_noise(crop, 0.12, 6.0),
}


def measure_crop(crop: UInt8Array) -> tuple[float, float, float, float]:
    """Measure the image quality that does not depend on the network.

    Parameters
    ----------
    crop : ndarray of shape (112, 112, 3)

    Returns
    -------
    sharpness : float
        See `compute_sharpness`. Noise does not raise it.
    noise : float
        Log ratio of the pixel noise, quantization included, to the contrast of the facial features.
    eye_darkness : float
        Log ratio of the forehead's brightness to that of the brighter eye.
    symmetry : float
        Correlation of the facial features with their mirror image. Near 0 in a profile.
    """
    gray = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY).astype(np.float32)
    fine, medium, coarse = (cv2.GaussianBlur(gray, (0, 0), sigma) for sigma in (1, 2, 6))
    noise = np.median(np.abs(gray - fine)[FACE_REGION]) + 0.5
    contrast = np.abs(medium - coarse)[FACE_REGION].mean() + 0.1
    # In a profile, one of the two regions may show hair or background.
    brighter_eye = max(np.median(gray[eye]) for eye in _EYES)
    eye_darkness = np.log((np.median(gray[_FOREHEAD]) + 4) / (brighter_eye + 4))
    features = (medium - coarse)[_SYMMETRY_REGION]
    features -= features.mean()
    symmetry = (features * features[:, ::-1]).sum() / (np.square(features).sum() + 1e-6)
    log_noise = np.log(noise / contrast)
    return compute_sharpness(crop), float(log_noise), float(eye_darkness), float(symmetry)


def is_possibly_masked(crop: UInt8Array) -> bool:
    """Test whether the lower face differs in color from the visible skin.

    This screen only saves network passes: beards and profiles often pass it too.

    Parameters
    ----------
    crop : ndarray of shape (112, 112, 3)

    Returns
    -------
    bool
    """
    lower_face, *skin = (
        np.log(np.median(crop[patch], axis=(0, 1)) + 16)
        for patch in (_LOWER_FACE, _NOSE_BRIDGE, _FOREHEAD)
    )
    differences = lower_face - np.array(skin)
    brightness = differences.mean(axis=1)
    chroma = np.linalg.norm(differences - brightness[:, None], axis=1)
    max_brightness, max_chroma = EMBEDDING_CONFIG.max_skin_differences
    return bool(np.hypot(brightness / max_brightness, chroma / max_chroma).min() > 1)
