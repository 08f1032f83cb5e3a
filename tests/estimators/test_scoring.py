import doctest

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    PredefinedSplit,
    cross_validate,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sparseface import CRC, MSRCCV, cross_validate_sets
from sparseface.estimators import scoring
from tests.support.estimators import make_clusters

X, y, *_ = make_clusters(atoms_per_class=24, noise=3)
X, y = X[np.argsort(y)], np.sort(y)
SET_IDS = np.arange(len(y)) // 4


def test_score_counts_every_set_once():
    model = CRC().fit(np.eye(2), ["a", "b"])
    rows, labels, groups = np.eye(2)[[0, 0, 1, 0]], list("aaab"), [0, 0, 0, 1]
    assert model.score(rows, labels, groups) == pytest.approx(1 / 2)
    assert model.score(rows, labels, groups, sample_weight=[3, 3, 3, 1]) == pytest.approx(3 / 4)
    assert model.score(rows, labels, sample_weight=[3, 3, 3, 1]) == pytest.approx(6 / 10)
    with pytest.raises(ValueError, match="different labels"):
        model.score(rows, labels, [0, 0, 1, 1])


def test_scores_match_cross_validate_with_metadata_routing():
    model = make_pipeline(StandardScaler(), CRC())
    actual = cross_validate_sets(model, X, y, SET_IDS, cv=GroupKFold(3))
    with sklearn.config_context(enable_metadata_routing=True):
        expected = cross_validate(model, X, y, cv=GroupKFold(3), params={"groups": SET_IDS})
    assert actual["test_score"] == pytest.approx(expected["test_score"])
    assert actual["test_score"].mean() > cross_validate(model, X, y)["test_score"].mean() + 0.1


@pytest.mark.parametrize("cv", [None, 3, KFold(4, shuffle=True, random_state=0), GroupKFold(3)])
def test_sets_do_not_leak_and_are_tested_once(cv):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 8)).repeat(4, axis=0))
    results = cross_validate_sets(KNeighborsClassifier(1), noise, y, SET_IDS.astype(str), cv)
    assert results["test_score"].mean() < 0.5
    assert results["n_sets"].sum() == 30


def test_groups_define_splits():
    results = cross_validate_sets(CRC(), X, y, SET_IDS, LeaveOneGroupOut(), groups=SET_IDS % 2)
    assert_array_equal(results["n_sets"], [15, 15])


@pytest.mark.parametrize("routing", [False, True])
def test_searching_estimator_receives_set_ids(routing):
    received_ids = []

    class SpyMSRCCV(MSRCCV):
        def fit(self, X, y, groups=None, set_ids=None):
            received_ids.append(set(set_ids))
            return super().fit(X, y, groups, set_ids)

    with sklearn.config_context(enable_metadata_routing=routing):
        model = make_pipeline(StandardScaler(), SpyMSRCCV(alphas=1, l1_ratios=1))
        cross_validate_sets(model, X, y, SET_IDS, PredefinedSplit(SET_IDS % 2))
    assert received_ids == [set(range(1, 30, 2)), set(range(0, 30, 2))]


@pytest.mark.parametrize(
    ("set_ids", "cv", "message"),
    [
        (None, None, "set_ids must have one id per row"),
        (SET_IDS[1:], None, "set_ids must have one id per row"),
        (SET_IDS % 4, None, "different labels"),
        (y, None, "only one set per class"),
        (SET_IDS, PredefinedSplit(np.arange(120) % 2), "both sides"),
    ],
)
def test_invalid_set_ids_are_rejected(set_ids, cv, message):
    with pytest.raises(ValueError, match=message):
        cross_validate_sets(CRC(), X, y, set_ids, cv)


def test_docstring_example_runs():
    result = doctest.testmod(scoring)
    assert result.attempted
    assert not result.failed
