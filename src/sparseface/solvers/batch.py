"""The input and output buffers that the kernels share, and their scaling."""

import math
from typing import NamedTuple

import numpy as np

from sparseface.solvers.blas import dot
from sparseface.utils.jit import compile_kernel, compile_primitive
from sparseface.utils.typing import Array


class ObjectiveParameters(NamedTuple):
    """The objective Σ loss(Y − XA) + l1 ‖X‖₁ + l2 (a group norm); views and atoms are rows.

    loss(r) is the maximum of u r − ½ curvature u² over |u| ≤ cap: |r| for (0, 1), ½ r² for (1, ∞),
    and the Huber loss for (1, c). The dual constrains max(g, negative_slope · g) for a correlation
    g, so `negative_slope` is −1 for a signed code and 0 for a non-negative one.
    """

    l1: float
    l2: float
    curvature: float
    cap: float
    negative_slope: float


class Batch(NamedTuple):
    """Query q is rows `offsets[q]:offsets[q + 1]` of `Y`, `X` and `U`, after normalization.

    Row q of `parameters` holds its `ObjectiveParameters`. A kernel writes its best code to `X`, a
    feasible dual point to `U`, and their objectives to `primal` and `bound`. A nonzero `X` on entry
    is a warm start, together with `U`.
    """

    Y: Array
    offsets: Array
    parameters: Array
    X: Array
    U: Array
    primal: Array
    bound: Array
    n_iter: Array


def create_batch(Y: Array, offsets: Array, parameters: Array, atom_count: int) -> Batch:
    """Allocate a batch with zero codes and infinite duality gaps."""
    count = len(offsets) - 1
    X, U = np.zeros((len(Y), atom_count)), np.zeros(Y.shape)
    primal, bound, n_iter = np.empty(count), np.zeros(count), np.zeros(count, np.int64)
    primal.fill(np.inf)
    return Batch(Y, offsets, parameters, X, U, primal, bound, n_iter)


@compile_primitive()
def get_parameters(batch: Batch, query: int) -> ObjectiveParameters:
    """Return the objective parameters of `query`."""
    row = batch.parameters[query]
    return ObjectiveParameters(row[0], row[1], row[2], row[3], row[4])


def get_row_slice(batch: Batch, query: int) -> slice:
    """Return the rows that hold the views of `query`."""
    return slice(batch.offsets[query], batch.offsets[query + 1])


def find_unconverged(batch: Batch, queries: Array, tol: float) -> Array:
    """Return the `queries` whose relative duality gap exceeds `tol`."""
    return np.asarray(queries[~(batch.bound[queries] >= (1 - tol) * batch.primal[queries])])


@compile_primitive()
def round_to_power_of_two(norm: float) -> float:
    """Return the power of two that scales `norm`, without rounding, to between 0.505 and 1.01."""
    return math.ldexp(1.0, math.frexp(norm / 1.01)[1])


@compile_kernel
def normalize_queries(
    views: Array,
    offsets: Array,
    objective: tuple[float, ...],
    atom_scale: float,
    parameters: Array,
    scales: Array,
) -> Array:
    """Return the scaled views, or none if one is not finite, and write their `parameters`."""
    Y, d, is_copy = views, views.shape[1], False
    for q in range(len(scales)):
        for i in range(len(objective)):
            parameters[q, i] = objective[i]
        squared_norm = 0.0
        for row in range(offsets[q], offsets[q + 1]):
            squared_norm += dot(views[row], views[row])
        if not squared_norm < np.inf:
            return views[:0]
        scale = round_to_power_of_two(math.sqrt(squared_norm / (offsets[q + 1] - offsets[q])))
        # The squared loss's solvers tolerate a wide range of norms, which saves a copy.
        scales[q] = 1.0 if parameters[q, 3] == np.inf and 1e-3 < scale < 1e3 else scale
        if scales[q] != 1 and not is_copy:
            Y, is_copy = views.copy(), True
        for row in range(offsets[q], offsets[q + 1] if scales[q] != 1 else 0):
            for j in range(d):
                Y[row, j] /= scale
        factor = 1 / scales[q] if parameters[q, 2] else 1.0  # A curved loss outgrows the penalty.
        parameters[q, 0] *= factor / atom_scale
        parameters[q, 1] *= factor / atom_scale
        parameters[q, 3] *= factor
    return Y


@compile_kernel
def restore_scale(batch: Batch, atom_scale: float, scales: Array) -> Array:
    """Undo `normalize_queries` in `X`, `U` and `primal`. Returns the relative duality gaps."""
    gaps = np.zeros(len(scales))
    for q in range(len(scales)):
        code = batch.X[batch.offsets[q] : batch.offsets[q + 1]].reshape(-1)
        dual = batch.U[batch.offsets[q] : batch.offsets[q + 1]].reshape(-1)
        code_scale, dual_scale = (
            scales[q] / atom_scale,
            scales[q] if batch.parameters[q, 2] else 1.0,
        )
        for i in range(len(code) if code_scale != 1 else 0):
            if code[i] != 0:  # Untouched pages of a sparse code stay unallocated.
                code[i] *= code_scale
        for j in range(len(dual) if dual_scale != 1 else 0):
            dual[j] *= dual_scale
        if not batch.bound[q] >= batch.primal[q]:
            gaps[q] = 1 - batch.bound[q] / batch.primal[q]
        batch.primal[q] *= scales[q] * dual_scale
    return gaps
