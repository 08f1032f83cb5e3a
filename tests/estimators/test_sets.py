import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sparseface import CRC, MSRC, FaceClassifier, predict_sets, set_scorer
from tests.support.estimators import make_clusters

X, y, QUERIES, QUERY_LABELS = make_clusters(atoms_per_class=6, queries_per_class=30, noise=3)
SETS = np.split(QUERIES[np.argsort(QUERY_LABELS)], 50)


def make_search(model):
    return GridSearchCV(model, {}, scoring=set_scorer(2), cv=2)


@pytest.mark.parametrize(
    "model",
    [
        CRC(),
        make_pipeline(CRC()),
        make_pipeline("passthrough", make_pipeline(None, CRC())),
        make_search(make_pipeline(None, CRC())),
        make_pipeline(None, make_search(CRC())),
        FrozenEstimator(CRC().fit(X, y)),
    ],
)
def test_meta_estimators_forward_sets(model):
    plain = CRC().fit(X, y)
    expected = [plain.predict(views, [0, 0, 0])[0] for views in SETS]
    assert_array_equal(predict_sets(model.fit(X, y), iter(SETS)), expected)


def test_dataframe_columns_are_preserved():
    frame = pd.DataFrame(X).add_prefix("f")
    columns = make_column_transformer((StandardScaler(), list(frame.columns)))
    model = make_pipeline(columns, MSRC()).fit(frame, y)
    assert list(predict_sets(model, [frame[y == 3], frame[y == 1][:1]])) == [3, 1]
    assert set_scorer()(model, frame, pd.Series(y)) == 1


def test_classifier_without_groups_uses_majority_vote():
    model = KNeighborsClassifier(1).fit([[0], [10], [20]], list("abc"))
    sets = [[[1], [19], [21]], [[9]], [[19], [0]], [[0], [19]]]
    assert list(predict_sets(model, sets)) == ["c", "b", "c", "a"]


@pytest.mark.parametrize("model", [LogisticRegression(), SVC(kernel="linear")])
def test_scores_break_tied_vote(model):
    model.fit([[-2], [-1], [1], [2]], list("aabb"))
    sets = [[[-0.1], [3]], [[0.1], [-3]], [[0.1], [0.1], [-9]]]
    assert list(predict_sets(model, sets)) == ["b", "a", "b"]


@pytest.mark.parametrize(
    ("sets", "message"),
    [
        ([], "no sets"),
        ([SETS[0], []], "Set 1 is empty"),
        ([SETS[0][0]], "as rows"),
        ([SETS[0], SETS[1][:, :3]], r"Set 1 has features of shape \(3,\)"),
        ([SETS[0] * np.nan], "NaN"),
    ],
)
def test_invalid_sets_raise_specific_errors(sets, message):
    with pytest.raises(ValueError, match=message):
        predict_sets(CRC().fit(X, y), sets)


class SpyClassifier:
    """Records sets of images that are filled with their label, and misclassifies label 0."""

    def predict(self, images, groups):
        self.sets = [images[groups == set_id, 0, 0].tolist() for set_id in np.unique(groups)]
        return np.maximum(images[:, 0, 0], 1)


def test_scorer_averages_over_single_class_sets():
    labels, spy = np.array([0, 1, 2, 1, 2, 2, 1, 1]), SpyClassifier()
    assert set_scorer(3)(spy, np.tile(labels[:, None, None], (1, 4, 4)), labels) == 0.75
    assert sorted(spy.sets) == [[0], [1, 1, 1], [1, 1, 1], [2, 2, 2]]


def test_accuracy_increases_with_view_count():
    model = MSRC().fit(X, y)
    assert (
        set_scorer(5)(model, QUERIES, QUERY_LABELS)
        > set_scorer(1)(model, QUERIES, QUERY_LABELS) + 0.1
    )
    assert set_scorer(1)(model, QUERIES, QUERY_LABELS) == model.score(QUERIES, QUERY_LABELS)


def test_image_sets_are_forwarded_to_face_classifier():
    rows, labels, *_ = make_clusters(class_count=3, atoms_per_class=6, dimension=32 * 32, noise=0.2)
    faces = rows.reshape(-1, 32, 32)
    model = make_search(FaceClassifier(CRC())).fit(faces, labels)
    assert model.best_score_ == 1
    assert list(predict_sets(model, [faces[labels == 2], faces[labels == 0][:1]])) == [2, 0]
