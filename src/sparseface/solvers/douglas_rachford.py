"""min loss(Y − XA) + l1 ‖X‖₁ + l2 Σᵢ ‖X[:, i]‖₂ by Douglas–Rachford splitting on a working set.

One half-step applies the two proximal operators. The other projects onto E = XA − Y, which needs
only (AᵀA + cI)⁻¹ in the smaller of the two dimensions. The projection is computed as a correction
to the previous one, so a float32 inverse does not change the fixed point.

The iterations are grouped into stages. Each stage selects the active and nearly active atoms, sets
both step sizes from the iterate, and refactorizes.
"""

import math

import numpy as np

from sparseface.solvers.batch import Batch, ObjectiveParameters, get_parameters
from sparseface.solvers.blas import (
    add_multiple,
    compute_gram,
    copy_values,
    dot,
    invert_shifted,
    multiply_matrices,
)
from sparseface.solvers.certificate import (
    compute_loss,
    compute_loss_derivative,
    compute_objective,
    compute_penalty,
    compute_residual,
    find_maximum,
    rescale_dual,
    screen_and_bound,
    screen_atoms,
)
from sparseface.solvers.dictionary import Dictionary
from sparseface.solvers.tiles import (
    TILE_WIDTH,
    allocate_aligned,
    combine_atoms,
    correlate_atoms,
    pack_tiles,
)
from sparseface.utils.jit import compile_kernel, compile_primitive, compile_subroutine
from sparseface.utils.typing import Array

_INITIAL_SHIFT = 0.1  # c = ρ₁ / ρ₂ in a cold first stage, whose inverse is cached per dictionary.
_RELAXATION = 1.8
_CHECK_INTERVAL = 10
_INITIAL_STAGE_LENGTH = 15


@compile_kernel
def factorize_projection(
    A: Array, active_atoms: Array, shift: float, prototype: Array
) -> tuple[Array, Array]:
    """The active atoms B and the projection's matrix, as tiles in the precision of `prototype`.

    That is (BᵀB + cI)⁻¹ or, for far fewer atoms than dimensions, (BBᵀ + cI)⁻¹B.
    """
    k, d = len(active_atoms), A.shape[1]
    B = np.empty((k, d), prototype.dtype)
    for i in range(k):
        copy_values(B[i], A[active_atoms[i]])
    use_woodbury = _should_use_woodbury(-(-k // TILE_WIDTH), d)
    inverse = invert_shifted(compute_gram(B, use_woodbury), shift)
    if use_woodbury:
        exact, product = np.empty((k, d)), np.empty((k, d))
        copy_values(exact, B)
        multiply_matrices(product, inverse, exact)
        inverse = product
    return pack_tiles(B, 1.0, prototype), pack_tiles(inverse, 1.0, prototype)


def compute_initial_operator(dictionary: Dictionary) -> Array:
    """The projection's matrix in a cold first stage, which depends on the atoms alone."""
    atoms = np.arange(len(dictionary))
    return factorize_projection(dictionary.scaled, atoms, _INITIAL_SHIFT, dictionary.tiles)[1]


@compile_subroutine
def _should_use_woodbury(tile_count: int, d: int) -> bool:
    return 4 * tile_count * TILE_WIDTH < 3 * d


@compile_primitive()
def _run_iterations(
    tiles: Array,
    operator: Array,
    code_state: Array,
    residual_state: Array,
    steps: Array,
    count: int,
) -> None:
    """Run `count` iterations. `steps` parameterizes both proximal operators, and ends in c."""
    S, X, correlations = code_state[0], code_state[1], code_state[2]
    projected, scratch = code_state[3], code_state[4]
    Y, T, E = residual_state[0], residual_state[1], residual_state[2]
    W, residual, change = residual_state[3], residual_state[4], residual_state[5]
    float_type, (M, k), d = tiles.dtype.type, S.shape, tiles.shape[1]
    lower_threshold, l1_threshold, group_threshold = steps[0], steps[1], steps[2]
    loss_threshold, loss_scale, shift = steps[3], steps[4], steps[5]
    zero, one, two, omega = float_type(0), float_type(1), float_type(2), float_type(_RELAXATION)
    shrinkage = scratch[0]
    for _ in range(count):
        shrinkage.fill(zero)
        for m in range(M):
            for i in range(k):
                state = S[m, i]
                X[m, i] = value = state - min(max(state, lower_threshold), l1_threshold)
                shrinkage[i] += value * value
        for i in range(k):
            shrinkage[i] = max(
                one - group_threshold / math.sqrt(shrinkage[i] + float_type(1e-36)), zero
            )
        for m in range(M):
            for i in range(k):
                X[m, i] *= shrinkage[i]
                projected[m, i] = two * X[m, i] - S[m, i] + correlations[m, i]
        combine_atoms(residual, projected, tiles)
        for m in range(M):
            for j in range(d):
                state = T[m, j]
                E[m, j] = state - min(max(loss_scale * state, -loss_threshold), loss_threshold)
                residual[m, j] = (Y[m, j] - residual[m, j]) + (
                    two * E[m, j] - state - shift * W[m, j]
                )
        if not _should_use_woodbury(len(tiles), d):
            correlate_atoms(change, residual, operator)
        else:  # Woodbury's identity.
            correlate_atoms(scratch, residual, tiles)
            combine_atoms(change, scratch, operator)
            for m in range(M):
                for j in range(d):
                    change[m, j] = (residual[m, j] - change[m, j]) / shift
        for m in range(M):
            for j in range(d):
                W[m, j] += change[m, j]
                T[m, j] += omega * (E[m, j] - T[m, j] - shift * W[m, j])
        correlate_atoms(correlations, W, tiles)
        for m in range(M):
            for i in range(k):
                displacement = X[m, i] - S[m, i] + correlations[m, i]
                projected[m, i] = X[m, i] + displacement
                S[m, i] += omega * displacement


@compile_subroutine
def _estimate_objective(
    tiles: Array, residual_state: Array, X: Array, parameters: ObjectiveParameters
) -> float:
    """The objective in the iteration's own precision."""
    Y, residual = residual_state[0], residual_state[4]
    combine_atoms(residual, X, tiles)
    for m in range(len(Y)):
        for j in range(Y.shape[1]):
            residual[m, j] -= Y[m, j]
    return compute_loss(residual, parameters) + compute_penalty(X, parameters.l1, parameters.l2)


@compile_subroutine
def _compute_norm(values: Array) -> float:
    flat = values.reshape(-1)
    return math.sqrt(dot(flat, flat))


@compile_subroutine
def _estimate_bound(
    tiles: Array, Y: Array, U: Array, parameters: ObjectiveParameters, gauges: Array
) -> tuple[float, Array]:
    """Return the approximate bound on the atoms of `tiles`, and the unscaled point that gives it.

    Atoms that violate a non-negativity constraint mostly resemble the views, so a step along −Y
    loses much less than scaling U when the penalty is small.
    """
    best_bound, best, step = -1.0, U, 0.0
    for _ in range(1 if parameters.negative_slope else 2):
        candidate = U.copy()
        add_multiple(candidate.reshape(-1), step, Y.reshape(-1))
        screen_atoms(tiles, candidate, parameters, gauges)
        gauge = find_maximum(gauges[: len(tiles) * TILE_WIDTH])
        bound = rescale_dual(Y, candidate.copy(), gauge, parameters)
        if bound > best_bound:
            best_bound, best = bound, candidate
        step = (
            1.5
            * (1 - gauge)
            * (parameters.l1 + parameters.l2)
            * math.sqrt(len(Y))
            / _compute_norm(Y)
        )
    return best_bound, best


@compile_subroutine
def _select_active_atoms(X: Array, gauges: Array, min_gauge: float) -> tuple[Array, int]:
    """Return the atoms in the support or with a gauge ≥ `min_gauge`, and the support size."""
    active_atoms, k, support_size = np.empty(X.shape[1], np.int64), 0, 0
    for i in range(X.shape[1]):
        size = 0.0
        for m in range(len(X)):
            size += abs(X[m, i])
        active_atoms[k] = i
        k += size > 0 or not gauges[i] < min_gauge
        support_size += size > 0
    return active_atoms[:k], support_size


@compile_subroutine
def _initialize_state(
    tiles: Array,
    active_atoms: Array,
    Y: Array,
    X: Array,
    E: Array,
    U: Array,
    rho: float,
    shift: float,
) -> tuple[Array, Array]:
    """The arrays of `_run_iterations` that resume from an iterate, under new step sizes."""
    (M, d), width = Y.shape, len(tiles) * TILE_WIDTH
    code_state = allocate_aligned(5 * M, width, tiles).reshape(5, M, width)
    residual_state = allocate_aligned(6 * M, -(-d // TILE_WIDTH) * TILE_WIDTH, tiles).reshape(
        6, M, -1
    )
    for m in range(M):
        for j in range(d):
            residual_state[0, m, j], residual_state[3, m, j] = Y[m, j], U[m, j] / rho
            residual_state[1, m, j] = E[m, j] - U[m, j] * shift / rho
    correlate_atoms(code_state[2], residual_state[3], tiles)
    for m in range(M):
        for i in range(len(active_atoms)):
            code_state[0, m, i] = X[m, active_atoms[i]] + code_state[2, m, i]
    return code_state, residual_state


@compile_subroutine
def _scatter_code(X: Array, active_atoms: Array, active_code: Array) -> None:
    for m in range(len(X)):
        for i in range(len(active_atoms)):
            X[m, active_atoms[i]] = active_code[m, i]


@compile_subroutine
def _solve_query(
    A: Array,
    all_tiles: Array,
    initial_operator: Array,
    batch: Batch,
    q: int,
    tol: float,
    max_iter: int,
) -> None:
    start, stop, parameters = batch.offsets[q], batch.offsets[q + 1], get_parameters(batch, q)
    l1, l2, curvature, cap, negative_slope = parameters
    Y, best_X, best_U = batch.Y[start:stop], batch.X[start:stop], batch.U[start:stop]
    (M, d), alpha = Y.shape, l1 + l2
    # The iterate between stages: the code on all atoms, its residual, and the loss's multiplier.
    X, E, U = best_X.copy(), np.zeros((M, d)), best_U.copy()
    gauges = np.empty(len(all_tiles) * TILE_WIDTH, all_tiles.dtype)
    is_warm_start = _compute_norm(X) > 0 and _compute_norm(U) > 0

    # For λ ≥ λmax the code is zero, and the loss's gradient certifies it.
    best_X.fill(0.0)
    for m in range(M):
        for j in range(d):
            best_U[m, j] = compute_loss_derivative(Y[m, j], parameters)
    primal = compute_loss(Y, parameters)
    bound = screen_and_bound(A, all_tiles, Y, best_U, parameters, gauges)

    # ρ is a gradient norm over a code norm, and an active atom's gradient is about λ.
    gradient_scale = (0.5 if curvature else 1.2) * alpha
    rho = 6.5 * gradient_scale * math.sqrt(M * max(len(A) / d, 2)) / (_compute_norm(Y) + 1e-300)
    # With X ≥ 0 and the ℓ₁ loss, the residual and its multiplier stay large however small λ is.
    is_constrained = not (negative_slope or curvature)
    rho *= 1 + is_constrained * 0.1 / gradient_scale
    shift, iteration, stage_length = _INITIAL_SHIFT, 0, _INITIAL_STAGE_LENGTH * (1 + is_warm_start)
    relative_alpha = alpha * math.sqrt(M) / (_compute_norm(Y) + 1e-300) if curvature else alpha
    if is_warm_start:
        copy_values(E, compute_residual(A, Y, X))
        screen_atoms(all_tiles, U, parameters, gauges)
    else:
        U.fill(0.0)
    while bound < (1 - tol) * primal and iteration < max_iter:
        is_restart = is_warm_start or iteration > 0
        min_gauge = (0.85 if iteration == _INITIAL_STAGE_LENGTH else 0.96) * min(
            find_maximum(gauges), 1.0
        )
        active_atoms, support_size = _select_active_atoms(
            X, gauges, min_gauge if is_restart else 0.0
        )
        if is_restart:
            if support_size:
                # The constraint X ≥ 0 adds a gradient that follows the dual point rather than λ.
                constraint = 0.0 if negative_slope else 0.03 * _compute_norm(U) / math.sqrt(M)
                gradient = gradient_scale + constraint
                target_rho = gradient * math.sqrt(support_size) / _compute_norm(X)
                rho = min(max(target_rho, rho / 10), rho * 10) if iteration else target_rho
            shift = (1 + 2 * is_constrained) * rho * _compute_norm(E) / (_compute_norm(U) + 1e-300)
            # The lower limits keep the inverse accurate enough in float32.
            shift = max(
                min(shift, 1.0), min(0.01, relative_alpha / 10), 1e-4, 1e-6 * len(active_atoms)
            )
        tiles, operator = all_tiles, initial_operator
        if is_restart or not len(initial_operator):
            tiles, operator = factorize_projection(A, active_atoms, shift, all_tiles)
        code_state, residual_state = _initialize_state(tiles, active_atoms, Y, X, E, U, rho, shift)
        loss_threshold = shift / rho
        steps = np.empty(6, all_tiles.dtype)
        steps[0], steps[1], steps[2] = -l1 / rho if negative_slope else -np.inf, l1 / rho, l2 / rho
        steps[3], steps[4] = loss_threshold * cap, loss_threshold / (curvature + loss_threshold)
        steps[5] = shift

        stage_end, check_interval = (
            min(iteration + stage_length, max_iter),
            _CHECK_INTERVAL + 5 * (not is_restart),
        )
        while iteration < stage_end:
            count = min(check_interval, stage_end - iteration)
            _run_iterations(tiles, operator, code_state, residual_state, steps, count)
            iteration += count
            for m in range(M):
                for j in range(d):
                    U[m, j] = min(max(rho * residual_state[3, m, j], -cap), cap)
                    E[m, j] = residual_state[2, m, j]
            # The certificate is evaluated only if the approximate gap on the active atoms is small.
            inner_bound, candidate_dual = _estimate_bound(tiles, Y, U, parameters, gauges)
            sparse_value = _estimate_objective(tiles, residual_state, code_state[1], parameters)
            value = sparse_value
            if negative_slope:  # The projected code may have negative entries.
                value = min(
                    value, _estimate_objective(tiles, residual_state, code_state[3], parameters)
                )
            check_interval = _CHECK_INTERVAL * (1 if inner_bound > (1 - 3 * tol) * value else 2)
            if max(inner_bound, bound) >= (1 - tol) * value or iteration == max_iter:
                _scatter_code(
                    X, active_atoms, code_state[1] if sparse_value == value else code_state[3]
                )
                exact = compute_objective(A, Y, X, parameters)
                if exact < primal:
                    primal = exact
                    copy_values(best_X, X)
                exact = screen_and_bound(A, all_tiles, Y, candidate_dual, parameters, gauges)
                if exact > bound:
                    bound = exact
                    copy_values(best_U, candidate_dual)
                has_violating_atoms = exact < inner_bound * (1 - tol / 4)
                if bound >= (1 - tol) * primal or has_violating_atoms:
                    break
            elif iteration == stage_end and is_restart:
                screen_atoms(all_tiles, U, parameters, gauges)
        if iteration == stage_end:
            stage_length *= 2
        _scatter_code(X, active_atoms, code_state[1])
    batch.primal[q], batch.bound[q] = primal, bound
    batch.n_iter[q] += iteration


@compile_kernel
def solve_jointly(
    A: Array,
    tiles: Array,
    initial_operator: Array,
    batch: Batch,
    queries: Array,
    tol: float,
    max_iter: int,
) -> None:
    """Solve each query's views together. `initial_operator` may be empty."""
    for q in queries:
        _solve_query(A, tiles, initial_operator, batch, q, tol, max_iter)
