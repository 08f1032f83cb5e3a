"""Similarities of embeddings, corrected for the degradations that two faces share.

A network moves all masked faces in one direction, all dark faces in another, and so on, so that
they resemble each other. The size of that effect is measured on the cohort, for the network in use.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sparseface.coding.dictionary import normalize_rows
from sparseface.recognition.cohort import split_cohort
from sparseface.recognition.conditions import COHORT_DEGRADATIONS
from sparseface.recognition.config import EMBEDDING_CONFIG
from sparseface.recognition.embedding_descriptors import (
    MEASUREMENT_COUNT,
    Condition,
    get_embeddings,
)
from sparseface.utils.typing import Array, Float32Array, FloatArray, IndexArray

# The columns of `measure_severities`. The cohort's degradation of the same name calibrates each,
# except the last, which cannot be synthesized.
SEVERITY_NAMES = (
    "mask",
    "sunglasses",
    "low resolution",
    "noise",
    "mask and sunglasses",
    "darkness",
    "profile",
)
BASIC_SEVERITIES = slice(4)  # the degradations that are not combinations or a pose
# The columns `_PRODUCTS` are the products of these pairs of columns.
_FIRST_FACTORS, _SECOND_FACTORS, _PRODUCTS = [0, 2], [1, 3], [4, 5]


def convert_cosines_to_similarities(cosines: FloatArray) -> FloatArray:
    """Apply Fisher's transform, after which impostor tails have one shape in every network."""
    return np.asarray(np.arctanh(np.clip(cosines, -0.99999, 0.99999)))


def compute_impostor_cosines(first: FloatArray, second: FloatArray) -> FloatArray:
    """Multiply each unit row of `first` with the rows of `second` at the other indices."""
    return np.asarray((first @ second.T)[~np.eye(len(first), dtype=bool)])


def estimate_tail_similarity(
    first: FloatArray, second: FloatArray, cosine_offset: float = 0
) -> float:
    """Estimate the impostor similarity in the range where thresholds lie."""
    cosines = compute_impostor_cosines(first, second) - cosine_offset
    similarities = convert_cosines_to_similarities(cosines)
    return float(similarities.mean() + EMBEDDING_CONFIG.tail_z_score * similarities.std())


def select_conditions(severities: FloatArray) -> IndexArray:
    """Return the first `Condition` whose severity exceeds 0.5, or `CLEAN`, for each face."""
    is_degraded = severities[:, : len(Condition) - 1] > 0.5
    return np.where(is_degraded.any(axis=1), 1 + is_degraded.argmax(axis=1), Condition.CLEAN)


def suppress_low_severities(severities: FloatArray) -> FloatArray:
    """Map 0.5 to 0 and keep 1. Side lighting gives frontal faces a low profile severity."""
    return np.maximum(2 * severities - 1, 0)


@dataclass(frozen=True)
class EmbeddingSpace:
    """How a network responds to degradations."""

    center: Float32Array
    shifts: Float32Array  # the mean effect of each of `COHORT_DEGRADATIONS`
    whitening_axes: Float32Array  # the shifts' principal axes, scaled as in `Whitening.axes`
    # (len(Condition), len(SEVERITY_NAMES)): the similarity added if both faces have severity 1
    pair_biases: Float32Array
    mask_distance: float  # the median effect of `add_mask` on an unmasked face
    impostor_cosine_mean: float
    impostor_cosine_std: float
    impostor_std: float  # of the similarities

    @classmethod
    def fit(cls, cohort: FloatArray, sample: Array | None = None) -> Self:
        """Measure the degradations.

        Parameters
        ----------
        cohort : ndarray
            From `extract_cohort`.
        sample : ndarray, optional
            Enrollment descriptors of clean faces of distinct identities. They refine the shifts.

        Returns
        -------
        EmbeddingSpace
        """
        clean, originals, degraded = split_cohort(cohort)
        differences, faces, size = list(degraded - originals), clean, cohort.shape[1]
        mask_distance = float(np.median(np.linalg.norm(differences[0], axis=1)))
        if sample is not None:
            enrolled, *conditioned = (get_embeddings(sample, size, index) for index in Condition)
            faces = np.concatenate([clean, enrolled])
            for kind, embeddings in enumerate(conditioned):
                differences[kind] = np.concatenate([differences[kind], embeddings - enrolled])
        shifts = np.array([rows.mean(axis=0) for rows in differences])
        _, singular_values, axes = np.linalg.svd(shifts, full_matrices=False)
        variance_ratios = singular_values**2 / len(shifts) / (faces.var(axis=0).mean() + 1e-12)
        attenuation = 1 - 1 / np.sqrt(1 + EMBEDDING_CONFIG.shift_weight * variance_ratios)
        cosines = compute_impostor_cosines(clean, clean)
        space = cls(
            faces.mean(axis=0),
            shifts,
            axes * np.sqrt(attenuation)[:, None],
            np.zeros((len(Condition), len(SEVERITY_NAMES)), np.float32),
            mask_distance,
            float(cosines.mean()),
            float(cosines.std()),
            float(convert_cosines_to_similarities(cosines).std()),
        )
        clean_tail = estimate_tail_similarity(clean, clean)
        for column, name in enumerate(SEVERITY_NAMES[:-1]):
            embeddings = degraded[list(COHORT_DEGRADATIONS).index(name)]
            for condition in Condition:
                vectors = space.whiten(embeddings) if condition else embeddings
                bias = max(estimate_tail_similarity(vectors, vectors) - clean_tail, 0)
                space.pair_biases[condition, column] = bias
        biases = space.pair_biases
        # The mask condition paints over both faces, so there a real mask changes nothing.
        biases[Condition.MASK, 0] = 0
        # A combination adds only what its factors do not.
        factor_biases = biases[:, _FIRST_FACTORS] + biases[:, _SECOND_FACTORS]
        biases[:, _PRODUCTS] = np.maximum(biases[:, _PRODUCTS] - factor_biases, 0)
        biases[:, -1] = EMBEDDING_CONFIG.profile_bias_std * space.impostor_std
        return space

    def whiten(self, embeddings: FloatArray) -> Float32Array:
        """Attenuate the degradation directions of `embeddings`, and normalize them.

        The center is kept: about it, all faces that are unlike the average resemble each other.
        """
        axes = self.whitening_axes
        return normalize_rows(embeddings - (embeddings - self.center) @ axes.T @ axes)

    def get_vectors(self, descriptors: Array, condition: int) -> Float32Array:
        """Return unit vectors for comparison under `condition`, from its embedding if present."""
        embeddings = get_embeddings(descriptors, len(self.center), Condition.CLEAN)
        if condition == Condition.CLEAN:
            return normalize_rows(embeddings)
        conditioned = get_embeddings(descriptors, len(self.center), condition)
        is_present = conditioned.any(axis=1)
        embeddings[is_present] = conditioned[is_present] - self.shifts[condition - 1]
        return self.whiten(embeddings)

    def augment_embeddings(self, descriptors: Array) -> Float32Array:
        """Move each clean embedding slightly toward those of its conditions, less their shifts.

        Like mirroring, this averages out some of the network's error on one image.
        """
        clean = self.get_vectors(descriptors, Condition.CLEAN)
        augmented = clean.copy()
        for condition in list(Condition)[1:]:
            conditioned = get_embeddings(descriptors, len(self.center), condition)
            weights = EMBEDDING_CONFIG.augmentation_weight * conditioned.any(axis=1, keepdims=True)
            augmented += weights * (conditioned - self.shifts[condition - 1] - clean)
        return normalize_rows(augmented)

    def estimate_view_biases(self, severities: FloatArray) -> FloatArray:
        """Estimate how much each view's degradation raises its similarity to every clean template.

        A poor view is embedded nearer to the mean embedding, which is itself similar to every face
        in proportion to the mean impostor cosine.
        """
        degradation_std, profile_std = EMBEDDING_CONFIG.view_bias_stds
        biases = np.maximum(
            degradation_std * severities[:, BASIC_SEVERITIES].max(axis=1),
            profile_std * suppress_low_severities(severities[:, -1]),
        )
        return np.asarray(biases * max(self.impostor_cosine_mean, 0) * self.impostor_std)

    def measure_severities(self, descriptors: Array) -> Float32Array:
        """Grade each face's degradations, of shape (face_count, len(SEVERITY_NAMES)).

        A face is masked if painting a mask over it barely changes its embedding.
        """
        config, size = EMBEDDING_CONFIG, len(self.center)
        measurements = descriptors[:, :MEASUREMENT_COUNT].astype(np.float32)
        sharpness, noise, eye_darkness, symmetry = measurements.T
        clean, masked = (get_embeddings(descriptors, size, index) for index in (0, Condition.MASK))
        distances = np.linalg.norm(clean - masked, axis=1) / (self.mask_distance + 1e-6)
        mask = _apply_ramp(distances, config.mask_distance_range, 1) * masked.any(axis=1)
        sunglasses = _apply_ramp(eye_darkness, config.eye_darkness_range, 1)
        blur = _apply_ramp(sharpness, config.sharpness_range, config.max_severity)
        noise = _apply_ramp(noise, config.noise_range, config.max_severity)
        severities = np.column_stack([mask, sunglasses, blur, noise])
        products = severities[:, _FIRST_FACTORS] * severities[:, _SECOND_FACTORS]
        profile = _apply_ramp(symmetry, config.symmetry_range, 1)
        return np.column_stack([severities, products.clip(max=1), profile])

    def normalize_means(
        self, means: FloatArray, tolerance_std: float = 0.0
    ) -> tuple[FloatArray, FloatArray]:
        """Normalize `means` of vectors, and return the rise of impostor cosines that this causes.

        A rise of up to `tolerance_std` standard deviations is not counted.
        """
        norms = np.maximum(np.linalg.norm(means, axis=-1), 1e-6)
        rise = max(self.impostor_cosine_mean, 0) * (1 / norms - 1)
        offsets = np.maximum(rise - tolerance_std * self.impostor_cosine_std, 0)
        return means / norms[..., None], offsets


def _apply_ramp(values: FloatArray, bounds: tuple[float, float], maximum: float) -> FloatArray:
    return ((values - bounds[0]) / (bounds[1] - bounds[0])).clip(0, maximum)
