"""Select the views of a probe set that agree on one identity."""

from dataclasses import dataclass

import numpy as np

from sparseface.calibration.parametric import ImpostorScoreModel
from sparseface.reasons import Reason
from sparseface.recognition.config import DECISION_CONFIG
from sparseface.recognition.scorer import ViewComparison
from sparseface.utils.typing import BoolArray, FloatArray, IndexArray


@dataclass(frozen=True)
class ViewSelection:
    """Which views of a probe set are fused. Every array has one row per view."""

    similarities: FloatArray
    rank1_identities: IndexArray
    is_usable: BoolArray
    matches_other_identity: BoolArray
    is_outlier: BoolArray
    is_selected: BoolArray  # the consistent majority, or every usable view if there is none
    has_majority: bool

    def get_exclusion_reason(self, view: int) -> Reason | None:
        """Return why the view at index `view` was excluded, or None."""
        if not self.is_usable[view]:
            return Reason.LOW_QUALITY_VIEW
        if self.matches_other_identity[view]:
            return Reason.MATCHES_OTHER_IDENTITY
        return Reason.OUTLIER_VIEW if self.is_outlier[view] else None


def select_consistent_views(
    comparison: ViewComparison,
    scores: FloatArray,
    calibration: ImpostorScoreModel,
    view_threshold: float,
) -> ViewSelection:
    """Exclude the unusable views of a probe set, and those that show another person.

    Parameters
    ----------
    comparison : ViewComparison
        The views of one probe set.
    scores : ndarray of shape (view_count, identity_count)
        Their ranking scores.
    calibration : ImpostorScoreModel
    view_threshold : float
        The similarity at which a single view is accepted.

    Returns
    -------
    ViewSelection
    """
    similarities, is_usable = comparison.similarities, comparison.is_usable
    view_count = len(similarities)
    rank1 = scores.argmax(axis=1)
    is_eligible = is_usable if is_usable.any() else ~is_usable
    if view_count == 1:
        excluded = ~is_eligible
        return ViewSelection(similarities, rank1, is_usable, excluded, excluded, is_eligible, True)
    is_accepted = is_eligible & (similarities[np.arange(view_count), rank1] >= view_threshold)
    consensus = _find_consensus_identity(
        scores[is_eligible], rank1[is_eligible], rank1[is_accepted]
    )
    consensus_similarities = similarities[:, consensus]
    matches_other = is_accepted & (rank1 != consensus) & (consensus_similarities < view_threshold)
    is_outlier = _find_outlier_views(
        consensus_similarities, rank1 == consensus, is_eligible, view_threshold, calibration
    )
    is_consistent = is_eligible & ~matches_other & ~is_outlier
    has_majority = bool(2 * is_consistent.sum() > is_eligible.sum())
    is_selected = is_consistent if has_majority else is_eligible
    return ViewSelection(
        similarities, rank1, is_usable, matches_other, is_outlier, is_selected, has_majority
    )


def _find_consensus_identity(
    scores: FloatArray, rank1_identities: IndexArray, accepted_identities: IndexArray
) -> int:
    """Return the majority vote if a view accepts it, otherwise the highest total score."""
    mode = int(np.bincount(rank1_identities).argmax())
    has_majority = 2 * (rank1_identities == mode).sum() > len(rank1_identities)
    if has_majority and mode in accepted_identities:
        return mode
    return int(scores.sum(axis=0).argmax())


def _find_outlier_views(
    similarities: FloatArray,
    ranks_consensus_first: BoolArray,
    is_eligible: BoolArray,
    view_threshold: float,
    calibration: ImpostorScoreModel,
) -> BoolArray:
    """Flag the views with an impostor-level similarity, if other views are accepted.

    Views that are merely weak stay: excluding them would give an impostor several attempts.
    """
    is_accepted = is_eligible & (similarities >= view_threshold)
    if not is_accepted.any():
        return is_accepted
    scale = calibration.scale
    impostor_limit = calibration.location + DECISION_CONFIG.impostor_z_score_limit * scale
    is_impostor_level = ~ranks_consensus_first | (similarities < impostor_limit)
    accepted_mean = float(similarities[is_accepted].mean())
    gap_limit = accepted_mean - DECISION_CONFIG.min_outlier_gap_std * scale
    return is_impostor_level & (similarities < min(view_threshold, gap_limit))
