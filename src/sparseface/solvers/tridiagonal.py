"""Householder reduction of a symmetric matrix to tridiagonal form.

One pass over the lower triangle applies a reflection and multiplies by the next. On the small
matrices of the trace lasso this takes less than half the time of LAPACK's separate passes.
"""

import math

from sparseface.solvers.vectors import (
    DOUBLE_LANES,
    Vector,
    dot_padded,
    fill_doubles,
    load_doubles,
    reduce_sums,
    store,
    subtract_multiple,
)
from sparseface.utils.jit import compile_inline, compile_primitive
from sparseface.utils.typing import Array

# The rows of a tridiagonal form. Entry j of the last two belongs to coordinates j and j + 1.
DIAGONAL, SUBDIAGONAL, REFLECTOR_SCALES = range(3)


@compile_inline
def _update_entries(
    matrix: Array, index: int, v: Vector, w: Vector, vi: float, wi: float
) -> Vector:
    entries = load_doubles(matrix, index) - w * vi - v * wi
    store(matrix, index, entries)
    return entries


@compile_inline
def _update_and_multiply(
    matrix: Array, size: int, v: Array, w: Array, u: Array, out: Array
) -> None:
    """Subtract vwᵀ + wvᵀ from the leading `size` rows, and write their product with u."""
    pitch = len(matrix)
    for i in range(0, size, DOUBLE_LANES):
        vs, ws, us = v[i:], w[i:], u[i:]
        v0, v1, v2, v3, w0, w1, w2, w3 = vs[0], vs[1], vs[2], vs[3], ws[0], ws[1], ws[2], ws[3]
        u0, u1, u2, u3 = us[0], us[1], us[2], us[3]
        p0, p1, p2, p3 = fill_doubles(0.0), fill_doubles(0.0), fill_doubles(0.0), fill_doubles(0.0)
        for j in range(0, i + 1, DOUBLE_LANES):
            vj, wj, uj, index = (
                load_doubles(v, j),
                load_doubles(w, j),
                load_doubles(u, j),
                i * pitch + j,
            )
            a0 = _update_entries(matrix, index, vj, wj, v0, w0)
            a1 = _update_entries(matrix, index + pitch, vj, wj, v1, w1)
            a2 = _update_entries(matrix, index + 2 * pitch, vj, wj, v2, w2)
            a3 = _update_entries(matrix, index + 3 * pitch, vj, wj, v3, w3)
            p0, p1, p2, p3 = p0 + a0 * uj, p1 + a1 * uj, p2 + a2 * uj, p3 + a3 * uj
            store(out, j, load_doubles(out, j) + a0 * u0 + a1 * u1 + a2 * u2 + a3 * u3)
        store(out, i, reduce_sums(p0, p1, p2, p3))  # The diagonal block counts only once.


@compile_primitive()
def reduce_to_tridiagonal(matrix: Array, form: Array, scratch: Array) -> None:
    """Write the `form` of a lower triangle, and replace row r by the r entries of its reflector.

    `matrix` is padded with zeros to a multiple of four, and `scratch` is four such rows of zeros.
    """
    for i in range(len(matrix)):
        for j in range(i & -DOUBLE_LANES, i):
            matrix[j, i] = matrix[i, j]
    v, w, u, product = scratch[0], scratch[1], scratch[2], scratch[3]
    for r in range(form.shape[1] - 1, -1, -1):
        row = matrix[r]
        subtract_multiple(row, v[r], w, r + 1)
        subtract_multiple(row, w[r], v, r + 1)
        form[DIAGONAL, r], v[r], w[r] = row[r], 0.0, 0.0
        for j in range(r, (r | 3) + 1):
            row[j] = u[j] = 0.0
        if r == 0:
            return
        head, row[r - 1] = row[r - 1], 0.0
        squared_norm, scale, factor, subdiagonal = dot_padded(row, row, r), 0.0, 0.0, head
        if squared_norm > 1e-280:
            subdiagonal = -math.copysign(math.sqrt(squared_norm + head * head), head)
            scale, factor = 1 - head / subdiagonal, 1 / (head - subdiagonal)
        form[SUBDIAGONAL, r - 1], form[REFLECTOR_SCALES, r - 1] = subdiagonal, scale
        for j in range(0, r, DOUBLE_LANES):
            entries = load_doubles(row, j) * factor
            store(row, j, entries)
            store(u, j, entries)
        row[r - 1] = u[r - 1] = 1.0
        _update_and_multiply(matrix, r, v, w, u, product)
        weight = scale * dot_padded(product, u, r) / 2
        for j in range(0, r, DOUBLE_LANES):
            store(w, j, (load_doubles(product, j) - load_doubles(u, j) * weight) * scale)
            store(v, j, load_doubles(u, j))
        for j in range(r, (r | 3) + 1):
            w[j] = 0.0
