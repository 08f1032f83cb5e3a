"""min ½‖Bu‖² − yᵀu over |u| ≤ 1: the dual of a ridge regression with the ℓ₁ loss.

From a warm start, block principal pivoting usually finds the active bounds in a few rounds.
Otherwise an interior-point method is the fallback.
"""

import math

import numpy as np

from sparseface.solvers.blas import (
    add_multiple,
    compute_gram,
    copy_values,
    dot,
    factorize_cholesky,
    solve_cholesky,
)
from sparseface.solvers.rows import add_rows, dot_rows
from sparseface.utils.jit import compile_subroutine
from sparseface.utils.typing import Array

_MAX_PIVOT_ROUNDS = 12
_MAX_STEPS = 60


@compile_subroutine
def _compute_residual(B: Array, y: Array, u: Array, out: Array) -> None:
    """out = y − BᵀBu"""
    (n, d), rows, products = B.shape, np.arange(len(B)), np.empty(len(B))
    dot_rows(products, u, B, rows, n, d)
    for i in range(n):
        products[i] = -products[i]
    copy_values(out, y)
    add_rows(out, products, B, rows, n, d)


@compile_subroutine
def _solve_by_block_pivoting(B: Array, y: Array, u: Array) -> bool:
    """Pivot from the bounds that are active at u. On failure u is undefined."""
    (n, d), free, residual = B.shape, np.empty(len(y), np.int64), np.empty(len(y))
    for attempt in range(_MAX_PIVOT_ROUNDS):
        k, violation_count, is_clipped = 0, 0, False
        for j in range(d):
            released = attempt > 0 and abs(u[j]) == 1 and u[j] * residual[j] < -1e-14
            free[k] = j
            k += abs(u[j]) < 1 or released
            violation_count += released or abs(u[j]) > 1
            is_clipped |= abs(u[j]) > 1
            u[j] = min(max(u[j], -1.0), 1.0)
        if attempt and not violation_count:
            return True
        if k > n:
            return False
        if k:
            columns, change = np.empty((n, k)) if k < d else B, np.empty(k)
            for i in range(n if k < d else 0):
                for s in range(k):
                    columns[i, s] = B[i, np.uint64(free[s])]
            factor = compute_gram(columns, False)
            for s in range(k):
                factor[s, s] = factor[s, s] * (1 + 1e-13) + 1e-100
            if not factorize_cholesky(factor):
                return False
            if not attempt or is_clipped:
                _compute_residual(B, y, u, residual)
            for _ in range(2):  # The second step corrects the first, if it was ill-conditioned.
                for s in range(k):
                    change[s] = residual[free[s]]
                initial_error, error = dot(change, change), 0.0
                solve_cholesky(factor, change)
                for s in range(k):
                    u[free[s]] += change[s]
                _compute_residual(B, y, u, residual)
                for s in range(k):
                    error += residual[free[s]] ** 2
                if error <= 1e-22 * max(initial_error, dot(y, y)):
                    break
        else:
            _compute_residual(B, y, u, residual)
    return False


@compile_subroutine
def _factorize_shifted(B: Array, hessian: Array, shift: Array) -> Array:
    """Factor BᵀB + diag(shift) or, where `hessian` is empty, I + B diag(shift)⁻¹ Bᵀ."""
    if len(hessian):
        factor = hessian.copy()
    else:
        scaled, root = B.copy(), shift.copy()
        for j in range(len(shift)):
            root[j] = 1 / math.sqrt(shift[j])
        for i in range(len(B)):
            for j in range(len(shift)):
                scaled[i, j] *= root[j]
        factor = compute_gram(scaled, True)
    for j in range(len(factor)):
        factor[j, j] = factor[j, j] * (1 + 1e-14) + (shift[j] if len(hessian) else 1.0)
    return factor if factorize_cholesky(factor) else np.empty((0, 0))


@compile_subroutine
def _solve_shifted(B: Array, factor: Array, shift: Array, vector: Array) -> None:
    if len(factor) == len(vector):
        solve_cholesky(factor, vector)
        return
    inner, scaled = np.empty(len(B)), vector.copy()
    for j in range(len(shift)):
        scaled[j] /= shift[j]
    for i in range(len(B)):
        inner[i] = dot(B[i], scaled)
    solve_cholesky(factor, inner)
    for i in range(len(B)):
        add_multiple(vector, -inner[i], B[i])
    for j in range(len(shift)):
        vector[j] /= shift[j]


@compile_subroutine
def _solve_by_interior_point(
    B: Array,
    y: Array,
    u: Array,
    previous_residual: Array,
    warm_start_damping: float,
    tolerance: float,
) -> None:
    """Run Mehrotra's method from u and `previous_residual`, moved into the interior."""
    n, d = B.shape
    hessian = compute_gram(B, False) if d <= n else np.empty((0, 0))
    # Row 0 is for the upper bounds and row 1 for the lower.
    slack, multipliers, multiplier_step = np.ones((2, d)), np.empty((2, d)), np.empty((2, d))
    residual, shift, direction = np.empty(d), np.empty(d), np.empty(d)
    initial_multiplier = (
        warm_start_damping * math.sqrt(dot(previous_residual, previous_residual) / d) + 1e-100
    )
    regularization, previous_gap = 1e-13 * dot(B.reshape(-1), B.reshape(-1)) / d, np.inf
    for j in range(d):
        u[j] *= 1 - warm_start_damping
        slack[0, j], slack[1, j] = 1 - u[j], 1 + u[j]
        multipliers[0, j], multipliers[1, j] = (
            max(previous_residual[j], 0.0) + initial_multiplier,
            max(-previous_residual[j], 0.0) + initial_multiplier,
        )
    for _ in range(_MAX_STEPS):
        _compute_residual(B, y, u, residual)
        gap = 0.0
        for j in range(d):
            gap += abs(residual[j]) - residual[j] * u[j]
            shift[j] = (
                multipliers[0, j] / slack[0, j] + multipliers[1, j] / slack[1, j] + regularization
            )
        mu = dot(slack.reshape(-1), multipliers.reshape(-1)) / (2 * d)
        # Once the barrier is negligible, steps only refine an ill-conditioned solve.
        is_stalled = mu * d < 1e-3 * tolerance * dot(y, u) and not gap < previous_gap / 2
        if gap <= tolerance * dot(y, u) or is_stalled:
            break
        previous_gap = gap
        factor = _factorize_shifted(B, hessian, shift)
        if not len(factor):
            break
        multiplier_step.fill(0.0)
        for corrector in range(2):
            for j in range(d):
                direction[j] = residual[j] - multiplier_step[0, j] + multiplier_step[1, j]
            _solve_shifted(B, factor, shift, direction)
            inverse_step = 1.0
            for side in range(2):
                for j in range(d):
                    slack_decrease = (1 - 2 * side) * direction[j] / slack[side, j]
                    multiplier_step[side, j] += multipliers[side, j] * (slack_decrease - 1)
                    inverse_step = max(
                        inverse_step,
                        slack_decrease,
                        -multiplier_step[side, j] / multipliers[side, j],
                    )
            target, step_size = mu * max(1 - 1 / inverse_step, 0.05) ** 3, 0.995 / inverse_step
            for side in range(2):
                for j in range(d):
                    slack_decrease = (1 - 2 * side) * direction[j]
                    if corrector:
                        slack[side, j] -= step_size * slack_decrease
                        multipliers[side, j] += step_size * multiplier_step[side, j]
                    else:
                        multiplier_step[side, j] = (
                            target + slack_decrease * multiplier_step[side, j]
                        ) / slack[side, j]
        add_multiple(u, step_size, direction)
    for j in range(d):
        u[j] = min(max(u[j], -1.0), 1.0)


@compile_subroutine
def solve_box_qp(
    B: Array,
    y: Array,
    u: Array,
    previous_residual: Array,
    warm_start_damping: float,
    tolerance: float,
) -> None:
    """Solve in place, from the solution u and `previous_residual` of a similar problem.

    `warm_start_damping` ranges from 0 for an identical problem to 1 for an unrelated one.
    """
    candidate = u.copy()
    if _solve_by_block_pivoting(B, y, candidate):
        copy_values(u, candidate)
    else:
        _solve_by_interior_point(B, y, u, previous_residual, warm_start_damping, tolerance)


@compile_subroutine
def solve_positive_box_qp(
    B: Array,
    y: Array,
    u: Array,
    previous_residual: Array,
    warm_start_damping: float,
    tolerance: float,
) -> None:
    """`solve_box_qp` for ½‖max(Bu, 0)‖² − yᵀu, by Newton's method with an exact line search."""
    products, changes, masked = np.empty(len(B)), np.empty(len(B)), np.empty(B.shape)
    for _ in range(_MAX_STEPS):
        masked.fill(0.0)
        for i in range(len(B)):
            products[i] = dot(B[i], u)
            if products[i] >= 0:
                copy_values(masked[i], B[i])
        direction, is_mask_stable = u.copy(), True
        solve_box_qp(masked, y, direction, previous_residual, warm_start_damping, tolerance)
        add_multiple(direction, -1.0, u)
        for i in range(len(B)):
            changes[i] = dot(B[i], direction)
            is_mask_stable &= (products[i] >= 0) == (products[i] + changes[i] >= 0)
        step, increment, gain = 1.0, 0.5, dot(y, direction)
        for _ in range(0 if is_mask_stable else 40):
            slope = -gain
            for i in range(len(B)):
                slope += max(products[i] + step * changes[i], 0.0) * changes[i]
            step = min(step - math.copysign(increment, slope), 1.0)
            increment /= 2
        add_multiple(u, step, direction)
        if is_mask_stable or abs(step * gain) < 1e-15 * dot(y, u):
            return
