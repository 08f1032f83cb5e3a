"""Exhaustive search for the box that is most likely an occlusion.

A box is an interval of rows and an interval of columns. Each score is a sum over its interior or
its sides, so one matrix product scores all boxes of an image.
"""

from functools import cache

import numpy as np

from sparseface.features.config import OCCLUSION_CONFIG
from sparseface.features.gradients import GRID_SIZE, build_gaussian_filter
from sparseface.features.resize import THUMBNAIL_SIZE
from sparseface.utils.typing import BoolArray, Float32Array, IndexArray


def find_max_residual_region(residuals: Float32Array) -> tuple[Float32Array, Float32Array]:
    """Find the box of cells whose residuals most exceed the others.

    Parameters
    ----------
    residuals : ndarray of shape (face_count, GRID_SIZE, GRID_SIZE)

    Returns
    -------
    cell_masks : ndarray of the same shape
        1 inside the box.
    scores : ndarray of shape (face_count,)
        The two-sample statistic of the box against the other cells.
    """
    _, indicators, areas, is_valid = _enumerate_boxes(GRID_SIZE)
    sums = indicators @ (residuals - residuals.mean(axis=(1, 2), keepdims=True)) @ indicators.T
    sums *= is_valid / np.sqrt(areas * (1 - areas / (GRID_SIZE * GRID_SIZE + 1)))
    statistics = sums.reshape(len(residuals), -1)
    return _build_masks(statistics.argmax(axis=1), indicators), statistics.max(axis=1)


def compute_edge_strengths(faces: Float32Array) -> Float32Array:
    """Measure the brightness steps between adjacent rows and between adjacent columns.

    Parameters
    ----------
    faces : ndarray of shape (face_count, THUMBNAIL_SIZE, THUMBNAIL_SIZE)

    Returns
    -------
    ndarray of shape (face_count, 2, THUMBNAIL_SIZE - 1, THUMBNAIL_SIZE)
    """
    sqrt_pixels = np.sqrt(faces / (faces.mean(axis=(1, 2), keepdims=True) + 1e-6) + 0.02)
    return np.sqrt(np.abs(np.diff(np.stack([sqrt_pixels, sqrt_pixels.mT], axis=1), axis=2)))


def refine_region_boundary(
    residuals: Float32Array, cell_masks: Float32Array, edge_strengths: Float32Array
) -> tuple[Float32Array, Float32Array]:
    """Find the box of pixels that contains the high residuals and is bounded by strong edges.

    Parameters
    ----------
    residuals, cell_masks : ndarray of shape (face_count, GRID_SIZE, GRID_SIZE)
        The input and output of `find_max_residual_region`. A residual is high if it is nearer to
        the mean inside the mask than to the mean outside.
    edge_strengths : ndarray
        From `compute_edge_strengths`, minus the gallery's mean.

    Returns
    -------
    pixel_masks : ndarray of shape (face_count, THUMBNAIL_SIZE, THUMBNAIL_SIZE)
        1 inside the box.
    scores : ndarray of shape (face_count,)
    """
    config = OCCLUSION_CONFIG
    intervals, indicators, _, is_valid = _enumerate_boxes(THUMBNAIL_SIZE)
    inside_mean = np.average(residuals, (1, 2), cell_masks, keepdims=True)
    midpoint = (inside_mean + np.average(residuals, (1, 2), 1 - cell_masks, keepdims=True)) / 2
    upsampling = build_gaussian_filter(GRID_SIZE, THUMBNAIL_SIZE, 0.4)
    excess = (residuals - midpoint).clip(-0.5, 0.5)
    pixel_gains = config.residual_weight * upsampling @ excess @ upsampling.T

    edges = edge_strengths - edge_strengths.mean(axis=(2, 3), keepdims=True)
    edges = np.pad(edges, ((0, 0), (0, 0), (3, 3), (0, 0)))
    texture = config.texture_suppression / 2 * (edges[:, :, :-1] + edges[:, :, 1:])
    starts, stops = edges[:, :, 2:-2] - texture[:, :, :-3], edges[:, :, 2:-2] - texture[:, :, 3:]
    starts[:, :, 0] = stops[:, :, -1] = config.border_edge_strength

    penalties = np.where(is_valid, 0, -np.inf).astype(np.float32)
    scores = np.empty_like(penalties)
    best_boxes, best_scores = np.empty(len(residuals), np.intp), np.empty(len(residuals), "f4")
    for face, gains in enumerate(pixel_gains):
        horizontal, vertical = starts[face][:, intervals[0]] + stops[face][:, intervals[1]]
        row_terms = np.hstack([indicators @ gains + horizontal, indicators])
        np.matmul(row_terms, np.hstack([indicators, vertical]).T, scores)
        scores += penalties
        best_boxes[face] = scores.argmax()
        best_scores[face] = scores.flat[best_boxes[face]]
    return _build_masks(best_boxes, indicators), best_scores


@cache
def _enumerate_boxes(size: int) -> tuple[IndexArray, Float32Array, Float32Array, BoolArray]:
    """Return each interval's bounds and indicator vector, and each box's area and validity."""
    intervals = np.array(np.triu_indices(size + 1, size // 6))
    positions = np.arange(size)
    is_inside = (intervals[0, :, None] <= positions) & (positions < intervals[1, :, None])
    indicators = is_inside.astype(np.float32)
    areas = np.outer(indicators.sum(axis=1), indicators.sum(axis=1))
    min_area, max_area = OCCLUSION_CONFIG.area_range
    is_valid = (min_area <= areas / size**2) & (areas / size**2 <= max_area)
    return intervals, indicators, areas, is_valid


def _build_masks(box_indices: IndexArray, indicators: Float32Array) -> Float32Array:
    rows, columns = np.divmod(box_indices, len(indicators))
    return np.asarray(indicators[rows, :, None] * indicators[columns, None, :])
