from functools import partial
from itertools import pairwise

import numpy as np
import pytest

from sparseface.solvers import Dictionary, code_lasso, code_mixed_norm, code_trace_lasso

rng = np.random.default_rng(1)
ATOMS = rng.standard_normal((150, 24)) + 1
VIEWS = (rng.standard_normal((20, 24)) + 1) * 10 ** rng.uniform(-2, 2, (20, 1))
OFFSETS = [0, 1, 4, 5, 13, 15, 20]


def test_set_code_is_independent_of_batch():
    solve = partial(code_mixed_norm, Dictionary(ATOMS), alpha=0.5, l1_ratio=0.5)
    individual_codes = [
        solve(VIEWS[start:stop], [0, stop - start]).coef for start, stop in pairwise(OFFSETS)
    ]
    for n_jobs in (1, 3):
        assert np.array_equal(
            solve(VIEWS, OFFSETS, n_jobs=n_jobs).coef, np.vstack(individual_codes)
        )


@pytest.mark.parametrize("coder", [code_lasso, partial(code_trace_lasso, eta=0.1)])
def test_row_code_is_independent_of_batch(coder):
    solve = partial(coder, Dictionary(ATOMS), alpha=0.05)
    individual_codes = np.vstack([solve(view[None]).coef for view in VIEWS])
    for n_jobs in (1, 3):
        assert solve(VIEWS, n_jobs=n_jobs).coef == pytest.approx(individual_codes, abs=1e-10)


@pytest.mark.parametrize(
    "coder",
    [
        partial(code_mixed_norm, l1_ratio=0.5),
        partial(code_mixed_norm, l1_ratio=0.5, offsets=[0, 5, 10, 20]),
        partial(code_trace_lasso, eta=0),
    ],
)
def test_warm_start_reduces_iteration_count(coder):
    solve = partial(coder, Dictionary(ATOMS), VIEWS)
    cold, warm = solve(alpha=0.1), solve(alpha=0.1, start=solve(alpha=0.12))
    assert warm.converged.all()
    assert warm.objective == pytest.approx(cold.objective, rel=1e-3)
    assert warm.n_iter.sum() < cold.n_iter.sum()


@pytest.mark.parametrize("offsets", [[0, 0, 20], [0, 19], [1, 20], [0, 12, 8, 20]])
def test_invalid_offsets_are_rejected(offsets):
    with pytest.raises(ValueError, match="offsets"):
        code_mixed_norm(Dictionary(ATOMS), VIEWS, offsets, alpha=0.1, l1_ratio=0.5)
