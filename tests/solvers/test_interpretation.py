"""The kernels as plain Python, which is how they run until they are compiled."""

import numpy as np
import pytest

from sparseface.solvers import lasso, trace_lasso
from sparseface.utils import jit
from tests.support.solver_problems import SOLVERS, compare_with_oracle, generate_problem


@pytest.fixture(autouse=True)
def interpreted_kernels(monkeypatch):
    monkeypatch.setattr(jit._thread_state, "is_interpreting", True)
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("solver", SOLVERS)
def test_interpreted_solver_is_within_gap_of_oracle(solver, positive):
    for seed in range(0, 11, 2):
        comparison = compare_with_oracle(solver, seed, 1e-3, positive)
        assert comparison.solution.converged
        assert comparison.is_sound


@pytest.mark.parametrize("solve", [lasso, trace_lasso])
def test_interpreted_solver_accepts_zero_inputs(solve):
    A, Y, _ = generate_problem("gaussian", np.random.default_rng(0), 6, 9, 1)
    assert not solve(A, 0 * Y, alpha=0.1).coef.any()
    assert not solve(0 * A, Y, alpha=0.1).coef.any()
