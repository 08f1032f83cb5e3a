"""Resize grayscale faces of any size and range."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
lazy from PIL import Image

from sparseface.errors import InputError
from sparseface.utils.typing import Array, Float32Array, UInt8Array

THUMBNAIL_SIZE = 32


def resize_faces(faces: Iterable[ArrayLike], shape: tuple[int, int]) -> Float32Array:
    """Resize grayscale faces with bicubic interpolation.

    Parameters
    ----------
    faces : iterable of 2-d array-like
        Images of any sizes.
    shape : (int, int)
        Output height and width.

    Returns
    -------
    ndarray of shape (face_count, *shape)
    """
    resized = [
        _resize_image(_validate_face(index, face), shape) for index, face in enumerate(faces)
    ]
    return np.array(resized, np.float32).reshape(-1, *shape)


def make_thumbnails(faces: Iterable[ArrayLike]) -> UInt8Array:
    """Resize grayscale faces to `THUMBNAIL_SIZE`, and scale the maximum of each to 255.

    Parameters
    ----------
    faces : iterable of 2-d array-like
        Images of any sizes and ranges.

    Returns
    -------
    ndarray of shape (face_count, THUMBNAIL_SIZE, THUMBNAIL_SIZE)
    """
    thumbnails, shape = [], (THUMBNAIL_SIZE, THUMBNAIL_SIZE)
    for index, face in enumerate(faces):
        pixels = _validate_face(index, face).astype(np.float64)
        pixels -= min(pixels.min(), 0)
        resized = _resize_image(pixels / (pixels.max() or 1), shape).clip(0)
        thumbnails.append(np.rint(resized * (255 / (resized.max() or 1))).astype(np.uint8))
    return np.array(thumbnails, np.uint8).reshape(-1, *shape)


def _validate_face(index: int, face: ArrayLike) -> Array:
    pixels = np.asarray(face)
    if pixels.ndim != 2 or pixels.size == 0 or pixels.dtype.kind not in "buif":
        raise InputError(
            f"Face {index} must be a numeric grayscale image of shape (height, width), "
            f"but has shape {pixels.shape} and dtype {pixels.dtype}."
        )
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError(f"Face {index} contains NaN or infinity.")
    return pixels


def _resize_image(pixels: Array, shape: tuple[int, int]) -> Float32Array:
    image = pixels.astype(np.float32)
    if image.shape == shape:
        return image
    return np.asarray(Image.fromarray(image).resize(shape[::-1], Image.Resampling.BICUBIC))
