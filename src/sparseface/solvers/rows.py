"""Products with a subset of a matrix's rows, read in place through a list of indices.

These need no copy of the atoms, so they cost nothing to set up. They compute in the precision of
`out`. Operands are C-contiguous, and a vector counts as a matrix of one row.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sparseface.solvers.blas import copy_values
from sparseface.solvers.simd import Value, VectorEmitter, sum_vectors
from sparseface.utils.jit import compile_kernel, compile_primitive
from sparseface.utils.typing import Array

_ROW_BLOCK = 4
_FEATURE_BLOCK = 960  # Keeps a few views in the L1 cache.
_ATOM_BLOCK = 32  # Keeps a block of atoms in the L2 cache.


class _RowEmitter(VectorEmitter):
    """Emits a product for a fixed number of vectors, over the columns `start:stop`."""

    def __init__(self, context: Any, builder: Any, argument_types: Any, values: Any) -> None:
        super().__init__(context, builder, argument_types[0].dtype)
        self.scalar = VectorEmitter(context, builder, argument_types[0].dtype, lanes=1)
        self.out, self.left, self.matrix, self.indices = (
            context.make_array(argument_types[i])(context, builder, values[i]) for i in range(4)
        )
        self.count, self.start, self.stop = values[4:]
        length = builder.sub(self.stop, self.start)
        lanes = self.compute_index(self.lanes)
        steps, tail_steps = builder.udiv(length, lanes), builder.urem(length, lanes)
        self.segments = [
            (self, self.start, steps),
            (self.scalar, self.compute_index(steps, lanes, self.start), tail_steps),
        ]

    def iterate_blocks(self, size: int) -> Any:
        return cgutils.for_range_slice(
            self.builder, *map(self.compute_index, (0, self.count, size))
        )

    def load_indices(self, positions: list[Value]) -> list[Value]:
        return [self.builder.load(self.get_pointer(self.indices, 0, p)) for p in positions]

    def create_loader(
        self, emitter: VectorEmitter, array: Any, rows: list[Value], start: Value
    ) -> Callable[[int, Value], Value]:
        return lambda r, step: emitter.load(
            self.get_pointer(array, rows[r], self.compute_index(step, emitter.lanes, start))
        )

    def emit_dot(self, vectors: list[Value]) -> None:
        builder = self.builder
        is_continued = builder.icmp_signed(">", self.start, self.compute_index(0))
        # With fewer than 8 sums, the loop would wait on the latency of the additions.
        size = _ROW_BLOCK if len(vectors) > 1 else 2 * _ROW_BLOCK
        with self.iterate_blocks(size) as (first, _):
            positions = self.clamp_indices(first, size, self.count)
            rows = self.load_indices(positions)
            body, tail = (
                emitter.accumulate_products(
                    (size, len(vectors)),
                    steps,
                    self.create_loader(emitter, self.matrix, rows, start),
                    self.create_loader(emitter, self.left, vectors, start),
                )
                for emitter, start, steps in self.segments
            )
            sums = (sum_vectors(builder, list(part.values())) for part in (body, tail))
            totals = list(map(builder.fadd, *sums, strict=True))
            pointers = [self.get_pointer(self.out, vectors[m], positions[s]) for s, m in body]
            with builder.if_else(is_continued) as branches:
                for branch, should_add in zip(branches, (True, False), strict=True):
                    with branch:  # All loads precede the stores, since clamped positions repeat.
                        results = [
                            builder.fadd(total, builder.load(pointer)) if should_add else total
                            for total, pointer in zip(totals, pointers, strict=True)
                        ]
                        for result, pointer in zip(results, pointers, strict=True):
                            builder.store(result, pointer)

    def emit_add(self, vectors: list[Value]) -> None:
        """Several vectors keep their sums in registers; one reads a few rows at a time."""
        if len(vectors) == 1:
            self.emit_single_add(vectors[0])
            return
        builder, width = self.builder, self.compute_index(3 * self.lanes)
        blocks = builder.udiv(builder.sub(self.stop, self.start), width)
        with cgutils.for_range(builder, blocks) as loop:
            self.emit_block_add(self, vectors, self.compute_index(loop.index, width, self.start), 3)
        bounds = self.compute_index(blocks, width, self.start), self.stop, self.compute_index(1)
        with cgutils.for_range_slice(builder, *bounds) as (column, _):
            self.emit_block_add(self.scalar, vectors, column, 1)

    def emit_block_add(
        self, emitter: VectorEmitter, vectors: list[Value], start: Value, size: int
    ) -> None:
        builder = self.builder
        columns = [self.compute_index(c, emitter.lanes, start) for c in range(size)]
        sums = emitter.accumulate_products(
            (len(vectors), size),
            self.count,
            lambda m, s: emitter.broadcast(
                builder.load(self.get_pointer(self.left, vectors[m], s))
            ),
            lambda c, s: emitter.load(
                self.get_pointer(self.matrix, self.load_indices([s])[0], columns[c])
            ),
        )
        for (m, c), total in sums.items():
            pointer = self.get_pointer(self.out, vectors[m], columns[c])
            emitter.store(builder.fadd(total, emitter.load(pointer)), pointer)

    def emit_single_add(self, vector: Value) -> None:
        builder = self.builder
        with self.iterate_blocks(_ROW_BLOCK) as (first, _):
            positions = self.clamp_indices(first, _ROW_BLOCK, self.count)
            rows, weights = self.load_indices(positions), []
            for s, position in enumerate(positions):
                is_valid = builder.icmp_signed("<", self.compute_index(first, 1, s), self.count)
                weight = builder.load(self.get_pointer(self.left, vector, position))
                weights.append(builder.select(is_valid, weight, weight.type(0)))
            for emitter, start, steps in self.segments:
                factors = [emitter.broadcast(weight) for weight in weights]
                load_row = self.create_loader(emitter, self.matrix, rows, start)
                with cgutils.for_range(builder, steps) as loop:
                    column = self.compute_index(loop.index, emitter.lanes, start)
                    pointer = self.get_pointer(self.out, vector, column)
                    total = emitter.load(pointer)
                    for s, factor in enumerate(factors):
                        total = emitter.multiply_add(factor, load_row(s, loop.index), total)
                    emitter.store(total, pointer)


def _create_intrinsic(emit: Callable[[_RowEmitter, list[Value]], None], group_size: int) -> Any:
    """An intrinsic that processes `group_size` vectors at a time, and the remainder singly."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        emitter = _RowEmitter(context, builder, signature.args, values)
        if signature.args[1].ndim == 1:
            emit(emitter, [0])
            return
        count = builder.extract_value(emitter.left.shape, 0)
        split = builder.sub(count, builder.urem(count, emitter.compute_index(group_size)))
        for bounds in (0, split, group_size), (split, count, 1):
            with cgutils.for_range_slice(builder, *map(emitter.compute_index, bounds)) as (m, _):
                emit(emitter, [emitter.compute_index(m, 1, i) for i in range(bounds[2])])

    def infer_type(
        _context: Any,
        out: Any,
        left: Any,
        matrix: Any,
        indices: Any,
        _count: Any,
        _start: Any,
        _stop: Any,
    ) -> Any:
        arrays = out, left, matrix, indices
        if out.dtype == left.dtype and all(array.layout == "C" for array in arrays):
            return types.void(*arrays, types.intp, types.intp, types.intp), generate_code
        return None

    return intrinsic(infer_type)


_dot = _create_intrinsic(_RowEmitter.emit_dot, 3)
_add = _create_intrinsic(_RowEmitter.emit_add, 4)


def _interpret_dot_rows(
    out: Array, vectors: Array, matrix: Array, indices: Array, count: int, length: int
) -> None:
    rows = out if vectors.ndim == 1 else out[: len(vectors)]
    rows[..., :count] = vectors[..., :length] @ matrix[indices[:count], :length].T


def _interpret_add_rows(
    out: Array, weights: Array, matrix: Array, indices: Array, count: int, length: int
) -> None:
    out[..., :length] += weights[..., :count] @ matrix[indices[:count], :length]


@compile_primitive(_interpret_dot_rows)
def dot_rows(
    out: Array, vectors: Array, matrix: Array, indices: Array, count: int, length: int
) -> None:
    """out[m, s] = vectors[m] · matrix[indices[s]] for s < count, over `length` columns."""
    if vectors.ndim == 1:
        _dot(out, vectors, matrix, indices, count, 0, length)
    else:
        for start in range(0, length, _FEATURE_BLOCK):
            _dot(out, vectors, matrix, indices, count, start, min(start + _FEATURE_BLOCK, length))


@compile_primitive(_interpret_add_rows)
def add_rows(
    out: Array, weights: Array, matrix: Array, indices: Array, count: int, length: int
) -> None:
    """out[m] += Σ weights[m, s] matrix[indices[s]] for s < count, over `length` columns."""
    if out.ndim == 1:
        _add(out, weights, matrix, indices, count, 0, length)
    else:
        for start in range(0, length, _FEATURE_BLOCK):
            _add(out, weights, matrix, indices, count, start, min(start + _FEATURE_BLOCK, length))


@compile_kernel
def correlate_rows(views: Array, A: Array) -> Array:
    """Return views @ A.T in float64."""
    atoms = np.arange(len(A))
    out, block = np.empty((len(views), len(atoms))), np.empty((len(views), _ATOM_BLOCK))
    for first in range(0, len(atoms), _ATOM_BLOCK):
        count = min(_ATOM_BLOCK, len(atoms) - first)
        dot_rows(block, views, A, atoms[first:], count, A.shape[1])
        for m in range(len(views)):
            row = out[m, first:]
            for s in range(count):
                row[s] = block[m, s]
    return out


@compile_kernel
def compute_row_gram(A: Array, scale: float) -> Array:
    """Return A @ A.T / scale² in float64."""
    n, d = A.shape
    gram, views = np.empty((n, n)), np.empty((12 * (1 + n // 96), d))
    for first in range(0, n, len(views)):
        count = min(len(views), n - first)
        copy_values(views, A[first : first + count])
        products = correlate_rows(views[:count], A[: first + count])
        for i in range(count):
            for j in range(first + i + 1):
                gram[first + i, j] = gram[j, first + i] = products[i, j] / scale**2
    return gram


def _interpret_gather(A: Array, indices: Array, scale: float, out: Array) -> None:
    np.divide(A[indices], scale, out=out, dtype=np.float64)


@compile_primitive(_interpret_gather)
def _gather_rows(A: Array, indices: Array, scale: float, out: Array) -> None:
    for s in range(len(indices)):
        row = A[indices[s]]
        for j in range(len(row)):
            out[s, j] = row[j] / scale


@compile_kernel
def gather_rows(A: Array, indices: Array, scale: float) -> Array:
    """Return A[indices] / scale in float64."""
    out = np.empty((len(indices), A.shape[1]))
    _gather_rows(A, indices, scale, out)
    return out
