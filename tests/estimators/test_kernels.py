import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.datasets import make_circles
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.utils.estimator_checks import check_estimator

from sparseface import CRC, MSRCCV, SRC
from sparseface.coding.config import CodingConfig
from sparseface.estimators import kernels
from tests.support import oracles
from tests.support.estimators import PLAIN_ESTIMATORS, make_clusters

X, y, QUERIES, _ = make_clusters(dimension=6)
CIRCLE_ROWS, CIRCLE_LABELS = make_circles(200, noise=0.08, factor=0.5, random_state=0)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "poly", "linear"])
def test_crc_matches_kernel_ridge_on_normalized_kernel(kernel):
    matrix = pairwise_kernels(np.vstack([X, QUERIES]), metric=kernel, filter_params=True, gamma=0.1)
    matrix /= np.sqrt(np.outer(np.diag(matrix), np.diag(matrix)))
    gram, cross = matrix[:20, :20], matrix[20:, :20]
    coef = np.linalg.solve(gram + 0.1 * np.eye(20), cross.T).T
    model = CRC(alpha=0.1, kernel=kernel, gamma=0.1).fit(X, y)
    assert_allclose(model.encode(QUERIES), coef, atol=1e-8)
    class_coef = coef * (y == 2)
    squares = 1 - 2 * np.vecdot(class_coef, cross) + np.vecdot(class_coef @ gram, class_coef)
    assert_allclose(model.class_residuals(QUERIES)[:, 2], np.sqrt(squares), atol=1e-7)


def test_kernel_src_matches_clarabel_within_reported_gap():
    factor = np.linalg.cholesky(rbf_kernel(np.vstack([X, QUERIES[:1]]), gamma=0.1)).T
    A, Y = factor[:, :20], factor[:, 20:]
    optimum = oracles.build_clarabel_mixed_norm_solver(A, Y, 0.05, 1, squared=True)()
    expected = oracles.compute_multitask_objective(A, Y, optimum, 0.05)
    model = SRC(alpha=0.05, kernel="rbf", gamma=0.1).fit(X, y)
    actual = oracles.compute_multitask_objective(A, Y, model.encode(QUERIES[:1]).T, 0.05)
    certificate = model.certify(QUERIES[:1])
    assert certificate.objective[0] == pytest.approx(actual)
    assert actual * (1 - certificate.gap[0]) - 1e-8 <= expected <= actual + 1e-8


@pytest.mark.parametrize("model", PLAIN_ESTIMATORS, ids=repr)
def test_rbf_kernel_separates_concentric_circles(model):
    model = clone(model).set_params(kernel="rbf", gamma=3).fit(CIRCLE_ROWS[:60], CIRCLE_LABELS[:60])
    assert model.score(CIRCLE_ROWS[160:], CIRCLE_LABELS[160:]) > 0.9


def test_nystrom_approximation_is_accurate_and_rejects_distant_queries(monkeypatch):
    monkeypatch.setattr(kernels, "CONFIG", CodingConfig(max_landmark_count=30))
    model = CRC(kernel="rbf", gamma=3, outlier_label=-1, false_accept_rate=0.1)
    model.fit(CIRCLE_ROWS[:150], CIRCLE_LABELS[:150])
    assert np.mean(model.predict_proba(CIRCLE_ROWS[150:]).argmax(1) == CIRCLE_LABELS[150:]) > 0.95
    assert model.predict([[3, 3], [1e6, 0]]).tolist() == [-1, -1]


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
def test_default_gamma_is_invariant_to_scale_and_offset(kernel):
    expected = CRC(kernel=kernel).fit(X, y).encode(QUERIES)
    actual = CRC(kernel=kernel).fit(1e4 * X + 1e9, y).encode(1e4 * QUERIES + 1e9)
    assert_allclose(actual, expected, atol=1e-6)


def test_callable_kernel_matches_named_kernel():
    named = CRC(kernel="rbf").fit(X, y)
    custom = CRC(kernel=lambda first, second: rbf_kernel(first, second, named.gamma_)).fit(X, y)
    assert_allclose(custom.encode(QUERIES), named.encode(QUERIES), atol=1e-8)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ("precomputed", "kernel must be one of"),
        (lambda first, second: 1.0, r"kernel must return shape \(20, 20\)"),
        (lambda first, second: np.nan * first @ second.T, "NaN"),
    ],
)
def test_invalid_kernel_is_rejected(kernel, message):
    with pytest.raises(ValueError, match=message):
        CRC(kernel=kernel).fit(X, y)


def test_check_estimator_passes_with_all_options():
    results = check_estimator(SRC(kernel="rbf", positive=True, class_weight="balanced"))
    assert {result["status"] for result in results} == {"passed"}


def test_search_covers_kernels_and_skips_gamma_without_kernel():
    model = MSRCCV(alphas=1, n_views=1, kernel=[None, "rbf"], gamma=[1e4, 3], positive=True)
    model.set_params(affine=False)
    model.fit(CIRCLE_ROWS[:90], CIRCLE_LABELS[:90])
    assert model.cv_results_["kernel"].tolist() == [None, "rbf", "rbf"]
    assert (model.best_params_["kernel"], model.gamma_, model.positive_) == ("rbf", 3, True)
    assert model.encode(CIRCLE_ROWS[90:99]).min() >= 0
