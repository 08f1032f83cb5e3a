"""Detect the occluded region of a face, and reconstruct its gradient maps.

A low-rank Gaussian model of the gallery's maps reconstructs the face. The candidate occlusion is
the box that contains the largest residuals and is bounded by edges that faces do not have. Its
pixels are inpainted first, since an occluder's boundary and brightness would corrupt neighboring
cells, and its cells are then predicted from the others. This precedes whitening, which would
propagate a local error to every feature.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sparseface.features.config import OCCLUSION_CONFIG
from sparseface.features.gradients import (
    CHANNEL_COUNT,
    GRID_SIZE,
    build_gaussian_filter,
    mirror_maps,
)
from sparseface.features.occlusion.inpainting import Inpainter
from sparseface.features.occlusion.localization import (
    compute_edge_strengths,
    find_max_residual_region,
    refine_region_boundary,
)
from sparseface.features.resize import THUMBNAIL_SIZE
from sparseface.features.warps import compute_warped_maps, warp_faces
from sparseface.features.whitening import estimate_leading_axes
from sparseface.utils.typing import Array, Float32Array

_CELL_COUNT = GRID_SIZE * GRID_SIZE


@dataclass(frozen=True)
class OcclusionModel:
    """A low-rank Gaussian model of unoccluded gradient maps."""

    inpainter: Inpainter
    mean_edge_strengths: Float32Array
    mean: Float32Array  # (cell_count, 1, channel_count)
    noise_whitening: Float32Array  # (cell_count, channel_count, channel_count)
    axes: Float32Array  # (cell_count, channel_count, rank), whitened, scaled by their deviations

    @classmethod
    def fit(cls, faces: Array, jitter_maps: Float32Array) -> Self:
        """Fit the model.

        Parameters
        ----------
        faces : ndarray of shape (face_count, THUMBNAIL_SIZE, THUMBNAIL_SIZE)
            Unoccluded thumbnails.
        jitter_maps : ndarray
            `compute_warped_maps(faces, "jitters")`.

        Returns
        -------
        OcclusionModel
        """
        copy_count = max(2, OCCLUSION_CONFIG.max_training_rows // len(faces))
        images, maps = warp_faces(faces, "jitters")[:copy_count], jitter_maps[:copy_count]
        images[1::2] = images[1::2, ..., ::-1]
        images = images.reshape(-1, THUMBNAIL_SIZE, THUMBNAIL_SIZE)
        rows = np.concatenate([maps[::2], mirror_maps(maps[1::2])]).reshape(len(images), -1)
        mean = rows.mean(axis=0)
        rows -= mean
        rank = min(OCCLUSION_CONFIG.map_model_rank, len(rows) // 8)
        axes, variances = estimate_leading_axes(rows, rank)
        residuals = _group_by_cell(rows - (rows @ axes.T) @ axes)
        noise = residuals.mT @ residuals / len(rows)
        pooled_noise = noise.mean(axis=0)
        ridge = 0.02 * pooled_noise.diagonal().mean() + 1e-6
        noise += 0.1 * pooled_noise + ridge * np.eye(CHANNEL_COUNT)
        noise_whitening = np.linalg.inv(np.linalg.cholesky(noise))
        scaled_axes = (axes.T * np.sqrt(variances)).reshape(_CELL_COUNT, CHANNEL_COUNT, len(axes))
        return cls(
            Inpainter.fit(images),
            compute_edge_strengths(images).mean(axis=0),
            _group_by_cell(mean[None]),
            noise_whitening,
            noise_whitening @ scaled_axes,
        )

    def detect_occlusion(
        self, faces: Float32Array, maps: Float32Array
    ) -> tuple[Float32Array, Float32Array]:
        """Find the most likely occluded box of each face.

        Parameters
        ----------
        faces : ndarray of shape (face_count, THUMBNAIL_SIZE, THUMBNAIL_SIZE)
        maps : ndarray
            Their gradient maps.

        Returns
        -------
        pixel_masks : ndarray of the shape of `faces`
            1 inside the box.
        scores : ndarray of shape (face_count,)
            Higher values are stronger evidence of an occlusion.
        """
        whitened = self._whiten_maps(maps)
        cell_masks = np.zeros((len(maps), GRID_SIZE, GRID_SIZE), np.float32)
        for _ in range(2):
            residuals = self._compute_residuals(whitened, cell_masks)
            log_residuals = np.log(np.vecdot(residuals, residuals) + 1e-3).T
            log_residuals = log_residuals.reshape(cell_masks.shape)
            cell_masks, region_scores = find_max_residual_region(log_residuals)
        edge_strengths = compute_edge_strengths(faces) - self.mean_edge_strengths
        pixel_masks, boundary_scores = refine_region_boundary(
            log_residuals, cell_masks, edge_strengths
        )
        return pixel_masks, boundary_scores + region_scores

    def inpaint_maps(
        self, faces: Float32Array, pixel_masks: Float32Array
    ) -> tuple[Float32Array, Float32Array]:
        """Compute gradient maps with the masked region reconstructed.

        Parameters
        ----------
        faces, pixel_masks : ndarray of shape (face_count, THUMBNAIL_SIZE, THUMBNAIL_SIZE)
            Thumbnails, and 1 where they are occluded.

        Returns
        -------
        maps : ndarray of shape (pose_count, face_count, GRID_SIZE, GRID_SIZE, CHANNEL_COUNT)
        cell_masks : ndarray of shape (face_count, GRID_SIZE, GRID_SIZE)
            Occluded fraction of each cell.
        """
        maps = compute_warped_maps(self.inpainter.inpaint_faces(faces, pixel_masks), "poses")
        pooling = build_gaussian_filter(THUMBNAIL_SIZE, GRID_SIZE, 1.0)
        cell_masks = (pooling @ pixel_masks @ pooling.T).clip(0, 1)
        residuals = self._compute_residuals(self._whiten_maps(maps), cell_masks)
        residuals = (residuals @ self._noise_coloring.mT).transpose(1, 0, 2).reshape(maps.shape)
        return maps - cell_masks[..., None] * residuals, cell_masks

    @cached_property
    def _cell_grams(self) -> Float32Array:
        return (self.axes.mT @ self.axes).reshape(_CELL_COUNT, -1)

    @cached_property
    def _noise_coloring(self) -> Float32Array:
        return np.linalg.inv(self.noise_whitening)

    def _whiten_maps(self, maps: Float32Array) -> Float32Array:
        return (_group_by_cell(maps) - self.mean) @ self.noise_whitening.mT

    def _compute_residuals(self, whitened: Float32Array, cell_masks: Float32Array) -> Float32Array:
        """Fit the model to the visible cells, and return the residual of every cell.

        `whitened` may contain several consecutive copies of the faces, with the same `cell_masks`.
        """
        face_count, rank = len(cell_masks), self.axes.shape[-1]
        weights = 1 - cell_masks.reshape(face_count, _CELL_COUNT)
        grams = (weights @ self._cell_grams).reshape(face_count, rank, rank)
        grams += OCCLUSION_CONFIG.map_model_ridge * np.eye(rank, dtype=np.float32)
        copies = whitened.transpose(1, 0, 2).reshape(-1, face_count, _CELL_COUNT, CHANNEL_COUNT)
        visible = (copies * weights[..., None]).reshape(-1, _CELL_COUNT * CHANNEL_COUNT)
        projections = visible @ self.axes.reshape(_CELL_COUNT * CHANNEL_COUNT, rank)
        right_hand_sides = projections.reshape(len(copies), face_count, rank).transpose(1, 2, 0)
        coefficients = np.linalg.solve(grams, right_hand_sides).transpose(2, 0, 1)
        return np.asarray(whitened - coefficients.reshape(len(projections), rank) @ self.axes.mT)


def _group_by_cell(maps: Float32Array) -> Float32Array:
    """Reshape to (cell_count, face_count, channel_count), for batched per-cell products."""
    return maps.reshape(-1, _CELL_COUNT, CHANNEL_COUNT).transpose(1, 0, 2)
