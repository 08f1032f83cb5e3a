"""A space in which similarities are z-scores of the impostor distribution, for any network."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from sparseface.coding.dictionary import normalize_rows
from sparseface.gallery.library.clustering.parameters import CLUSTERING
from sparseface.utils.typing import Float32Array
lazy from sparseface.recognition.backend import FeatureBackend
lazy from sparseface.recognition.gradient_prior import GRADIENT_PRIOR_CONFIG


@dataclass(frozen=True, eq=False)
class SimilaritySpace:
    """Centers and whitens vectors. `scale` is the standard deviation of impostor cosines after."""

    center: Float32Array
    whitening: Float32Array | None
    scale: float

    @classmethod
    def fit(cls, sample: Float32Array, backend: FeatureBackend) -> Self:
        """Estimate the space from the backend's reference faces and a sample of the library.

        Parameters
        ----------
        sample : array of shape (face_count, feature_count)
            Rows from `backend.compute_vectors`, of which any number may show the same person.
        backend : FeatureBackend
            The source of the vectors.

        Returns
        -------
        SimilaritySpace
        """
        references = _select_distinct_identities(sample, backend)
        if not len(backend.reference_vectors):
            mean, _ = GRADIENT_PRIOR_CONFIG.impostor_cosine
            direction = normalize_rows(references.mean(axis=0, keepdims=True))[0]
            return cls(math.sqrt(mean) * direction, None, CLUSTERING.gradient_scale)
        references = np.concatenate([references, backend.reference_vectors])
        center = references.mean(axis=0)
        centered = references - center
        variances, axes = np.linalg.eigh(centered.T @ centered / len(centered))
        # A covariance from few references is mostly noise, so it is shrunk further.
        shrinkage = CLUSTERING.whitening_shrinkage + 2 * len(center) / len(references)
        whitening = axes / np.sqrt(variances + shrinkage * variances.mean())
        whitened = normalize_rows(centered @ whitening)
        pair_count = len(whitened) * (len(whitened) - 1)
        square_sum = float(np.square(whitened.T @ whitened).sum()) - len(whitened)
        ratio = max(1, math.sqrt(square_sum / pair_count) / CLUSTERING.min_scale)
        scale = CLUSTERING.min_scale * ratio ** (1 + CLUSTERING.tail_exponent)
        return cls(center, whitening.astype(np.float32), scale)

    def transform(self, vectors: Float32Array) -> Float32Array:
        """Map vectors, or means of vectors, to unit rows in this space."""
        centered = vectors - self.center
        return normalize_rows(centered if self.whitening is None else centered @ self.whitening)


def compute_threshold(error_rate: float, comparison_count: int) -> float:
    """Return the z-score that `comparison_count` impostors exceed `error_rate` times on average."""
    return -NormalDist().inv_cdf(error_rate / comparison_count)


def _select_distinct_identities(sample: Float32Array, backend: FeatureBackend) -> Float32Array:
    # Otherwise the most photographed people would be centered and whitened away.
    is_match = backend.estimate_false_match_rate(sample, sample) < CLUSTERING.reference_fmr
    is_covered, indices = np.zeros(len(sample), bool), []
    for index, matches in enumerate(is_match):
        if not is_covered[index]:
            indices.append(index)
            is_covered |= matches
    return sample[indices]
