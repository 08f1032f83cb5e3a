"""Compare aligned crops with the gallery's whitened gradient features.

A view is inpainted, symmetrized and whitened, then compared with each template in several poses.
Its best pose is what the coder represents.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparseface.coding.dictionary import normalize_rows
from sparseface.errors import InputError
from sparseface.features.encoder import (
    FaceEncoder,
    estimate_inpainting_bias,
    estimate_large_area_bias,
)
from sparseface.features.resize import THUMBNAIL_SIZE
from sparseface.features.sharpness import compute_thumbnail_sharpness
from sparseface.features.templates import GradientTemplates, PoseComparison
from sparseface.recognition.config import GRADIENT_CONFIG
from sparseface.recognition.quantized_dictionary import QuantizedDictionary
from sparseface.recognition.scorer import ViewComparison
from sparseface.utils.groups import RowGroups
from sparseface.utils.hashing import hash_rows
from sparseface.utils.typing import Array, BoolArray, Float32Array, FloatArray, IndexArray

_VIEWS_PER_BLOCK = 128


def reshape_thumbnails(descriptors: Array) -> Array:
    """Reshape descriptors to (face_count, THUMBNAIL_SIZE, THUMBNAIL_SIZE)."""
    if descriptors.ndim != 2 or descriptors.shape[1] != THUMBNAIL_SIZE**2:
        raise InputError(
            f"descriptors must have shape (face_count, {THUMBNAIL_SIZE**2}), "
            f"not {descriptors.shape}."
        )
    return descriptors.reshape(-1, THUMBNAIL_SIZE, THUMBNAIL_SIZE)


@dataclass(frozen=True)
class TrainingSample:
    """The enrolled faces on which the encoder was fitted."""

    rows: IndexArray
    low_sharpness: float  # 10th percentile
    median_sharpness: float

    def find_sharp_views(self, faces: Array, offsets: IndexArray) -> BoolArray:
        """Flag the views that are sharp relative to the gallery and to their probe's best view."""
        sharpness = compute_thumbnail_sharpness(faces)
        probe_maxima = np.maximum.reduceat(sharpness, offsets[:-1]).repeat(np.diff(offsets))
        reference = np.minimum(probe_maxima, self.median_sharpness)
        gallery_limit = GRADIENT_CONFIG.min_sharpness_ratio * self.low_sharpness
        probe_limits = GRADIENT_CONFIG.min_relative_sharpness * reference
        return np.asarray(sharpness > np.maximum(gallery_limit, probe_limits))


@dataclass(frozen=True)
class GradientScorer:
    """The fitted state of `GradientBackend`."""

    sample: TrainingSample
    encoder: FaceEncoder
    dictionary: QuantizedDictionary
    templates: GradientTemplates

    code_weight = GRADIENT_CONFIG.code_weight

    @property
    def identity_groups(self) -> RowGroups:
        """See `Scorer.identity_groups`."""
        return self.dictionary.identity_groups

    @cached_property
    def _template_offsets(self) -> Float32Array:
        """Raise noisy templates of few images, and lower outlying ones, which attract odd views."""
        sizes = self.identity_groups.sizes.astype(np.float32)
        count_offsets = GRADIENT_CONFIG.sample_count_bias_weight / np.sqrt(sizes)
        return np.asarray(count_offsets - np.maximum(self.templates.outlier_terms, 0))

    def compare_views(self, views: Array, offsets: IndexArray) -> ViewComparison:
        """See `Scorer.compare_views`."""
        faces = reshape_thumbnails(views)
        comparison, occlusion = self._compare_faces(faces)
        bias = estimate_inpainting_bias(occlusion, len(self.templates.means))
        bias += estimate_large_area_bias(occlusion)
        unranked_biases = np.minimum(comparison.biases, GRADIENT_CONFIG.max_unranked_bias)
        return ViewComparison(
            comparison.similarities - bias[:, None],
            self._center_rows(comparison.views),
            comparison.directions,
            self.sample.find_sharp_views(faces, offsets),
            occlusion,
            ranking_offsets=self._template_offsets + unranked_biases,
        )

    def build_atoms(
        self, probe: ViewComparison, faces: IndexArray, identities: IndexArray
    ) -> FloatArray:
        """See `Scorer.build_atoms`."""
        shrinkage, templates = GRADIENT_CONFIG.atom_shrinkage, self.templates.means[identities]
        atoms = (1 - shrinkage) * self.dictionary.get_rows(faces) + shrinkage * templates
        return self._center_rows(atoms)[None]

    def hash_descriptors(self, descriptors: Array) -> Array:
        """See `Scorer.hash_descriptors`."""
        return hash_rows(descriptors)

    def _center_rows(self, rows: FloatArray) -> FloatArray:
        return normalize_rows(rows - GRADIENT_CONFIG.centering * self.templates.center)

    def _compare_faces(self, faces: Array) -> tuple[PoseComparison, Float32Array]:
        """Compare in blocks, since a view's poses need far more memory than its similarities."""
        blocks = []
        for start in range(0, len(faces), _VIEWS_PER_BLOCK):
            block = faces[start : start + _VIEWS_PER_BLOCK]
            result, occlusion = self.encoder.compare_faces(block, self.templates)
            blocks.append((*vars(result).values(), occlusion))
        *arrays, occlusion = map(np.concatenate, zip(*blocks, strict=True))
        return PoseComparison(*arrays), occlusion
