"""Similarity alignment of faces to the 112 x 112 landmark template.

Points are complex numbers x + iy, so that rotation and scaling are one multiplication. A similarity
transform is a pair (origin, step) that maps the point z to origin + step * z.
"""

import math

import numpy as np
from numpy.typing import NDArray
lazy import cv2

from sparseface.utils.typing import UInt8Array
from sparseface.vision.faces import CROP_SIZE

type Points = NDArray[np.complex128]

# Eyes, nose and mouth corners in the ArcFace alignment, which SFace uses too.
LANDMARK_TEMPLATE = np.array(
    [
        38.2946 + 51.6963j,
        73.5318 + 51.5014j,
        56.0252 + 71.7366j,
        41.5493 + 92.3655j,
        70.7299 + 92.2041j,
    ]
)


def align_face(pixels: UInt8Array, landmarks: Points) -> UInt8Array:
    """Return the crop whose five `landmarks` fit the template best, by least squares."""
    return sample_patch(pixels, *estimate_similarity_transform(landmarks), CROP_SIZE)


def estimate_similarity_transform(landmarks: Points) -> tuple[complex, complex]:
    """Return the transform (origin, step) from crop coordinates to image coordinates."""
    centered = landmarks - landmarks.mean()
    template_mean = LANDMARK_TEMPLATE.mean()
    step = complex(
        np.vdot(centered, centered) / np.vdot(centered, LANDMARK_TEMPLATE - template_mean)
    )
    return complex(landmarks.mean() - step * template_mean), step


def get_patch_origin(center: complex, step: complex, side: int) -> complex:
    """Return the origin of a patch of `side` pixels that is centered on the image point."""
    return center - step * side / 2 * (1 + 1j)


def sample_centered_patch(
    pixels: UInt8Array, center: complex, step: complex, side: int
) -> UInt8Array:
    """Sample as `sample_patch` does, given the image point at the center of the patch."""
    return sample_patch(pixels, get_patch_origin(center, step, side), step, side)


def sample_patch(pixels: UInt8Array, origin: complex, step: complex, side: int) -> UInt8Array:
    """Resample a square region of an image.

    Parameters
    ----------
    pixels : ndarray of shape (height, width, 3)
        The image.
    origin, step : complex
        The patch's point z is sampled from the image's point origin + step * z.
    side : int
        Side of the patch in pixels.

    Returns
    -------
    ndarray of shape (side, side, 3)
        The patch, black outside the image.
    """
    factor = max(1, round(abs(step)))
    if factor > 1:  # Bilinear interpolation alone would alias a large face.
        corners = origin + step * side * np.array([0, 1, 1j, 1 + 1j])
        left, top = (
            max(0, math.floor(axis.min()) - factor) for axis in (corners.real, corners.imag)
        )
        right, bottom = (
            max(0, math.ceil(axis.max()) + factor) for axis in (corners.real, corners.imag)
        )
        region = pixels[top:bottom, left:right]
        height, width = region.shape[0] // factor, region.shape[1] // factor
        if not height or not width:
            return np.zeros((side, side, 3), np.uint8)
        pixels = downscale_image(region[: height * factor, : width * factor], (width, height))
        origin = (origin - complex(left, top) - (factor - 1) / 2 * (1 + 1j)) / factor
        step /= factor
    matrix = np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(pixels, matrix, (side, side), flags=flags), np.uint8)


def downscale_image(pixels: UInt8Array, size: tuple[int, int]) -> UInt8Array:
    """Resize to a smaller `size` (width, height) without aliasing."""
    # Halving is several times faster than OpenCV's area interpolation by any other factor.
    while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        half_size = pixels.shape[1] // 2, pixels.shape[0] // 2
        pixels = np.asarray(cv2.resize(pixels, half_size), np.uint8)
    return np.asarray(cv2.resize(pixels, size), np.uint8)
