"""The parameters that every open-set classifier takes: `false_accept_rate` and `outlier_label`."""

from numbers import Real
from typing import Any

import numpy as np

from sparseface.errors import InputError
from sparseface.utils.typing import Array, BoolArray


def validate_false_accept_rate(false_accept_rate: object, min_supported_fpir: float) -> float:
    """Check that a gallery supports the requested false positive identification rate (FPIR).

    Parameters
    ----------
    false_accept_rate : object
        The requested FPIR.
    min_supported_fpir : float
        The lowest FPIR that the gallery supports.

    Returns
    -------
    float
        `false_accept_rate`.

    Raises
    ------
    InputError
        If it is not a number between 0 and 1, or is below `min_supported_fpir`.
    """
    if not isinstance(false_accept_rate, Real) or not 0 < float(false_accept_rate) < 1:
        raise InputError(f"false_accept_rate={false_accept_rate!r} must be between 0 and 1.")
    fpir = float(false_accept_rate)
    if fpir < min_supported_fpir:
        raise InputError(
            f"false_accept_rate={fpir:g} is below this gallery's minimum of "
            f"{min_supported_fpir:g}. Increase the rate or enroll more identities."
        )
    return fpir


def apply_outlier_label(labels: Array, is_accepted: BoolArray, outlier_label: Any) -> Array:
    """Replace the labels of rejected samples.

    Parameters
    ----------
    labels : ndarray of shape (sample_count,)
        Predicted labels.
    is_accepted : ndarray of shape (sample_count,)
        False for the samples to reject.
    outlier_label : label or None
        The replacement. None is -1 for numeric labels and "unknown" for others.

    Returns
    -------
    ndarray of shape (sample_count,)
        The labels, in a dtype that also represents `outlier_label`.
    """
    is_numeric = labels.dtype.kind in "biuf"
    default_label = -1 if is_numeric else "unknown"
    marker = np.asarray(default_label if outlier_label is None else outlier_label)
    # NumPy would promote a mix of numbers and strings to strings.
    is_same_kind = is_numeric == (marker.dtype.kind in "biuf")
    dtype = np.result_type(labels, marker) if is_same_kind else object
    return np.where(is_accepted, labels.astype(dtype), marker.astype(dtype))
