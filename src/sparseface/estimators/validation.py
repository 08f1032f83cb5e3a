"""Validation of rows, class labels and class weights."""

from collections.abc import Mapping
from typing import Any, Literal, TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import type_of_target

from sparseface.calibration.open_set import apply_outlier_label
from sparseface.errors import InputError
from sparseface.utils.typing import Array, FloatArray, IndexArray
from sparseface.utils.validation import check_number

type ClassWeight = Mapping[Any, float] | Literal["balanced"] | None


def is_valid_matrix(X: object) -> TypeGuard[Array]:
    """Check whether `X` is a small array that scikit-learn's validation would return unchanged.

    That validation takes longer than a small fit or query, so such an array bypasses it.
    """
    return (
        type(X) is np.ndarray
        and X.dtype.kind == "f"
        and X.ndim == 2
        and 0 < X.size < 2**20
        and bool(np.isfinite(X).all())
    )


def is_label_vector(y: object) -> TypeGuard[Array]:
    """Check whether `y` is a vector of a type that can hold only valid labels."""
    return type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU"


def check_labels(y: ArrayLike) -> None:
    """Reject a regression target. Unlike scikit-learn's check, allow one sample per class."""
    if is_label_vector(y):
        return
    try:
        target_type = type_of_target(y, input_name="y")
    except TypeError:  # Strings mixed with None cannot be sorted.
        target_type = "mixed"
    if target_type not in ("binary", "multiclass"):
        raise InputError(
            f"Unknown label type: {target_type}. y must have a string or an integer for every row."
        )


def append_outlier_label(classes: Array, outlier_label: Any) -> Array:
    """Return `classes` followed by `outlier_label`, in a dtype that represents both."""
    if np.ndim(outlier_label) != 0:
        raise InputError(f"outlier_label must be a scalar, got {outlier_label!r}.")
    if outlier_label in classes.tolist():
        raise InputError(f"outlier_label={outlier_label!r} is also a class. Use another value.")
    padded = np.append(classes, classes[-1:])
    return apply_outlier_label(padded, np.arange(len(padded)) < len(classes), outlier_label)


def compute_class_weights(
    class_weight: ClassWeight, classes: Array, class_sizes: IndexArray
) -> FloatArray | None:
    """Return the weight of every class, or None if all weights are equal."""
    if class_weight is None:
        return None
    if isinstance(class_weight, str) and class_weight == "balanced":
        weights = 1 / class_sizes
    elif isinstance(class_weight, Mapping):
        labels = classes.tolist()
        # As in scikit-learn, extra keys are valid if a training fold lacks those classes.
        unknown = list(class_weight.keys() - set(labels))
        if unknown and not all(label in class_weight for label in labels):
            raise InputError(f"class_weight has the key {unknown[0]!r}, which is not in y.")
        weights = np.array(
            [
                check_number(
                    f"class_weight[{label!r}]", class_weight.get(label, 1), allow_zero=True
                )
                for label in labels
            ]
        )
        if not weights.any():
            raise InputError("class_weight must be greater than 0 for at least one class.")
    else:
        raise InputError(f"class_weight must be a dict, 'balanced' or None, got {class_weight!r}.")
    return weights if np.ptp(weights) > 0 else None
