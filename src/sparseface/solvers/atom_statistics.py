"""The norms and the coherence of a dictionary's atoms."""

import math

import numpy as np

from sparseface.solvers.batch import round_to_power_of_two
from sparseface.solvers.blas import copy_values
from sparseface.solvers.rows import dot_rows
from sparseface.solvers.vectors import (
    DOUBLE_LANES,
    fill_doubles,
    load_doubles,
    load_partial,
    reduce_sum,
)
from sparseface.utils.jit import compile_kernel, compile_primitive, compile_subroutine
from sparseface.utils.typing import Array


def _interpret_squared_norms(atoms: Array, out: Array) -> None:
    np.einsum("ij,ij->i", atoms, atoms, dtype=np.float64, out=out)


@compile_primitive(_interpret_squared_norms)
def _compute_squared_norms(atoms: Array, out: Array) -> None:
    d = atoms.shape[1]
    body = d & -(2 * DOUBLE_LANES)
    for i in range(len(atoms)):
        even, odd, start = fill_doubles(0.0), fill_doubles(0.0), i * d
        for j in range(start, start + body, 2 * DOUBLE_LANES):
            left, right = load_doubles(atoms, j), load_doubles(atoms, j + DOUBLE_LANES)
            even, odd = even + left * left, odd + right * right
        for j in range(body, d, DOUBLE_LANES):
            left = load_partial(atoms, start + j, d - j)
            even += left * left
        out[i] = reduce_sum(even + odd)


@compile_subroutine
def _estimate_effective_dimension(atoms: Array, norms: Array) -> float:
    """The dimension in which random atoms would have the mean squared cosine of a sample."""
    n, d = atoms.shape
    count = min(max(n // 24, 1) * 3, 12, n // 2)
    sample, others, cosines = (
        np.empty((count, d)),
        np.empty(count, np.int64),
        np.empty((count, count)),
    )
    for s in range(count):
        others[s] = (2 * s + 1) * n // (2 * count)
        copy_values(sample[s], atoms[s * n // count])
    dot_rows(cosines, sample, atoms, others, count, d)
    total = 0.0
    for s in range(count):
        for t in range(count):
            total += (cosines[s, t] / (norms[s * n // count] * norms[others[t]] + 1e-300)) ** 2
    return float(1 / max(total / max(count * count, 1), 1 / d))


@compile_kernel
def describe_atoms(atoms: Array, norms: Array) -> tuple[float, float]:
    """Write upper bounds on the norms, and return the scale and the effective dimension.

    Both are NaN if a norm is not finite.
    """
    _compute_squared_norms(atoms, norms)
    margin, maximum, total = 1 + atoms.shape[1] * 2.0**-52, 0.0, 0.0
    for i in range(len(norms)):
        norms[i] = math.sqrt(norms[i]) * margin
        maximum, total = max(maximum, norms[i]), total + norms[i]
    if not total < np.inf:
        return np.nan, np.nan
    return round_to_power_of_two(maximum), _estimate_effective_dimension(atoms, norms)
