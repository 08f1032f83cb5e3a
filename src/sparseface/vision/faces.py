"""The detected face, and its prominence in the image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sparseface.reasons import Reason
from sparseface.utils.boxes import Box
from sparseface.utils.typing import Float32Array, UInt8Array
from sparseface.vision.config import DETECTION

CROP_SIZE = 112


@dataclass(frozen=True, eq=False)
class Face:
    """A detected face. Coordinates are pixels of the upright image at full resolution.

    Attributes
    ----------
    box : tuple of float
        Left, top, width and height.
    landmarks : ndarray of shape (5, 2)
        The (x, y) of both eyes, the nose and both mouth corners, left in the image first.
    detection_score : float
        The detector's score, from 0 to 1.
    crop : ndarray of shape (112, 112, 3)
        The aligned RGB face, from which any features can be extracted again.
    quality : float
        From 0 to 1, for ranking views.
    quality_failure : Reason or None
        Why the face cannot be recognized, if it cannot.
    embedding : ndarray or None
        A unit vector. None if the face has a `quality_failure`.
    time : float or None
        Seconds from the start of the video. None in a still image.
    embedding_norm : float or None
        Length of the embedding before normalization. With most networks it rises with quality.
    """

    box: Box
    landmarks: Float32Array
    detection_score: float
    crop: UInt8Array
    quality: float
    quality_failure: Reason | None = None
    embedding: Float32Array | None = None
    time: float | None = None
    embedding_norm: float | None = None


def extract_grayscale_crop(crop: UInt8Array) -> UInt8Array:
    """Return the central 96 x 88 pixels of an aligned crop, or of a stack, in grayscale."""
    luma = crop[..., 12:108, 12:100, :] @ np.array([0.299, 0.587, 0.114], np.float32)
    grayscale: UInt8Array = np.rint(luma).astype(np.uint8)
    return grayscale


def compute_prominence(box: Box, image_size: tuple[int, int]) -> float:
    """Return the area of `box`, discounted by its distance from the center of the image."""
    left, top, width, height = box
    offset = math.hypot(
        (left + width / 2) / image_size[0] - 0.5, (top + height / 2) / image_size[1] - 0.5
    )
    return width * height * math.exp(-6 * offset**2)


def find_dominant_face(faces: Sequence[Face], image_size: tuple[int, int]) -> Face | None:
    """Find the face that dominates an image.

    Parameters
    ----------
    faces : sequence of Face
        The image's faces.
    image_size : tuple of int
        Its width and height.

    Returns
    -------
    Face or None
        The face that is much more prominent than every other, if there is one.
    """
    if not faces:
        return None
    subject, *others = sorted(faces, key=lambda face: -compute_prominence(face.box, image_size))
    if others and compute_prominence(subject.box, image_size) < (
        DETECTION.min_subject_prominence_ratio * compute_prominence(others[0].box, image_size)
    ):
        return None
    return subject
