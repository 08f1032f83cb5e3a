"""Encode thumbnails as whitened vectors, with models fitted on the gallery."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from sparseface.features.config import OCCLUSION_CONFIG
from sparseface.features.gradients import GRID_SIZE, symmetrize_maps
from sparseface.features.occlusion.detection import OcclusionModel
from sparseface.features.pair_bias import apply_ramp, compute_cell_anomalies
from sparseface.features.templates import GradientTemplates, PoseComparison
from sparseface.features.warps import compute_warped_maps
from sparseface.features.whitening import Whitening
from sparseface.utils.typing import Array, Float32Array, IndexArray


def estimate_inpainting_bias(occlusion_mask: Float32Array, identity_count: int) -> Float32Array:
    """Estimate the similarity bias caused by inpainting.

    Inpainted content is predicted from the gallery, so it raises impostor scores too, most of all
    in a small gallery.

    Parameters
    ----------
    occlusion_mask : ndarray of shape (view_count, GRID_SIZE, GRID_SIZE)
        Inpainted fraction of each cell.
    identity_count : int
        Number of enrolled identities.

    Returns
    -------
    ndarray of shape (view_count,)
        The offset to subtract from every similarity of a view.
    """
    gallery_bias = OCCLUSION_CONFIG.small_gallery_inpainting_bias / math.sqrt(identity_count)
    max_bias = OCCLUSION_CONFIG.base_inpainting_bias + gallery_bias
    return np.asarray(occlusion_mask.mean(axis=(1, 2)) * max_bias)


def estimate_large_area_bias(occlusion_mask: Float32Array) -> Float32Array:
    """Estimate a further bias for views of which too little is visible to establish an identity.

    Parameters
    ----------
    occlusion_mask : ndarray of shape (view_count, GRID_SIZE, GRID_SIZE)
        Inpainted fraction of each cell.

    Returns
    -------
    ndarray of shape (view_count,)
    """
    config, upper_half = OCCLUSION_CONFIG, occlusion_mask[:, : GRID_SIZE // 2]
    weights = np.maximum(
        apply_ramp(upper_half.mean(axis=(1, 2)), config.upper_area_range),
        apply_ramp(occlusion_mask.mean(axis=(1, 2)), config.large_area_range),
    )
    return np.asarray(config.max_large_area_bias * weights, np.float32)


@dataclass(frozen=True)
class FaceEncoder:
    """Inpaints occlusions, averages the two halves of a face, and whitens."""

    occlusion_model: OcclusionModel
    whitening: Whitening

    @classmethod
    def fit(cls, faces: Array, jitter_maps: Float32Array, identities: IndexArray) -> Self:
        """Fit the occlusion model and the whitening.

        Parameters
        ----------
        faces : ndarray of shape (face_count, THUMBNAIL_SIZE, THUMBNAIL_SIZE)
            Thumbnails.
        jitter_maps : ndarray
            `compute_warped_maps(faces, "jitters")`.
        identities : ndarray of shape (face_count,)
            Identity of each face, numbered consecutively from 0.

        Returns
        -------
        FaceEncoder
        """
        occlusion_model = OcclusionModel.fit(faces, jitter_maps)
        return cls(occlusion_model, Whitening.fit(symmetrize_maps(jitter_maps), identities))

    def compare_faces(
        self, faces: Array, templates: GradientTemplates
    ) -> tuple[PoseComparison, Float32Array]:
        """Encode thumbnails in every pose, and compare them with templates.

        Every face has a most suspicious region, so inpainting is applied only in proportion to both
        the region's occlusion score and the gain in the best similarity.

        Parameters
        ----------
        faces : ndarray of shape (face_count, THUMBNAIL_SIZE, THUMBNAIL_SIZE)
            Thumbnails.
        templates : GradientTemplates

        Returns
        -------
        comparison : PoseComparison
        occlusion_mask : ndarray of shape (face_count, GRID_SIZE, GRID_SIZE)
            Inpainted fraction of each cell.
        """
        config = OCCLUSION_CONFIG
        pixels = faces.astype(np.float32)
        maps = compute_warped_maps(pixels, "poses")
        features = symmetrize_maps(maps)
        poses, unwarped = self.whitening.transform(features), features[0]
        occlusion_mask = np.zeros(maps.shape[1:4], np.float32)
        pixel_masks, occlusion_scores = self.occlusion_model.detect_occlusion(pixels, maps[0])
        rows = np.flatnonzero(occlusion_scores > config.min_occlusion_score)
        if len(rows):
            inpainted_maps, cell_masks = self.occlusion_model.inpaint_maps(
                pixels[rows], pixel_masks[rows]
            )
            original, inpainted_features = poses[:, rows], symmetrize_maps(inpainted_maps)
            inpainted = self.whitening.transform(inpainted_features)
            inpainted_scores, identities = templates.find_best_matches(inpainted)
            gain = inpainted_scores - templates.find_best_matches(original)[0]
            # The less of a face remains visible, the more easily it matches some template.
            visible_fractions = np.maximum(1 - cell_masks.mean(axis=(1, 2)), 0.1)
            bias = estimate_inpainting_bias(cell_masks, len(templates.means))
            net_gain = gain - config.required_gain_factor * bias / visible_fractions
            combined_scores = occlusion_scores[rows] + config.similarity_gain_weight * net_gain
            weights = apply_ramp(combined_scores, config.combined_score_range)
            weights *= apply_ramp(gain, config.similarity_gain_range)
            # Against a masked template, inpainting would replace the face and leave the mask.
            anomalies = compute_cell_anomalies(unwarped[rows])
            shared_areas = np.vecdot(anomalies, templates.anomalies[identities])
            weights *= 1 - apply_ramp(shared_areas, config.shared_area_range)
            unwarped[rows] += weights[:, None] * (inpainted_features[0] - unwarped[rows])
            poses[:, rows] += weights[:, None] * (inpainted - original)
            occlusion_mask[rows] = weights[:, None, None] * cell_masks
        return templates.compare_poses(poses, unwarped), occlusion_mask
