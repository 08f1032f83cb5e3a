import numpy as np
import pytest

from sparseface.errors import NotConvergedWarning
from sparseface.solvers import Dictionary, lasso, mixed_norm, multitask_lasso, trace_lasso
from tests.support import oracles

rng = np.random.default_rng(0)
A, Y = rng.standard_normal((20, 60)), rng.standard_normal((20, 3))
CALLS = [
    (mixed_norm, Y),
    (mixed_norm, Y[:, 0]),
    (multitask_lasso, Y),
    (trace_lasso, Y[:, 0]),
    (lasso, Y[:, 0]),
]


@pytest.mark.parametrize(("solve", "query"), CALLS)
def test_max_iter_warns_and_reports_valid_gap(solve, query):
    with pytest.warns(NotConvergedWarning, match="above tol=0.001"):
        truncated = solve(A, query, alpha=0.1, max_iter=2)
    assert not truncated.converged
    assert (
        truncated.objective * (1 - truncated.gap)
        <= solve(A, query, alpha=0.1).objective
        < truncated.objective
    )


@pytest.mark.parametrize(("solve", "query"), CALLS)
def test_code_shape_matches_query_for_array_and_dictionary(solve, query):
    solution = solve(A, query, alpha=0.1)
    assert solution.coef.shape == (60, *query.shape[1:])
    assert np.array_equal(solution.coef, solve(Dictionary(A.T), query, alpha=0.1).coef)


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_certificate_is_valid_for_other_dtypes(dtype):
    atoms, views = (10 * A).astype(dtype), (10 * Y).astype(dtype)
    atoms.flags.writeable = False
    solution = mixed_norm(atoms, views, alpha=1.0, tol=1e-6)
    bound = oracles.compute_mixed_norm_bound(
        atoms.astype(float), views.astype(float), solution.dual, 1.0, 0.5
    )
    assert oracles.compute_mixed_norm_objective(atoms, views, solution.coef, 1.0, 0.5) <= bound / (
        1 - 1.01e-6
    )


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"alpha": 0}, "alpha must be positive"),
        ({"alpha": np.nan}, "alpha must be positive"),
        ({"l1_ratio": 1.5}, "l1_ratio"),
        ({"tol": 0}, "tol"),
        ({"max_iter": 0.5}, "max_iter"),
        ({"Y": Y[:5]}, "5 features, but the atoms have 20"),
        ({"Y": Y[:, :0]}, "views.*empty"),
        ({"Y": Y * np.nan}, "views.*NaN"),
        ({"A": A * np.inf}, "atoms.*infinity"),
        ({"A": A * 1j}, "real numbers"),
    ],
)
def test_invalid_input_error_names_parameter(overrides, message):
    with pytest.raises(ValueError, match=message):
        mixed_norm(**{"A": A, "Y": Y, "alpha": 0.1} | overrides)


def test_trace_lasso_rejects_multiple_views_and_negative_eta():
    with pytest.raises(ValueError, match="one view"):
        trace_lasso(A, Y, alpha=0.1)
    with pytest.raises(ValueError, match="eta"):
        trace_lasso(A, Y[:, 0], alpha=0.1, eta=-1)
