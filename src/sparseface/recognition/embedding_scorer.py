"""Compare network embeddings with one template per identity and condition."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sparseface.coding.dictionary import normalize_rows
from sparseface.features.whitening import compute_identity_means
from sparseface.recognition.config import EMBEDDING_CONFIG
from sparseface.recognition.embedding_descriptors import (
    Condition,
    hash_embeddings,
    validate_descriptors,
)
from sparseface.recognition.embedding_space import (
    BASIC_SEVERITIES,
    EmbeddingSpace,
    convert_cosines_to_similarities,
    select_conditions,
    suppress_low_severities,
)
from sparseface.recognition.scorer import ViewComparison
from sparseface.utils.groups import RowGroups
from sparseface.utils.typing import Array, Float32Array, FloatArray, IndexArray


def blend_vectors(clean: FloatArray, conditioned: FloatArray) -> FloatArray:
    """Mix clean vectors into conditioned ones, since real and synthetic degradations differ."""
    weight = EMBEDDING_CONFIG.clean_template_weight
    return weight * clean + (1 - weight) * conditioned


@dataclass(frozen=True)
class ConditionTemplates:
    """The template of each identity under each `Condition`."""

    stored_directions: NDArray[np.float16]  # (condition_count, identity_count, embedding_size)
    cosine_offsets: Float32Array  # (condition_count, identity_count); see `normalize_means`
    severities: Float32Array  # the mean over each identity's faces
    condition_offsets: Float32Array  # subtracted, so that one threshold serves every condition

    @classmethod
    def from_descriptors(
        cls,
        space: EmbeddingSpace,
        descriptors: Array,
        identities: IndexArray,
        condition_offsets: Float32Array,
    ) -> Self:
        """Average the faces of each of `identities`, which are numbered consecutively from 0."""
        clean = space.get_vectors(descriptors, Condition.CLEAN)
        means = [compute_identity_means(space.augment_embeddings(descriptors), identities)]
        whitened = space.whiten(clean)
        for condition in list(Condition)[1:]:
            vectors = blend_vectors(whitened, space.get_vectors(descriptors, condition))
            means.append(compute_identity_means(vectors, identities))
        tolerance = EMBEDDING_CONFIG.score_offset_tolerance_std
        directions, offsets = space.normalize_means(np.array(means), tolerance)
        severities = compute_identity_means(space.measure_severities(descriptors), identities)
        severities[:, -1] = suppress_low_severities(severities[:, -1])
        return cls(directions.astype(np.float16), offsets, severities, condition_offsets)

    @cached_property
    def _directions(self) -> dict[int, Float32Array]:
        return {}

    def get_directions(self, condition: int) -> Float32Array:
        """Return the unit templates of `condition` as float32, converting them on first use."""
        if condition not in self._directions:
            self._directions[condition] = self.stored_directions[condition].astype(np.float32)
        return self._directions[condition]

    def compute_biases(self, space: EmbeddingSpace, view_severities: FloatArray) -> FloatArray:
        """Return the similarity that each view owes to degradations shared with each template."""
        weights = space.pair_biases[select_conditions(view_severities)]
        return np.asarray((view_severities * weights) @ self.severities.T)

    def compare_views(self, space: EmbeddingSpace, views: Array) -> ViewComparison:
        """Compare each view with the templates of the condition that its quality selects."""
        severities = space.measure_severities(views)
        conditions, clean = select_conditions(severities), space.get_vectors(views, Condition.CLEAN)
        vectors, view_biases = clean.copy(), space.estimate_view_biases(severities)
        similarities = np.empty((len(views), len(self.severities)), np.float32)
        for condition in set(conditions.tolist()):
            rows = conditions == condition
            if condition == Condition.MASK:
                vectors[rows] = space.get_vectors(views[rows], condition)
            elif condition != Condition.CLEAN:
                vectors[rows] = space.whiten(clean[rows])
            cosines = vectors[rows] @ self.get_directions(condition).T
            cosines -= self.cosine_offsets[condition]
            offset = self.condition_offsets[condition] if condition else view_biases[rows, None]
            similarities[rows] = convert_cosines_to_similarities(cosines) - offset
        similarities -= self.compute_biases(space, severities)
        # A view may be graded wrongly, or be easy despite its grade. Its best match therefore
        # keeps the clean similarity where that is higher, which leaves the ranking unchanged.
        graded = np.flatnonzero(conditions != Condition.CLEAN)
        best = similarities[graded].argmax(axis=1)
        fallbacks = self._compare_clean_pairs(space, clean[graded], severities[graded], best)
        np.maximum.at(similarities, (graded, best), fallbacks - view_biases[graded])
        return ViewComparison(
            similarities,
            normalize_rows(vectors - EMBEDDING_CONFIG.centering * space.center),
            normalize_rows(clean - space.center),
            np.ones(len(views), bool),
            conditions=conditions,
        )

    def _compare_clean_pairs(
        self,
        space: EmbeddingSpace,
        vectors: FloatArray,
        view_severities: FloatArray,
        identities: IndexArray,
    ) -> FloatArray:
        """Compare each degraded view with one clean template, which must not be degraded alike."""
        cosines = np.vecdot(vectors, self.stored_directions[Condition.CLEAN, identities])
        cosines -= self.cosine_offsets[Condition.CLEAN, identities]
        shared = (view_severities * self.severities[identities])[:, BASIC_SEVERITIES].sum(axis=1)
        penalty = EMBEDDING_CONFIG.fallback_penalty_std * space.impostor_std
        return np.asarray(convert_cosines_to_similarities(cosines) - penalty * shared)


@dataclass(frozen=True)
class EmbeddingScorer:
    """The fitted state of `EmbeddingBackend`."""

    space: EmbeddingSpace
    templates: ConditionTemplates
    embeddings: NDArray[np.float16]  # of the enrolled faces, clean
    identity_groups: RowGroups

    code_weight = EMBEDDING_CONFIG.code_weight

    def compare_views(self, views: Array, offsets: IndexArray) -> ViewComparison:
        """See `Scorer.compare_views`."""
        validate_descriptors(views, len(self.space.center))
        return self.templates.compare_views(self.space, views)

    def build_atoms(
        self, probe: ViewComparison, faces: IndexArray, identities: IndexArray
    ) -> FloatArray:
        """Shrink each face toward its template, under each condition that occurs in `probe`."""
        config, atoms = EMBEDDING_CONFIG, []
        for condition in np.unique(
            Condition.CLEAN if probe.conditions is None else probe.conditions
        ):
            templates = self.templates.get_directions(condition)[identities]
            shrinkage = config.atom_shrinkage
            rows = normalize_rows(shrinkage * templates + (1 - shrinkage) * self.embeddings[faces])
            atoms.append(normalize_rows(rows - config.centering * self.space.center))
        return np.array(atoms)

    def hash_descriptors(self, descriptors: Array) -> Array:
        """See `Scorer.hash_descriptors`."""
        return hash_embeddings(descriptors, len(self.space.center))
