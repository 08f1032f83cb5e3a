"""Each estimator's code solves the objective that its documentation gives."""

import numpy as np
import pytest
from numpy.linalg import norm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.linear_model import Lasso, MultiTaskLasso, Ridge

from sparseface import CRC, JSRC, LLC, MSRC, SRC, TSRC, NearestSubspace
from tests.support import oracles
from tests.support.estimators import make_clusters, normalize_rows

X, y, QUERIES, _ = make_clusters(class_count=4, atoms_per_class=3, dimension=8)
QUERIES = QUERIES[:3]
A, Y = normalize_rows(X).T, normalize_rows(QUERIES).T
ONE_SET = [0, 0, 0]
EXACT_PARAMETERS = {"affine": False, "tol": 1e-6}


@pytest.mark.parametrize("l1_ratio", [0, 0.3, 1])
def test_msrc_matches_clarabel(l1_ratio):
    model = MSRC(alpha=0.4, l1_ratio=l1_ratio, **EXACT_PARAMETERS).fit(X, y)
    actual, expected = (
        oracles.compute_mixed_norm_objective(A, Y, code, 0.4, l1_ratio)
        for code in (
            model.encode(QUERIES, ONE_SET).T,
            oracles.build_clarabel_mixed_norm_solver(A, Y, 0.4, l1_ratio)(),
        )
    )
    assert actual == pytest.approx(expected, rel=2e-6)
    certificate = model.certify(QUERIES, ONE_SET)
    assert_allclose(certificate.objective, [actual] * 3)
    assert certificate.converged.all()
    assert certificate.gap.max() <= 1e-6


@pytest.mark.parametrize("eta", [0, 0.5])
def test_tsrc_matches_clarabel(eta):
    codes = TSRC(alpha=0.4, eta=eta, **EXACT_PARAMETERS).fit(X, y).encode(QUERIES, ONE_SET)
    for view, code in zip(Y.T, codes, strict=True):
        actual, expected = (
            oracles.compute_trace_lasso_objective(A, view, coef, 0.4, eta)
            for coef in (code, oracles.build_clarabel_trace_lasso_solver(A, view, 0.4, eta)())
        )
        assert actual == pytest.approx(expected, rel=2e-6)


@pytest.mark.parametrize(
    ("model", "l1_ratio", "is_squared"),
    [(MSRC(l1_ratio=0.3), 0.3, False), (JSRC(), 0, True), (SRC(), 1, True)],
    ids=["MSRC", "JSRC", "SRC"],
)
def test_positive_code_matches_clarabel_within_reported_gap(model, l1_ratio, is_squared):
    def compute_objective(coef):
        residuals = Y - A @ coef
        loss = 0.5 * np.sum(residuals**2) if is_squared else np.abs(residuals).sum()
        return loss + 0.05 * (l1_ratio * coef.sum() + (1 - l1_ratio) * norm(coef, axis=1).sum())

    model.set_params(alpha=0.05, affine=False).fit(X, y)
    assert model.encode(QUERIES, ONE_SET).min() < 0
    code = model.set_params(positive=True).fit(X, y).encode(QUERIES, ONE_SET)
    assert code.min() >= 0
    solve = oracles.build_clarabel_mixed_norm_solver(
        A, Y, 0.05, l1_ratio, squared=is_squared, positive=True
    )
    actual, expected = compute_objective(code.T), compute_objective(solve())
    gap = model.certify(QUERIES, ONE_SET).gap.max()
    assert gap <= model.tol
    assert actual * (1 - gap) - 1e-8 <= expected <= actual + 1e-8


def test_positive_tsrc_matches_clarabel_within_reported_gap():
    model = TSRC(alpha=0.4, eta=0.1, positive=True, affine=False).fit(X, y)
    code, gap = model.encode(QUERIES[:1])[0], model.certify(QUERIES[:1]).gap[0]
    optimum = oracles.build_clarabel_trace_lasso_solver(A, Y[:, 0], 0.4, 0.1, positive=True)()
    actual, expected = (
        oracles.compute_trace_lasso_objective(A, Y[:, 0], coef, 0.4, 0.1)
        for coef in (code, optimum)
    )
    assert code.min() >= 0
    assert gap <= model.tol
    assert actual * (1 - gap) - 1e-7 <= expected <= actual + 1e-7


def solve_with_sklearn(regressor, alpha, atoms=A):
    """scikit-learn divides the squared loss by the number of features."""
    parameters = {"fit_intercept": False, "tol": 1e-12, "max_iter": 100_000}
    return regressor(alpha / len(atoms), **parameters).fit(atoms, Y).coef_


def test_src_matches_lasso():
    code = SRC(alpha=0.05, **EXACT_PARAMETERS).fit(X, y).encode(QUERIES)
    assert_allclose(code, solve_with_sklearn(Lasso, 0.05), atol=1e-3)


def test_robust_src_subtracts_sparse_error_from_residuals():
    model = SRC(alpha=0.05, robust=True, **EXACT_PARAMETERS).fit(X, y)
    code, error = np.split(solve_with_sklearn(Lasso, 0.05, np.hstack([A, np.eye(8)])), [12], axis=1)
    assert error.any()
    assert_allclose(model.encode(QUERIES), code, atol=1e-3)
    expected = [norm(Y.T - error - (code * (y == c)) @ A.T, axis=1) for c in range(4)]
    assert_allclose(model.class_residuals(QUERIES).T, expected, atol=1e-3)


def test_robust_src_tolerates_corrupt_features():
    gallery, labels, queries, query_labels = make_clusters(
        class_count=30, queries_per_class=1, dimension=100, noise=0.2
    )
    queries[:, :15] = np.random.default_rng(0).normal(scale=12, size=(30, 15))
    plain, robust = (SRC(robust=flag).fit(gallery, labels) for flag in (False, True))
    assert robust.score(queries, query_labels) == 1
    assert plain.score(queries, query_labels) < 0.7


def test_jsrc_matches_multitask_lasso():
    code = JSRC(alpha=0.05, **EXACT_PARAMETERS).fit(X, y).encode(QUERIES, ONE_SET)
    assert_allclose(code, solve_with_sklearn(MultiTaskLasso, 0.05), atol=2e-3)


@pytest.mark.parametrize("atom_count", [5, 12])
def test_crc_matches_ridge(atom_count):
    code = CRC(alpha=0.2, affine=False).fit(X[:atom_count], y[:atom_count]).encode(QUERIES)
    assert_allclose(code, Ridge(0.2, fit_intercept=False).fit(A[:, :atom_count], Y).coef_)


def test_llc_matches_constrained_minimizer():
    view = Y[:, 0]
    nearest = np.argsort(norm(A.T - view, axis=1))[:4]
    neighbor_atoms = A[:, nearest]
    ridge = 0.01 * norm(neighbor_atoms.T - view) ** 2
    expected = minimize(
        lambda w: norm(view - neighbor_atoms @ w) ** 2 + ridge * w @ w,
        np.full(4, 0.25),
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-14,
    )
    code = LLC(n_neighbors=4, alpha=0.01, affine=False).fit(X, y).encode(QUERIES)[0]
    assert_array_equal(np.flatnonzero(code), np.sort(nearest))
    assert_allclose(code[nearest], expected.x, atol=1e-5)


def test_llc_weights_are_uniform_when_query_equals_neighbors():
    assert_allclose(LLC().fit([[1, 2], [1, 2]], [0, 0]).encode([[1, 2]]), [[0.5, 0.5]])


def test_nearest_subspace_matches_lstsq_with_duplicate_atom():
    rows, labels = np.vstack([X[1:], X[-1]]), np.append(y[1:], y[-1])
    code = NearestSubspace(affine=False).fit(rows, labels).encode(QUERIES)
    for c in range(4):
        expected = np.linalg.lstsq(normalize_rows(rows[labels == c]).T, Y)[0]
        assert_allclose(code[:, labels == c], expected.T)


def test_affine_appends_rms_norm():
    constant = np.sqrt(np.mean(norm(X, axis=1) ** 2))
    gallery, views = (np.column_stack([r, np.full(len(r), constant)]) for r in (X, QUERIES))
    expected = CRC(affine=False).fit(gallery, y).encode(views)
    assert_allclose(CRC().fit(X, y).encode(QUERIES), expected)
