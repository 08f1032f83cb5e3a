"""Axis-aligned boxes: overlap and one-to-one matching."""

from collections.abc import Sequence

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from sparseface.utils.typing import Float64Array

type Box = tuple[float, float, float, float]  # left, top, width, height

# Programs frame the same face differently: a box of twice the side has an IoU of 0.25.
MIN_MATCH_IOU = 0.25


def compute_iou(first: Sequence[Box], second: Sequence[Box]) -> Float64Array:
    """Compute the intersection over union of every pair of boxes.

    Parameters
    ----------
    first, second : sequence of (left, top, width, height)

    Returns
    -------
    ndarray of shape (len(first), len(second))
    """
    rows = np.reshape(first, (-1, 1, 4)).astype(np.float64)
    columns = np.reshape(second, (1, -1, 4)).astype(np.float64)
    starts = np.maximum(rows[..., :2], columns[..., :2])
    ends = np.minimum(rows[..., :2] + rows[..., 2:], columns[..., :2] + columns[..., 2:])
    intersections = np.maximum(ends - starts, 0).prod(axis=-1)
    unions = rows[..., 2:].prod(axis=-1) + columns[..., 2:].prod(axis=-1) - intersections
    return np.asarray(intersections / np.maximum(unions, np.finfo(np.float64).tiny))


def match_boxes(
    first: Sequence[Box], second: Sequence[Box], min_iou: float = MIN_MATCH_IOU
) -> dict[int, int]:
    """Pair boxes one to one, maximizing the total intersection over union.

    Parameters
    ----------
    first, second : sequence of (left, top, width, height)
    min_iou : float
        Boxes that overlap less are not paired.

    Returns
    -------
    dict
        From an index in `first` to an index in `second`.
    """
    overlaps = compute_iou(first, second)
    overlaps[overlaps < min_iou] = 0
    if not overlaps.any():
        return {}
    pairs = zip(*linear_sum_assignment(overlaps, maximize=True), strict=True)
    return {int(row): int(column) for row, column in pairs if overlaps[row, column]}
