"""A lower triangular F for which FᵀF is the inverse of a Gram matrix, under changes of its atoms.

F is stored by rows in one vector, so its layout does not depend on its capacity. Rows come in
blocks of four of equal length, with zeros beyond the diagonal and in the last block's unused rows.
Operands are padded with zeros to a multiple of four, and one more vector.
"""

import math

from sparseface.solvers.vectors import (
    DOUBLE_LANES,
    Vector,
    fill_doubles,
    load_doubles,
    reduce_sum,
    reduce_sums,
    select_lanes,
    store,
)
from sparseface.utils.jit import compile_inline
from sparseface.utils.typing import Array


@compile_inline
def get_row_offset(row: int) -> int:
    """Return where `row` starts, which is also the storage that the rows before it need."""
    block = row >> 2
    return 8 * block * (block + 3) + 4 * (row & 3) * (block + 2)


@compile_inline
def apply_inverse(F: Array, k: int, vector: Array, out: Array) -> float:
    """Write FᵀF `vector` to `out`, and return ‖F `vector`‖²."""
    squares = fill_doubles(0.0)
    for first in range(0, k, DOUBLE_LANES):
        r0, pitch = get_row_offset(first), first + 2 * DOUBLE_LANES
        r1, r2, r3 = r0 + pitch, r0 + 2 * pitch, r0 + 3 * pitch
        p0, p1, p2, p3 = fill_doubles(0.0), fill_doubles(0.0), fill_doubles(0.0), fill_doubles(0.0)
        for j in range(0, first + 1, DOUBLE_LANES):
            values = load_doubles(vector, j)
            p0 += load_doubles(F, r0 + j) * values
            p1 += load_doubles(F, r1 + j) * values
            p2 += load_doubles(F, r2 + j) * values
            p3 += load_doubles(F, r3 + j) * values
        products = reduce_sums(p0, p1, p2, p3)
        squares += products * products
        store(out, first, products)
        w0, w1, w2, w3 = out[first], out[first + 1], out[first + 2], out[first + 3]
        store(out, first, fill_doubles(0.0))
        for j in range(0, first + 1, DOUBLE_LANES):
            left = (
                load_doubles(out, j) + load_doubles(F, r0 + j) * w0 + load_doubles(F, r1 + j) * w1
            )
            store(out, j, left + load_doubles(F, r2 + j) * w2 + load_doubles(F, r3 + j) * w3)
    return reduce_sum(squares)


@compile_inline
def append_atom(F: Array, k: int, direction: Array, squared_distance: float) -> None:
    """Add row k, for an atom whose projection onto the others has the coefficients `direction`."""
    row, scale = get_row_offset(k), 1 / math.sqrt(squared_distance)
    for j in range(row, row if k & 3 else get_row_offset(k + 4), DOUBLE_LANES):
        store(F, j, fill_doubles(0.0))
    for j in range(0, k, DOUBLE_LANES):
        store(F, row + j, load_doubles(direction, j) * -scale)
    F[row + k] = scale


@compile_inline
def load_without(values: Array, start: int, j: int, ramp: Array, omitted: int) -> Vector:
    """Load from position j of `values[start:]` without its entry `omitted`. `ramp[j]` is j."""
    is_shifted = load_doubles(ramp, j) > omitted - 0.5
    return select_lanes(
        is_shifted, load_doubles(values, start + j + 1), load_doubles(values, start + j)
    )


@compile_inline
def remove_atom(F: Array, k: int, leaving: int, ramp: Array, column: Array) -> float:
    """Delete position `leaving` of k by Givens rotations, which move its column into one row.

    Returns that position's diagonal entry of the old inverse, and writes the others to `column`.
    """
    previous_row = get_row_offset(leaving)
    entry = F[previous_row + leaving]
    diagonal, F[previous_row + leaving] = entry * entry, 0.0
    for j in range(0, k, DOUBLE_LANES):
        is_stored = j <= leaving
        store(
            column, j, load_doubles(F, previous_row + j) * entry if is_stored else fill_doubles(0.0)
        )
    for s in range(leaving + 1, k):
        row = get_row_offset(s)
        entry = F[row + leaving]
        scale = 1 / math.sqrt(diagonal * (diagonal + entry * entry))
        for j in range(0, s, DOUBLE_LANES):
            values, total = load_without(F, row, j, ramp, leaving), load_doubles(column, j)
            store(F, previous_row + j, values * (diagonal * scale) - total * (entry * scale))
            store(column, j, total + values * entry)
        previous_row, diagonal = row, diagonal + entry * entry
    for j in range(0, k, DOUBLE_LANES):
        store(F, previous_row + j, fill_doubles(0.0))
    return float(diagonal)
