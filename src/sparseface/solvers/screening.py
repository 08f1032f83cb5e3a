"""Working-set selection for the squared loss, from upper bounds on the atoms' gauges.

An atom's gauge is ‖U aᵢ‖ / α for the residual U, and the code is optimal when none exceeds 1.
The bounds are float32, rounded up.
"""

import math

import numpy as np

from sparseface.solvers.rows import dot_rows
from sparseface.solvers.vectors import WIDE_LANES, find_first_bit, load_wide, pack_bits
from sparseface.utils.jit import compile_primitive, compile_subroutine
from sparseface.utils.typing import Array

ROUND_UP = 1 + 2.0**-22
_INFINITY_BITS = 0x7F800000
_BLOCK = 32


@compile_primitive()
def _count_above(bits: Array, threshold: int) -> int:
    count, limit = np.int32(0), np.int32(threshold)
    for i in range(len(bits)):
        count = np.int32(count + np.int32(bits[i] > limit))
    return int(count)


@compile_primitive()
def select_above(gauges: Array, threshold: float, out: Array) -> int:
    """Write the indices of the gauges above `threshold`, and return their count."""
    count, body = 0, len(gauges) & -WIDE_LANES
    for first in range(0, body, WIDE_LANES):
        bits = pack_bits(load_wide(gauges, first) > threshold)
        while bits:
            out[np.uint64(count)], count, bits = (
                first + find_first_bit(bits),
                count + 1,
                bits & (bits - 1),
            )
    for i in range(body, len(gauges)):
        out[np.uint64(count)] = i
        count += int(gauges[np.uint64(i)] > threshold)
    return count


@compile_primitive()
def select_largest(gauges: Array, size: int, floor: float, out: Array) -> tuple[int, float]:
    """Write the indices of about the `size` largest gauges above `floor`, at most `size`.

    Returns their count, and an upper bound on the other gauges.
    """
    bits = gauges.view(np.int32)  # Non-negative floats sort like their bits.
    low = high = int(np.float32(floor).view(np.int32))
    count = _count_above(bits, low)
    if count > size:
        high, count = _INFINITY_BITS, 0
    while high - low > 1 and 4 * count < 3 * size:
        middle = (low + high) // 2
        middle_count = _count_above(bits, middle)
        if middle_count > size:
            low = middle
        else:
            high, count = middle, middle_count
    threshold = float(np.int32(high).view(np.float32))
    if high - low != 1:
        return select_above(gauges, threshold, out), threshold
    tie_count, selected = size - count, 0
    for i in range(len(bits)):
        is_tie = (tie_count > 0) & (bits[i] == high)
        out[selected] = i
        selected += int((bits[i] > high) | is_tie)
        tie_count -= int(is_tie)
    return selected, threshold


@compile_primitive()
def compute_group_norms(C: Array, count: int, negative_slope: float, out: Array) -> None:
    """Write the norm of each of the first `count` columns of C, or of its positive part."""
    for s in range(count):
        out[s] = 0.0
    for m in range(len(C)):
        for s in range(count):
            out[s] += max(C[m, s], negative_slope * C[m, s]) ** 2
    for s in range(count):
        out[s] = math.sqrt(out[s])


@compile_primitive()
def grow_gauges(norms: Array, u: Array, previous_u: Array, alpha: float, gauges: Array) -> None:
    """Keep `gauges` valid for a new residual u: each grows by at most ‖aᵢ‖ ‖u − previous_u‖ / α."""
    squared_distance = 0.0
    for j in range(len(previous_u)):
        squared_distance += (u[j] - previous_u[j]) ** 2
    growth = math.sqrt(squared_distance) / alpha
    for i in range(len(gauges)):
        gauges[i] = (gauges[i] + growth * norms[i]) * ROUND_UP


@compile_subroutine
def update_gauges(A: Array, U: Array, alpha: float, negative_slope: float, gauges: Array) -> float:
    """Evaluate the `gauges` that may exceed 1, and return the maximum of 1 and the gauges."""
    (M, d), atoms, maximum = U.shape, np.empty(len(A) + 1, np.int64), 1.0
    count = select_above(gauges, 1.0, atoms)
    C, scores = np.empty((M, _BLOCK)), np.empty(_BLOCK)
    for first in range(0, count, _BLOCK):
        size = min(_BLOCK, count - first)
        dot_rows(C, U, A, atoms[first:], size, d)
        compute_group_norms(C, size, negative_slope, scores)
        for s in range(size):
            gauges[atoms[first + s]] = scores[s] / alpha * ROUND_UP
            maximum = max(maximum, scores[s] / alpha)
    return maximum
