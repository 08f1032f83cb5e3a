"""Fit the embedding backend's prior, condition offsets, pair biases and threshold."""

from dataclasses import replace

import numpy as np

from sparseface.calibration.holdout import ImpostorFold
from sparseface.calibration.parametric import ImpostorPrior, ImpostorScoreModel
from sparseface.recognition.cohort import split_cohort
from sparseface.recognition.config import EMBEDDING_CONFIG
from sparseface.recognition.decision import DEFAULT_FPIR
from sparseface.recognition.embedding_descriptors import Condition, get_embeddings
from sparseface.recognition.embedding_scorer import (
    ConditionTemplates,
    EmbeddingScorer,
    blend_vectors,
)
from sparseface.recognition.embedding_space import (
    EmbeddingSpace,
    compute_impostor_cosines,
    convert_cosines_to_similarities,
    estimate_tail_similarity,
)
from sparseface.utils.typing import Array, Float32Array, FloatArray, IndexArray
lazy from sparseface.vision.models import EMBEDDER

# OpenCV's verification threshold for SFace. Its accuracy on LFW is 99.6%, so its FMR is at most
# 0.8%. The prior of SFace, and of no other network, assumes 0.6%: 2.5 standard deviations.
SFACE_COSINE_THRESHOLD = 0.363
_SFACE_THRESHOLD_Z_SCORE = 2.5


def build_cohort_prior(cohort: FloatArray, fingerprint: str) -> ImpostorPrior:
    """Estimate the impostor distribution of the network `fingerprint` from its `cohort`."""
    config, clean = EMBEDDING_CONFIG, split_cohort(cohort)[0]
    similarities = convert_cosines_to_similarities(compute_impostor_cosines(clean, clean))
    location, scale = float(similarities.mean()), max(float(similarities.std()), 1e-6)
    location_std = config.prior_location_std * scale
    if fingerprint == EMBEDDER.sha256:
        published = float(convert_cosines_to_similarities(np.array(SFACE_COSINE_THRESHOLD)))
        scale = max(scale, (published - location) / _SFACE_THRESHOLD_Z_SCORE)
    return ImpostorPrior(
        location,
        location_std,
        scale,
        fusion_gain=config.fusion_gain,
        scale_weight_factor=config.scale_weight_factor,
        dof_per_identity=config.dof_per_identity,
        relative_curvature=config.relative_curvature,
        curvature_pair_count=config.curvature_pair_count,
        tail_pair_count=config.tail_pair_count,
    )


def fit_condition_offsets(
    space: EmbeddingSpace, cohort: FloatArray, faces: Array, prior: ImpostorPrior
) -> Float32Array:
    """Measure how much higher impostors score under each condition than under `CLEAN`.

    `faces` are enrollment descriptors of clean faces of distinct identities, and may be empty.
    """
    config, (_, originals, degraded) = EMBEDDING_CONFIG, split_cohort(cohort)
    offsets, size = np.zeros(len(Condition), np.float32), cohort.shape[1]
    for condition in list(Condition)[1:]:
        clean = np.vstack([originals[condition - 1], get_embeddings(faces, size, Condition.CLEAN)])
        conditioned = np.vstack([degraded[condition - 1], get_embeddings(faces, size, condition)])
        shifted = space.whiten(conditioned - space.shifts[condition - 1])
        means = blend_vectors(space.whiten(clean), shifted)
        templates, cosine_offsets = space.normalize_means(means, config.score_offset_tolerance_std)
        probes = shifted if condition == Condition.MASK else space.whiten(conditioned)
        tail = estimate_tail_similarity(probes, templates, float(cosine_offsets.mean()))
        excess = tail - estimate_tail_similarity(clean, clean)
        offsets[condition] = max(excess, 0) + config.condition_margin_std * prior.scale
    return offsets


def refit_pair_biases(
    space: EmbeddingSpace,
    condition_offsets: Float32Array,
    sample: Array,
    identities: IndexArray,
    prior: ImpostorPrior,
) -> EmbeddingSpace:
    """Scale the pair biases, so that the gallery's degraded impostor pairs score like clean ones.

    The cohort's biases are the prior, and with their safety margin the upper limit.
    """
    config = EMBEDDING_CONFIG
    offsets = config.holdout_offset_fraction * condition_offsets
    templates = ConditionTemplates.from_descriptors(space, sample, identities, offsets)
    severities = space.measure_severities(sample)
    severities[:, -1] = 0  # The profile bias is fixed.
    biases = templates.compute_biases(space, severities)
    similarities = templates.compare_views(space, sample).similarities + biases
    is_impostor = identities[:, None] != np.arange(biases.shape[1])
    is_degraded = is_impostor & (biases > config.min_pair_bias_std * prior.scale)
    if not is_degraded.any():
        return space
    exponent = config.soft_maximum_z_score / prior.scale

    def compute_soft_maximum(scores: FloatArray) -> float:
        return float(np.logaddexp.reduce(exponent * scores) - np.log(len(scores))) / exponent

    def compute_evidence_weight(is_selected: Array) -> float:
        pair_count = is_selected.sum() * biases.shape[1] / len(sample) / 2
        return float(pair_count / (pair_count + config.bias_pair_count))

    reference = prior.location + exponent * prior.scale**2 / 2
    if (is_clean := is_impostor & ~is_degraded).any():
        decrease = max(reference - compute_soft_maximum(similarities[is_clean]), 0)
        reference -= compute_evidence_weight(is_clean) * decrease
    scores, biases_of_degraded = similarities[is_degraded], biases[is_degraded]
    factors = np.linspace(0, 1, 11)
    tails = [compute_soft_maximum(scores - factor * biases_of_degraded) for factor in factors]
    factor = float(np.interp(-reference, np.negative(tails), factors))
    factor = 1 + compute_evidence_weight(is_degraded) * (factor / config.holdout_bias_fraction - 1)
    pair_biases = space.pair_biases.copy()
    pair_biases[:, :-1] *= factor
    return replace(space, pair_biases=pair_biases)


def fit_impostor_model(
    scorer: EmbeddingScorer, sample: Array, identities: IndexArray, prior: ImpostorPrior
) -> ImpostorScoreModel:
    """Calibrate on a `sample` of descriptors, with `prior` as a lower bound in a small gallery."""
    # The corrections include safety margins, which the threshold must not absorb.
    biases = EMBEDDING_CONFIG.holdout_bias_fraction * scorer.space.pair_biases
    offsets = EMBEDDING_CONFIG.holdout_offset_fraction * scorer.templates.condition_offsets
    space = replace(scorer.space, pair_biases=biases)

    def score_fold(fold: ImpostorFold) -> tuple[FloatArray, FloatArray]:
        templates = ConditionTemplates.from_descriptors(
            space, sample[fold.gallery_rows], fold.gallery_identities, offsets
        )
        comparison = templates.compare_views(space, sample[fold.impostor_rows])
        return comparison.similarities, comparison.directions

    identity_count = len(scorer.identity_groups)
    model = ImpostorScoreModel.fit(identities, score_fold, prior, identity_count)
    # An overestimated correction lowers the scores of degraded pairs, but not of clean impostors.
    prior_model = replace(model, location=prior.location, scale=prior.scale, tail_curvature=0.0)
    deficit = prior_model.compute_threshold(DEFAULT_FPIR) - model.compute_threshold(DEFAULT_FPIR)
    # The profile bias is too small to matter here.
    degraded_fraction = float(np.mean(scorer.templates.severities[:, :-1].max(axis=1) > 0.5))
    weight = max(degraded_fraction, EMBEDDING_CONFIG.min_prior_weight)
    return replace(model, location=model.location + weight * max(deficit, 0))
