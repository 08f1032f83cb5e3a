"""A parametric model of impostor scores, fitted on held-out identities.

It models the score of one impostor against one template, so a small sample serves a gallery of any
size, and a prior serves the smallest galleries.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from sparseface.calibration.config import CALIBRATION_CONFIG
from sparseface.calibration.holdout import ImpostorFold, score_impostor_folds
from sparseface.utils.typing import FloatArray, IndexArray

# Returns the similarity of each impostor row to each gallery identity, and optionally the
# impostor rows' unit directions.
type ImpostorScorer = Callable[[ImpostorFold], tuple[FloatArray, FloatArray | None]]

_NORMAL = NormalDist()


@dataclass(frozen=True)
class ImpostorPrior:
    """The prior distribution of one impostor view's similarity to one template."""

    location: float  # mean
    location_std: float  # variation of the mean between kinds of images
    scale: float  # standard deviation
    location_drift: float = 0.0  # increase of the mean per unit of log(identity_count)
    fusion_gain: float = 0.5  # see `ImpostorScoreModel.fusion_gain`
    degrees_of_freedom: float = 20.0  # weight of `scale`
    scale_weight_factor: float = 1.0  # multiplies that weight in the blend, but not in the tail
    scale_margin_std_errors: float = 0.0  # added to the fitted scale
    dof_per_identity: float = 5.0  # the weight of the gallery's scale
    relative_curvature: float = 0.0  # `tail_curvature` over `scale`
    curvature_pair_count: float = 100.0  # the weight of `relative_curvature`, in identity pairs
    tail_pair_count: float = 4.0  # the fitted tail contains at least this many identity pairs


@dataclass(frozen=True)
class ImpostorScoreModel:
    """An impostor's similarity to one template: location + scale·t + tail_curvature·t² for t > 0.

    t has Student's distribution, since few identities determine the scale only roughly.
    Similarities to different templates are treated as independent, which is conservative.
    """

    location: float
    scale: float
    tail_curvature: float
    degrees_of_freedom: float
    fusion_gain: float  # fraction of the variance removed per unit of view diversity
    identity_count: int
    trial_count: int
    max_background: float = math.inf  # see `compute_view_offsets`

    @classmethod
    def fit(
        cls,
        identities: IndexArray,
        score_fold: ImpostorScorer,
        prior: ImpostorPrior,
        identity_count: int,
    ) -> Self:
        """Fit the model on a sample of the gallery.

        Parameters
        ----------
        identities : ndarray of shape (row_count,)
            Identity of each row of the sample, numbered consecutively from 0.
        score_fold : callable
            Scores the impostors of one fold.
        prior : ImpostorPrior
        identity_count : int
            Number of identities in the whole gallery.

        Returns
        -------
        ImpostorScoreModel
        """
        trials = _run_trials(identities, score_fold, prior)
        sample_size = int(identities.max()) + 1
        location, location_variance = _estimate_location(trials.scores, sample_size, prior)
        pair_count = sample_size * (sample_size - 1) / 2
        # Two identities are one pair, which gives no estimate of variance.
        sample_dof = (
            min(1.5 * pair_count, prior.dof_per_identity * sample_size) if sample_size > 2 else 0.0
        )
        scale, curvature = (
            fit_upper_tail(trials.scores, pair_count, prior) if sample_dof else (0.0, 0.0)
        )
        total_dof = sample_dof + prior.degrees_of_freedom
        weight = sample_dof / (sample_dof + prior.scale_weight_factor * prior.degrees_of_freedom)
        variance = weight * scale**2 + (1 - weight) * prior.scale**2
        score_variance = np.var(trials.scores) if sample_dof else prior.scale**2
        # The prior has the weight of about five identities of typical diversity.
        fusion_gain = (trials.view_variance / (score_variance + 1e-12) + prior.fusion_gain) / (
            trials.diversity + 1
        )
        margin = 1 + prior.scale_margin_std_errors / math.sqrt(2 * total_dof)
        total_scale = margin * math.sqrt(variance + location_variance)
        # A few identities may be dissimilar by chance, which says nothing about impostors. Apparent
        # duplicates may be two people in one mask, who are dissimilar to all others.
        uninformative_count = CALIBRATION_CONFIG.prior_identity_count + trials.duplicate_count
        floor_weight = min(1, uninformative_count / sample_size) ** 2
        return cls(
            location + floor_weight * max(prior.location - location, 0),
            total_scale + floor_weight * max(prior.scale - total_scale, 0),
            weight * curvature,
            total_dof,
            min(float(fusion_gain), 1.0),
            identity_count,
            len(trials.scores),
            trials.max_background + scale * _compute_background_shift(sample_size, identity_count),
        )

    @property
    def min_supported_fpir(self) -> float:
        """A tenth of the FPIR that the trials could measure directly, or the prior's minimum."""
        measurable_fpir = self.identity_count / max(self.trial_count, 1)
        return min(CALIBRATION_CONFIG.prior_min_fpir, float(f"{measurable_fpir / 10:.1g}"))

    def compute_view_offsets(self, similarities: FloatArray) -> FloatArray:
        """Compute what to subtract from views that resemble many identities.

        Images of one kind, such as those of one event, resemble each other whoever they show.

        Parameters
        ----------
        similarities : ndarray of shape (view_count, identity_count)

        Returns
        -------
        ndarray of shape (view_count, 1)
        """
        return _compute_view_offsets(similarities, self.max_background)

    def compute_fusion_scale(self, directions: FloatArray) -> float:
        """Compute the standard deviation of a probe set's mean score, relative to one view's.

        Parameters
        ----------
        directions : ndarray of shape (view_count, feature_count)
            Unit vectors of the views.

        Returns
        -------
        float
            1 for copies of one view, and less for diverse views.
        """
        if len(directions) == 1:
            return 1.0
        variance = 1 - self.fusion_gain * _compute_diversity(directions)
        return math.sqrt(max(variance, CALIBRATION_CONFIG.min_fused_variance))

    def compute_threshold(self, fpir: float, fusion_scale: float = 1.0) -> float:
        """Compute the similarity that an impostor exceeds, for any identity, at a given rate.

        Parameters
        ----------
        fpir : float
            False positive identification rate.
        fusion_scale : float, default=1.0
            From `compute_fusion_scale`.

        Returns
        -------
        float
        """
        dof = self.degrees_of_freedom
        z = -_NORMAL.inv_cdf(-math.expm1(math.log1p(-fpir) / self.identity_count))
        t = math.copysign(math.sqrt(dof * math.expm1(z * z / (dof - 0.5))), z)
        return self.location + fusion_scale * t * (self.scale + self.tail_curvature * max(t, 0))

    def compute_confidence(self, similarity: float, fusion_scale: float = 1.0) -> float:
        """Invert `compute_threshold`.

        Parameters
        ----------
        similarity : float
        fusion_scale : float, default=1.0
            From `compute_fusion_scale`.

        Returns
        -------
        float
            The probability that an impostor's best similarity is below `similarity`.
        """
        dof = self.degrees_of_freedom
        excess = (similarity - self.location) / fusion_scale
        discriminant = self.scale**2 + 4 * self.tail_curvature * max(excess, 0)
        t = 2 * excess / (self.scale + math.sqrt(discriminant))
        z = math.copysign(math.sqrt((dof - 0.5) * math.log1p(t * t / dof)), t)
        return _NORMAL.cdf(z) ** self.identity_count


def fit_upper_tail(
    scores: FloatArray, pair_count: float, prior: ImpostorPrior | None = None
) -> tuple[float, float]:
    """Fit the scale and the tail curvature to the highest scores.

    Parameters
    ----------
    scores : ndarray of shape (score_count,)
        Impostor scores.
    pair_count : float
        Number of independent identity pairs, which limits how far into the tail the fit extends.
    prior : ImpostorPrior, optional
        Supplies the prior curvature.

    Returns
    -------
    scale, tail_curvature : float
    """
    prior = prior or ImpostorPrior(0.0, 1.0, 1.0)
    excess = np.sort(scores)[::-1] - scores.mean()

    def fit_tail_mean(fraction: float) -> tuple[float, float]:
        """Return the mean of a standard normal's top `fraction`, and the scale that matches it."""
        count = min(math.ceil(fraction * len(excess)), len(excess) - 1)
        fraction = count / len(excess)
        z = _NORMAL.pdf(_NORMAL.inv_cdf(fraction)) / fraction
        return z, float(excess[:count].mean()) / z

    bulk_z, bulk_scale = fit_tail_mean(0.5)
    tail_z, tail_scale = fit_tail_mean(min(max(prior.tail_pair_count / pair_count, 0.005), 0.2))
    slope = max(tail_scale - bulk_scale, 0) / max(tail_z - bulk_z, 0.1)
    weight = pair_count / (pair_count + prior.curvature_pair_count)
    curvature = weight * slope + (1 - weight) * prior.relative_curvature * bulk_scale
    curvature = min(curvature, 0.5 * tail_scale / tail_z)
    return tail_scale - curvature * tail_z, curvature


def _estimate_location(
    scores: FloatArray, identity_count: int, prior: ImpostorPrior
) -> tuple[float, float]:
    """Return the posterior mean of the impostor score, and the variance of that estimate."""
    if not len(scores):
        return prior.location, prior.location_std**2
    observed, sampling_variance = float(scores.mean()), 0.3 * prior.scale**2 / (identity_count - 1)
    weight = prior.location_std**2 / (prior.location_std**2 + sampling_variance)
    posterior = weight * observed + (1 - weight) * prior.location
    # The prior may lower the estimate by one standard error at most.
    return max(posterior, observed - math.sqrt(sampling_variance)), weight * sampling_variance


def _compute_diversity(directions: FloatArray) -> float:
    """Return the total variance of unit vectors: 0 for copies, near 1 for unrelated vectors."""
    return float(directions.var(axis=0).sum())


def _get_background_ranks(identity_count: int) -> tuple[int, int]:
    start, stop = np.multiply(CALIBRATION_CONFIG.background_rank_range, identity_count).astype(int)
    start = max(start, 1)
    return start, min(max(stop, start + CALIBRATION_CONFIG.min_background_count), identity_count)


def _compute_background_shift(sample_size: int, identity_count: int) -> float:
    """Return the rise of the background from a fold to the gallery, in standard deviations."""
    if sample_size < CALIBRATION_CONFIG.min_background_gallery_size:
        return 0.0
    fold_size = sample_size - sample_size // CALIBRATION_CONFIG.fold_count
    in_fold, in_gallery = (
        np.mean(
            [_NORMAL.inv_cdf((rank + 0.5) / size) for rank in range(*_get_background_ranks(size))]
        )
        for size in (fold_size, identity_count)
    )
    return float(in_fold - in_gallery)


def _estimate_max_background(fold_scores: list[FloatArray]) -> float:
    backgrounds = np.concatenate([_compute_backgrounds(scores) for scores in fold_scores])
    # The lower half gives the standard deviation, since the upper half may be another kind.
    lower, median = np.quantile(backgrounds, [_NORMAL.cdf(-1), 0.5])
    return float(median + CALIBRATION_CONFIG.background_tolerance_std * (median - lower))


def _compute_backgrounds(similarities: FloatArray) -> FloatArray:
    """Average each view's highest similarities, without the very highest, which may be mated."""
    start, stop = _get_background_ranks(similarities.shape[1])
    ranked = np.partition(-similarities, (start - 1, stop - 1), axis=1)
    return np.asarray(-ranked[:, start:stop].mean(axis=1, keepdims=True))


def _compute_view_offsets(similarities: FloatArray, max_background: float) -> FloatArray:
    if math.isinf(max_background):
        return np.zeros((len(similarities), 1))
    excess = np.maximum(_compute_backgrounds(similarities) - max_background, 0)
    weight = CALIBRATION_CONFIG.background_weight * math.log(similarities.shape[1])
    return np.asarray(weight * excess)


@dataclass(frozen=True)
class _ImpostorTrials:
    scores: FloatArray
    view_variance: float  # of the scores of one impostor's views, summed over impostors
    diversity: float  # of one impostor's views, summed over impostors
    max_background: float
    duplicate_count: int  # identities whose scores against a second name were removed


def _run_trials(
    identities: IndexArray, score_fold: ImpostorScorer, prior: ImpostorPrior
) -> _ImpostorTrials:
    fold_results = score_impostor_folds(
        identities, lambda fold: (fold, *score_fold(fold)), CALIBRATION_CONFIG.fold_count
    )
    sample_size = identities.max() + 1
    fold_results = [
        (fold, scores + prior.location_drift * math.log(sample_size / scores.shape[1]), directions)
        for fold, scores, directions in fold_results
    ]
    max_background = math.inf
    if sample_size >= CALIBRATION_CONFIG.min_background_gallery_size:
        max_background = _estimate_max_background([scores for _, scores, _ in fold_results])
    score_tables, view_variance, diversity = [], 0.0, 0.0
    for fold, fold_scores, directions in fold_results:
        scores = fold_scores - _compute_view_offsets(fold_scores, max_background)
        impostors = identities[fold.impostor_rows]
        for impostor in np.unique(impostors):
            rows = impostors == impostor
            score_tables.append(scores[rows].astype(np.float64))
            if directions is not None and scores.shape[1] > 1:
                view_variance += scores[rows].var(axis=0).mean()
                diversity += _compute_diversity(directions[rows])
    all_scores, duplicate_count = _remove_duplicate_identity_scores(score_tables, prior)
    return _ImpostorTrials(all_scores, view_variance, diversity, max_background, duplicate_count)


def _remove_duplicate_identity_scores(
    score_tables: list[FloatArray], prior: ImpostorPrior
) -> tuple[FloatArray, int]:
    """Concatenate the scores, without those between two names of one person, and count those."""
    if not score_tables:
        return np.empty(0), 0
    pair_means = np.sort(np.concatenate([table.mean(axis=0) for table in score_tables]))
    median = np.median(pair_means)
    robust_std = max(1.48 * np.median(np.abs(pair_means - median)), 0.7 * prior.scale)
    # Look-alikes form a continuous tail and must stay. Duplicates are separated by a gap.
    is_extreme = pair_means > median + CALIBRATION_CONFIG.duplicate_identity_std * robust_std
    follows_gap = np.diff(pair_means, prepend=median) > robust_std
    limit = pair_means[is_extreme & follows_gap].min(initial=np.inf)
    duplicate_count = int((pair_means >= limit).sum())
    # Many such pairs are a group that shares a kind of image, which impostors may share too.
    if duplicate_count > 2 + CALIBRATION_CONFIG.max_duplicate_fraction * len(score_tables):
        limit, duplicate_count = np.inf, 0
    scores = [table[:, table.mean(axis=0) < limit].ravel() for table in score_tables]
    return np.concatenate(scores), duplicate_count
