"""The feature backend for aligned crops, which uses no pretrained model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import ndtr

from sparseface.calibration.holdout import ImpostorFold, sample_rows
from sparseface.calibration.parametric import ImpostorScoreModel, ImpostorScorer
from sparseface.coding.dictionary import normalize_rows
from sparseface.features.config import FEATURE_CONFIG
from sparseface.features.encoder import FaceEncoder
from sparseface.features.gradients import FEATURE_COUNT, compute_gradient_maps, symmetrize_maps
from sparseface.features.pair_bias import ANOMALY_COUNT, compute_cell_anomalies
from sparseface.features.resize import THUMBNAIL_SIZE, make_thumbnails
from sparseface.features.sharpness import compute_thumbnail_sharpness
from sparseface.features.templates import GradientTemplates
from sparseface.features.warps import compute_warped_maps
from sparseface.features.whitening import Whitening
from sparseface.recognition.gradient_prior import GRADIENT_PRIOR_CONFIG, build_gradient_prior
from sparseface.recognition.gradient_scorer import (
    GradientScorer,
    TrainingSample,
    reshape_thumbnails,
)
from sparseface.recognition.quantized_dictionary import QuantizedDictionary
from sparseface.recognition.recognizer import Recognizer, validate_identities
from sparseface.utils.hashing import hash_rows
from sparseface.utils.threads import limit_blas_threads
from sparseface.utils.typing import Array, Float32Array, FloatArray, IndexArray, UInt8Array
lazy from sparseface.vision.faces import extract_grayscale_crop
lazy from sparseface.vision.networks import Networks

_FACES_PER_BLOCK = 256


def extract_thumbnails(faces: Iterable[ArrayLike]) -> UInt8Array:
    """Extract the descriptors of `GradientBackend` from grayscale faces.

    Parameters
    ----------
    faces : iterable of 2-d array-like
        Images of any sizes and ranges.

    Returns
    -------
    ndarray of shape (face_count, THUMBNAIL_SIZE**2)
    """
    return make_thumbnails(faces).reshape(-1, THUMBNAIL_SIZE**2)


@dataclass(frozen=True)
class GradientBackend:
    """A `FeatureBackend` of whitened gradient maps, fitted on the gallery alone.

    Parameters
    ----------
    max_sample_count : int
        Maximum number of faces on which the encoder and the threshold are fitted.
    """

    max_sample_count: int = FEATURE_CONFIG.max_sample_count

    # tests/golden fails when an output changes. Increment the version that the change affects.
    descriptor_version = "thumbnail-1"
    fit_version = "gradients-4"

    @property
    def reference_vectors(self) -> Float32Array:
        """See `FeatureBackend.reference_vectors`."""
        return np.empty((0, 0), np.float32)

    def extract_descriptors(self, crops: Sequence[Array], networks: Networks) -> Array:
        """See `FeatureBackend.extract_descriptors`."""
        return extract_thumbnails(
            [extract_grayscale_crop(crop) if crop.ndim == 3 else crop for crop in crops]
        )

    def build_probe_descriptors(
        self, embeddings: Array, crops: Sequence[Array], networks: Networks
    ) -> Array:
        """See `FeatureBackend.build_probe_descriptors`."""
        return self.extract_descriptors(crops, networks)

    def add_conditions(
        self, descriptors: Array, crops: Sequence[Array], networks: Networks
    ) -> Array:
        """See `FeatureBackend.add_conditions`."""
        return descriptors

    def concatenate_descriptors(self, blocks: Sequence[Array]) -> Array:
        """See `FeatureBackend.concatenate_descriptors`."""
        return np.concatenate(blocks)

    @limit_blas_threads()  # Rounding must not depend on the thread count.
    def fit_recognizer(
        self, descriptors: Array, identities: ArrayLike, previous: Recognizer | None = None
    ) -> Recognizer:
        """See `FeatureBackend.fit_recognizer`."""
        faces = reshape_thumbnails(descriptors)
        identities = validate_identities(identities, len(faces))
        known_hashes = previous.face_hashes if previous else hash_rows(descriptors[:0])
        face_hashes = np.concatenate([known_hashes, hash_rows(descriptors[len(known_hashes) :])])
        rows, sample_identities = sample_rows(identities, face_hashes, self.max_sample_count)
        if (
            previous is not None
            and isinstance(previous.scorer, GradientScorer)
            and np.array_equal(previous.scorer.sample.rows, rows)
        ):
            scorer = _extend_scorer(previous.scorer, faces, identities)
            calibration = replace(previous.calibration, identity_count=int(identities.max()) + 1)
        else:
            scorer, calibration = _fit_scorer(faces, identities, rows, sample_identities)
        return Recognizer(scorer, calibration, face_hashes)

    def load_recognizer(self, arrays: Mapping[str, Array]) -> Recognizer:
        """See `FeatureBackend.load_recognizer`."""
        return Recognizer.from_arrays(GradientScorer, arrays)

    def compute_vectors(self, descriptors: Array) -> Float32Array:
        """See `FeatureBackend.compute_vectors`."""
        maps = compute_gradient_maps(reshape_thumbnails(descriptors))
        return normalize_rows(symmetrize_maps(maps - maps.mean(axis=(1, 2), keepdims=True)))

    def estimate_occlusion(self, vectors: Float32Array) -> FloatArray:
        """See `FeatureBackend.estimate_occlusion`. Without a gallery, none is detected."""
        return np.zeros(len(vectors))

    def estimate_false_match_rate(
        self, first_vectors: Float32Array, second_vectors: Float32Array
    ) -> FloatArray:
        """See `FeatureBackend.estimate_false_match_rate`."""
        mean, std = GRADIENT_PRIOR_CONFIG.impostor_cosine
        return np.asarray(ndtr((mean - first_vectors @ second_vectors.T) / std))

    def verify_descriptors(
        self, first: Array, second: Array, false_match_rate: float
    ) -> tuple[float, float]:
        """See `FeatureBackend.verify_descriptors`."""
        mean, std = GRADIENT_PRIOR_CONFIG.impostor_cosine
        cosines = self.compute_vectors(first) @ self.compute_vectors(second).T
        return float(cosines.mean()), NormalDist(mean, std).inv_cdf(1 - false_match_rate)


def make_impostor_scorer(jitters: Float32Array, poses: Float32Array) -> ImpostorScorer:
    """Make the function that fits a whitening on a fold's gallery and scores its impostors.

    Parameters
    ----------
    jitters, poses : ndarray of shape (copy_count, face_count, FEATURE_COUNT)
        Symmetrized maps of every face under both sets of warps.

    Returns
    -------
    callable
        The `score_fold` argument of `ImpostorScoreModel.fit`.
    """

    def score_fold(fold: ImpostorFold) -> tuple[FloatArray, FloatArray]:
        rows, identities = fold.gallery_rows, fold.gallery_identities
        whitening = Whitening.fit(jitters[:, rows], identities)
        templates = GradientTemplates.fit(whitening, jitters[0, rows], identities)
        impostors = poses[:, fold.impostor_rows]
        comparison = templates.compare_poses(whitening.transform(impostors), impostors[0])
        return comparison.similarities, comparison.directions

    return score_fold


def _fit_scorer(
    faces: Array, identities: IndexArray, rows: IndexArray, sample_identities: IndexArray
) -> tuple[GradientScorer, ImpostorScoreModel]:
    sample, identity_count = faces[rows], int(identities.max()) + 1
    jitter_maps = compute_warped_maps(sample, "jitters")
    score_fold = make_impostor_scorer(
        symmetrize_maps(jitter_maps), symmetrize_maps(compute_warped_maps(sample, "poses"))
    )
    prior = build_gradient_prior(int(sample_identities.max()) + 1, len(rows))
    calibration = ImpostorScoreModel.fit(sample_identities, score_fold, prior, identity_count)
    encoder = FaceEncoder.fit(sample, jitter_maps, sample_identities)
    quantiles = np.quantile(compute_thumbnail_sharpness(sample), [0.1, 0.5]).tolist()
    no_features = np.empty((0, FEATURE_COUNT), np.float32)
    empty_scorer = GradientScorer(
        TrainingSample(rows, *quantiles),
        encoder,
        QuantizedDictionary.from_rows(no_features, identities[:0]),
        GradientTemplates(
            no_features, no_features.astype(np.float16), np.empty((0, ANOMALY_COUNT), np.float32)
        ),
    )
    return _extend_scorer(empty_scorer, faces, identities), calibration


def _extend_scorer(scorer: GradientScorer, faces: Array, identities: IndexArray) -> GradientScorer:
    """Add the rows of `faces` that follow those in the scorer's dictionary."""
    first_row, face_counts = len(scorer.dictionary.identities), np.bincount(identities)
    padding = (0, len(face_counts) - len(scorer.templates.means)), (0, 0)
    means = np.pad(scorer.templates.means, padding)
    unwhitened_means = np.pad(scorer.templates.unwhitened_means, padding)
    anomalies = np.pad(scorer.templates.anomalies, padding)
    old_counts = np.bincount(identities[:first_row], minlength=len(means))
    old_fractions = (old_counts / face_counts)[:, None]
    anomalies *= old_fractions
    updated_identities = np.unique(identities[first_row:])
    feature_means = unwhitened_means[updated_identities].astype(np.float32)
    feature_means *= old_fractions[updated_identities]
    blocks = [scorer.dictionary]
    for start in range(first_row, len(faces), _FACES_PER_BLOCK):
        block = slice(start, start + _FACES_PER_BLOCK)
        features, labels = symmetrize_maps(compute_gradient_maps(faces[block])), identities[block]
        whitened = scorer.encoder.whitening.transform(features)
        blocks.append(QuantizedDictionary.from_rows(whitened, labels))
        weights = 1 / face_counts[labels, None].astype(np.float32)
        np.add.at(anomalies, labels, weights * compute_cell_anomalies(features))
        np.add.at(feature_means, updated_identities.searchsorted(labels), weights * features)
    dictionary = QuantizedDictionary.from_blocks(blocks)
    unwhitened_means[updated_identities] = feature_means
    means[updated_identities] = dictionary.compute_means(updated_identities)
    templates = GradientTemplates(means, unwhitened_means, anomalies)
    return replace(scorer, dictionary=dictionary, templates=templates)
