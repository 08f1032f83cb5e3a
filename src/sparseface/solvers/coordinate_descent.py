"""min ½‖Y − XA‖² + α Σᵢ ‖X[:, i]‖₂ by cyclic coordinate descent on a working set.

The atoms are visited in blocks. A block costs two matrix products with the residual, and its
coordinate steps use only its small Gram matrix. This needs no factorization, so it is the fastest
method on well-conditioned or very sparse problems. On others it stops as soon as its observed
convergence rate predicts more work than the next method needs.
"""

import math

import numpy as np

from sparseface.solvers.batch import Batch, get_parameters
from sparseface.solvers.blas import add_multiple, copy_values, dot
from sparseface.solvers.certificate import rescale_dual
from sparseface.solvers.cost_model import (
    estimate_support_size,
    get_epoch_budget,
    should_try_descent,
)
from sparseface.solvers.rows import add_rows, dot_rows
from sparseface.solvers.screening import (
    ROUND_UP,
    compute_group_norms,
    grow_gauges,
    select_largest,
    update_gauges,
)
from sparseface.utils.jit import compile_kernel, compile_primitive, compile_subroutine
from sparseface.utils.typing import Array

_MIN_WORKING_SET = 16
_MAX_ROUNDS = 50


@compile_primitive()
def _sweep_block(
    gram: Array, C: Array, X: Array, change: Array, alpha: float, negative_slope: float
) -> float:
    """Minimize over each atom of a block in turn. Returns the squared length of the steps.

    C holds the correlations with the residual, and `change` accumulates the decrease in X.
    """
    squared_length = 0.0
    for s in range(len(gram)):
        curvature, squared_norm = gram[s, s], 0.0
        for m in range(len(X)):
            target = C[m, s] + curvature * X[m, s]
            squared_norm += max(target, negative_slope * target) ** 2
        factor = (1 - alpha / math.sqrt(squared_norm)) / curvature if squared_norm > alpha**2 else 0
        for m in range(len(X)):
            target = C[m, s] + curvature * X[m, s]
            value = factor * (target if negative_slope else max(target, 0.0))
            step = X[m, s] - value
            if step != 0:
                X[m, s] = value
                change[m, s] += step
                squared_length += curvature * step * step
                for t in range(C.shape[1]):
                    C[m, t] += step * gram[s, t]
    return squared_length


@compile_primitive()
def _measure_optimality(
    C: Array, X: Array, count: int, alpha: float, negative_slope: float, scores: Array
) -> tuple[float, float, float]:
    """Return the penalty of X, ⟨C, X⟩, and the maximum of 1 and the gauges, over `count` atoms."""
    gauge, penalty = 1.0, 0.0
    compute_group_norms(C, count, negative_slope, scores)
    for s in range(count):
        gauge = max(gauge, scores[s] / alpha)
    compute_group_norms(X, count, -1.0, scores)
    for s in range(count):
        penalty += alpha * scores[s]
    return penalty, dot(C.reshape(-1), X.reshape(-1)), gauge


@compile_primitive()
def _compute_gap(loss: float, penalty: float, alignment: float, gauge: float) -> float:
    """The relative gap for the dual point that is the residual over `gauge`."""
    return (abs(penalty - alignment / gauge) + (1 - 1 / gauge) ** 2 * loss) / (
        loss + penalty + 1e-300
    )


@compile_primitive()
def _predict_epochs(gap: float, target: float, rate: float, epoch_count: int) -> float:
    """The remaining epochs at a linear `rate`, which the first few epochs do not reveal."""
    return (
        math.log(target / max(gap, target)) / math.log(rate)
        if epoch_count > 3 and rate > 0
        else 0.0
    )


@compile_primitive()
def _exceeds_budget(spent: float, remaining: float, budget: float) -> bool:
    """The predicted `remaining` epochs are noisy, so part of the budget is always spent."""
    return spent > budget / 4 and not spent + remaining / 2 <= budget


@compile_primitive()
def _run_epoch(
    A: Array,
    atoms: Array,
    grams: Array,
    X: Array,
    U: Array,
    alpha: float,
    negative_slope: float,
    scratch: Array,
) -> tuple[float, float]:
    """Visit each block. Returns the relative gap before the epoch, and the length of its steps."""
    width, d, C, change, scores = X.shape[2], A.shape[1], scratch[0], scratch[1], scratch[2, 0]
    gauge, penalty, alignment, squared_length = 1.0, 0.0, 0.0, 0.0
    for block in range(len(X)):
        indices = atoms[block * width : (block + 1) * width]
        count, code, gram = len(indices), X[block], grams[block]
        dot_rows(C, U, A, indices, count, d)
        terms = _measure_optimality(C, code, count, alpha, negative_slope, scores)
        penalty, alignment, gauge = penalty + terms[0], alignment + terms[1], max(gauge, terms[2])
        change.fill(0.0)
        first_length = length = _sweep_block(gram[:count], C, code, change, alpha, negative_slope)
        # Further sweeps are cheap relative to the products, and exact if there is only one block.
        for _ in range(2 * d // (width * len(X) ** 2)):
            if length <= 1e-4 * first_length:
                break
            length = _sweep_block(gram[:count], C, code, change, alpha, negative_slope)
        if first_length > 0:
            add_rows(U, change, A, indices, count, d)
        squared_length += first_length
    loss = 0.5 * dot(U.reshape(-1), U.reshape(-1))
    return _compute_gap(loss, penalty, alignment, gauge), math.sqrt(squared_length)


@compile_subroutine
def _compute_block_grams(A: Array, atoms: Array, width: int) -> Array:
    d = A.shape[1]
    grams, block = np.zeros((-(-len(atoms) // width), width, width)), np.empty((width, d))
    for b in range(len(grams)):
        indices = atoms[b * width : (b + 1) * width]
        for s in range(len(indices)):
            copy_values(block[s], A[indices[s]])
        dot_rows(grams[b], block[: len(indices)], A, indices, len(indices), d)
    return grams


@compile_subroutine
def _solve_query(
    A: Array,
    norms: Array,
    scale: float,
    effective_dimension: float,
    correlations: Array,
    batch: Batch,
    q: int,
    tol: float,
    max_iter: int,
) -> None:
    start, stop, parameters = batch.offsets[q], batch.offsets[q + 1], get_parameters(batch, q)
    Y, X, U, (n, d) = batch.Y[start:stop], batch.X[start:stop], batch.U[start:stop], A.shape
    M, alpha, slope = len(Y), (parameters.l1 + parameters.l2) * scale, parameters.negative_slope
    scores, gauges, gauge = np.empty(n), np.empty(n, np.float32), 1.0
    compute_group_norms(correlations, n, slope, scores)
    for i in range(n):
        gauges[i], gauge = scores[i] / alpha * ROUND_UP, max(gauge, scores[i] / alpha)
    size = estimate_support_size(Y, correlations, scale, alpha / scale, slope, effective_dimension)
    if gauge > 1e30 or not should_try_descent(size, M, effective_dimension):
        return
    # Each round converges anew, so a dense code of well-conditioned atoms starts with all of them.
    is_dense = 2 * size > n and 2 * n < effective_dimension
    size = n if is_dense else max(min(size, int(effective_dimension / 4)), _MIN_WORKING_SET)
    R, previous_R, atoms = Y.copy(), Y.copy(), np.empty(n + 1, np.int64)
    count, support_size, penalty, epoch_count, work, is_slow = 0, 0, 0.0, 0, 0, False
    for round_index in range(_MAX_ROUNDS + 1):
        copy_values(U, R)
        primal = 0.5 * dot(R.reshape(-1), R.reshape(-1)) + penalty
        bound = rescale_dual(Y, U, gauge, parameters)
        if bound >= (1 - tol) * primal or is_slow or round_index == _MAX_ROUNDS:
            break
        size = max(size, 2 * support_size)
        count, other_gauge = select_largest(gauges, size, 0.0 if is_dense else 1.0, atoms)
        # A working set that omits violating atoms is not worth solving accurately.
        target = max(0.7 * tol, min(0.1 * (1 - bound / primal), other_gauge - 1))
        if count == 0:
            break
        # One block, if its Gram matrix costs only a few epochs, makes sweeps independent of d.
        width = count + -count % 4 if count <= min(d // 2, 16 * M, 128) else 8 * min(M, 2)
        grams = _compute_block_grams(A, atoms[:count], width)
        code = np.zeros((len(grams), M, width))
        for s in range(count):
            for m in range(M):
                code[s // width, m, s % width] = X[m, atoms[s]] / scale
        scratch = np.zeros((3, M, width))
        budget = get_epoch_budget(count, M, n, d)
        previous_length, round_epochs = 0.0, 0
        while not is_slow:
            gap, length = _run_epoch(A, atoms[:count], grams, code, R, alpha, slope, scratch)
            epoch_count, round_epochs, work = epoch_count + 1, round_epochs + 1, work + count
            rate = min(length / previous_length, 0.999) if previous_length > 0 else 1.0
            previous_length, remaining = length, _predict_epochs(gap, target, rate, round_epochs)
            is_slow = epoch_count >= max_iter or _exceeds_budget(work / count, remaining, budget)
            if gap * rate <= target or length == 0:
                break
        support_size, penalty = 0, 0.0
        for s in range(count):
            squared_norm = 0.0
            for m in range(M):
                value = code[s // width, m, s % width]
                X[m, atoms[s]], squared_norm = value * scale, squared_norm + value**2
            scores[s] = squared_norm
            support_size += squared_norm > 0
            penalty += alpha * math.sqrt(squared_norm)
        grow_gauges(norms, R.reshape(-1), previous_R.reshape(-1), alpha, gauges)
        copy_values(previous_R, R)
        gauge = update_gauges(A, R, alpha, slope, gauges)
        for s in range(count):
            if scores[s] > 0:
                gauges[atoms[s]] = np.inf
    batch.primal[q], batch.bound[q] = primal, bound
    batch.n_iter[q] += epoch_count


@compile_kernel
def solve_by_coordinate_descent(
    A: Array,
    norms: Array,
    scale: float,
    effective_dimension: float,
    correlations: Array,
    batch: Batch,
    queries: Array,
    tol: float,
    max_iter: int,
) -> None:
    """Attempt each query from a zero code. A is unscaled, and `correlations` is their Y Aᵀ."""
    first = 0
    for q in queries:
        last = first + batch.offsets[q + 1] - batch.offsets[q]
        _solve_query(
            A, norms, scale, effective_dimension, correlations[first:last], batch, q, tol, max_iter
        )
        first = last


@compile_kernel
def descend_on_gram(
    gram: Array,
    scale: float,
    correlations: Array,
    batch: Batch,
    queries: Array,
    tol: float,
    max_iter: int,
) -> int:
    """Solve consecutive `queries` as one block, given the Gram matrix of the scaled atoms.

    Writes only the codes. Stops before the first slow query, and returns how many it has solved.
    """
    n, scores = len(gram), np.empty(len(gram))
    for position in range(len(queries)):
        q, first = queries[position], batch.offsets[queries[0]]
        start, stop, parameters = batch.offsets[q], batch.offsets[q + 1], get_parameters(batch, q)
        alpha, slope, M = parameters.l1 + parameters.l2, parameters.negative_slope, stop - start
        y, scratch = batch.Y[start:stop].reshape(-1), np.zeros((4, M, n))
        X, C, initial_C, change = scratch[0], scratch[1], scratch[2], scratch[3]
        add_multiple(
            C.reshape(-1), 1 / scale, correlations[start - first : stop - first].reshape(-1)
        )
        copy_values(initial_C, C)
        squared_norm, previous_length, epoch_count = dot(y, y), 0.0, 0
        while True:
            length = math.sqrt(_sweep_block(gram, C, X, change, alpha, slope))
            penalty, alignment, gauge = _measure_optimality(C, X, n, alpha, slope, scores)
            loss = (
                max(squared_norm - dot(initial_C.reshape(-1), X.reshape(-1)) - alignment, 0.0) / 2
            )
            gap, epoch_count = _compute_gap(loss, penalty, alignment, gauge), epoch_count + 1
            if gap <= 0.9 * tol:
                break
            rate = min(length / previous_length, 0.999) if previous_length > 0 else 0.999
            previous_length, remaining = length, _predict_epochs(gap, tol, rate, epoch_count)
            # An epoch here takes less than half of one on the atoms.
            budget = 2 * get_epoch_budget(n, M, n, n)
            if epoch_count >= max_iter or _exceeds_budget(float(epoch_count), remaining, budget):
                return position
        copy_values(batch.X[start:stop], X)
        batch.n_iter[q] += epoch_count
    return len(queries)
