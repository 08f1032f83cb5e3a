"""Runs the lasso's active-set method on the atoms that may violate, and certifies it on all.

Pricing reads the float32 Gram matrix if there is one, and otherwise a float32 copy of a working set
of atoms. The result is the exact minimizer either way.
"""

import math
from typing import NamedTuple

import numpy as np

from sparseface.solvers.active_set import (
    CODE,
    MIN_VIOLATION,
    RAMP,
    VECTOR_COUNT,
    Problem,
    State,
    Support,
    compute_residual,
    get_code_norm,
    refine_code,
    run_active_set,
)
from sparseface.solvers.batch import Batch, get_parameters
from sparseface.solvers.blas import copy_values, dot
from sparseface.solvers.certificate import find_maximum, rescale_dual
from sparseface.solvers.inverse_factor import get_row_offset
from sparseface.solvers.pricing import Pricing
from sparseface.solvers.quantization import quantize_dual
from sparseface.solvers.rows import dot_rows
from sparseface.solvers.screening import ROUND_UP, grow_gauges, select_above, select_largest
from sparseface.solvers.tiles import (
    TILE_WIDTH,
    allocate_aligned,
    allocate_uninitialized,
    correlate_atoms,
    pack_atoms,
)
from sparseface.utils.jit import (
    compile_inline,
    compile_kernel,
    compile_primitive,
    compile_subroutine,
)
from sparseface.utils.typing import Array

_ROWS_PER_PRODUCT = 6
_MAX_DECREASE_PER_ROUND = 16  # Of the penalty, before the working set is selected again.
_MIN_GAUGE = 0.7  # Of an atom in a working set.
_MAX_REFINEMENTS = 2


class _Buffers(NamedTuple):
    gauges: Array  # Upper bounds, for `previous_residual`.
    previous_residual: Array
    quantized_residual: Array
    products: Array
    ramp: Array  # 0, 1, 2, ...
    working_set: Array
    violators: Array
    tiles: Array  # Has room for all atoms, but only the working set's pages are touched.
    pricing: Pricing  # On `tiles`.


@compile_subroutine
def _allocate_buffers(n: int, d: int, doubles: Array, floats: Array) -> tuple[Support, _Buffers]:
    padded, capacity = n + -n % TILE_WIDTH, (min(n, d) + 19) & -8
    indices, vectors = (
        np.empty((4, max(padded, d) + 24), np.int64),
        allocate_aligned(VECTOR_COUNT, capacity, doubles),
    )
    ramp, residuals, rows = (
        indices[0],
        allocate_aligned(2, (d + 15) & -8, doubles),
        allocate_aligned(3, padded, floats),
    )
    for i in range(len(ramp)):
        ramp[i] = i
    copy_values(vectors[RAMP], ramp[:capacity])
    factor, tiles = (
        allocate_uninitialized(get_row_offset(capacity), doubles),
        allocate_uninitialized(padded * d, floats),
    )
    weights, maxima = allocate_uninitialized(d + 8, floats), allocate_uninitialized(16, floats)
    pricing = Pricing(tiles, TILE_WIDTH, d * TILE_WIDTH, ramp, weights, rows[0], rows[1], maxima)
    return Support(indices[1], vectors, factor, residuals[0]), _Buffers(
        rows[2, :n],
        residuals[1, :d],
        np.zeros((1, (d + 1) // 2), np.int32),
        np.empty(n),
        ramp,
        indices[2],
        indices[3],
        tiles.reshape(-1, d, TILE_WIDTH),
        pricing,
    )


@compile_primitive()
def _convert_to_gauges(
    scores: Array, error: float, unit: float, negative_slope: float, gauges: Array
) -> None:
    """Bound the gauges, given scores that are accurate to within `error`."""
    margin, factor = np.float32(error), np.float32(min(ROUND_UP**3 * unit, 1e38))
    for i in range(len(gauges)):
        gauges[i] = (max(scores[i], np.float32(negative_slope) * scores[i]) + margin) * factor


@compile_inline
def _solve_with_gram(
    problem: Problem, support: Support, buffers: _Buffers, gram: Array, initial_scores: Array
) -> State:
    """Run from a zero code on all atoms, and write their gauges."""
    (n, d), (_, _, _, _, weights, _, scores, maxima) = problem.A.shape, buffers.pricing
    pricing = Pricing(
        gram, len(scores), TILE_WIDTH, support.atoms, weights, initial_scores, scores, maxima
    )
    state, error = run_active_set(
        problem,
        support,
        State(0, 0, np.inf),
        pricing,
        buffers.ramp[:n],
        buffers.violators,
        0,
        problem.alpha,
        math.sqrt(dot(problem.y, problem.y)) + 1e-300,
    )
    unit = problem.scale / problem.alpha
    _convert_to_gauges(scores, error * (d + state.size + 4), unit, 0.0, buffers.gauges)
    return state


@compile_inline
def _run_round(
    problem: Problem,
    support: Support,
    buffers: _Buffers,
    state: State,
    size: int,
    violator_count: int,
) -> State:
    """Try `violator_count` violators, and then the `size` atoms with the largest gauges."""
    count = select_largest(buffers.gauges, size, _MIN_GAUGE, buffers.working_set)[0]
    atoms, alpha = buffers.working_set[:count], problem.alpha
    pack_atoms(problem.A, atoms, problem.scale, buffers.tiles[: -(-count // TILE_WIDTH)])
    penalty = find_maximum(buffers.gauges) * alpha / 2 if state.penalty == np.inf else state.penalty
    min_penalty = max(alpha, penalty / _MAX_DECREASE_PER_ROUND) if count < len(problem.A) else alpha
    return run_active_set(
        problem,
        support,
        state,
        buffers.pricing,
        atoms,
        buffers.violators,
        violator_count,
        min_penalty,
        0.0,
    )[0]


@compile_inline
def _screen_quantized(problem: Problem, residual: Array, buffers: _Buffers, tiles: Array) -> None:
    scores = buffers.pricing.scores
    unit, error = quantize_dual(
        residual[: len(problem.y)].reshape(1, -1), buffers.quantized_residual
    )
    correlate_atoms(scores.reshape(1, -1), buffers.quantized_residual, tiles)
    gauge_unit = unit * problem.scale / problem.alpha
    _convert_to_gauges(scores, error / unit, gauge_unit, problem.negative_slope, buffers.gauges)


@compile_inline
def _keep_violators(
    problem: Problem, residual: Array, buffers: _Buffers, count: int
) -> tuple[int, float]:
    """Evaluate the gauges of `count` presumed violators in float64, and keep those that are.

    Returns their count, and the maximum of 1 and the gauges.
    """
    atoms, products, violator_count, maximum = buffers.violators, buffers.products, 0, 1.0
    dot_rows(products, residual, problem.A, atoms, count, len(problem.y))
    for s in range(count):
        atom, gauge = (
            atoms[s],
            max(products[s], problem.negative_slope * products[s]) / problem.alpha,
        )
        buffers.gauges[atom], maximum = gauge * ROUND_UP, max(maximum, gauge)
        atoms[violator_count] = atom
        violator_count += gauge > 1 + MIN_VIOLATION
    return violator_count, maximum


@compile_inline
def _finish_query(
    problem: Problem,
    support: Support,
    buffers: _Buffers,
    state: State,
    norms: Array,
    quantized_tiles: Array,
    batch: Batch,
    q: int,
    tol: float,
) -> State:
    """Run rounds from `state`, whose gauges are current, and write the certificate."""
    (A, y, alpha, _, _, max_steps), residual, row = problem, support.residual, batch.offsets[q]
    is_current, may_screen, stall_count, refinement_count = True, len(quantized_tiles) > 0, 0, 0
    while True:
        compute_residual(A, y, state.size, support.atoms, support.vectors, residual)
        size = max(int(3 * math.sqrt(len(A))), TILE_WIDTH) + 3 * state.size
        is_screened = may_screen and not is_current
        if is_screened:
            _screen_quantized(problem, residual, buffers, quantized_tiles)
        elif not is_current:
            grow_gauges(norms, residual, buffers.previous_residual, alpha, buffers.gauges)
        copy_values(buffers.previous_residual, residual[: len(y)])
        count, gauge, is_current = (
            select_above(buffers.gauges, 1.0, buffers.violators),
            np.inf,
            False,
        )
        # Exact gauges are not needed to select a working set from many accurate ones.
        if count == 0 or not (state.penalty == np.inf or (is_screened and count > size)):
            count, gauge = _keep_violators(problem, residual, buffers, count)
        is_final = count == 0 or stall_count == 2 or state.step_count >= max_steps
        if gauge == np.inf or not is_final:
            # Float32 does not resolve the violations that stalled a round, so try each of them.
            previous, state = (
                state,
                _run_round(problem, support, buffers, state, size, count * stall_count),
            )
            is_stalled = (state.step_count, state.penalty) == (
                previous.step_count,
                previous.penalty,
            )
            stall_count, may_screen = (stall_count + 1) * is_stalled, may_screen and not is_stalled
            continue
        Y, U = batch.Y[row : row + 1], batch.U[row : row + 1]
        copy_values(U, buffers.previous_residual)
        batch.primal[q] = 0.5 * dot(residual, residual) + alpha * get_code_norm(support, state.size)
        batch.bound[q] = rescale_dual(Y, U, gauge, get_parameters(batch, q))
        if batch.bound[q] >= (1 - tol) * batch.primal[q] or refinement_count == _MAX_REFINEMENTS:
            return state
        refine_code(problem, state.size, support)
        refinement_count, stall_count, may_screen = refinement_count + 1, 0, False


@compile_primitive()
def _solve_queries(
    A: Array,
    norms: Array,
    scale: float,
    quantized_tiles: Array,
    gram: Array,
    correlations: Array,
    initial_scores: Array,
    batch: Batch,
    queries: Array,
    max_iter: int,
    tol: float,
    support: Support,
    buffers: _Buffers,
) -> None:
    for position in range(len(queries)):
        q = queries[position]
        row, (l1, l2, _, _, slope) = batch.offsets[q], get_parameters(batch, q)
        problem, state = (
            Problem(A, batch.Y[row], (l1 + l2) * scale, slope, scale, max_iter),
            State(0, 0, np.inf),
        )
        if len(gram):
            state = _solve_with_gram(problem, support, buffers, gram, initial_scores[position])
        else:
            values, unit = correlations[position], ROUND_UP / problem.alpha
            for i in range(len(A)):
                buffers.gauges[i] = max(values[i], slope * values[i]) * unit
        state = _finish_query(
            problem, support, buffers, state, norms, quantized_tiles, batch, q, tol
        )
        if batch.n_iter[q]:  # An earlier method has left its code.
            batch.X[row].fill(0.0)
        for s in range(state.size):
            batch.X[row, support.atoms[s]] = support.vectors[CODE, s] * scale
        for i in range(RAMP):
            support.vectors[i, : state.size + 8].fill(0.0)
        batch.n_iter[q] += state.step_count


@compile_kernel
def solve_by_active_set(
    A: Array,
    norms: Array,
    scale: float,
    tiles: Array,
    quantized_tiles: Array,
    gram: Array,
    correlations: Array,
    batch: Batch,
    queries: Array,
    max_iter: int,
    tol: float,
) -> bool:
    """Solve queries of one view each, and return whether all converged. A is unscaled.

    `gram` with `tiles`, and `quantized_tiles`, are optional accelerators that may be empty.
    Without `gram`, `correlations` holds y Aᵀ for each query.
    """
    (n, d), is_converged = A.shape, True
    support, buffers = _allocate_buffers(n, d, norms, tiles)
    views, scores = (
        np.empty((_ROWS_PER_PRODUCT, d), np.float32),
        allocate_aligned(_ROWS_PER_PRODUCT, gram.shape[1], tiles),
    )
    for first in range(0, len(queries), _ROWS_PER_PRODUCT):
        group = queries[first : first + _ROWS_PER_PRODUCT]
        if len(gram):
            for i in range(len(group)):
                copy_values(views[i], batch.Y[batch.offsets[group[i]]])
            correlate_atoms(scores, views[: len(group)], tiles)
        _solve_queries(
            A,
            norms,
            scale,
            quantized_tiles,
            gram.reshape(-1),
            correlations[first:],
            scores,
            batch,
            group,
            max_iter,
            tol,
            support,
            buffers,
        )
        for q in group:
            is_converged &= batch.bound[q] >= (1 - tol) * batch.primal[q]
    return is_converged
