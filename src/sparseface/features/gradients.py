"""Dense maps of a face's edges, ridges and brightness.

A thumbnail becomes `CHANNEL_COUNT` maps on a `GRID_SIZE` x `GRID_SIZE` grid of cells: eight edge
orientations, four ridge and four valley orientations, and brightness. Edges and ridges are divided
by their local energy, which removes most of the lighting. Every value is local, so an occlusion
affects only nearby cells.

Blocks of faces are processed with the face as the last axis. Each filter is then one matrix
product, and each elementwise step is a long contiguous loop that stays in cache.
"""

from functools import cache

import numpy as np

from sparseface.features.config import FEATURE_CONFIG
from sparseface.features.resize import THUMBNAIL_SIZE
from sparseface.utils.typing import Array, Float32Array

GRID_SIZE = 12
CHANNEL_COUNT = 17
EDGE_CHANNEL_COUNT = 8  # the first channels
FEATURE_COUNT = GRID_SIZE * GRID_SIZE // 2 * CHANNEL_COUNT

_FACES_PER_BLOCK = 32
# The channel permutation caused by a horizontal flip.
_MIRRORED_CHANNELS = np.array([4, 3, 2, 1, 0, 7, 6, 5, 8, 9, 11, 10, 12, 13, 15, 14, 16])


@cache
def build_gaussian_filter(input_size: int, output_size: int, sigma: float) -> Float32Array:
    """Build the matrix that blurs and resamples one axis.

    Parameters
    ----------
    input_size, output_size : int
        Number of samples before and after resampling.
    sigma : float
        Standard deviation of the blur, in input samples.

    Returns
    -------
    ndarray of shape (output_size, input_size)
        Rows sum to 1.
    """
    centers = (np.arange(output_size) + 0.5) * input_size / output_size - 0.5
    weights = np.exp(-0.5 * ((centers[:, None] - np.arange(input_size)) / sigma) ** 2)
    weights[weights < 1e-6] = 0  # Subnormal weights would slow down every product.
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def compute_gradient_maps(faces: Array) -> Float32Array:
    """Compute the edge, ridge and brightness maps of thumbnails.

    Parameters
    ----------
    faces : ndarray of shape (face_count, THUMBNAIL_SIZE, THUMBNAIL_SIZE)
        Non-negative pixels.

    Returns
    -------
    ndarray of shape (face_count, GRID_SIZE, GRID_SIZE, CHANNEL_COUNT)
    """
    maps = np.empty((len(faces), GRID_SIZE, GRID_SIZE, CHANNEL_COUNT), np.float32)
    for start in range(0, len(faces), _FACES_PER_BLOCK):
        block = slice(start, start + _FACES_PER_BLOCK)
        pixels = faces[block].transpose(1, 2, 0).astype(np.float32, order="C")
        pixels /= np.maximum(pixels.mean(axis=(0, 1)), 1e-6)
        sqrt_pixels = np.sqrt(pixels + 0.02)
        edges = _compute_edge_responses(_blur_planes(sqrt_pixels, 0.8))
        ridges = _compute_ridge_responses(_blur_planes(np.log(pixels + 0.1), 0.8))
        channels = [
            _pool_responses(edges, energy_sigma=1.5),
            _pool_responses(ridges, energy_sigma=0.1) * FEATURE_CONFIG.ridge_weight,
            _blur_planes(sqrt_pixels, 1.0, GRID_SIZE)[None] * FEATURE_CONFIG.brightness_weight,
        ]
        maps[block] = np.concatenate(channels).transpose(3, 1, 2, 0)
    return maps


def mirror_maps(maps: Float32Array) -> Float32Array:
    """Compute the maps of the horizontally flipped faces.

    Parameters
    ----------
    maps : ndarray of shape (..., row_count, column_count, CHANNEL_COUNT)

    Returns
    -------
    ndarray of the same shape
    """
    return maps[..., ::-1, :].take(_MIRRORED_CHANNELS, axis=-1)


def symmetrize_maps(maps: Float32Array) -> Float32Array:
    """Average the left half of each face with its mirrored right half.

    Parameters
    ----------
    maps : ndarray of shape (..., GRID_SIZE, GRID_SIZE, CHANNEL_COUNT)

    Returns
    -------
    ndarray of shape (..., FEATURE_COUNT)
        Feature vectors that are invariant to a horizontal flip.
    """
    half_width = GRID_SIZE // 2
    left_half, right_half = maps[..., :half_width, :], maps[..., half_width:, :]
    symmetrized = (left_half + mirror_maps(right_half)) * np.float32(0.5)
    return symmetrized.reshape(*maps.shape[:-3], FEATURE_COUNT)


def _blur_planes(planes: Float32Array, sigma: float, size: int | None = None) -> Float32Array:
    """Blur planes of shape (..., height, width, face_count), and resample them to `size`."""
    *batch_shape, height, width, face_count = planes.shape
    matrix = build_gaussian_filter(height, size or height, sigma)
    rows = matrix @ planes.reshape(*batch_shape, height, width * face_count)
    return matrix @ rows.reshape(*batch_shape, len(matrix), width, face_count)


def _compute_edge_responses(pixels: Float32Array) -> Float32Array:
    """Compute eight directional derivatives, rectified to within 60° of the gradient."""
    dy, dx = np.gradient(pixels, axis=(0, 1))
    slopes = np.empty((8, *pixels.shape), np.float32)
    slopes[0], slopes[2] = dx, dy
    slopes[1], slopes[3] = (dy + dx) * 0.5**0.5, (dy - dx) * 0.5**0.5
    np.negative(slopes[:4], out=slopes[4:])
    slopes -= 0.5 * np.sqrt(dy * dy + dx * dx)
    return np.maximum(slopes, 0, out=slopes)


def _compute_ridge_responses(pixels: Float32Array) -> Float32Array:
    """Compute the positive and negative parts of the curvature along four directions."""
    padding_indices = np.arange(-1, THUMBNAIL_SIZE + 1).clip(0, THUMBNAIL_SIZE - 1)
    padded = pixels[padding_indices][:, padding_indices]
    curvatures = np.empty((8, *pixels.shape), np.float32)
    np.add(padded[1:-1, 2:], padded[1:-1, :-2], out=curvatures[0])
    np.add(padded[2:, 1:-1], padded[:-2, 1:-1], out=curvatures[1])
    np.add(padded[2:, 2:], padded[:-2, :-2], out=curvatures[2])
    np.add(padded[2:, :-2], padded[:-2, 2:], out=curvatures[3])
    curvatures[:4] -= 2 * pixels
    curvatures[2:4] *= 0.5
    np.negative(curvatures[:4], out=curvatures[4:])
    return np.maximum(curvatures, 0, out=curvatures)


def _pool_responses(responses: Float32Array, energy_sigma: float) -> Float32Array:
    """Pool into cells, divide by the energy within `energy_sigma` cells, and take square roots."""
    pooled = _blur_planes(responses, FEATURE_CONFIG.pooling_sigma, GRID_SIZE)
    energy = _blur_planes(np.sqrt(np.square(pooled).sum(axis=0)), energy_sigma)
    # The added floor prevents amplification of rounding noise in a constant image.
    pooled /= energy + (0.2 * energy.mean(axis=(0, 1)) + 1e-4)
    return np.sqrt(pooled, out=pooled)
