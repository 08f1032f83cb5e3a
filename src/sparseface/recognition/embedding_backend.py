"""The feature backend for the embeddings of a face network."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import ndtr

from sparseface.calibration.holdout import sample_rows
from sparseface.calibration.parametric import ImpostorPrior
from sparseface.recognition import embedding_descriptors as layout
from sparseface.recognition.cohort import COHORT_VERSION, extract_cohort, split_cohort
from sparseface.recognition.config import EMBEDDING_CONFIG
from sparseface.recognition.embedding_calibration import (
    build_cohort_prior,
    fit_condition_offsets,
    fit_impostor_model,
    refit_pair_biases,
)
from sparseface.recognition.embedding_descriptors import Condition
from sparseface.recognition.embedding_scorer import ConditionTemplates, EmbeddingScorer
from sparseface.recognition.embedding_space import (
    SEVERITY_NAMES,
    EmbeddingSpace,
    convert_cosines_to_similarities,
    select_conditions,
)
from sparseface.recognition.recognizer import Recognizer, validate_identities
from sparseface.utils.groups import RowGroups
from sparseface.utils.threads import limit_blas_threads
from sparseface.utils.typing import Array, Float32Array, FloatArray, IndexArray
lazy from sparseface.vision.networks import Networks

# A vector ends with its face's severities, scaled so that they do not affect its inner products.
_SEVERITY_SCALE = 1e-3


@dataclass(frozen=True, eq=False)
class EmbeddingBackend:
    """A `FeatureBackend` of network embeddings, with a dictionary for each `Condition`.

    Parameters
    ----------
    fingerprint : str
        `Networks.fingerprint`.
    cohort : ndarray of shape (row_count, embedding_size)
        From `extract_cohort`, by the same network.
    """

    fingerprint: str
    cohort: Float32Array

    # tests/golden fails when an output changes. Increment this version with it.
    fit_version = f"embeddings-5-{COHORT_VERSION}"

    @classmethod
    def from_networks(cls, networks: Networks) -> Self:
        """Create the backend of the embedder of `networks`."""
        return cls(networks.fingerprint, extract_cohort(networks))

    @property
    def descriptor_version(self) -> str:
        """See `FeatureBackend.descriptor_version`."""
        return f"{self.fingerprint[:16]}-2"

    @property
    def reference_vectors(self) -> Float32Array:
        """See `FeatureBackend.reference_vectors`."""
        return np.pad(split_cohort(self.cohort)[0], ((0, 0), (0, len(SEVERITY_NAMES))))

    def extract_descriptors(self, crops: Sequence[Array], networks: Networks) -> Array:
        """See `FeatureBackend.extract_descriptors`."""
        embeddings = networks.embed(crops)
        descriptors = layout.build_probe_descriptors(embeddings, crops, networks)
        return layout.embed_conditions(descriptors, embeddings.shape[1], crops, networks)

    def build_probe_descriptors(
        self, embeddings: Array, crops: Sequence[Array], networks: Networks
    ) -> Array:
        """See `FeatureBackend.build_probe_descriptors`."""
        return layout.build_probe_descriptors(embeddings, crops, networks)

    def add_conditions(
        self, descriptors: Array, crops: Sequence[Array], networks: Networks
    ) -> Array:
        """See `FeatureBackend.add_conditions`."""
        return layout.embed_conditions(descriptors, self._embedding_size, crops, networks)

    def concatenate_descriptors(self, blocks: Sequence[Array]) -> Array:
        """See `FeatureBackend.concatenate_descriptors`."""
        size = self._embedding_size
        return np.concatenate([layout.pad_descriptors(block, size) for block in blocks])

    @limit_blas_threads()  # Rounding must not depend on the thread count.
    def fit_recognizer(
        self, descriptors: Array, identities: ArrayLike, previous: Recognizer | None = None
    ) -> Recognizer:
        """See `FeatureBackend.fit_recognizer`."""
        size, max_count = self._embedding_size, EMBEDDING_CONFIG.max_sample_count
        layout.validate_descriptors(descriptors, size)
        identities = validate_identities(identities, len(descriptors))
        face_hashes = layout.hash_embeddings(descriptors, size)
        rows, sample_identities = sample_rows(identities, face_hashes, max_count)
        sample, prior = descriptors[rows], self._prior
        clean_faces = self._select_clean_faces(sample, sample_identities)
        space = EmbeddingSpace.fit(self.cohort, clean_faces)
        offsets = fit_condition_offsets(space, self.cohort, clean_faces, prior)
        space = refit_pair_biases(space, offsets, sample, sample_identities, prior)
        scorer = EmbeddingScorer(
            space,
            ConditionTemplates.from_descriptors(space, descriptors, identities, offsets),
            layout.get_embeddings(descriptors, size, Condition.CLEAN).astype(np.float16),
            RowGroups.from_sizes(np.bincount(identities), np.argsort(identities, kind="stable")),
        )
        calibration = fit_impostor_model(scorer, sample, sample_identities, prior)
        return Recognizer(scorer, calibration, face_hashes)

    def load_recognizer(self, arrays: Mapping[str, Array]) -> Recognizer:
        """See `FeatureBackend.load_recognizer`."""
        return Recognizer.from_arrays(EmbeddingScorer, arrays)

    def compute_vectors(self, descriptors: Array) -> Float32Array:
        """See `FeatureBackend.compute_vectors`."""
        layout.validate_descriptors(descriptors, self._embedding_size)
        embeddings = self._cohort_space.get_vectors(descriptors, Condition.CLEAN)
        severities = self._cohort_space.measure_severities(descriptors)
        return np.hstack([embeddings, _SEVERITY_SCALE * severities])

    def estimate_occlusion(self, vectors: Float32Array) -> FloatArray:
        """See `FeatureBackend.estimate_occlusion`."""
        columns = [self._embedding_size + SEVERITY_NAMES.index(n) for n in ("mask", "sunglasses")]
        return np.asarray(vectors[:, columns].sum(axis=1) / _SEVERITY_SCALE)

    def estimate_false_match_rate(
        self, first_vectors: Float32Array, second_vectors: Float32Array
    ) -> FloatArray:
        """See `FeatureBackend.estimate_false_match_rate`."""
        similarities = self._compare_vectors(first_vectors, second_vectors)
        return np.asarray(ndtr((self._prior.location - similarities) / self._prior.scale))

    def verify_descriptors(
        self, first: Array, second: Array, false_match_rate: float
    ) -> tuple[float, float]:
        """See `FeatureBackend.verify_descriptors`."""
        means = (self.compute_vectors(views).mean(0, keepdims=True) for views in (first, second))
        similarity = self._compare_vectors(*means).item()
        z_score = -NormalDist().inv_cdf(false_match_rate)
        threshold = self._prior.location + z_score * self._prior.scale
        return math.tanh(similarity), math.tanh(threshold)

    def _compare_vectors(self, first: FloatArray, second: FloatArray) -> FloatArray:
        space, size = self._cohort_space, self._embedding_size
        first_directions, first_offsets = space.normalize_means(first[:, :size])
        second_directions, second_offsets = space.normalize_means(second[:, :size])
        cosines = first_directions @ second_directions.T - first_offsets[:, None] - second_offsets
        weights = space.pair_biases[Condition.CLEAN] / _SEVERITY_SCALE**2
        biases = (first[:, size:] * weights) @ second[:, size:].T
        return np.asarray(convert_cosines_to_similarities(cosines) - biases)

    @property
    def _embedding_size(self) -> int:
        return int(self.cohort.shape[1])

    @cached_property
    def _cohort_space(self) -> EmbeddingSpace:
        return EmbeddingSpace.fit(self.cohort)

    @cached_property
    def _prior(self) -> ImpostorPrior:
        return build_cohort_prior(self.cohort, self.fingerprint)

    def _select_clean_faces(self, sample: Array, identities: IndexArray) -> Array:
        """Select one undegraded face per identity, among those with condition embeddings."""
        conditions = select_conditions(self._cohort_space.measure_severities(sample))
        last_embeddings = layout.get_embeddings(sample, self._embedding_size, max(Condition))
        rows = np.flatnonzero((conditions == Condition.CLEAN) & last_embeddings.any(axis=1))
        rows = rows[np.unique(identities[rows], return_index=True)[1]]
        return np.asarray(sample[rows[: EMBEDDING_CONFIG.max_condition_sample_count]])
