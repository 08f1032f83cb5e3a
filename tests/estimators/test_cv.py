import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, StratifiedKFold

from sparseface import MSRC, MSRCCV, TSRC, TSRCCV, set_scorer
from tests.support.estimators import make_clusters

X, y, QUERIES, QUERY_LABELS = make_clusters(
    class_count=10, atoms_per_class=12, dimension=10, noise=1.6
)
ALPHAS = [0.1, 1.0, 2.0]


@pytest.mark.parametrize(
    ("model", "plain_model", "parameter_name"),
    [
        (MSRCCV(l1_ratios=[0, 0.5], n_views=2), MSRC(tol=1e-4), "l1_ratio"),
        (TSRCCV(etas=[0, 0.5], n_views=2), TSRC(tol=1e-4), "eta"),
    ],
)
def test_exhaustive_scores_match_grid_search(model, plain_model, parameter_name):
    cv = StratifiedKFold(2)
    model.set_params(alphas=ALPHAS, cv=cv, exhaustive=True, discriminant=False, tol=1e-4).fit(X, y)
    grid = {"alpha": ALPHAS, parameter_name: [0, 0.5]}
    search = GridSearchCV(plain_model, grid, scoring=set_scorer(2), cv=cv).fit(X, y)
    actual, expected = model.cv_results_, search.cv_results_
    order = np.lexsort([actual[parameter_name], actual["alpha"]])
    assert actual["mean_test_score"][order] == pytest.approx(expected["mean_test_score"])
    assert model.best_score_ == pytest.approx(search.best_score_)
    refitted = plain_model.set_params(**model.best_params_).fit(X, y)
    assert_array_equal(model.encode(QUERIES, QUERY_LABELS), refitted.encode(QUERIES, QUERY_LABELS))


def test_halving_matches_exhaustive_score_with_third_of_evaluations():
    rows, labels, *_ = make_clusters(class_count=20, atoms_per_class=18, dimension=10, noise=1.4)
    halving, exhaustive = (
        MSRCCV(exhaustive=flag, discriminant=False, n_jobs=2).fit(rows, labels)
        for flag in (False, True)
    )
    assert halving.cv_results_["n_sets"].sum() < exhaustive.cv_results_["n_sets"].sum() / 3
    assert halving.best_score_ >= exhaustive.best_score_ - 0.02
    assert halving.best_params_ == {"alpha": halving.alpha_, "l1_ratio": halving.l1_ratio_}


def test_l1_ratio_is_not_searched_for_single_views():
    assert set(MSRCCV(n_views=1).fit(X, y).cv_results_["l1_ratio"]) == {0.5}


@pytest.mark.parametrize("keyword", ["groups", "set_ids"])
@pytest.mark.parametrize("cv", [None, LeaveOneGroupOut()])
def test_duplicates_with_equal_ids_do_not_leak(keyword, cv):
    noise = np.random.default_rng(0).normal(size=(40, 30)).repeat(3, axis=0)
    bursts = np.arange(40).repeat(3)
    parameters = {"alphas": 0.1, "l1_ratios": 0.5, "discriminant": False}
    assert MSRCCV(**parameters).fit(noise, bursts % 4).best_score_ > 0.8
    assert MSRCCV(cv=cv, **parameters).fit(noise, bursts % 4, **{keyword: bursts}).best_score_ < 0.5


@pytest.mark.parametrize("groups", [[0, 1, 2, 3, 4, 5], [0, 1, 0, 1, 0, 2]])
def test_groups_with_fewer_rows_per_class_than_folds(groups):
    rows = np.eye(3).repeat(2, axis=0)
    assert MSRCCV().fit(rows, [0, 0, 1, 1, 2, 2], groups=groups).best_score_ > 0.8


def test_class_missing_from_training_fold_counts_as_error():
    rows, labels = np.eye(3).repeat(2, axis=0), [0, 0, 1, 1, 2, 2]
    assert MSRCCV(cv=[([0, 4], [1, 2, 3, 5])]).fit(rows, labels).best_score_ == pytest.approx(2 / 3)


def test_grid_center_is_selected_without_validation_sets():
    model = TSRCCV(alphas=ALPHAS, etas=[0, 1, 2]).fit(X[:4], range(4))
    assert model.best_params_ == {"alpha": 1, "eta": 1}
    assert np.isnan(model.best_score_)


@pytest.mark.parametrize(
    ("cv", "ids", "message"),
    [
        (None, {"set_ids": np.arange(len(y)) // 2}, "different labels"),
        ([(range(60), range(60, 120))], {"set_ids": y}, "both sides"),
        (None, {"groups": y * 0}, "only one value"),
        (None, {"groups": y}, "both its training and validation"),
        (None, {"groups": y // 2}, "both its training and validation"),
        ([], {}, "both its training and validation"),
        ([([], [0, 1])], {}, "no training rows"),
        (None, {"groups": y[1:]}, "one id per row"),
    ],
)
def test_invalid_splits_raise_specific_errors(cv, ids, message):
    with pytest.raises(ValueError, match=message):
        MSRCCV(cv=cv).fit(X, y, **ids)


def test_verbose_does_not_change_best_params(capsys):
    silent_model, verbose_model = (
        MSRCCV(alphas=ALPHAS, verbose=flag).fit(X, y) for flag in (False, True)
    )
    assert verbose_model.best_params_ == silent_model.best_params_
    assert "Evaluating 14 of 15" in capsys.readouterr().err
