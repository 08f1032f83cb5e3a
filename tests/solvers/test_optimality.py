"""Every solver against HiGHS or Clarabel. The optimality benchmark runs more seeds."""

import numpy as np
import pytest

from sparseface.solvers import lasso, mixed_norm, multitask_lasso, trace_lasso
from tests.support import oracles
from tests.support.solver_problems import (
    PROBLEM_KINDS,
    SOLVERS,
    compare_with_oracle,
    generate_problem,
    generate_regression_problems,
)


@pytest.mark.parametrize("tol", [1e-3, 1e-6])
@pytest.mark.parametrize("kind", PROBLEM_KINDS)
@pytest.mark.parametrize("solver", SOLVERS)
def test_objective_is_within_gap_of_oracle(solver, kind, tol):
    for seed in (PROBLEM_KINDS.index(kind), PROBLEM_KINDS.index(kind) + len(PROBLEM_KINDS)):
        comparison = compare_with_oracle(solver, seed, tol)
        assert comparison.solution.converged
        assert comparison.solution.gap <= tol
        assert comparison.is_sound


@pytest.mark.parametrize("tol", [1e-3, 1e-6])
@pytest.mark.parametrize("kind", PROBLEM_KINDS)
@pytest.mark.parametrize("solver", SOLVERS)
def test_non_negative_code_is_within_gap_of_oracle(solver, kind, tol):
    for seed in (PROBLEM_KINDS.index(kind), PROBLEM_KINDS.index(kind) + len(PROBLEM_KINDS)):
        comparison = compare_with_oracle(solver, seed, tol, positive=True)
        assert comparison.solution.coef.min() >= 0
        assert comparison.solution.converged
        assert comparison.is_sound


@pytest.mark.parametrize(
    ("solver", "seed"), [("squared loss", 296), ("mixed norm", 191), ("mixed norm", 200)]
)
def test_non_negative_group_code_converges_under_small_penalty(solver, seed):
    comparison = compare_with_oracle(solver, seed, 1e-6, positive=True)
    assert comparison.solution.converged
    assert comparison.is_sound


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize(("A", "Y", "alpha"), list(generate_regression_problems()))
def test_every_solver_reaches_high_accuracy(A, Y, alpha, positive):
    options, y = {"alpha": alpha, "tol": 1e-8, "positive": positive}, Y[:, 0]
    solutions = {
        "lasso": lasso(A, y, **options),
        "robust lasso": lasso(A, y, robust=True, **options),
        "multi-task lasso": multitask_lasso(A, Y, **options),
        "single-view mixed norm": mixed_norm(A, y, **options),
        "mixed norm": mixed_norm(A, Y, **options),
        "group norm": mixed_norm(A, Y, l1_ratio=0, **options),
        "trace lasso": trace_lasso(A, y, **options),
    }
    assert {name: item.gap for name, item in solutions.items() if not item.converged} == {}
    solution = solutions["multi-task lasso"]
    objective = oracles.compute_multitask_objective(A, Y, solution.coef, alpha)
    bound = oracles.compute_multitask_bound(A, Y, solution.dual, alpha, positive)
    assert bound >= (1 - 1.01e-8) * objective


@pytest.fixture
def correlated_problem():
    A, Y, _ = generate_problem("correlated", np.random.default_rng(0), 20, 70, 4)
    return A, Y


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_dual_point_certifies_reported_gap(correlated_problem, l1_ratio):
    A, Y = correlated_problem
    solution = mixed_norm(A, Y, alpha=0.1, l1_ratio=l1_ratio)
    primal = oracles.compute_mixed_norm_objective(A, Y, solution.coef, 0.1, l1_ratio)
    assert (
        1 - oracles.compute_mixed_norm_bound(A, Y, solution.dual, 0.1, l1_ratio) / primal
        <= solution.gap + 1e-9
    )


@pytest.mark.parametrize("alpha", [1e-3, 0.02, 0.3])
def test_robust_lasso_equals_lasso_with_identity_block(correlated_problem, alpha):
    A, y = correlated_problem[0], 3 * correlated_problem[1][:, 0] + np.eye(20)[3]
    extended = np.hstack([A, np.eye(20)])
    oracle_code = oracles.build_clarabel_mixed_norm_solver(
        extended, y[:, None], alpha, 0, squared=True
    )()
    optimum = oracles.compute_multitask_objective(extended, y[:, None], oracle_code, alpha)
    solution = lasso(A, y, alpha=alpha, robust=True, tol=1e-6)
    assert solution.objective == pytest.approx(optimum, rel=1e-6)
    assert solution.objective * (1 - solution.gap) <= optimum * (1 + 1e-9)


@pytest.mark.filterwarnings("ignore::sparseface.errors.NotConvergedWarning")
@pytest.mark.parametrize("alpha", [1e-12, 1e-25, 1e-45])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_bound_is_valid_when_alpha_underflows_float32(correlated_problem, alpha, l1_ratio):
    A, Y = correlated_problem
    exact_fit = np.linalg.lstsq(A, Y)[0]
    upper_bound = 2 * alpha * np.abs(exact_fit).sum()
    solution = mixed_norm(A, Y, alpha=alpha, l1_ratio=l1_ratio, max_iter=200)
    assert solution.objective * (1 - solution.gap) <= upper_bound + 1e-15 * solution.objective


def test_single_view_mixed_norm_is_independent_of_l1_ratio(correlated_problem):
    A, y = correlated_problem[0], correlated_problem[1][:, 0]
    values = [mixed_norm(A, y, alpha=0.2, l1_ratio=g, tol=1e-9).objective for g in (0, 0.3, 1)]
    assert values == pytest.approx([values[0]] * 3, rel=1e-9)


def test_trace_lasso_equals_l1_for_orthonormal_atoms(correlated_problem):
    A, y = np.linalg.qr(correlated_problem[0][:, :12]).Q, correlated_problem[1][:, 0]
    expected = oracles.compute_mixed_norm_objective(
        A, y[:, None], oracles.build_highs_solver(A, y, 0.7)()[:, None], 0.7, 1
    )
    assert trace_lasso(A, y, alpha=0.7, tol=1e-6).objective == pytest.approx(expected, rel=1e-6)


def test_trace_lasso_weights_identical_atoms_equally(correlated_problem):
    A = np.tile(correlated_problem[0][:, :1], 4)
    solution = trace_lasso(A, 2 * A[:, 0], alpha=0.5, tol=1e-6)
    assert solution.coef == pytest.approx([0.5] * 4, rel=1e-2)
    assert solution.objective == pytest.approx(0.5, rel=1e-6)


@pytest.mark.parametrize("solve", [mixed_norm, multitask_lasso, trace_lasso, lasso])
def test_code_is_zero_above_alpha_max(correlated_problem, solve):
    A, Y = correlated_problem
    solution = solve(A, Y if solve in (mixed_norm, multitask_lasso) else Y[:, 0], alpha=200)
    assert solution.converged
    assert not solution.coef.any()


@pytest.mark.parametrize("solve", [mixed_norm, multitask_lasso, trace_lasso, lasso])
def test_code_is_zero_for_zero_query_or_zero_atoms(correlated_problem, solve):
    A, Y = (
        correlated_problem[0],
        correlated_problem[1]
        if solve in (mixed_norm, multitask_lasso)
        else correlated_problem[1][:, 0],
    )
    for solution in solve(A, 0 * Y, alpha=0.1), solve(0 * A, Y, alpha=0.1):
        assert solution.gap == pytest.approx(0, abs=1e-3 * bool(solution.objective))
        assert not solution.coef.any()


def test_many_views_stop_soon_after_reaching_tolerance():
    A, Y, _ = generate_problem("correlated", np.random.default_rng(0), 60, 30, 200)
    solution = mixed_norm(A, Y, alpha=0.1, max_iter=3000)
    assert solution.converged
    assert solution.n_iter <= 3 * mixed_norm(A, Y[:, :5], alpha=0.1).n_iter
