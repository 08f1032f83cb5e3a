import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs

from sparseface import CRC, MSRC, SRC, predict_sets
from sparseface.errors import NotConvergedWarning
from tests.support.estimators import ALL_ESTIMATORS, make_clusters

X, y, QUERIES, QUERY_LABELS = make_clusters(
    class_count=80, queries_per_class=3, dimension=32, noise=0.4
)
IS_ENROLLED, IS_MATED = y < 20, QUERY_LABELS < 20


@pytest.mark.parametrize("model", ALL_ESTIMATORS, ids=repr)
def test_fpir_approximates_false_accept_rate(model):
    model = clone(model).set_params(outlier_label=-1, false_accept_rate=0.1)
    model.fit(X[IS_ENROLLED], y[IS_ENROLLED])
    individual, set_predictions = model.predict(QUERIES), model.predict(QUERIES, QUERY_LABELS)
    assert 0.01 < np.mean(individual[~IS_MATED] != -1) < 0.2
    assert np.mean(set_predictions[~IS_MATED] != -1) < 0.2
    assert np.mean(individual[IS_MATED] == QUERY_LABELS[IS_MATED]) > 0.9
    assert np.mean(set_predictions[IS_MATED] == QUERY_LABELS[IS_MATED]) > 0.9


def test_distinct_views_increase_tpir_and_duplicates_do_not():
    rows, labels, queries, query_labels = make_clusters(
        class_count=40, queries_per_class=4, dimension=32, noise=1
    )
    model = SRC(outlier_label=-1, false_accept_rate=0.05).fit(rows, labels)
    individual = model.predict(queries)
    assert (
        np.mean(model.predict(queries, query_labels) == query_labels)
        > np.mean(individual == query_labels) + 0.1
    )
    copies = model.predict(queries.repeat(5, axis=0), np.arange(len(queries)).repeat(5))
    assert (copies[::5] == individual).all()


def test_unconverged_calibration_warns():
    with pytest.warns(NotConvergedWarning) as warning_records:
        MSRC(outlier_label=-1, max_iter=1).fit(X, y)
    assert len(warning_records) == 1


def test_rejection_with_spanning_classes():
    rows, labels = make_blobs(400, centers=[[0, 0], [6, 0], [0, 6], [-12, -12]], random_state=0)
    gallery = (labels < 3) & (np.arange(400) < 200)
    model = MSRC(outlier_label=3).fit(rows[gallery], labels[gallery])
    assert model.score(rows[200:], labels[200:]) > 0.9


@pytest.mark.parametrize(
    ("names", "label"),
    [
        (np.arange(20), "unknown"),
        (np.arange(20).astype(str), "a long name"),
        (np.arange(20, dtype="u1"), -1),
    ],
)
def test_label_types_are_preserved(names, label):
    model = SRC(outlier_label=label, false_accept_rate=0.02).fit(
        X[IS_ENROLLED], names[y[IS_ENROLLED]]
    )
    assert list(predict_sets(model, [QUERIES[QUERY_LABELS == 3], QUERIES[QUERY_LABELS == 30]])) == [
        names[3],
        label,
    ]


@pytest.mark.parametrize(
    ("label", "rows", "message"),
    [
        (3, y < 50, "is also a class"),
        (-1, y < 5, "false_accept_rate=0.01"),
        (-1, y == 0, "at least 2 classes"),
    ],
)
def test_infeasible_calibration_is_rejected(label, rows, message):
    with pytest.raises(ValueError, match=message):
        CRC(outlier_label=label).fit(X[rows], y[rows])
