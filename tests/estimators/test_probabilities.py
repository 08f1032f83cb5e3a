"""`predict_proba` and `class_weight`, which share one calibration."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.metrics import recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sparseface import CRC, LLC, MSRC, SRC
from sparseface.calibration import probability
from sparseface.coding.rules import RULES
from sparseface.errors import NotConvergedWarning
from tests.support.estimators import ALL_ESTIMATORS, PLAIN_ESTIMATORS, make_clusters

X, y, QUERIES, QUERY_LABELS = make_clusters(10, 15, 30, dimension=16, noise=1.4)


@pytest.fixture(scope="module")
def imbalanced_data():
    """400 training rows at 95 to 5, and 50 queries per class."""
    rows, labels = make_classification(
        2000, 12, n_informative=6, weights=[0.95], flip_y=0, class_sep=1.5, random_state=3
    )
    test = np.concatenate([400 + np.flatnonzero(labels[400:] == label)[:50] for label in (0, 1)])
    return rows[:400], labels[:400], rows[test], labels[test]


@pytest.mark.parametrize("model", PLAIN_ESTIMATORS, ids=repr)
def test_confidence_approximates_accuracy_on_new_rows(model):
    model = clone(model).fit(X, y)
    for rule in RULES:
        probabilities = model.set_params(rule=rule).predict_proba(QUERIES)
        is_correct = probabilities.argmax(axis=1) == QUERY_LABELS
        assert_allclose(probabilities.sum(axis=1), 1)
        assert probabilities.max(axis=1).mean() == pytest.approx(is_correct.mean(), abs=0.12)


@pytest.mark.parametrize("class_weight", [None, {0: 5, 1: 0.2}])
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("estimator_type", [SRC, CRC])
def test_most_probable_class_is_prediction(estimator_type, rule, class_weight):
    model = estimator_type(rule=rule, class_weight=class_weight).fit(X, y)
    for groups in (None, np.arange(len(QUERIES)) // 4):
        probabilities = model.predict_proba(QUERIES, groups)
        assert_array_equal(probabilities.argmax(axis=1), model.predict(QUERIES, groups))


@pytest.mark.parametrize("estimator_type", [SRC, CRC])
def test_distinct_views_increase_confidence_and_duplicates_do_not(estimator_type):
    model = make_pipeline(StandardScaler(), estimator_type()).fit(X, y)
    single = model.predict_proba(QUERIES)
    duplicates = model.predict_proba(QUERIES.repeat(4, axis=0), groups=np.arange(1200) // 4)
    assert_allclose(duplicates[::4], single, atol=1e-6)
    joint = model.predict_proba(QUERIES, groups=QUERY_LABELS)
    rows = np.arange(len(QUERIES))
    assert joint[rows, QUERY_LABELS].mean() > 0.9 > single[rows, QUERY_LABELS].mean()


@pytest.mark.parametrize("labels", [[0, 0, 0], [0, 1, 2], [0, 1, 1]])
def test_probabilities_are_valid_with_tiny_classes(labels):
    probabilities = MSRC(class_weight="balanced").fit(X[:3], labels).predict_proba(X[:3])
    assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.shape == (3, len(set(labels)))


def test_sampled_rivals_give_the_probabilities_of_all_classes(monkeypatch):
    rows, labels, queries, _ = make_clusters(60, 4, 1, dimension=16, noise=1.0)
    expected = CRC().fit(rows, labels).predict_proba(queries)
    monkeypatch.setattr(probability, "CONFIG", probability.ProbabilityConfig(rival_count=8))
    assert_allclose(CRC().fit(rows, labels).predict_proba(queries), expected, atol=0.02)


def test_deferred_calibration_uses_parameters_from_fit():
    expected = CRC().fit(X, y).predict_proba(QUERIES)
    assert_allclose(CRC().fit(X, y).set_params(alpha=50).predict_proba(QUERIES), expected)


def test_unconverged_calibration_warns():
    with pytest.warns(NotConvergedWarning):
        MSRC(class_weight={0: 2}, max_iter=1).fit(X, y)


@pytest.mark.parametrize("model", ALL_ESTIMATORS, ids=repr)
def test_balanced_weights_recall_rare_class(model, imbalanced_data):
    rows, labels, queries, query_labels = imbalanced_data
    model = clone(model).set_params(class_weight="balanced").fit(rows, labels)
    predictions = model.predict_by_rule(queries)
    for rule in ("residual", "vote"):
        assert recall_score(query_labels, predictions[rule], average=None).min() >= 0.6


def test_class_weight_shifts_predictions_monotonically():
    counts = [
        np.sum(LLC(class_weight={3: weight}).fit(X, y).predict(QUERIES) == 3)
        for weight in (0, 0.1, 1, 10)
    ]
    assert counts[0] == 0
    assert np.all(np.diff(counts) > 0)


def test_equal_weights_match_no_weights():
    expected = CRC().fit(X, y).decision_function(QUERIES)
    assert_array_equal(CRC(class_weight="balanced").fit(X, y).decision_function(QUERIES), expected)


@pytest.mark.parametrize(
    "class_weight", ["auto", {"a": 2}, {0: -1}, {0: np.nan}, dict.fromkeys(range(10), 0)]
)
def test_invalid_class_weight_is_rejected(class_weight):
    with pytest.raises(ValueError, match="class_weight"):
        CRC(class_weight=class_weight).fit(X, y)
