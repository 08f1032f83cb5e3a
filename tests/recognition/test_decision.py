import numpy as np
import pytest

from sparseface.calibration.parametric import ImpostorScoreModel
from sparseface.reasons import Reason
from sparseface.recognition.decision import MatchStrength, Status, make_decision
from sparseface.recognition.joint_code import JointCode
from sparseface.recognition.scorer import ViewComparison

# Impostor scores are standard normal, so the threshold for one view is about 2.7.
CALIBRATION = ImpostorScoreModel(0.0, 1.0, 0.0, 1000.0, 0.5, identity_count=3, trial_count=0)
MATCHES_0, MATCHES_1, MATCHES_2, IMPOSTOR = [6, 0, 0], [0, 6, 0], [0, 0, 6], [0.2, 0.5, 0]


def decide_views(*views, fpir=0.01, is_usable=None):
    similarities = np.array(views, float)
    copies = np.ones((len(views), 1))
    comparison = ViewComparison(
        similarities, copies, copies, np.array(is_usable or [True] * len(views))
    )
    code = JointCode(similarities, np.arange(3), similarities, None)
    return make_decision(comparison, code, CALIBRATION, fpir)


@pytest.mark.parametrize(
    ("views", "status", "person"),
    [
        ([MATCHES_1], Status.NAMED, 1),
        ([IMPOSTOR], Status.UNKNOWN, None),
        ([[5, 5.5, 0]], Status.AMBIGUOUS, None),
        ([MATCHES_0, MATCHES_1], Status.MIXED, None),
        ([MATCHES_0, MATCHES_0, MATCHES_1, MATCHES_2], Status.MIXED, None),
        ([MATCHES_0, IMPOSTOR, IMPOSTOR], Status.MIXED, None),
        ([MATCHES_0, MATCHES_0, [0, 13, 0]], Status.NAMED, 0),
        ([MATCHES_2, IMPOSTOR, MATCHES_2], Status.NAMED, 2),
    ],
)
def test_status_and_identity(views, status, person):
    decision = decide_views(*views)
    assert (decision.status, decision.person) == (status, person)


def test_view_results_report_exclusion_and_agreement():
    views = decide_views(MATCHES_0, MATCHES_0, MATCHES_0, MATCHES_1, IMPOSTOR).views
    assert [view.used for view in views] == [True, True, True, False, False]
    assert [view.agreement for view in views[:4]] == [1, 1, 1, 0]
    assert views[3].person == 1
    assert views[3].reason is Reason.MATCHES_OTHER_IDENTITY
    assert views[4].reason is Reason.OUTLIER_VIEW


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        ([3.2, 0, 0], MatchStrength.BORDERLINE),
        ([4.5, 0, 0], MatchStrength.GOOD),
        ([9, 7, 0], MatchStrength.GOOD),
        ([9, 0, 0], MatchStrength.STRONG),
        (IMPOSTOR, None),
    ],
)
def test_strength_grades_the_smaller_margin(view, expected):
    decision = decide_views(view)
    assert decision.strength is expected
    assert decision.margin == pytest.approx(max(view) - CALIBRATION.compute_threshold(0.01))


def test_unusable_view_is_ignored():
    assert decide_views(MATCHES_0, MATCHES_1, is_usable=[True, False]).person == 0
    decision = decide_views(MATCHES_0, is_usable=[False])
    assert (decision.status, decision.confidence) == (Status.UNKNOWN, 0)


def test_closed_set_always_names_rank1():
    assert decide_views(IMPOSTOR, fpir=None).person == 1


@pytest.mark.parametrize("view_count", [1, 3, 12])
def test_fpir_does_not_grow_with_view_count(view_count):
    rng = np.random.default_rng(0)
    probes = rng.normal(size=(500, 1, 3)) + rng.normal(size=(500, view_count, 3))
    is_named = [decide_views(*views / np.sqrt(2), fpir=0.05).person is not None for views in probes]
    assert np.mean(is_named) <= 0.07
