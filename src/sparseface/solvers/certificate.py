"""Primal values and certified lower bounds for loss(Y − XA) + l1 ‖X‖₁ + l2 Σᵢ ‖X[:, i]‖₂.

A dual point U is feasible when every atom's *gauge* is at most 1: the least t with
‖soft(U aᵢ, t l1)‖₂ ≤ t l2, where a non-negative code ignores the negative entries of U aᵢ. It also
needs |U| ≤ cap. Gauges are screened in float32, and every atom that rounding could make the largest
is evaluated again in float64.
"""

import math

import numpy as np

from sparseface.solvers.batch import ObjectiveParameters
from sparseface.solvers.blas import add_multiple, copy_values, dot, multiply_transposed
from sparseface.solvers.quantization import quantize_dual
from sparseface.solvers.rows import add_rows
from sparseface.solvers.tiles import (
    TILE_WIDTH,
    allocate_aligned,
    correlate_atoms,
)
from sparseface.utils.jit import compile_kernel, compile_primitive, compile_subroutine
from sparseface.utils.typing import Array

# Twice float32's unit roundoff: n times this bounds the error of a dot product of n terms.
FLOAT32_EPSILON = 2.0**-23
_BLOCK = 32


@compile_primitive()
def _count_newton_steps(view_count: int, l1: float, base_count: int) -> int:
    """More views need more steps, since a step only discards the entries below a weighted mean."""
    return base_count + int(0.7 * math.log2(view_count)) if view_count > 1 and l1 > 0 else 0


@compile_primitive()
def compute_group_gauges(
    G: Array, l1: float, l2: float, negative_slope: float, steps: int, out: Array, scratch: Array
) -> None:
    """Upper bounds on the gauge of each column of G, tight after a few Newton steps.

    f(t) = ‖soft(g, t l1)‖ − t l2 is convex and decreases at a rate of at least l1 + l2.
    Newton steps approach its root from below; a last step at that minimum rate bounds it above.
    """
    float_type, n = G.dtype.type, len(out)
    a, b, zero, slope = float_type(l1), float_type(l2), float_type(0), float_type(negative_slope)
    sums, squares = scratch[0], scratch[1]
    for i in range(n):
        out[i] = zero
    for step in range(steps + 1):
        for i in range(n):
            sums[i] = squares[i] = zero
        for m in range(len(G)):
            for i in range(n):
                excess = max(max(G[m, i], slope * G[m, i]) - a * out[i], zero)
                sums[i] += excess
                squares[i] += excess * excess
        for i in range(n):
            norm = math.sqrt(squares[i])
            rate = a * sums[i] / (norm + float_type(1e-30)) if step < steps else a
            out[i] += max(norm - b * out[i], zero) / (max(rate, a) + b)


@compile_subroutine
def _screen_tiles(tiles: Array, dual: Array, parameters: ObjectiveParameters, out: Array) -> None:
    """Write the gauges for l1 + l2 = 1. Each tile is used while it is in cache."""
    l1, l2, _, _, slope = parameters
    G = allocate_aligned(len(dual), 4 * TILE_WIDTH, out)
    scratch, steps = allocate_aligned(2, 4 * TILE_WIDTH, out), _count_newton_steps(len(dual), l1, 2)
    for first in range(0, len(tiles), 4):
        last = min(first + 4, len(tiles))
        correlate_atoms(G, dual, tiles[first:last])
        block_gauges = out[first * TILE_WIDTH : last * TILE_WIDTH]
        compute_group_gauges(G, l1 / (l1 + l2), l2 / (l1 + l2), slope, steps, block_gauges, scratch)


@compile_subroutine
def screen_atoms(tiles: Array, U: Array, parameters: ObjectiveParameters, out: Array) -> None:
    """Write every atom's gauge, in the precision of `out`."""
    dual = np.empty(U.shape, out.dtype)
    for m in range(len(U)):
        for j in range(U.shape[1]):
            dual[m, j] = U[m, j] / (parameters.l1 + parameters.l2)
    _screen_tiles(tiles, dual, parameters, out)


@compile_kernel
def screen_quantized_atoms(
    tiles: Array, U: Array, parameters: ObjectiveParameters, out: Array
) -> float:
    """`screen_atoms` for quantized `tiles`. Returns a bound on the error of a gauge."""
    dual, alpha = np.zeros((len(U), tiles.shape[1]), np.int32), parameters.l1 + parameters.l2
    unit, error = quantize_dual(U, dual)
    _screen_tiles(tiles, dual, parameters, out)
    for i in range(len(out)):
        out[i] *= unit / alpha
    return error / alpha


@compile_primitive(lambda values: float(values.max(initial=0)))
def find_maximum(values: Array) -> float:
    """Return the maximum of contiguous non-negative values.

    In float32 they sort like their bits, NaN last, and an integer maximum vectorizes.
    """
    if values.itemsize == 4:
        max_bits, bits = np.int32(0), values.view(np.int32)
        for i in range(len(bits)):
            max_bits = np.int32(max(max_bits, np.int32(bits[i] & 0x7FFFFFFF)))
        return float(np.int32(max_bits).view(np.float32))
    maximum = 0.0
    for value in values:
        maximum = max(maximum, value)
    return maximum


@compile_primitive()
def find_max_correlation(
    A: Array, u: Array, estimates: Array, error: float, negative_slope: float
) -> tuple[float, int]:
    """max |aᵢᵀu| in float64 and its atom, given estimates that are accurate to within `error`."""
    best, atom = 0.0, -1
    for start in range(0, len(A), 16):
        block, threshold = estimates[start : start + 16], np.float32(best - 2 * error)
        candidate_count = 0
        for i in range(16):
            candidate_count += abs(block[i]) >= threshold
        if candidate_count:
            for i in range(start, min(start + 16, len(A))):
                if max(estimates[i], negative_slope * estimates[i]) + error >= best:
                    value = dot(A[i], u)
                    value = max(value, negative_slope * value)
                    if value > best:
                        best, atom = value, i
    return best, atom


@compile_primitive()
def rescale_dual(Y: Array, U: Array, gauge: float, parameters: ObjectiveParameters) -> float:
    """Scale U in place to its best feasible multiple, and return the dual objective."""
    y, u = Y.reshape(-1), U.reshape(-1)
    inner_product, squared_norm = dot(u, y), dot(u, u)
    if not (inner_product > 0 and squared_norm < np.inf):
        u.fill(0.0)
        return 0.0
    limit = parameters.curvature * squared_norm / inner_product
    for j in range(len(u) if parameters.cap < np.inf else 0):
        limit = max(limit, abs(u[j]) / parameters.cap)
    factor = 1 / max(gauge, limit)
    for j in range(len(u)):
        u[j] *= factor
    return factor * inner_product - 0.5 * parameters.curvature * factor**2 * squared_norm


@compile_subroutine
def _compute_block_gauge(U: Array, atoms: Array, parameters: ObjectiveParameters) -> float:
    l1, l2, _, _, slope = parameters
    G, scratch = np.empty((len(U), len(atoms))), np.empty((3, len(atoms)))
    multiply_transposed(G, U, atoms)
    compute_group_gauges(G, l1, l2, slope, _count_newton_steps(len(U), l1, 8), scratch[2], scratch)
    return find_maximum(scratch[2])


@compile_subroutine
def _compute_exact_gauge(
    A: Array, U: Array, parameters: ObjectiveParameters, gauges: Array, threshold: float
) -> float:
    """The largest gauge, in float64, among the atoms whose estimate reaches `threshold`."""
    candidates, count, gauge = np.zeros((16, A.shape[1])), 0, 0.0
    for start in range(0, len(A), TILE_WIDTH):
        end = min(start + TILE_WIDTH, len(A))
        if not find_maximum(gauges[start:end]) < threshold:
            for i in range(start, end):
                if not gauges[i] < threshold:
                    copy_values(candidates[count], A[i])
                    count += 1
                if count == len(candidates):
                    gauge, count = max(gauge, _compute_block_gauge(U, candidates, parameters)), 0
    return max(gauge, _compute_block_gauge(U, candidates, parameters))


@compile_kernel
def compute_dual_bound(
    A: Array,
    Y: Array,
    U: Array,
    parameters: ObjectiveParameters,
    gauges: Array,
    error: float,
) -> float:
    """Make U feasible in place and return its bound, given `gauges` accurate to within `error`."""
    gauge = _compute_exact_gauge(A, U, parameters, gauges, find_maximum(gauges))
    threshold = (gauge - error) * (1 - (len(U) + 16) * FLOAT32_EPSILON)
    return rescale_dual(
        Y, U, max(gauge, _compute_exact_gauge(A, U, parameters, gauges, threshold)), parameters
    )


@compile_kernel
def screen_and_bound(
    A: Array, tiles: Array, Y: Array, U: Array, parameters: ObjectiveParameters, gauges: Array
) -> float:
    """Make U feasible in place and return its bound. `gauges` receives those of the input U."""
    screen_atoms(tiles, U, parameters, gauges)
    u, alpha = U.reshape(-1), parameters.l1 + parameters.l2
    error = (A.shape[1] + 4) * FLOAT32_EPSILON * math.sqrt(dot(u, u)) / alpha
    return compute_dual_bound(A, Y, U, parameters, gauges, error)


@compile_primitive()
def compute_loss_derivative(residual: float, parameters: ObjectiveParameters) -> float:
    """Return the maximizer u in the definition of the loss."""
    slope = (
        residual / parameters.curvature
        if parameters.curvature
        else np.sign(residual) * parameters.cap
    )
    return min(max(slope, -parameters.cap), parameters.cap)


@compile_primitive()
def compute_loss(residual: Array, parameters: ObjectiveParameters) -> float:
    """The loss, summed over the residual's entries."""
    total, flat = 0.0, residual.reshape(-1)
    for j in range(len(flat)):
        slope = compute_loss_derivative(flat[j], parameters)
        total += slope * (flat[j] - 0.5 * parameters.curvature * slope)
    return total


@compile_subroutine
def compute_penalty(X: Array, l1: float, l2: float) -> float:
    """l1 ‖X‖₁ + l2 Σᵢ ‖X[:, i]‖₂"""
    squares, total = np.zeros(X.shape[1], X.dtype), 0.0
    for m in range(len(X)):
        for i in range(X.shape[1]):
            total += l1 * abs(X[m, i])
            squares[i] += X[m, i] * X[m, i]
    for i in range(len(squares)):
        total += l2 * math.sqrt(squares[i])
    return total


@compile_subroutine
def add_combination(out: Array, factor: float, X: Array, A: Array) -> None:
    """out += factor XA in float64, in time proportional to the support size."""
    atoms, weights = np.empty(_BLOCK + 1, np.int64), np.empty((len(X), _BLOCK + 1))
    count = 0
    for i in range(len(A)):
        atoms[count], is_used = i, False
        for m in range(len(X)):
            weights[m, count] = factor * X[m, i]
            is_used |= X[m, i] != 0
        count += int(is_used)
        if count == _BLOCK or i == len(A) - 1:
            add_rows(out, weights, A, atoms, count, A.shape[1])
            count = 0


@compile_subroutine
def compute_residual(A: Array, Y: Array, X: Array) -> Array:
    """XA − Y"""
    residual = np.zeros(Y.shape)
    add_multiple(residual.reshape(-1), -1.0, Y.reshape(-1))
    add_combination(residual, 1.0, X, A)
    return residual


@compile_kernel
def compute_objective(A: Array, Y: Array, X: Array, parameters: ObjectiveParameters) -> float:
    """The primal value in float64."""
    return compute_loss(compute_residual(A, Y, X), parameters) + compute_penalty(
        X, parameters.l1, parameters.l2
    )
