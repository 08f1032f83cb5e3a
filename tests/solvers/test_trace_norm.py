"""The quadrature of the inverse square root, interpreted, against an eigendecomposition."""

import numpy as np
import pytest

from sparseface.solvers.trace_norm import compute_weights, estimate_trace, tridiagonalize


@pytest.mark.parametrize("error", [2e-3, 2e-5, 1e-8])
@pytest.mark.parametrize("epsilon", [1e-3, 0.1, 30.0])
@pytest.mark.parametrize("rank", [1, 2, 9])
def test_weights_and_trace_are_tight_lower_bounds(rank, epsilon, error):
    rng = np.random.default_rng(rank)
    atoms, x = rng.standard_normal((64, rank)) + 2, rng.standard_normal(64) * (np.arange(64) < 5)
    values, vectors = np.linalg.eigh((atoms.T * x**2) @ atoms + epsilon**2 * np.eye(rank))
    expected = np.append((atoms @ vectors) ** 2 @ values**-0.5, np.sqrt(values).sum())

    form, weights = np.zeros((3, rank)), np.empty(64)
    reflectors = tridiagonalize(atoms, x, form)
    compute_weights(atoms.T[None].copy(), reflectors, form, epsilon, error, weights)
    ratios = np.append(weights, estimate_trace(form, epsilon, error)) / expected
    assert 1 - 4 * error - 1e-7 <= ratios.min() <= ratios.max() <= 1 + 1e-7
