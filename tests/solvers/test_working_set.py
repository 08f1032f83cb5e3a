"""Large dictionaries: the gap is recomputed here over every atom."""

import tracemalloc

import numpy as np
import pytest

from sparseface.solvers import Dictionary, lasso, mixed_norm, multitask_lasso
from tests.support import oracles


def generate_large_problem(kind, view_count):
    random = np.random.default_rng(0)
    A = random.standard_normal((16, 6000)) + 0.5
    Y = random.standard_normal((16, view_count)) + 0.5
    if kind == "copies":
        A = np.tile(A[:, :3], 2000)
    if kind == "raw float32":
        A = (A * 300).astype(np.float32)
    return A, Y, np.abs(A).max()


@pytest.mark.parametrize("tol", [1e-3, 1e-6])
@pytest.mark.parametrize("view_count", [1, 3])
@pytest.mark.parametrize("kind", ["plain", "copies", "raw float32"])
def test_certificate_covers_all_atoms(kind, view_count, tol):
    A, Y, atom_scale = generate_large_problem(kind, view_count)
    dictionary, float64_atoms, alpha = Dictionary(A.T), A.astype(float), 0.05 * atom_scale
    solution = mixed_norm(dictionary, Y, alpha=alpha, tol=tol)
    primal = oracles.compute_mixed_norm_objective(float64_atoms, Y, solution.coef, alpha, 0.5)
    assert (
        1 - oracles.compute_mixed_norm_bound(float64_atoms, Y, solution.dual, alpha, 0.5) / primal
        <= tol
    )
    assert solution.objective == pytest.approx(primal)
    solution = multitask_lasso(dictionary, Y, alpha=alpha, tol=tol)
    primal = oracles.compute_multitask_objective(float64_atoms, Y, solution.coef, alpha)
    assert (
        1 - oracles.compute_multitask_bound(float64_atoms, Y, solution.dual, alpha) / primal <= tol
    )
    assert solution.converged


@pytest.mark.parametrize("view_count", [1, 2])
def test_removed_atoms_have_zero_coefficients(view_count):
    random = np.random.default_rng(19)
    A, Y = (np.abs(random.standard_normal((128, n))) / 11 for n in (7000, view_count))
    solution = multitask_lasso(A, Y, alpha=0.002)
    assert oracles.compute_multitask_objective(A, Y, solution.coef, 0.002) == pytest.approx(
        solution.objective
    )
    solution = mixed_norm(A, Y, alpha=0.1)
    assert oracles.compute_mixed_norm_objective(A, Y, solution.coef, 0.1, 0.5) == pytest.approx(
        solution.objective
    )


def test_gram_matrix_is_not_allocated():
    A, Y, _ = generate_large_problem("plain", 1)
    lasso(A, Y, alpha=0.1)
    tracemalloc.start()
    lasso(A, Y, alpha=0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * A.nbytes


@pytest.mark.parametrize("view_count", [1, 3])
def test_non_negative_certificate_covers_all_atoms(view_count):
    A, Y, _ = generate_large_problem("plain", view_count)
    solution = mixed_norm(A, Y, alpha=0.2, positive=True)
    primal = oracles.compute_mixed_norm_objective(A, Y, solution.coef, 0.2, 0.5)
    assert solution.coef.min() >= 0
    assert oracles.compute_mixed_norm_bound(A, Y, solution.dual, 0.2, 0.5, True) >= 0.999 * primal
