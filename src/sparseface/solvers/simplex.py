"""min ‖y − Ax‖₁ + λ‖x‖₁ by a dense primal simplex method.

With C = [A/λ, I] the problem is min ‖z‖₁ subject to Cz = y. Signs are free, so every basis B is
feasible, and its multipliers u = B⁻ᵀ sign(z) certify a gap of 1 − 1 / max |Cᵀu|. The entering
column is the steepest edge, and one step may pass many sign changes (Barrodale and Roberts).

Only the columns of B⁻¹ that are not unit vectors are kept: those of the *tight* coordinates, whose
residual is held at zero. A pivot is one sweep over them and one float32 product with the atoms.
"""

import math

import numpy as np

from sparseface.solvers.batch import Batch, ObjectiveParameters, get_parameters
from sparseface.solvers.blas import add_multiple, copy_values, dot
from sparseface.solvers.certificate import (
    FLOAT32_EPSILON,
    compute_loss,
    find_max_correlation,
    rescale_dual,
)
from sparseface.solvers.tiles import TILE_WIDTH, allocate_aligned, correlate_atoms
from sparseface.utils.jit import compile_kernel, compile_primitive, compile_subroutine
from sparseface.utils.typing import Array

# Ties would let the method cycle, as when the query is an atom. The result uses the exact query.
_PERTURBATION = 1e-11
_ABSOLUTE_LOSS = ObjectiveParameters(0.0, 0.0, curvature=0.0, cap=1.0, negative_slope=-1.0)


@compile_primitive()
def _find_weighted_median(
    steps: Array, weights: Array, order: Array, count: int, slope: float
) -> int:
    """Find the entry of order[:count], by increasing step, where the weights sum to `slope`."""
    low, high = 0, count
    while high - low > 1:
        middle = (low + high) // 2
        pivot, order[middle] = order[middle], order[high - 1]
        split, cumulative_weight = low, 0.0
        for position in range(low, high - 1):
            entry = order[position]
            below = steps[entry] < steps[pivot]
            order[position], order[split] = order[split], entry
            split += below
            cumulative_weight += weights[entry] * below
        order[high - 1] = order[split]
        order[split] = pivot
        if cumulative_weight >= slope:
            high = split
        elif cumulative_weight + weights[pivot] >= slope or split == high - 1:
            return int(pivot)
        else:
            low, slope = split + 1, slope - cumulative_weight - weights[pivot]
    return int(order[low])


@compile_primitive()
def _find_leaving_position(
    z: Array,
    sign: Array,
    w: Array,
    crossing_costs: Array,
    steps: Array,
    weights: Array,
    order: Array,
) -> int:
    """The position that leaves at the minimum along the edge w, or −1 for an ascent edge."""
    gain, count = dot(w, sign), 0
    for p in range(len(z)):
        steps[p], weights[p] = abs(z[p] / w[p]), crossing_costs[p] * abs(w[p])
        order[count] = p
        count += sign[p] * gain * w[p] > 0
    if count == 0 or not abs(gain) > 1:
        return -1
    return _find_weighted_median(steps, weights, order, count, abs(gain) - 1)


@compile_subroutine
def _select_slack_pivot(w: Array, slack_positions: Array, pivot_weights: Array) -> int:
    """The position of the residual that makes the best pivot, or −1 if all are tiny."""
    leaving_position, best = -1, 1e-9 * math.sqrt(dot(w, w))
    for r in range(len(slack_positions)):
        if slack_positions[r] >= 0 and abs(w[slack_positions[r]]) * pivot_weights[r] > best:
            leaving_position = slack_positions[r]
            best = abs(w[leaving_position]) * pivot_weights[r]
    return leaving_position


@compile_primitive()
def _solve_basis(
    inverse: Array, tight: Array, slack_positions: Array, column: Array, out: Array
) -> None:
    """out = B⁻¹ column"""
    out.fill(0.0)
    for r in range(len(slack_positions)):
        if slack_positions[r] >= 0:
            out[slack_positions[r]] = column[r]
    for slot in range(len(tight)):
        add_multiple(out, column[tight[slot]], inverse[slot])


@compile_primitive()
def _select_steepest_edge(
    scores: Array, norms: Array, threshold: float, negative_slope: float, merits: Array
) -> tuple[int, float]:
    """The atom with |score| over the threshold whose edge is steepest, and its merit."""
    one, limit, slope = np.float32(1), np.float32(threshold), np.float32(negative_slope)
    for i in range(len(merits)):
        size = max(scores[i], slope * scores[i])
        merits[i] = (size - one) * (size - one) / norms[i] if size > limit else np.float32(0)
    # Non-negative floats sort like their bits, and an integer maximum vectorizes.
    bits, maximum = merits.view(np.int32), np.int64(0)
    for i in range(len(bits)):
        maximum = max(maximum, (np.int64(bits[i]) << 32) | i)
    atom = maximum & 0xFFFFFFFF
    return (int(atom), float(merits[atom])) if maximum >> 32 else (-1, 0.0)


def _interpret_update(column: Array, factor: float, w: Array, sign: Array) -> tuple[Array, ...]:
    dot_w = column @ w
    column -= factor * w
    return dot_w, column @ sign, column @ column


@compile_primitive(_interpret_update)
def _update_column(column: Array, factor: float, w: Array, sign: Array) -> tuple[float, ...]:
    """column −= factor w. Returns its old product with w, and its new ones with sign and itself."""
    dot_w, dot_sign, squared_norm = 0.0, 0.0, 0.0
    for p in range(len(w)):
        dot_w += column[p] * w[p]
        column[p] -= factor * w[p]
        dot_sign += column[p] * sign[p]
        squared_norm += column[p] * column[p]
    return dot_w, dot_sign, squared_norm


@compile_subroutine
def _extract_code(
    A: Array,
    y: Array,
    alpha: float,
    negative_slope: float,
    basis: Array,
    inverse: Array,
    tight: Array,
    slack_positions: Array,
    x: Array,
) -> float:
    """Write the basis's code into x, with iterative refinement; return its objective."""
    residual, change, size = y.copy(), np.empty(len(y)), 0.0
    for _ in range(2):
        _solve_basis(inverse, tight, slack_positions, residual, change)
        size = 0.0
        for p in range(len(y)):
            if basis[p] < len(A):
                step = change[p] / alpha if negative_slope else max(change[p] / alpha, -x[basis[p]])
                x[basis[p]] += step
                size += abs(x[basis[p]])
                add_multiple(residual, -step, A[basis[p]])
    return compute_loss(residual, _ABSOLUTE_LOSS) + alpha * size


@compile_subroutine
def _solve_view(
    A: Array,
    tiles: Array,
    y: Array,
    parameters: ObjectiveParameters,
    tol: float,
    max_iter: int,
    x: Array,
    u: Array,
) -> tuple[float, float, int]:
    alpha, slope = parameters.l1 + parameters.l2, parameters.negative_slope
    (n, d), padded = A.shape, len(tiles) * TILE_WIDTH
    # Position p of the basis holds column basis[p] of C, with value z[p]. Coordinate r's residual
    # is at slack_positions[r], or r is tight[slot] and inverse[slot] is column r of B⁻¹.
    basis, slack_positions = np.empty(d, np.int64), np.empty(d, np.int64)
    tight, k = np.empty(min(n, d) + 1, np.int64), 0
    inverse, tight_norms = np.empty((len(tight), d)), np.empty(len(tight))
    z, sign, w, steps, weights = np.empty(d), np.empty(d), np.empty(d), np.empty(d), np.empty(d)
    # A sign change raises the slope along an edge by twice its weight, unless it is forbidden.
    order, crossing_costs = np.empty(d, np.int64), np.full(d, 2.0)
    # Rows: the multipliers, the pivot's row of B⁻¹, and B⁻ᵀw; then their products with the atoms.
    pricing_rows, products = np.zeros((3, d), np.float32), allocate_aligned(3, padded, tiles)
    norms, merits = np.ones(padded, np.float32), np.empty(padded, np.float32)
    # A warm start pivots the atoms of x in first, against the coordinates that are tight at u.
    queue, queued, pivot_weights = np.empty(n, np.int64), 0, np.empty(d)
    for r in range(d):
        basis[r], slack_positions[r], pivot_weights[r] = n + r, r, 1.0 if abs(u[r]) < 0.99 else 1e-4
        z[r] = y[r] + _PERTURBATION * (0.5 + (r * 0.6180339887498949) % 1)
        u[r] = sign[r] = math.copysign(1.0, z[r])
    for i in range(n):
        norms[i] = min(1 + dot(A[i], A[i]) / alpha**2, 1e30)
        queue[queued] = i
        queued += x[i] != 0
    # A denser code is not a vertex, and these pivots would not keep a code non-negative.
    queued *= queued <= d and slope != 0
    threshold, edge_norm, leaving, pivots = 1 + tol / 2, np.float32(0), n, 0
    scores = products[0]

    while True:
        for r in range(d):
            pricing_rows[0, r] = u[r] / alpha
        correlate_atoms(products, pricing_rows, tiles)
        for i in range(padded):  # Goldfarb and Reid's update of the edges' squared lengths.
            pivot_entry = products[1, i]
            updated = norms[i] + pivot_entry * (
                pivot_entry * edge_norm - np.float32(2) * products[2, i]
            )
            norms[i] = max(np.float32(1) + pivot_entry * pivot_entry, updated)
        if leaving < n:
            norms[leaving] = max(1.0, edge_norm / weights[0] ** 2)
        for p in range(d):
            if basis[p] < n:
                scores[basis[p]] = 0
        entering, merit = _select_steepest_edge(scores, norms, threshold, slope, merits)
        released_slot = -1
        for slot in range(k):
            size = abs(u[tight[slot]])
            if size > threshold and (size - 1) ** 2 > merit * tight_norms[slot]:
                released_slot, merit = slot, (size - 1) ** 2 / tight_norms[slot]
        if queued:
            entering, released_slot = queue[queued - 1], -1
        elif released_slot < 0 and (
            entering < 0 or np.sign(scores[entering]) * dot(A[entering], u) <= alpha * threshold
        ):
            # Float32 pricing found no valid candidate: repeat it in float64.
            error = (d + 4) * FLOAT32_EPSILON * math.sqrt(dot(u, u))
            for i in range(padded):
                scores[i] *= np.float32(alpha)
            maximum, entering = find_max_correlation(A, u, scores, error, slope)
            if maximum <= alpha * threshold or _contains_column(basis, entering):
                break
        if pivots == max_iter:
            break

        if released_slot >= 0:
            entering = n + tight[released_slot]
            copy_values(w, inverse[released_slot])
        else:
            for r in range(d):
                steps[r] = A[entering, r] / alpha
            _solve_basis(inverse, tight[:k], slack_positions, steps, w)
        if queued:
            leaving_position = _select_slack_pivot(w, slack_positions, pivot_weights)
            queued -= 1
        else:
            leaving_position = _find_leaving_position(
                z, sign, w, crossing_costs, steps, weights, order
            )
            if leaving_position < 0:
                break
        if leaving_position < 0:  # The basis spans that atom already.
            pricing_rows.fill(0.0)
            leaving = n
            continue
        step = z[leaving_position] / w[leaving_position]
        leaving, basis[leaving_position] = basis[leaving_position], entering
        for p in range(d):
            z[p] -= step * w[p]
            sign[p] = math.copysign(1.0, z[p]) if z[p] != 0 else sign[p]
        direction = math.copysign(1.0, step)
        if not slope:
            crossing_costs[leaving_position] = 1e100 if entering < n else 2.0
            direction = 1.0 if entering < n else direction
            for p in range(d):
                if basis[p] < n:  # Undo rounding errors.
                    z[p], sign[p] = max(z[p], 0.0), 1.0
        z[leaving_position], sign[leaving_position] = step, direction

        if leaving >= n:
            tight[k], slack_positions[leaving - n] = leaving - n, -1
            inverse[k].fill(0.0)
            inverse[k, leaving_position] = 1.0
            k += 1
        if released_slot >= 0:
            k -= 1
            slack_positions[entering - n], tight[released_slot] = leaving_position, tight[k]
            copy_values(inverse[released_slot], inverse[k])
        edge_norm, pivot = np.float32(1 + dot(w, w)), w[leaving_position]
        for r in range(d):
            if slack_positions[r] >= 0:
                u[r] = sign[slack_positions[r]]
                pricing_rows[1, r], pricing_rows[2, r] = 0.0, w[slack_positions[r]] / alpha
        for slot in range(k):
            r, factor = tight[slot], inverse[slot, leaving_position] / pivot
            dot_w, dot_sign, squared_norm = _update_column(inverse[slot], factor, w, sign)
            inverse[slot, leaving_position] = factor
            u[r], tight_norms[slot] = dot_sign + factor * direction, 1 + squared_norm + factor**2
            pricing_rows[1, r], pricing_rows[2, r] = factor / alpha, dot_w / alpha
        if released_slot >= 0:  # The freed column of the old B⁻¹ was w itself.
            pricing_rows[1, entering - n] = 1 / alpha
            pricing_rows[2, entering - n] = (edge_norm - 1) / alpha
        weights[0] = pivot
        pivots += 1

    x.fill(0.0)
    primal = _extract_code(A, y, alpha, slope, basis, inverse, tight[:k], slack_positions, x)
    for p in range(d):  # Refine u too: every basic atom's product with it should be ±λ.
        w[p] = sign[p] - dot(A[basis[p]], u) / alpha if basis[p] < n else 0.0
    for slot in range(k):
        u[tight[slot]] += dot(inverse[slot], w)
    copy_values(pricing_rows[0], u)
    correlate_atoms(products, pricing_rows, tiles)
    maximum, _ = find_max_correlation(
        A, u, scores, (d + 4) * FLOAT32_EPSILON * math.sqrt(dot(u, u)), slope
    )
    return primal, rescale_dual(y, u, maximum / alpha, _ABSOLUTE_LOSS), pivots


@compile_subroutine
def _contains_column(basis: Array, column: int) -> bool:
    count = 0
    for entry in basis:
        count += entry == column
    return count > 0


@compile_kernel
def solve_separately(
    A: Array, tiles: Array, batch: Batch, queries: Array, tol: float, max_iter: int
) -> None:
    """Solve each view independently, which is valid for one view or without a group norm."""
    for q in queries:
        parameters = get_parameters(batch, q)
        batch.primal[q] = batch.bound[q] = 0.0
        for row in range(batch.offsets[q], batch.offsets[q + 1]):
            y = batch.Y[row]
            if dot(y, y) > 0:
                primal, bound, pivots = _solve_view(
                    A, tiles, y, parameters, tol, max_iter, batch.X[row], batch.U[row]
                )
                batch.primal[q] += primal
                batch.bound[q] += bound
                batch.n_iter[q] += pivots
