"""The open-set decision for one probe set."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from sparseface.calibration.parametric import ImpostorScoreModel
from sparseface.reasons import Reason
from sparseface.recognition.config import DECISION_CONFIG
from sparseface.recognition.joint_code import JointCode
from sparseface.recognition.scorer import ViewComparison
from sparseface.recognition.view_selection import select_consistent_views
from sparseface.utils.typing import FloatArray, IndexArray

DEFAULT_FPIR = 0.01
MAX_CANDIDATES = 10


class Status(StrEnum):
    """The outcome of an identification."""

    NAMED = "named"
    UNKNOWN = "unknown"  # no similarity passes the threshold
    AMBIGUOUS = "ambiguous"  # the rank-1 margin is too small
    MIXED = "mixed"  # no identity has a majority of the views


class MatchStrength(StrEnum):
    """How far a name is from the threshold and from the runner-up."""

    BORDERLINE = "borderline"  # within one impostor standard deviation: most wrong names are here
    GOOD = "good"
    STRONG = "strong"  # three or more standard deviations


@dataclass(frozen=True)
class RankedIdentity:
    """An entry of the candidate list."""

    person: int  # identity index
    score: float  # determines the ranking
    residual: float  # compared with the threshold


@dataclass(frozen=True)
class ViewResult:
    """The contribution of one view to a decision."""

    used: bool
    reason: Reason | None  # why it was excluded
    person: int  # its rank-1 identity
    agreement: float  # with the best candidate: 0 at the impostor mean, 1 at the threshold


@dataclass(frozen=True)
class Decision:
    """The result of identifying one probe set.

    `confidence` is the probability that an impostor's best similarity is lower than the rank-1
    similarity, so at most a fraction r of impostors reach a confidence of 1 − r. `margin` and
    `runner_up_margin` are in standard deviations of the impostor score.
    """

    status: Status
    person: int | None  # identity index; None unless named
    confidence: float
    threshold: float  # the largest accepted residual
    candidates: tuple[RankedIdentity, ...]  # best first
    views: tuple[ViewResult, ...]
    faces: IndexArray  # the enrolled faces in the code's support, by decreasing weight
    weights: FloatArray  # (view_count, len(faces))
    occlusion: FloatArray | None  # (view_count, row_count, column_count); 1 where inpainted
    duality_gap: float | None  # relative, of the code; None for a method with no certificate
    margin: float | None  # of the best candidate over the threshold; None without a threshold
    runner_up_margin: float | None  # over the next identity; None if there is no other

    @property
    def strength(self) -> MatchStrength | None:
        """The grade of the smaller margin, or None unless a threshold was passed."""
        if self.status is not Status.NAMED or self.margin is None:
            return None
        margin = min(self.margin, self.runner_up_margin or math.inf)
        if margin >= DECISION_CONFIG.strong_margin_std:
            return MatchStrength.STRONG
        is_good = margin >= DECISION_CONFIG.good_margin_std
        return MatchStrength.GOOD if is_good else MatchStrength.BORDERLINE


def fuse_scores(
    comparison: ViewComparison, code: JointCode, calibration: ImpostorScoreModel
) -> FloatArray:
    """Return every identity's score, as `make_decision` ranks them with `fpir=None`."""
    view_threshold = calibration.compute_threshold(DEFAULT_FPIR)
    selection = select_consistent_views(comparison, code.scores, calibration, view_threshold)
    return np.asarray(code.scores[selection.is_selected].mean(axis=0))


def make_decision(
    comparison: ViewComparison, code: JointCode, calibration: ImpostorScoreModel, fpir: float | None
) -> Decision:
    """Select views, fuse their scores and apply the threshold.

    Parameters
    ----------
    comparison : ViewComparison
        The views of one probe set.
    code : JointCode
        Their code.
    calibration : ImpostorScoreModel
    fpir : float or None
        False positive identification rate. None always names the rank-1 identity.

    Returns
    -------
    Decision
    """
    view_threshold = calibration.compute_threshold(fpir or DEFAULT_FPIR)
    selection = select_consistent_views(comparison, code.scores, calibration, view_threshold)
    selected = selection.is_selected
    scores = code.scores[selected].mean(axis=0)
    similarities = selection.similarities[selected].mean(axis=0)
    ranking = _rank_identities(scores)
    best = int(ranking[0])
    fusion_scale = calibration.compute_fusion_scale(comparison.directions[selected])
    threshold = -math.inf if fpir is None else calibration.compute_threshold(fpir, fusion_scale)
    has_usable_view = selection.is_usable.any()
    scale = calibration.scale * fusion_scale
    runner_up = float(np.delete(similarities, best).max(initial=-math.inf))

    if fpir is None:
        status = Status.NAMED
    elif not has_usable_view:
        status = Status.UNKNOWN
    elif selection.has_majority:
        status = _get_status(similarities[best], runner_up, threshold, scale)
    else:
        # Bonferroni correction: one of an impostor's many views may pass by chance.
        corrected_threshold = calibration.compute_threshold(fpir / selected.sum())
        is_significant = selection.similarities[selected].max() >= corrected_threshold
        status = Status.MIXED if is_significant else Status.UNKNOWN

    floor = min(calibration.location, view_threshold - calibration.scale)
    agreements = ((selection.similarities[:, best] - floor) / (view_threshold - floor)).clip(0, 1)
    reasons = [selection.get_exclusion_reason(view) for view in range(len(agreements))]
    support = np.flatnonzero(code.weights.any(axis=0))
    support = support[np.argsort(-code.weights[selected].sum(axis=0)[support], kind="stable")]
    confidence = calibration.compute_confidence(float(similarities[best]), fusion_scale)
    return Decision(
        status,
        best if status is Status.NAMED else None,
        confidence if has_usable_view else 0.0,
        math.exp(-threshold),
        tuple(
            RankedIdentity(int(index), float(scores[index]), math.exp(-similarities[index]))
            for index in ranking
        ),
        tuple(
            ViewResult(reason is None, reason, int(identity), float(agreement))
            for reason, identity, agreement in zip(
                reasons, selection.rank1_identities, agreements, strict=True
            )
        ),
        code.faces[support],
        code.weights[:, support],
        None if comparison.occlusion is None else comparison.occlusion.copy(),
        code.duality_gap,
        None if fpir is None else float((similarities[best] - threshold) / scale),
        None if len(scores) == 1 else float((similarities[best] - runner_up) / scale),
    )


def _rank_identities(scores: FloatArray) -> IndexArray:
    count = min(MAX_CANDIDATES, len(scores))
    top = np.sort(np.argpartition(-scores, count - 1)[:count])
    return top[np.argsort(-scores[top], kind="stable")]


def _get_status(similarity: float, runner_up: float, threshold: float, scale: float) -> Status:
    if max(similarity, runner_up) < threshold:
        return Status.UNKNOWN
    if runner_up >= threshold:
        min_margin = DECISION_CONFIG.min_rank1_margin_std
    else:
        min_margin = DECISION_CONFIG.min_weak_rank1_margin_std
    is_clear = similarity - runner_up >= min_margin * scale
    return Status.NAMED if is_clear else Status.AMBIGUOUS
