"""Input validation for the estimators whose samples are face images."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import column_or_1d, validate_data

from sparseface.errors import InputError
from sparseface.estimators.validation import check_labels
from sparseface.utils.typing import Array, IndexArray

type FaceImages = Array | Sequence[ArrayLike]

_COLOR_CHANNEL_COUNTS = (3, 4)


def is_image_list(X: Any) -> bool:
    """Return whether `X` is a sequence of separate images, whose sizes may differ."""
    is_sequence = isinstance(X, list | tuple) or getattr(X, "ndim", None) == 1
    return is_sequence and len(X) > 0 and np.ndim(next(iter(X))) >= 2


class BaseFaceEstimator(BaseEstimator):
    """Base class of the estimators whose samples are grayscale images."""

    image_shape: tuple[int, int] | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Rows must be flattened images, so general tabular data is not supported.
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags

    def _validate_faces(self, X: Any, *, reset: bool) -> FaceImages:
        """Accept a 3-d array, a list of images of any sizes, or flattened rows."""
        if reset:
            self.__dict__.pop("n_features_in_", None)
            self.__dict__.pop("feature_names_in_", None)
        faces = self._convert_to_images(X, reset=reset)
        if reset:
            self._pixel_counts = {np.size(face) for face in faces}
        return faces

    def _convert_to_images(self, X: Any, *, reset: bool) -> FaceImages:
        if is_image_list(X):
            return list(X)
        shape = X.shape if hasattr(X, "shape") else np.asarray(X).shape
        if len(shape) <= 2:
            rows = validate_data(self, X, reset=reset)
            # Otherwise one image of width 64 would be read as many flattened 8 x 8 faces.
            if not reset and self.image_shape is None and shape[1] not in self._pixel_counts:
                raise InputError(
                    f"X has rows of {shape[1]} pixels, which is not the size of a training image. "
                    "Put a single image in a list, or set image_shape=(height, width)."
                )
            return self._unflatten_rows(rows)
        if len(shape) > 3 or 0 in shape or shape[2] in _COLOR_CHANNEL_COUNTS:
            raise InputError(
                "X must contain one or more grayscale faces, (face_count, height, width), with no "
                f"color axis, but has shape {shape}."
            )
        return np.asarray(X)

    def _unflatten_rows(self, rows: Array) -> Array:
        side_length = math.isqrt(rows.shape[1])
        shape = (side_length, side_length) if self.image_shape is None else self.image_shape
        try:
            height, width = shape
            return rows.reshape(len(rows), height, width)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"Rows of {rows.shape[1]} pixels cannot be reshaped to {shape}. Set "
                "image_shape=(height, width), or pass an array of (face_count, height, width)."
            ) from error


def encode_identities(y: ArrayLike | None, face_count: int) -> tuple[Array, IndexArray]:
    """Validate the labels `y`, and return the classes and each face's class index."""
    labels = column_or_1d(y, warn=True)
    if len(labels) != face_count:
        raise InputError(f"X has {face_count} faces but y has {len(labels)} labels.")
    check_labels(labels)
    return np.unique(labels, return_inverse=True)
