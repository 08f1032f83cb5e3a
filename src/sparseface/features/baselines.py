"""The preprocessing of the MSRC and TSRC papers, and local binary patterns as a baseline."""

import numpy as np

from sparseface.utils.typing import Array, Float32Array

_NEIGHBOR_OFFSETS = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))
_PATTERN_BIN_COUNT = 59


def equalize_histograms(faces: Array) -> Float32Array:
    """Equalize the histogram of each image.

    Parameters
    ----------
    faces : ndarray of shape (face_count, ...)
        Grayscale images.

    Returns
    -------
    ndarray of the same shape
        For each pixel, the fraction of its image's pixels that are no brighter.
    """
    rows = faces.reshape(len(faces), -1)
    ranks = [np.sort(row).searchsorted(row, side="right") for row in rows]
    return np.divide(ranks, rows.shape[1], dtype=np.float32).reshape(faces.shape)


def compute_principal_axes(rows: Array, n_components: int | None = None) -> Float32Array:
    """Compute uncentered principal axes. With centered PCA, SRC falls below the papers' figures.

    Parameters
    ----------
    rows : ndarray of shape (row_count, feature_count)
        Training samples.
    n_components : int, optional
        Maximum number of axes. The rank of `rows` is also a limit.

    Returns
    -------
    ndarray of shape (axis_count, feature_count)
        Unit axes, in order of decreasing energy.
    """
    rows = np.asarray(rows, np.float64)
    is_wide = len(rows) < rows.shape[1]
    eigenvalues, eigenvectors = np.linalg.eigh(rows @ rows.T if is_wide else rows.T @ rows)
    rank = max(1, np.count_nonzero(eigenvalues > 1e-12 * eigenvalues[-1]))
    axes = eigenvectors.T[::-1][:rank][:n_components]
    if is_wide:
        axes = axes @ rows
    # Make the largest entry of each axis positive, so that signs do not depend on LAPACK.
    peaks = np.take_along_axis(axes, np.abs(axes).argmax(axis=1, keepdims=True), axis=1)
    norms = np.maximum(np.linalg.norm(axes, axis=1, keepdims=True), 1e-300)
    return np.asarray(axes * np.sign(peaks) / norms, np.float32)


def compute_lbp_histograms(faces: Array, grid_size: int = 4) -> Float32Array:
    """Compute histograms of uniform 8-neighbor local binary patterns.

    Parameters
    ----------
    faces : ndarray of shape (face_count, height, width)
        Grayscale images.
    grid_size : int, default=4
        Number of regions along each axis.

    Returns
    -------
    ndarray of shape (face_count, grid_size**2 * 59)
        Square roots of the frequencies, so that Euclidean distance is the Hellinger distance.
    """
    face_count, height, width = faces.shape
    padded = np.pad(faces, ((0, 0), (1, 1), (1, 1)), mode="edge")
    patterns = np.zeros(faces.shape, np.uint8)
    for bit, (row, column) in enumerate(_NEIGHBOR_OFFSETS):
        is_brighter = padded[:, row : row + height, column : column + width] >= faces
        patterns |= is_brighter.view(np.uint8) << bit

    all_patterns = np.arange(256, dtype=np.uint8)
    is_uniform = np.bitwise_count(all_patterns ^ (all_patterns << 1 | all_patterns >> 7)) <= 2
    pattern_bins = np.where(is_uniform, np.cumsum(is_uniform), 0)
    regions = np.add.outer(
        np.arange(height) * grid_size // height * grid_size, np.arange(width) * grid_size // width
    )
    bin_count = grid_size * grid_size * _PATTERN_BIN_COUNT
    bin_indices = (regions * _PATTERN_BIN_COUNT + pattern_bins[patterns]).reshape(face_count, -1)
    counts = np.array([np.bincount(row, minlength=bin_count) for row in bin_indices], np.float32)
    return np.sqrt(counts / np.float32(height * width))
