"""Predicts the time of each algorithm and precomputation for a squared loss, to choose among them.

A choice never affects the validity of a certificate. The constants were set with
`python -m benchmarks.speed.sweep` on its tuning seed. Throughout, there are n atoms of dimension d,
and k is the predicted support size.
"""

import math
from typing import NamedTuple

import numpy as np

from sparseface.solvers.blas import dot
from sparseface.solvers.screening import compute_group_norms
from sparseface.solvers.tiles import TILE_WIDTH
from sparseface.utils.jit import compile_kernel, compile_primitive, compile_subroutine
from sparseface.utils.typing import Array


class CostModel(NamedTuple):
    """Nanoseconds per operation on one core, in float64. Only their ratios matter."""

    multiply_add: float = 0.07  # In a matrix product.
    cached_read: float = 0.11
    streamed_read: float = 0.35  # In a pass over many more than `cache_size` elements.
    cache_size: float = 1e6
    transposition: float = 0.45  # Of an element into a float32 tile.
    write: float = 1.5  # Of an element of a new array.
    call: float = 8e3  # The Python overhead of one more kernel.


COST = CostModel()
MAX_GRAM_ATOMS = 8192  # Bounds the float32 Gram matrix to 256 MB.
# The precomputed forms of the atoms that the active set can read.
PLAIN_FORM, QUANTIZED_FORM, GRAM_FORM = range(3)
# Coordinate descent beats the active set from this support size, given this many dimensions each.
_MIN_DESCENT_SUPPORT, _DIMENSIONS_PER_ATOM = 24, 10


@compile_subroutine
def estimate_support_size(
    Y: Array,
    correlations: Array,
    scale: float,
    alpha: float,
    negative_slope: float,
    effective_dimension: float,
) -> int:
    """Estimate the number of nonzero atoms from Y Aᵀ.

    That is the number of violating atoms once the few that stand out have explained their part of
    Y, unless the atoms are so coherent that a few suffice.
    """
    (M, d), n, violator_count, maximum = Y.shape, correlations.shape[1], 0, 0.0
    scores = np.empty(n)
    compute_group_norms(correlations, n, negative_slope, scores)
    energy, explained = dot(Y.reshape(-1), Y.reshape(-1)) + 1e-300, 0.0
    outlier_level = 4 * math.sqrt(energy / effective_dimension)
    for i in range(n):
        scores[i] /= scale
        explained += scores[i] ** 2 * (scores[i] > outlier_level)
    attenuation = math.sqrt(max(1 - explained / energy, 0.1))
    for i in range(n):
        violator_count += int(
            scores[i] * (1.0 if scores[i] > outlier_level else attenuation) > alpha
        )
        maximum = max(maximum, scores[i])
    limit = 4 * math.sqrt(M * effective_dimension * max(maximum / alpha - 1, 0.0))
    return int(min(violator_count, d * math.sqrt(M), 1 + limit))


@compile_primitive()
def should_try_descent(k: int, view_count: int, effective_dimension: float) -> bool:
    """Whether coordinate descent is likely to beat the active set or, for a set, the splitting."""
    if view_count > 1:
        return k <= 32 + 8 * effective_dimension
    is_large = min(k, effective_dimension / _DIMENSIONS_PER_ATOM) >= _MIN_DESCENT_SUPPORT
    return is_large and k < 0.6 * effective_dimension  # Beyond that the support is ill-conditioned.


@compile_primitive()
def get_epoch_budget(size: int, view_count: int, n: int, d: int) -> float:
    """The cost of the next method, in epochs of coordinate descent over `size` atoms."""
    if view_count == 1:
        return 10 + size / 6
    setup = (20 * n * d + 4e6) / (2 * size * (d + 50) * view_count)
    return 40 + 1.5 * min(size, d) / view_count + setup


@compile_primitive()
def _estimate_read_time(size: float) -> float:
    """The time of one pass over `size` elements."""
    miss_rate = size / (size + COST.cache_size)
    return size * (COST.cached_read + miss_rate * (COST.streamed_read - COST.cached_read))


@compile_primitive()
def _select_form(n: int, d: int, k: int, query_count: int) -> tuple[float, int]:
    """Return the active set's time per query, with its part of the setup, and the fastest form."""
    padded, read = n + -n % TILE_WIDTH, COST.cached_read
    pricing_count, round_count = 4 + k / 2, math.log(1.5 + k / 2)
    size = min(padded, TILE_WIDTH / 2 + 3 * math.sqrt(n) + 2 * k)
    product, passes = (
        n * (d + 8) * COST.multiply_add,
        round_count * _estimate_read_time(n * (d + 16.0)),
    )
    packing = n * d * (COST.transposition + COST.write / 4) + COST.call
    time = min(passes, passes / 4 + packing / query_count)
    form = PLAIN_FORM if time == passes else QUANTIZED_FORM
    time += product + round_count * (min(n, size) * d * COST.transposition + n)
    time += pricing_count * (size + k) * d * read / 2
    if n <= MAX_GRAM_ATOMS:
        setup = packing + n * (padded + TILE_WIDTH) * (d * COST.multiply_add / 4 + COST.write / 2)
        pricing = pricing_count * _estimate_read_time((k / 2 + 2) * padded) / 1.7
        gram_time = setup / query_count + product / 2 + pricing
        time, form = min(time, gram_time), GRAM_FORM if gram_time < time else form
    return time + (0.65 * k + 8) * k * d * read, form


@compile_primitive()
def _estimate_time(
    n: int, d: int, k: int, view_count: int, use_descent: bool, query_count: int
) -> float:
    """The time per query on the atoms as they are."""
    if view_count == 1 and not use_descent:
        return _select_form(n, d, k, query_count)[0]
    product = view_count * COST.multiply_add
    visit_count, pass_count = (24, 2.0) if use_descent else (300, math.log(2 + k))
    passes = pass_count * max(_estimate_read_time(float(n * d)), n * d * product)
    return passes + visit_count * max(_estimate_read_time(float(k * d)), k * d * product)


@compile_kernel
def plan_batch(
    Y: Array,
    correlations: Array,
    parameters: Array,
    scale: float,
    effective_dimension: float,
    batch_size: int,
    query_count: int,
) -> tuple[bool, bool, int]:
    """Plan a batch from one query's Y, Y Aᵀ and `parameters`. `query_count` share the setup.

    Returns whether to reduce the atoms to their span, whether to try coordinate descent, and the
    form of the atoms for the active set.
    """
    (view_count, n), d, alpha = correlations.shape, Y.shape[1], parameters[0] + parameters[1]
    k = estimate_support_size(Y, correlations, scale, alpha, parameters[4], effective_dimension)
    use_descent = should_try_descent(k, view_count, effective_dimension)
    setup = (
        n * n * ((0.45 * d + n / 3 * (not use_descent)) * COST.multiply_add + 4 * COST.write)
        + n * d * COST.write / 3
    )
    reduced_time = (setup + COST.call) / query_count + 4 * COST.call / batch_size
    reduced_time += view_count * ((n + 2 * k + 8) * d + 2 * n * n) * COST.multiply_add
    reduced_time += _estimate_time(n, n + 1, k, view_count, use_descent, query_count)
    time = _estimate_time(n, d, k, view_count, use_descent, query_count)
    return d > n + 1 and reduced_time < time, use_descent, _select_form(n, d, k, query_count)[1]
