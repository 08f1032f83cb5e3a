"""Face quality assessment."""

import math

import numpy as np
lazy import cv2

from sparseface.reasons import Reason
from sparseface.utils.typing import UInt8Array
from sparseface.vision.alignment import estimate_similarity_transform
from sparseface.vision.config import QUALITY
from sparseface.vision.detection import Detection
from sparseface.vision.faces import CROP_SIZE

# From the eyebrows to the chin, in an aligned crop.
FACE_REGION = np.s_[40:100, 30:82]
_FACE_GRID = (np.arange(CROP_SIZE) + 1j * np.arange(CROP_SIZE)[:, None])[FACE_REGION][1::3, 1::3]


def compute_sharpness(crop: UInt8Array) -> float:
    """Return the ratio of fine to coarse band-pass amplitude in an aligned crop, without noise."""
    return _analyze_detail(crop)[0]


def assess_quality(
    detection: Detection, crop: UInt8Array, image_shape: tuple[int, int]
) -> tuple[float, Reason | None]:
    """Assess a face's size, sharpness, noise, yaw and truncation.

    Parameters
    ----------
    detection : Detection
        The face's location.
    crop : ndarray of shape (112, 112, 3)
        The aligned face.
    image_shape : tuple of int
        Height and width of the image.

    Returns
    -------
    quality : float
        From 0 to 1.
    quality_failure : Reason or None
        Why the face cannot be recognized, if it cannot.
    """
    sharpness, signal_fraction = _analyze_detail(crop)
    left_eye, right_eye, _, *mouth = detection.landmarks
    # In a frontal view the eye distance about equals the eye-to-mouth distance; yaw reduces it.
    frontality = abs(right_eye - left_eye) / (abs(sum(mouth) - left_eye - right_eye) / 2 + 1e-6)
    factors = (
        detection.size / QUALITY.saturation_face_size,
        sharpness / QUALITY.saturation_sharpness,
        signal_fraction,
        0.5 + 0.7 * frontality,
    )
    # Occlusion and poor lighting lower the detector's score slightly.
    quality = detection.score**4 * math.prod(min(1.0, float(factor)) for factor in factors)
    if detection.size < QUALITY.min_face_size:
        return quality, Reason.FACE_TOO_SMALL
    if _compute_truncated_fraction(detection, image_shape) > QUALITY.max_truncated_fraction:
        return quality, Reason.FACE_TRUNCATED
    return quality, Reason.FACE_BLURRED if sharpness < QUALITY.min_sharpness else None


def _analyze_detail(crop: UInt8Array) -> tuple[float, float]:
    """Return the sharpness, and the fraction of the fine band's amplitude that is not noise.

    A face's detail is concentrated at the eyes, nose and mouth, whereas noise is uniform. So the
    amplitude in the smoothest regions separates them, whatever the spectrum of the noise.
    """
    grayscale = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY).astype(np.float32)
    # The finest band is excluded: it has compression artifacts even in a blurred image.
    fine, medium, coarse = (cv2.GaussianBlur(grayscale, (0, 0), sigma) for sigma in (1, 2, 6))
    fine_band = np.abs(fine - medium)
    amplitude = float(fine_band[FACE_REGION].mean())
    local_amplitudes = cv2.blur(fine_band, (9, 9))[FACE_REGION].ravel()
    decile = len(local_amplitudes) // 10
    uniformity = float(np.partition(local_amplitudes, decile)[decile]) / (amplitude + 1e-6)
    # The squared amplitudes of signal and noise add, both overall and in the smoothest regions.
    noise_level, face_level = QUALITY.noise_uniformity**2, QUALITY.face_uniformity**2
    signal_fraction = math.sqrt(max(0, noise_level - uniformity**2) / (noise_level - face_level))
    coarse_amplitude = float(np.abs(medium - coarse)[FACE_REGION].mean())
    return signal_fraction * amplitude / (coarse_amplitude + 0.75), signal_fraction


def _compute_truncated_fraction(detection: Detection, image_shape: tuple[int, int]) -> float:
    origin, step = estimate_similarity_transform(detection.landmarks)
    points = origin + step * _FACE_GRID
    x, y = points.real, points.imag
    return float(np.mean((x < 0) | (y < 0) | (x > image_shape[1]) | (y > image_shape[0])))
