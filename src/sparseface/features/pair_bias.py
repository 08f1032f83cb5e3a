"""Estimate the part of a similarity that a shared degradation explains, rather than the identity.

Two people in the same mask resemble each other. No kind of degradation is modeled: each term tests
one property of undegraded faces. A clean pair often fails one test slightly, so the terms are
summed before a tolerance is subtracted.
"""

import numpy as np

from sparseface.features.config import PAIR_BIAS_CONFIG
from sparseface.features.gradients import CHANNEL_COUNT, EDGE_CHANNEL_COUNT, GRID_SIZE
from sparseface.utils.typing import Array, Float32Array

_CELL_COUNT = GRID_SIZE * GRID_SIZE // 2  # of half a face
# Each cell may be flat, or have strong edges.
ANOMALY_COUNT = 2 * _CELL_COUNT


def apply_ramp(values: Array, bounds: tuple[float, float]) -> Float32Array:
    """Map `bounds` linearly to 0 and 1, and clip `values` to that range."""
    return np.asarray((values - bounds[0]) / (bounds[1] - bounds[0])).clip(0, 1)


def compute_cell_anomalies(features: Float32Array) -> Float32Array:
    """Measure how far each cell's edge energy is below or above the range of facial cells.

    An occluder is typically flat inside, and has a strong boundary.

    Parameters
    ----------
    features : ndarray of shape (face_count, FEATURE_COUNT)
        Symmetrized maps, before whitening.

    Returns
    -------
    ndarray of shape (face_count, ANOMALY_COUNT)
        Weighted so that the dot product of two rows is the anomalous area that they share.
    """
    config = PAIR_BIAS_CONFIG
    cells = features.reshape(len(features), GRID_SIZE, GRID_SIZE // 2, CHANNEL_COUNT)
    energies = np.square(cells[..., :EDGE_CHANNEL_COUNT]).sum(axis=-1)
    anomalies = [
        apply_ramp(energies, config.flat_energy_range),
        apply_ramp(energies, config.strong_energy_range) * config.strong_edge_weight**0.5,
    ]
    weights = np.array(config.column_weights, np.float32)
    weights /= GRID_SIZE * weights.sum()
    return np.asarray(np.hstack(anomalies) * np.sqrt(weights)).reshape(-1, ANOMALY_COUNT)


def compute_anomaly_term(views: Float32Array, templates: Float32Array) -> Float32Array:
    """Measure the cells that are anomalous in both the view and the template.

    Parameters
    ----------
    views : ndarray of shape (view_count, ANOMALY_COUNT)
        From `compute_cell_anomalies`.
    templates : ndarray of shape (identity_count, ANOMALY_COUNT)
        Means of such rows, for the whole gallery.

    Returns
    -------
    ndarray of shape (view_count, identity_count)
    """
    config = PAIR_BIAS_CONFIG
    flat_areas = views[:, :_CELL_COUNT] @ templates[:, :_CELL_COUNT].T
    strong_areas = views[:, _CELL_COUNT:] @ templates[:, _CELL_COUNT:].T
    # Among few identities, an occluder also dominates a template's direction from the center.
    limit = config.max_flat_term + config.small_gallery_flat_term / len(templates)
    flat_terms = np.minimum(config.anomaly_weight * np.sqrt(flat_areas), limit)
    return np.asarray(flat_terms + config.anomaly_weight * np.sqrt(strong_areas))


def compute_partial_match_term(views: Float32Array, templates: Float32Array) -> Float32Array:
    """Measure how much better a pair matches in one third of the cells than in another.

    Mated faces match throughout. Impostors in one patterned mask match only where it is.

    Parameters
    ----------
    views : ndarray of shape (view_count, FEATURE_COUNT)
        Symmetrized maps, before whitening, which would spread a local match over every cell.
    templates : ndarray of shape (identity_count, FEATURE_COUNT)
        Means of such rows.

    Returns
    -------
    ndarray of shape (view_count, identity_count)
    """
    first, second = (
        rows.reshape(len(rows), _CELL_COUNT, CHANNEL_COUNT).swapaxes(0, 1)
        for rows in (views, templates)
    )
    distances = np.vecdot(first, first)[..., None] + np.vecdot(second, second)[:, None]
    distances = np.ascontiguousarray(np.moveaxis(distances - 2 * first @ second.mT, 0, -1))
    distances.sort()
    # The floor hides rounding errors, so that identical rows have a ratio of 1.
    thirds = np.maximum(distances.reshape(len(views), len(templates), 3, -1).sum(axis=-1), 1e-3)
    config = PAIR_BIAS_CONFIG
    log_ratios = np.log(np.maximum(thirds[..., 2] / thirds[..., 0] / config.max_distance_ratio, 1))
    # A pair that matches closely in two thirds of the face is one image with a local change.
    weights = config.partial_match_weight * apply_ramp(thirds[..., 1], config.median_distance_range)
    return np.asarray(weights * log_ratios)


def compute_outlier_term(center_distances: Float32Array) -> Float32Array:
    """Measure how much farther each template is from the gallery's center than the median one.

    Parameters
    ----------
    center_distances : ndarray of shape (identity_count,)
        Positive distances.

    Returns
    -------
    ndarray of shape (identity_count,)
        Negative for a template that is nearer.
    """
    ratios = center_distances / np.median(center_distances)
    return np.asarray(PAIR_BIAS_CONFIG.outlier_weight * np.log(ratios))


def convert_terms_to_biases(term_sums: Float32Array) -> Float32Array:
    """Return what to subtract from similarities, given the sum of each pair's three terms."""
    return np.asarray(np.maximum(term_sums - PAIR_BIAS_CONFIG.tolerance, 0))
