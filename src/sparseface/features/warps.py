"""Geometric augmentation of thumbnails: shift, roll, scale, yaw, pitch and shear."""

from functools import cache
from typing import Literal

import numpy as np

from sparseface.features.config import FEATURE_CONFIG
from sparseface.features.gradients import compute_gradient_maps
from sparseface.features.resize import THUMBNAIL_SIZE
from sparseface.utils.typing import Array, Float32Array, IndexArray

# "jitters" are small warps that augment the training data. "poses" are large warps of one
# parameter at a time, which are applied to a probe to search for its best alignment.
type WarpSet = Literal["jitters", "poses"]

_WARP_STDS = np.array(FEATURE_CONFIG.warp_stds)
# Cosines of different frequencies are orthogonal, so the jitter parameters are uncorrelated.
_PHASES = np.outer(np.arange(12) + 0.5, [5, 7, 3, 9, 2, 8]) * np.pi / 12
# The last parameter is a shear, which only the poses have.
_POSE_PARAMETERS = np.vstack(
    [
        np.diag([*FEATURE_CONFIG.pose_warp_magnitude * _WARP_STDS, FEATURE_CONFIG.nod_shear]),
        [0, 0, FEATURE_CONFIG.nod_roll, 0, 0, 0, 0],
    ]
)
_WARP_PARAMETERS = {
    "jitters": np.pad(np.sqrt(2) * np.cos(_PHASES) * _WARP_STDS, ((0, 0), (0, 1))),
    "poses": np.vstack([_POSE_PARAMETERS, -_POSE_PARAMETERS]),
}


def compute_warped_maps(faces: Array, warp_set: WarpSet) -> Float32Array:
    """Compute the gradient maps of `warp_faces(faces, warp_set)`.

    Parameters
    ----------
    faces : ndarray of shape (face_count, THUMBNAIL_SIZE, THUMBNAIL_SIZE)
    warp_set : {"jitters", "poses"}

    Returns
    -------
    ndarray of shape (copy_count, face_count, GRID_SIZE, GRID_SIZE, CHANNEL_COUNT)
    """
    copies = warp_faces(faces, warp_set).reshape(-1, THUMBNAIL_SIZE, THUMBNAIL_SIZE)
    maps = compute_gradient_maps(copies)
    return maps.reshape(-1, len(faces), *maps.shape[1:])


def warp_faces(faces: Array, warp_set: WarpSet) -> Float32Array:
    """Apply a set of warps to thumbnails.

    Parameters
    ----------
    faces : ndarray of shape (face_count, THUMBNAIL_SIZE, THUMBNAIL_SIZE)
    warp_set : {"jitters", "poses"}

    Returns
    -------
    ndarray of shape (copy_count, face_count, THUMBNAIL_SIZE, THUMBNAIL_SIZE)
        The first copy is unwarped.
    """
    pixels = faces.reshape(len(faces), -1).T.astype(np.float32, order="C")
    samplers = _build_samplers(warp_set)
    copies = np.empty((1 + len(samplers), *faces.shape), np.float32)
    copies[0] = faces
    for copy, (corners, weights) in zip(copies[1:], samplers, strict=True):
        copy[:] = (weights @ pixels[corners]).reshape(-1, len(faces)).T.reshape(faces.shape)
    return copies


@cache
def _build_samplers(warp_set: WarpSet) -> list[tuple[IndexArray, Float32Array]]:
    """For each warp, list the four source pixels of every pixel and their bilinear weights."""
    size = THUMBNAIL_SIZE
    center = (size - 1) / 2
    y, x = np.indices((size, size)).reshape(2, -1) - center
    # Out-of-plane rotation displaces the center of a face but not its contour.
    depth = np.exp(-(x * x + 0.5 * y * y) / (2 * (size / 4) ** 2))
    samplers = []
    for dy, dx, roll, scale, yaw, pitch, shear in _WARP_PARAMETERS[warp_set]:
        cos, sin = (1 + scale) * np.cos(roll), (1 + scale) * np.sin(roll)
        source = [
            cos * y - sin * x + dy + pitch * depth,
            (sin + shear) * y + cos * x + dx + yaw * depth,
        ]
        (v, u), (row, column) = np.modf((np.array(source) + center).clip(0, size - 1.001))
        corners = (row * size + column).astype(np.intp)[:, None] + [0, 1, size, size + 1]
        weights = np.column_stack([(1 - v) * (1 - u), (1 - v) * u, v * (1 - u), v * u])
        samplers.append((corners, weights[:, None].astype(np.float32)))
    return samplers
