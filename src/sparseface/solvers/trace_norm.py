"""The trace norm of B = A Diag(x), and its weights aᵢᵀS⁻¹aᵢ for S = (BBᵀ + ε²I)^½.

No eigenvector is needed. The trapezoidal rule for t^-½ = (2/π) ∫ eˢ / (e²ˢ + t) ds makes S⁻¹ a sum
of about 20 shifted inverses. In the basis where BBᵀ is tridiagonal, each costs O(d) per atom.
The rule is scaled so that it never exceeds t^-½, which keeps ‖S⁻¹B‖ ≤ 1 and the dual bound valid.
"""

import math
from typing import NamedTuple

import numpy as np

from sparseface.solvers.blas import (
    compute_gram,
    compute_svd,
    compute_tridiagonal_eigenvalues,
    multiply_transposed,
)
from sparseface.solvers.tiles import (
    TILE_WIDTH,
    allocate_aligned,
    allocate_uninitialized,
    pack_atoms,
)
from sparseface.solvers.tridiagonal import (
    DIAGONAL,
    REFLECTOR_SCALES,
    SUBDIAGONAL,
    reduce_to_tridiagonal,
)
from sparseface.solvers.vectors import BLOCK_LANES, DOUBLE_LANES, fill_block, load_block, store
from sparseface.utils.jit import compile_primitive, compile_subroutine
from sparseface.utils.typing import Array


class Quadrature(NamedTuple):
    """t^-½ ≈ Σₖ `weights`[k] / (t + `poles`[k]), from below."""

    weights: Array
    poles: Array


@compile_subroutine
def scale_rows(matrix: Array, factors: Array, padding: int) -> Array:
    """Return Diag(factors) matrix, and `padding` columns of zeros."""
    n, d = matrix.shape
    out = np.empty((n, d + padding))
    for i in range(n):
        for j in range(d):
            out[i, j] = factors[i] * matrix[i, j]
        for j in range(padding):
            out[i, d + j] = 0.0
    return out


@compile_subroutine
def tridiagonalize(atoms: Array, x: Array, form: Array) -> Array:
    """Write the tridiagonal `form` of BBᵀ, and return its Householder vectors as rows."""
    rank = atoms.shape[1]
    reflectors = compute_gram(scale_rows(atoms, x, -rank % DOUBLE_LANES), False)
    reduce_to_tridiagonal(reflectors, form, allocate_aligned(4, len(reflectors), x))
    return reflectors[:rank]


@compile_subroutine
def diagonalize(atoms: Array, x: Array, form: Array, tiles: Array) -> bool:
    """Write the diagonal `form` of BBᵀ, and the atoms in its basis. False if LAPACK fails.

    This is much slower than `tridiagonalize`, but resolves singular values down to rounding.
    """
    rank, rotated = atoms.shape[1], np.empty(atoms.shape)
    basis = np.empty((rank, rank))
    form.fill(0.0)
    succeeded = compute_svd(scale_rows(atoms, x, 0), form[DIAGONAL], basis)
    for j in range(rank):
        form[DIAGONAL, j] **= 2
    multiply_transposed(rotated, atoms, basis)
    pack_atoms(rotated, np.arange(len(atoms)), 1.0, tiles)
    return succeeded


@compile_primitive()
def bound_largest_eigenvalue(form: Array) -> float:
    """Return Gershgorin's bound."""
    maximum, previous = 0.0, 0.0
    for j in range(form.shape[1]):
        coupling = abs(form[SUBDIAGONAL, j])
        maximum, previous = max(maximum, form[DIAGONAL, j] + previous + coupling), coupling
    return maximum


@compile_subroutine
def build_quadrature(form: Array, epsilon: float, error: float) -> Quadrature:
    """Return a rule whose relative error is at most 4 `error` on the spectrum of S²."""
    step, margin = math.pi**2 / math.log(4.1 / error), max(math.log(0.1 / error) / 5, 0.0)
    first = math.floor((math.log(epsilon) - margin) / step)
    last = math.ceil((math.log(bound_largest_eigenvalue(form) + epsilon**2) / 2 + margin) / step)
    weights, poles, ratio = np.empty(last - first + 1), np.empty(last - first + 1), math.exp(-step)
    for k in range(len(poles)):
        node = math.exp((first + k) * step)
        weights[k], poles[k] = 2 / math.pi * step * node / (1 + error), node * node
    # Each end stands for all the nodes beyond it, and by convexity is at most their sum.
    mean = (1 - ratio) / (1 - ratio**3)
    weights[0], poles[0] = weights[0] / (1 - ratio), poles[0] * mean
    weights[-1], poles[-1] = weights[-1] / (1 - ratio) / mean, poles[-1] / mean
    return Quadrature(weights, poles)


@compile_subroutine
def _factorize_shifts(form: Array, epsilon: float, poles: Array) -> Array:
    """Return the inverse pivots of LDLᵀ = S² + pole I, with a column for each pole."""
    inverse_pivots = np.zeros((form.shape[1] + 1, len(poles)))
    for j in range(form.shape[1]):
        coupling, diagonal = (
            form[SUBDIAGONAL, j - 1] ** 2 if j else 0.0,
            form[DIAGONAL, j] + epsilon**2,
        )
        for k in range(len(poles)):
            inverse_pivots[j + 1, k] = 1 / (diagonal + poles[k] - coupling * inverse_pivots[j, k])
    return inverse_pivots[1:]


@compile_subroutine
def estimate_trace(form: Array, epsilon: float, error: float) -> float:
    """Return tr S, less at most a fraction 4 `error`."""
    weights, poles = build_quadrature(form, epsilon, error)
    inverse_pivots, total = _factorize_shifts(form, epsilon, poles), 0.0
    terms = np.zeros(
        len(poles)
    )  # Those of the derivative of log det, which is the inverse's trace.
    for j in range(form.shape[1]):
        coupling = form[SUBDIAGONAL, j - 1] ** 2 if j else 0.0
        for k in range(len(poles)):
            terms[k] = (1 + coupling * inverse_pivots[j - 1, k] * terms[k]) * inverse_pivots[j, k]
            total += weights[k] * (1 - poles[k] * terms[k])
    return total


@compile_primitive()
def _apply_reflectors(reflectors: Array, scales: Array, block: Array) -> None:
    """Apply each reflection to `BLOCK_LANES` atoms, in one pass with the next one's projection."""
    rank, projection = len(reflectors), fill_block(0.0)
    for r in range(rank, 0, -1):
        current, following, total = reflectors[min(r, rank - 1)], reflectors[r - 1], fill_block(0.0)
        for j in range(r):
            values = load_block(block, j * BLOCK_LANES) - projection * current[j]
            store(block, j * BLOCK_LANES, values)
            total += values * following[j]
        projection = total * scales[max(r - 2, 0)]


@compile_subroutine
def compute_weights(
    tiles: Array, reflectors: Array, form: Array, epsilon: float, error: float, out: Array
) -> None:
    """Write aᵢᵀS⁻¹aᵢ to `out`, which is padded to `BLOCK_LANES`. `reflectors` may be empty."""
    (weights, poles), rank = build_quadrature(form, epsilon, error), form.shape[1]
    inverse_pivots, subdiagonal = _factorize_shifts(form, epsilon, poles), form[SUBDIAGONAL]
    factors = np.empty((len(poles), rank, 2))
    for k in range(len(poles)):
        for j in range(rank):
            factors[k, j, 0] = weights[k] * inverse_pivots[j, k]
            factors[k, j, 1] = subdiagonal[j] * inverse_pivots[j, k]
    block = allocate_uninitialized(rank * BLOCK_LANES, out)
    for first in range(0, len(out), BLOCK_LANES):
        start = first // TILE_WIDTH * rank * TILE_WIDTH + first % TILE_WIDTH
        for j in range(rank):
            store(block, j * BLOCK_LANES, load_block(tiles, start + j * TILE_WIDTH))
        _apply_reflectors(reflectors, form[REFLECTOR_SCALES], block)
        total = fill_block(0.0)
        for k in range(len(poles)):
            values, multiplier = fill_block(0.0), 0.0
            for j in range(rank):
                values = load_block(block, j * BLOCK_LANES) - values * multiplier
                total, multiplier = total + values * values * factors[k, j, 0], factors[k, j, 1]
        store(out, first, total)


@compile_subroutine
def compute_trace_norm(atoms: Array, x: Array, form: Array, error: float) -> float:
    """Return ‖B‖_* from its `form`, which is overwritten, or by an SVD if that exceeds `error`."""
    values, rounding = form[DIAGONAL], 2.0**-53 * bound_largest_eigenvalue(form) + 1e-300
    total, uncertainty = (
        0.0,
        0.0 if compute_tridiagonal_eigenvalues(values, form[SUBDIAGONAL]) else np.inf,
    )
    for value in values:
        root = math.sqrt(max(value, 0.0))
        total, uncertainty = total + root, uncertainty + rounding / (2 * root + math.sqrt(rounding))
    if uncertainty <= error * total:
        return total
    total = 0.0 if compute_svd(scale_rows(atoms, x, 0), values, np.empty((0, 0))) else np.inf
    for value in values:
        total += value
    return total
