"""The contract that every estimator satisfies."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_iris, make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from sparseface.estimators import option_selection
from sparseface.model_selection.config import SearchConfig
from tests.support.estimators import ALL_ESTIMATORS, make_clusters

X, y, QUERIES, QUERY_LABELS = make_clusters()


@pytest.fixture(params=ALL_ESTIMATORS, ids=repr)
def model(request):
    return clone(request.param)


def test_check_estimator_passes(model, monkeypatch):
    # The checks fit a hundred times, so the projection is selected on fewer rows.
    monkeypatch.setattr(option_selection, "CONFIG", SearchConfig(max_option_row_count=24))
    results = check_estimator(model)
    assert {result["status"] for result in results} == {"passed"}


@pytest.mark.parametrize("rule", ["residual", "vote", "sum"])
def test_set_prediction_is_independent_of_row_order(model, rule):
    model.set_params(rule=rule).fit(X, y)
    ids = np.array(list("abcde"))[QUERY_LABELS]
    predicted = model.predict(QUERIES, groups=ids)
    assert_array_equal(predicted, QUERY_LABELS)
    assert_array_equal(model.predict_by_rule(QUERIES, ids)[rule], predicted)
    scores = model.decision_function(QUERIES, ids)
    assert_array_equal(scores.argmax(axis=1), predicted)
    individual = model.decision_function(QUERIES[ids == "c"], [7, 7, 7])
    assert_allclose(scores[ids == "c"], individual, atol=1e-6)


def test_code_is_independent_of_n_jobs(model):
    model.fit(X, y)
    expected = model.encode(QUERIES, QUERY_LABELS)
    assert_allclose(model.set_params(n_jobs=2).encode(QUERIES, QUERY_LABELS), expected, atol=1e-6)


def test_dataframes_string_labels_and_float32_are_supported(model):
    names = np.array(["Ada", "Bo", "Cy", "Di", "Ed"], dtype=object)
    gallery, queries = (pd.DataFrame(rows, dtype="f4").add_prefix("f") for rows in (X, QUERIES))
    model.fit(gallery, pd.Series(names[y], dtype="category"))
    assert_array_equal(
        model.predict(queries, groups=pd.Series(names[QUERY_LABELS])), names[QUERY_LABELS]
    )
    assert model.encode(queries).dtype == np.float32
    with pytest.raises(ValueError, match="feature names"):
        model.predict(queries.iloc[:, ::-1])


def test_one_sample_per_class_does_not_warn(model):
    gallery, labels, queries, query_labels = make_clusters(
        class_count=25, atoms_per_class=1, queries_per_class=1, noise=0.2
    )
    with warnings.catch_warnings(action="error"):
        assert_array_equal(model.fit(gallery, labels).predict(queries), query_labels)


@pytest.mark.parametrize("standardize", [False, True])
def test_defaults_classify_iris(model, standardize):
    rows, labels = load_iris(return_X_y=True)
    pipeline = make_pipeline(StandardScaler() if standardize else None, model)
    assert pipeline.fit(rows[::2], labels[::2]).score(rows[1::2], labels[1::2]) > 0.8


def test_defaults_classify_data_with_large_offset(model):
    rows, labels = make_blobs(80, n_features=4, centers=2, random_state=0)
    rows = (rows + 10_000).astype(np.float32)
    assert model.fit(rows[:40], labels[:40]).score(rows[40:], labels[40:]) > 0.95


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_prediction_is_scale_invariant(model, scale):
    assert_array_equal(model.fit(X * scale, y).predict(QUERIES * scale, QUERY_LABELS), QUERY_LABELS)


@pytest.mark.parametrize("routing", [False, True])
def test_pipeline_forwards_groups(model, routing):
    with sklearn.config_context(enable_metadata_routing=routing):
        pipeline = make_pipeline(StandardScaler(), model).fit(X, y)
        assert len(set(pipeline.predict(QUERIES, groups=np.zeros(len(QUERIES))))) == 1


def test_pickle_round_trip_after_predict(model):
    expected = model.fit(X, y).predict(QUERIES, QUERY_LABELS)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(QUERIES, QUERY_LABELS), expected)


def test_invalid_queries_raise_specific_errors(model):
    model.fit(X, y)
    for rows, groups, message in [
        (np.full((1, 24), np.nan), None, "NaN"),
        (QUERIES[:, :5], None, "5 features, but .* 24"),
        (QUERIES[:0], None, "0 sample"),
        (QUERIES, [1, 2], r"one id per row \(15\)"),
        (QUERIES[:2], [1, np.nan], "missing id"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(rows, groups)


def test_error_names_invalid_parameter(model):
    for name in model.get_params().keys() - {"verbose", "random_state", "outlier_label"}:
        with pytest.raises(ValueError, match=name):
            clone(model).set_params(**{name: 0.5 if name == "n_jobs" else -1}).fit(X, y)


def test_failed_fit_leaves_estimator_unfitted(model):
    model.fit(X, y)
    with pytest.raises(ValueError, match="Unknown label type"):
        model.fit(X[:, :3], y + 0.5)
    with pytest.raises(NotFittedError):
        model.predict(QUERIES[:, :3])


def test_docstring_has_an_example(model):
    assert ">>> " in model.__doc__  # tests/test_docs.py runs it.
