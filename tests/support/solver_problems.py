"""Seeded solver problems, including degenerate ones, and their comparison with an oracle."""

from dataclasses import dataclass

import numpy as np

from sparseface.solvers import mixed_norm, multitask_lasso, trace_lasso
from tests.support import oracles

PROBLEM_KINDS = (
    "gaussian",
    "correlated",
    "duplicate atoms",
    "zero atoms",
    "d > N",
    "N ≫ d",
    "rank-deficient",
    "tiny scale",
    "huge scale",
    "query is an atom",
    "small integers",
)
SOLVERS = ("mixed norm", "trace lasso", "squared loss")


@dataclass(frozen=True)
class OracleComparison:
    """A solution and the oracle's; both objectives are recomputed here from the codes."""

    solution: object
    objective: float
    oracle_objective: float

    @property
    def bound_excess(self):
        """The reported bound's relative excess over the oracle's objective."""
        return self.solution.objective * (1 - self.solution.gap) / self.oracle_objective - 1

    @property
    def is_sound(self):
        return self.bound_excess <= 1e-9 and np.isclose(
            self.objective, self.solution.objective, 1e-7, 0
        )


def generate_problem(kind, rng, d, n, m):
    """Atoms and views at unit scale, and the factor by which the solver sees both multiplied."""
    d, n = {"d > N": (3 * d, n // 3), "N ≫ d": (d // 2, 3 * n)}.get(kind, (d, n))
    A = rng.standard_normal((d, n))
    if kind == "correlated":
        A = 0.1 * A + rng.standard_normal((d, 1))
    if kind == "rank-deficient":
        A = rng.standard_normal((d, d // 2)) @ A[: d // 2]
    A /= np.linalg.norm(A, axis=0)
    Y = A[:, :3] @ rng.random((3, m)) + 0.05 * rng.standard_normal((d, m))
    if kind == "duplicate atoms":
        A[:, n // 2 :] = A[:, : n - n // 2]
    if kind == "zero atoms":
        A[:, ::3] = 0
    if kind == "query is an atom":
        Y = A[:, rng.integers(n, size=m)]
    if kind == "small integers":
        A, Y = rng.integers(0, 3, (d, n)) * 1.0, rng.integers(1, 3, (d, m)) * 1.0
    return A, Y, {"tiny scale": 1e-6, "huge scale": 1e6}.get(kind, 1.0)


def generate_regression_problems():
    """Yield (A, Y, α) for the designs of scikit-learn's lasso and multi-task tests."""
    line = np.array([[-1.0], [0], [1]])
    yield 0 * line, 0 * line, 0.3
    for alpha in 1e-8, 0.1, 0.5, 1:
        yield line, line, 3 * alpha
    A, Y = np.vander(np.arange(5.0), 4), np.arange(15.0).reshape(5, 3)
    yield A, Y, 0.5
    yield A - A.mean(axis=0), Y - Y.mean(axis=0), 0.5
    for d, n, m, alpha in (
        (10, 30, 1, 0.03),
        (10, 8, 3, 0.01),
        (50, 200, 1, 1),
        (50, 200, 1, 0.1),
        (50, 50, 3, 0.01),
    ):
        rng = np.random.RandomState(0)
        weights = rng.randn(n, m) * (np.arange(n) < 10)[:, None]
        A = rng.randn(d, n)
        yield A, np.tile(A @ weights, 2 if m == 1 else 1), alpha * d


def compare_with_oracle(solver, seed, tol, positive=False):
    """Solve problem number `seed` with the named solver and with its oracle."""
    rng, kind = np.random.default_rng(seed), PROBLEM_KINDS[seed % len(PROBLEM_KINDS)]
    alpha = rng.choice([0.001, 0.01, 0.1, 0.5, 1, 3])
    if solver == "trace lasso":
        A, Y, scale = generate_problem(kind, rng, 6, 9, 1)
        y, eta = Y[:, 0], rng.choice([0, 0.1, 1]) * (seed % 2)
        solution = trace_lasso(
            scale * A, scale * y, alpha=alpha, eta=scale * eta, tol=tol, positive=positive
        )
        codes = (
            solution.coef,
            oracles.build_clarabel_trace_lasso_solver(A, y, alpha, eta, positive)(),
        )
        values = [scale * oracles.compute_trace_lasso_objective(A, y, x, alpha, eta) for x in codes]
        return OracleComparison(solution, *values)
    A, Y, scale = generate_problem(kind, rng, 16, 45, rng.choice([1, 2, 5]))
    if solver == "squared loss":
        solution = multitask_lasso(
            scale * A, scale * Y, alpha=scale**2 * alpha, tol=tol, positive=positive
        )
        codes = (
            solution.coef,
            oracles.build_clarabel_mixed_norm_solver(
                A, Y, alpha, 0, squared=True, positive=positive
            )(),
        )
        return OracleComparison(
            solution,
            *(scale**2 * oracles.compute_multitask_objective(A, Y, X, alpha) for X in codes),
        )
    gamma = rng.choice([0, 0.1, 0.5, 0.9, 0.99, 1])
    solution = mixed_norm(
        scale * A, scale * Y, alpha=scale * alpha, l1_ratio=gamma, tol=tol, positive=positive
    )
    if not positive and (gamma == 1 or Y.shape[1] == 1):
        oracle_code = np.transpose([oracles.build_highs_solver(A, y, alpha)() for y in Y.T])
    else:
        oracle_code = oracles.build_clarabel_mixed_norm_solver(
            A, Y, alpha, gamma, positive=positive
        )()
    values = [
        scale * oracles.compute_mixed_norm_objective(A, Y, X, alpha, gamma)
        for X in (solution.coef, oracle_code)
    ]
    return OracleComparison(solution, *values)
