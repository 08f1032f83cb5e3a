"""min ½‖y − Ax‖² + α‖x‖₁ by Goldfarb and Idnani's active-set method, applied to the dual.

The code is exact on its support, through a float64 factor of the inverse of the support's Gram
matrix. The coefficient of an atom whose residual correlation exceeds α is increased until the
correlation equals α, and atoms whose coefficients cross zero are removed.

The penalty is lowered to α gradually, which avoids atoms that would enter only to leave. Unlike
in a homotopy, a step does not need every correlation. One float32 pricing pass proposes several
atoms, and each is verified in float64.
"""

import math
from typing import NamedTuple

import numpy as np

from sparseface.solvers.certificate import FLOAT32_EPSILON
from sparseface.solvers.inverse_factor import append_atom, apply_inverse, load_without, remove_atom
from sparseface.solvers.pricing import Pricing, compute_scores, get_maximum, pop_maximum
from sparseface.solvers.rows import add_rows, dot_rows
from sparseface.solvers.vectors import (
    DOUBLE_LANES,
    FLOAT_LANES,
    WIDE_LANES,
    dot_padded,
    fill_doubles,
    load_doubles,
    load_partial,
    narrow_doubles,
    pack_bits,
    reduce_sum,
    reduce_sums,
    store,
    subtract_multiple,
    take_maximum,
)
from sparseface.utils.jit import compile_inline, compile_primitive
from sparseface.utils.typing import Array

MIN_VIOLATION = 1e-10  # Relative to α. Smaller ones may be rounding errors.
_MIN_RELATIVE_EXCESS = 0.3  # Of a proposal, over the largest violation in its pricing pass.
# The rows of `Support.vectors`. The path is the change in the code per decrease in the penalty.
CODE, _SIGNS, _PATH, _DIRECTION, _COLUMN, _SCRATCH, RAMP, VECTOR_COUNT = range(8)


class Problem(NamedTuple):
    """One query. `A` is unscaled, and `alpha` is the penalty for it."""

    A: Array
    y: Array
    alpha: float
    negative_slope: float
    scale: float
    max_steps: int


class Support(NamedTuple):
    """The buffers for the active atoms. `vectors` must be zero from their count on."""

    atoms: Array
    vectors: Array
    factor: Array
    residual: Array


class State(NamedTuple):
    """The support size, the atoms added so far, and the penalty for which the code is optimal."""

    size: int
    step_count: int
    penalty: float


@compile_inline
def get_code_norm(support: Support, k: int) -> float:
    """Return the ℓ₁ norm of the code."""
    total = fill_doubles(0.0)
    for j in range(0, k, DOUBLE_LANES):
        code = load_doubles(support.vectors[CODE], j)
        total += take_maximum(code, code * -1.0)
    return reduce_sum(total)


@compile_primitive()
def _remove_position(atoms: Array, W: Array, factor: Array, k: int, leaving: int) -> float:
    """Returns the increase in the entering atom's squared distance from the support's span."""
    column, ramp, increase = W[_SCRATCH], W[RAMP], W[_DIRECTION, leaving] ** 2
    inverse_diagonal = 1 / remove_atom(factor, k, leaving, ramp, column)
    for row in range(_COLUMN):
        vector, weight = W[row], W[row, leaving] * inverse_diagonal if row >= _PATH else 0.0
        for j in range(0, k, DOUBLE_LANES):
            values = load_without(vector, 0, j, ramp, leaving)
            store(vector, j, values - load_doubles(column, j) * weight)
    for s in range(leaving, k - 1):
        atoms[np.uint64(s)] = atoms[np.uint64(s + 1)]
    return float(increase * inverse_diagonal)


@compile_inline
def _take_step(W: Array, direction: Array, k: int, sign: float, step: float) -> tuple[float, int]:
    """x −= sign · step · direction, up to the first zero. Returns the step and its index, or −1."""
    x, signs, leaving = W[CODE], W[_SIGNS], -1
    for j in range(0, k, DOUBLE_LANES):
        change = load_doubles(direction, j) * (sign * step) - load_doubles(x, j)
        for s in range(
            j, j + DOUBLE_LANES if pack_bits(change * load_doubles(signs, j) > 0) else j
        ):
            rate, size = sign * direction[s] * signs[s], max(x[s] * signs[s], 0.0)
            if step * rate > size:
                step, leaving = size / rate, s
    if step < np.inf:
        subtract_multiple(x, sign * step, direction, k)
    return step, leaving


@compile_inline
def _compute_column(problem: Problem, atom: int, k: int, support: Support) -> float:
    """Write the atom's products with the support and then itself. Returns its product with y."""
    A, y, atoms, column = problem.A, problem.y, support.atoms, support.vectors[_COLUMN]
    d = len(y)
    entering, body, total = atom * d, d & -DOUBLE_LANES, fill_doubles(0.0)
    for s in range(k, k + DOUBLE_LANES):
        atoms[np.uint64(s)] = atom
    for first in range(0, k + 1, DOUBLE_LANES):
        rows = atoms[first:]
        r0, r1, r2, r3 = rows[0] * d, rows[1] * d, rows[2] * d, rows[3] * d
        p0, p1, p2, p3 = fill_doubles(0.0), fill_doubles(0.0), fill_doubles(0.0), fill_doubles(0.0)
        for j in range(0, body, DOUBLE_LANES):
            values = load_doubles(A, entering + j)
            p0 += load_doubles(A, r0 + j) * values
            p1 += load_doubles(A, r1 + j) * values
            p2 += load_doubles(A, r2 + j) * values
            p3 += load_doubles(A, r3 + j) * values
        if body < d:
            values = load_partial(A, entering + body, d - body)
            p0 += load_partial(A, r0 + body, d - body) * values
            p1 += load_partial(A, r1 + body, d - body) * values
            p2 += load_partial(A, r2 + body, d - body) * values
            p3 += load_partial(A, r3 + body, d - body) * values
        store(column, first, reduce_sums(p0, p1, p2, p3))
    for j in range(0, body, DOUBLE_LANES):
        total += load_doubles(A, entering + j) * load_doubles(y, j)
    if body < d:
        total += load_partial(A, entering + body, d - body) * load_partial(y, body, d - body)
    return reduce_sum(total)


@compile_inline
def _add_atom(
    problem: Problem, atom: int, k: int, support: Support, penalty: float, min_excess: float
) -> int:
    """Add `atom` if its correlation exceeds the penalty. Return the support size, or −1."""
    atoms, W, factor, _ = support
    x, column, direction, path = W[CODE], W[_COLUMN], W[_DIRECTION], W[_PATH]
    correlation = _compute_column(problem, atom, k, support)
    squared_norm, noise = column[k], 1e-15 * abs(correlation)
    correlation -= dot_padded(column, x, k)
    excess = max(correlation, problem.negative_slope * correlation) - penalty
    if not excess > max(min_excess, MIN_VIOLATION * penalty + noise):
        return -1
    for s in range(k if excess < 1e-3 * penalty else 0):  # An atom of the support, by rounding.
        if atoms[s] == atom:
            return -1
    squared_distance = squared_norm - apply_inverse(factor, k, column, direction)
    squared_distance = max(squared_distance, 0.0) if k < min(problem.A.shape) else 0.0
    sign, coefficient, initial_size = math.copysign(1.0, correlation), 0.0, k
    while True:
        step = excess / squared_distance if squared_distance > 1e-14 * squared_norm else np.inf
        step, leaving = _take_step(W, direction, k, sign, step)
        if step == np.inf:
            return -1 if k == initial_size else k
        coefficient, excess = coefficient + step, excess - step * squared_distance
        if leaving < 0:
            break
        squared_distance += _remove_position(atoms, W, factor, k, leaving)
        k -= 1
    slope = (sign - dot_padded(direction, W[_SIGNS], k)) / squared_distance
    subtract_multiple(path, slope, direction, k)
    append_atom(factor, k, direction, squared_distance)
    atoms[k], x[k], W[_SIGNS, k], path[k] = atom, sign * coefficient, sign, slope
    return k + 1


@compile_inline
def _get_decrease(k: int, d: int) -> float:
    """The relative decrease of the penalty. A large support, near d, changes faster with it."""
    return 0.55 / (1 + 0.01 * k * (0.3 + k / d))


@compile_inline
def _lower_penalty(support: Support, k: int, decrease: float) -> int:
    """Follow the solution path on the support, and return the support size."""
    atoms, W, factor, _ = support
    while True:
        step, leaving = _take_step(W, W[_PATH], k, -1.0, decrease)
        if leaving < 0:
            return k
        _remove_position(atoms, W, factor, k, leaving)
        k, decrease = k - 1, decrease - step


@compile_primitive()
def compute_residual(A: Array, y: Array, k: int, atoms: Array, W: Array, residual: Array) -> None:
    """Write y − Ax to `residual`."""
    for s in range(k):
        W[_SCRATCH, s] = -W[CODE, s]
    for j in range(len(y)):
        residual[j] = y[j]
    add_rows(residual, W[_SCRATCH], A, atoms, k, len(y))


@compile_primitive()
def refine_code(problem: Problem, k: int, support: Support) -> None:
    """Correct the rounding errors that the updates have accumulated, given the residual."""
    atoms, W, factor, residual = support
    dot_rows(W[_COLUMN], residual, problem.A, atoms, k, len(problem.y))
    subtract_multiple(W[_COLUMN], problem.alpha, W[_SIGNS], k)
    apply_inverse(factor, k, W[_COLUMN], W[_DIRECTION])
    for s in range(k):
        if abs(W[_DIRECTION, s]) < abs(W[CODE, s]):
            W[CODE, s] += W[_DIRECTION, s]


@compile_inline
def _update_gram_score(
    pricing: Pricing, atom: int, k: int, support: Support, scale: float
) -> float:
    total, row = 0.0, pricing.matrix[atom:]
    for s in range(k):
        position = np.uint64(s)
        total += (
            support.vectors[CODE, position]
            * row[np.uint64(support.atoms[position] * pricing.row_pitch)]
        )
    return float(pricing.base[atom] - scale * total)


@compile_primitive()
def run_active_set(
    problem: Problem,
    support: Support,
    state: State,
    pricing: Pricing,
    priced_atoms: Array,
    candidates: Array,
    candidate_count: int,
    min_penalty: float,
    query_norm: float,
) -> tuple[State, float]:
    """Try the `candidates`, and then add `priced_atoms` until float32 resolves no violation.

    Pricing reads a Gram matrix if `query_norm` is positive. Returns the new state, and the rounding
    error of one term of the last scores.
    """
    A, y, _, slope, scale, max_steps = problem
    (k, step_count, penalty), d, uses_gram = state, len(y), query_norm > 0
    tile_count, largest, min_excess, error, is_priced = (
        -(-len(priced_atoms) // WIDE_LANES),
        0.0,
        0.0,
        0.0,
        False,
    )
    relative_error = FLOAT32_EPSILON * math.sqrt(d)
    while True:
        previous_count = step_count
        for position in range(candidate_count if step_count < max_steps else 0):
            atom, is_stale = candidates[position], step_count > previous_count
            if is_stale and uses_gram:
                score = scale * _update_gram_score(pricing, atom, k, support, scale)
                if not max(score, slope * score) > penalty + min_excess:
                    continue
            size = _add_atom(problem, atom, k, support, penalty, min_excess * is_stale)
            if size >= 0:
                k, step_count = size, step_count + 1
        is_optimal = is_priced and step_count == previous_count
        if is_priced and penalty > max(min_penalty, 30 * error * scale * uses_gram):
            decrease = _get_decrease(k, d)
            target = max((1 - decrease) * (penalty if is_optimal else largest), min_penalty)
            if target <= max((1 - decrease / 2) * penalty, min_penalty):
                k, penalty = _lower_penalty(support, k, penalty - target), target
        elif is_optimal:
            return State(k, step_count, penalty), error

        if uses_gram:
            source, row_count, weight = support.vectors[CODE], k, -scale
            error = FLOAT32_EPSILON * (query_norm + scale * get_code_norm(support, k))
        else:
            compute_residual(A, y, k, support.atoms, support.vectors, support.residual)
            source, row_count, weight = support.residual, d, 1.0
            error = FLOAT32_EPSILON * math.sqrt(dot_padded(source, source, d))
        for j in range(0, row_count, FLOAT_LANES):
            store(
                pricing.weights,
                j,
                narrow_doubles(
                    load_doubles(source, j) * weight, load_doubles(source, j + 4) * weight
                ),
            )
        compute_scores(pricing, row_count, tile_count, slope)
        score, candidate_count, is_priced = get_maximum(pricing), 0, True
        largest = scale * score
        if penalty == np.inf:
            penalty = max((1 - _get_decrease(0, d)) * largest, min_penalty)
        min_excess = _MIN_RELATIVE_EXCESS * (largest - penalty)
        threshold = (penalty + max(min_excess, relative_error * penalty)) / scale + error
        # Stale proposals waste steps, so there are only as many as make up for the pricing pass.
        limit = 1 + min(k / 4, 3 * row_count * len(priced_atoms) / (k * (d + k) + 1000))
        while score > threshold and candidate_count + 1 <= limit:
            candidates[candidate_count] = priced_atoms[pop_maximum(pricing, score)]
            score, candidate_count = get_maximum(pricing), candidate_count + 1
