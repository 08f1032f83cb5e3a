"""The discriminant projection, and its automatic selection."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eigh
from scipy.spatial.distance import pdist
from sklearn.covariance import ledoit_wolf
from sklearn.datasets import load_wine, make_circles

from sparseface import CRC, MSRC, MSRCCV, SRC, TSRC, TSRCCV
from sparseface.estimators.discriminant import fit_discriminant
from tests.support.estimators import make_clusters

CIRCLE_ROWS, CIRCLE_LABELS = make_circles(100, noise=0.08, factor=0.5, random_state=0)


@pytest.mark.parametrize("dimension", [6, 40])
def test_projection_matches_generalized_eigenvectors(dimension):
    rows, labels, *_ = make_clusters(class_count=4, atoms_per_class=6, dimension=dimension)
    rows = rows @ np.random.default_rng(1).normal(size=(dimension, dimension))
    means = np.array([rows[labels == label].mean(axis=0) for label in range(4)])
    covariance, _ = ledoit_wolf(rows - means[labels], assume_centered=True)
    expected = pdist(rows @ eigh(np.cov(means.T), covariance)[1][:, -3:])
    actual = pdist(fit_discriminant(rows, labels, dimension, standardize=False).transform(rows))
    assert_allclose(actual / actual.sum(), expected / expected.sum())


def test_projection_ignores_units_and_constant_features():
    rows, labels, queries, _ = make_clusters(dimension=6)
    units = np.logspace(-150, 150, 6)
    expected = CRC(discriminant=True, kernel=None).fit(rows, labels).encode(queries)
    model = CRC(discriminant=True, kernel=None).fit(np.insert(rows * units, 0, 0.1, axis=1), labels)
    assert_allclose(model.encode(np.insert(queries * units, 0, 7, axis=1)), expected, atol=1e-8)


@pytest.mark.parametrize("kernel", [None, "rbf"])
@pytest.mark.parametrize("labels", [[0, 0, 0], [0, 1, 2], [0, 1, 1]])
def test_tiny_classes_are_classified(kernel, labels):
    model = SRC(discriminant=True, kernel=kernel).fit(np.eye(3), labels)
    assert model.predict_proba(np.eye(3)).argmax(axis=1).tolist() == labels


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float16])
def test_narrow_types_match_float64(dtype):
    rows, labels, *_ = make_clusters()
    rows, model = rows > 0, CRC(discriminant=True, kernel=None)
    expected = model.fit(rows.astype(float), labels).encode(rows)
    assert_allclose(model.fit(rows.astype(dtype), labels).encode(rows), expected, atol=1e-8)


def test_calibration_refits_the_projection():
    # The projection separates its training rows perfectly, although the labels are random.
    rows, labels = np.random.default_rng(0).normal(size=(120, 200)), np.arange(60) % 2
    model = SRC(discriminant=True).fit(rows[:60], labels)
    assert model.predict_proba(rows[60:]).max(axis=1).mean() < 0.7


def test_outlier_label_is_rejected():
    with pytest.raises(ValueError, match="outlier_label requires discriminant=False"):
        MSRC(discriminant=True, outlier_label=-1).fit(CIRCLE_ROWS, CIRCLE_LABELS)


@pytest.mark.parametrize("model", [CRC(), TSRC(), TSRCCV(etas=0)], ids=repr)
def test_defaults_select_the_kernel_for_concentric_circles(model):
    model.fit(CIRCLE_ROWS[:60], CIRCLE_LABELS[:60])
    assert (model.kernel_, model.discriminant_) == ("rbf", True)
    assert model.score(CIRCLE_ROWS[60:], CIRCLE_LABELS[60:]) > 0.9


@pytest.mark.parametrize(
    "model",
    [
        CRC(alpha=0.01),
        TSRC(alpha=0.5),
        CRC(affine=False),
        CRC(discriminant=False),
        MSRCCV(alphas=1, affine=False),
        MSRCCV(alphas=1, outlier_label=-1, false_accept_rate=0.1),
    ],
    ids=repr,
)
def test_explicit_parameters_disable_the_selection(model):
    model.fit(CIRCLE_ROWS[:60], CIRCLE_LABELS[:60])
    assert (model.kernel_, model.discriminant_) == (None, False)


def test_search_selects_the_linear_discriminant_for_mixed_units():
    rows, labels = load_wine(return_X_y=True)
    search = MSRCCV().fit(rows[::3], labels[::3])
    assert (search.kernel_, search.best_params_["discriminant"]) == (None, True)
    model = MSRC(**search.best_params_).fit(rows[::3], labels[::3])
    assert_allclose(model.encode(rows[1::3]), search.encode(rows[1::3]))
    assert search.score(rows[1::3], labels[1::3]) > 0.9


def test_search_keeps_the_rows_if_no_projection_is_better():
    rows, labels, *_ = make_clusters(atoms_per_class=6, noise=0.1)
    assert MSRCCV().fit(rows, labels).best_params_.keys() == {"alpha", "l1_ratio"}


def test_list_of_one_default_value_is_accepted():
    search = MSRCCV(alphas=1, kernel=[None], positive=[False]).fit(CIRCLE_ROWS, CIRCLE_LABELS)
    assert (search.kernel_, search.positive_) == (None, False)
