"""min ‖y − Ax‖₁ + λ‖A Diag(x)‖_* + η‖x‖₂ by reweighting the penalties, with the loss kept exact.

With weights D, a step solves min ‖y − Ax‖₁ + ½ xᵀ Diag(D) x through its dual u, then sets

    S = (A Diag(x)² Aᵀ + ε² I)^½,    D⁺ᵢ = λ aᵢᵀ S⁻¹ aᵢ + η / √(‖x‖² + ε²).

Since Z = S⁻¹ A Diag(x) has ‖Z‖ ≤ 1, the gauge of u is at most the largest ratio Dᵢ / D⁺ᵢ. For the
few largest ratios it costs less to add a multiple of aᵢ to column i of Z. Interpolating u with an
anchor, a strictly feasible earlier u, then loses less than scaling.
The smoothing ε decreases with the gap, and Anderson acceleration acts on log D.
"""

import math

import numpy as np

from sparseface.solvers.batch import Batch, get_parameters
from sparseface.solvers.blas import (
    add_multiple,
    compute_gram,
    copy_values,
    dot,
    factorize_cholesky,
    solve_cholesky,
)
from sparseface.solvers.box_qp import solve_box_qp, solve_positive_box_qp
from sparseface.solvers.certificate import add_combination, compute_loss, rescale_dual
from sparseface.solvers.dictionary import Dictionary
from sparseface.solvers.tiles import pack_tiles
from sparseface.solvers.trace_norm import (
    bound_largest_eigenvalue,
    compute_trace_norm,
    compute_weights,
    diagonalize,
    estimate_trace,
    scale_rows,
    tridiagonalize,
)
from sparseface.solvers.vectors import BLOCK_LANES
from sparseface.utils.jit import compile_kernel, compile_subroutine
from sparseface.utils.typing import Array

_ANDERSON_DEPTH = 5
_HIGH_ACCURACY_GAP = 1e-4  # Only a smaller tolerance may need the SVD.
_BISECTION_STEPS = 24
_RELAXATION = 1.5
_MAX_EXTRAPOLATION = 0.5  # Per log weight.
_SMOOTHING_GAP_FRACTION = _QUADRATURE_GAP_FRACTION = 0.02
# Below this fraction of the largest singular value, rounding could invalidate the bound: first with
# the Gram matrix, then with the slower SVD.
_MIN_SMOOTHING = (1e-6, 1e-11)


@compile_subroutine
def _extrapolate_anderson(points: Array, updates: Array, count: int, out: Array) -> None:
    """Extrapolate from the last `count` points and their fixed-point updates (ring buffers)."""
    n, last, k = len(out), (count - 1) % len(points), min(count, len(points)) - 1
    correction = np.zeros(n)
    add_multiple(correction, _RELAXATION - 1, updates[last])
    if k:
        differences, weights = np.empty((k, n)), np.empty(k)
        for s in range(k):
            copy_values(differences[s], updates[last])
            add_multiple(differences[s], -1.0, updates[(count - 2 - s) % len(points)])
            weights[s] = dot(differences[s], updates[last])
        normal = compute_gram(differences, True)
        for s in range(k):
            normal[s, s] = normal[s, s] * (1 + 1e-8) + 1e-100
        if factorize_cholesky(normal):
            solve_cholesky(normal, weights)
            for s in range(k):
                add_multiple(correction, -weights[s] * _RELAXATION, differences[s])
                add_multiple(correction, -weights[s], points[last])
                add_multiple(correction, weights[s], points[(count - 2 - s) % len(points)])
    for i in range(n):
        out[i] = (
            points[last, i]
            + updates[last, i]
            + min(max(correction[i], -_MAX_EXTRAPOLATION), _MAX_EXTRAPOLATION)
        )


@compile_subroutine
def _bound_gauge(ratios: Array, sensitivities: Array) -> float:
    """Minimize t + ‖`sensitivities` · max(`ratios` − t, 0)‖ over t ≥ 0, by bisection."""
    low, high = 0.0, 0.0
    for i in range(len(ratios)):
        high = max(high, ratios[i] * (sensitivities[i] != 0))
    gauge = high
    for _ in range(_BISECTION_STEPS):
        middle, squared_norm, slope = (low + high) / 2, 0.0, 0.0
        for i in range(len(ratios)):
            excess = sensitivities[i] * max(ratios[i] - middle, 0.0)
            squared_norm, slope = squared_norm + excess**2, slope + excess * sensitivities[i]
        gauge = min(gauge, middle + math.sqrt(squared_norm))
        low, high = (middle, high) if slope > math.sqrt(squared_norm) else (low, middle)
    return gauge


@compile_subroutine
def _interpolate_with_anchor(
    u: Array, gauge: float, anchor: Array, anchor_gauge: float, out: Array
) -> None:
    """Write the convex combination closest to u whose gauge is at most 1."""
    fraction = (1 - anchor_gauge) / (gauge - anchor_gauge) if gauge > 1 else 1.0
    for j in range(len(u)):
        out[j] = fraction * u[j] + (1 - fraction) * anchor[j]


@compile_subroutine
def _solve_query(A: Array, atoms: Array, batch: Batch, q: int, tol: float, max_iter: int) -> None:
    row, parameters, (n, rank) = batch.offsets[q], get_parameters(batch, q), atoms.shape
    alpha, eta = parameters.l1, parameters.l2
    y, best_x, best_u = batch.Y[row], batch.X[row], batch.U[row]
    x, u, candidate_dual, residual = best_x.copy(), best_u.copy(), y.copy(), y.copy()
    form, best_form, previous_form = np.zeros((3, rank)), np.zeros((3, rank)), np.zeros((3, rank))
    tiles = pack_tiles(atoms, 1.0, y)
    norms, ratios, sensitivities = np.empty(n), np.empty(n), np.empty(n)
    log_weights, unaccelerated = np.empty(n), np.empty(n)
    weights, inverse_roots, count = np.empty(n + -n % BLOCK_LANES), np.empty(n), 0
    points, updates = np.empty((_ANDERSON_DEPTH + 1, n)), np.empty((_ANDERSON_DEPTH + 1, n))
    primal, bound, iteration = compute_loss(y, parameters), 0.0, 0
    anchor, anchor_gauge = np.zeros(len(y)), 0.0
    best_x.fill(0.0)
    best_u.fill(0.0)
    is_warm_start, epsilon, use_svd = dot(x, x) > 0, np.inf, False
    previous_size, previous_loss, best_other_terms = 0.0, np.inf, np.inf
    for i in range(n):
        norms[i] = size = math.sqrt(dot(A[i], A[i]))
        log_weights[i] = math.log(0.4 * (alpha * size * math.sqrt(n) + eta) + 1e-100)

    while bound < (1 - tol) * primal and iteration < max_iter:
        gap = 1 - bound / primal
        error = max(_QUADRATURE_GAP_FRACTION * min(max(tol, gap / 10), 0.1), 1e-14)
        if not is_warm_start:
            for i in range(n):
                inverse_roots[i] = math.exp(-0.5 * log_weights[i])
            damping, inner_tol = gap**0.7, max(tol, gap / 3) / 100
            B = scale_rows(A, inverse_roots, 0)
            if parameters.negative_slope:
                solve_box_qp(B, y, u, residual, damping, inner_tol)
            else:
                solve_positive_box_qp(B, y, u, residual, damping, inner_tol)
            for i in range(n):
                x[i] = dot(A[i], u) * inverse_roots[i] ** 2
                x[i] = x[i] if parameters.negative_slope else max(x[i], 0.0)
        copy_values(residual, y)
        add_combination(residual.reshape(1, -1), -1.0, x.reshape(1, -1), A)
        size, loss, iteration = dot(x, x), compute_loss(residual, parameters), iteration + 1
        if not size < np.inf or (use_svd and not diagonalize(atoms, x, form, tiles)):
            break
        reflectors = np.empty((0, 0)) if use_svd else tridiagonalize(atoms, x, form)
        other_terms, gap_unit = (
            loss + eta * math.sqrt(size),
            _SMOOTHING_GAP_FRACTION / (alpha * rank + eta),
        )
        min_epsilon = (
            _MIN_SMOOTHING[int(use_svd)] * math.sqrt(bound_largest_eigenvalue(form)) + 1e-100
        )
        epsilon = max(min(epsilon, gap_unit * primal), min_epsilon)
        upper_bound = min(primal, other_terms + alpha * estimate_trace(form, epsilon, error))
        epsilon = min(
            epsilon, gap_unit * (0.02 * upper_bound if is_warm_start else upper_bound - bound)
        )
        use_svd |= epsilon < min_epsilon and tol < _HIGH_ACCURACY_GAP
        epsilon, weighted_norm = max(epsilon, min_epsilon), 0.0
        trace = estimate_trace(form, epsilon, error)
        compute_weights(tiles, reflectors, form, epsilon, error, weights)
        smooth_size = size + epsilon**2
        slot = count % len(points)
        for i in range(n):
            weighted_norm += x[i] ** 2 * weights[i]
            weight = alpha * weights[i] + eta / math.sqrt(smooth_size)
            points[slot, i] = log_weights[i]
            updates[slot, i] = math.log(weight + 1e-100) - log_weights[i]
            ratios[i] = math.exp(-updates[slot, i])
            sensitivities[i] = weight * x[i] / (alpha * norms[i]) if norms[i] > 0 else 0.0
        gauge = _bound_gauge(ratios, sensitivities)

        norm = math.sqrt(trace * weighted_norm) * (1 + 4 * error)  # ‖B‖_*² ≤ tr S · tr BᵀS⁻¹B.
        if other_terms + alpha * norm < primal:
            primal, best_other_terms = other_terms + alpha * norm, other_terms
            copy_values(best_x, x)
            copy_values(best_form, form)
        if not is_warm_start:
            _interpolate_with_anchor(u, gauge, anchor, anchor_gauge, candidate_dual)
            dual_bound = rescale_dual(y, candidate_dual, min(gauge, 1.0), parameters)
            if dual_bound > bound:
                bound = dual_bound
                copy_values(best_u, candidate_dual)
            slack, suboptimality = 1 - gauge, primal - dot(u, y)
            if slack > 0 and suboptimality * (1 - anchor_gauge) < slack * (primal - dot(y, anchor)):
                copy_values(anchor, u)
                anchor_gauge = gauge

        increase = (
            loss - previous_loss + alpha * (trace - estimate_trace(previous_form, epsilon, error))
        )
        increase += eta * (math.sqrt(smooth_size) - math.sqrt(previous_size + epsilon**2))
        if count and increase > 1e-3 * error * primal:  # Reject the extrapolation.
            copy_values(log_weights, unaccelerated)
            count = 0
            continue
        previous_loss, previous_size = loss, size
        copy_values(previous_form, form)
        copy_values(unaccelerated, log_weights)
        add_multiple(unaccelerated, 1.0, updates[slot])
        if is_warm_start:
            copy_values(log_weights, unaccelerated)
            is_warm_start = False
        else:
            count += 1
            _extrapolate_anderson(points, updates, count, log_weights)
    if best_other_terms < np.inf:
        primal = best_other_terms + alpha * compute_trace_norm(atoms, best_x, best_form, 1e-6 * tol)
    batch.primal[q], batch.bound[q] = primal, bound
    batch.n_iter[q] += iteration


def compute_span_coordinates(dictionary: Dictionary) -> Array:
    """Return the scaled atoms in at most N coordinates, preserving all inner products."""
    if dictionary.atoms.shape[1] <= len(dictionary):
        return dictionary.scaled
    return np.ascontiguousarray(np.linalg.qr(dictionary.scaled.T, mode="r").T)


@compile_kernel
def solve_trace_lasso(
    A: Array, atoms: Array, batch: Batch, queries: Array, tol: float, max_iter: int
) -> None:
    """Solve single-view queries, with λ in `l1` and η in `l2`. `atoms` is A in its span."""
    for q in queries:
        _solve_query(A, atoms, batch, q, tol, max_iter)
