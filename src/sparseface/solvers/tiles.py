"""Products of a few rows with atoms that are stored as columns, in tiles of shape (d, TILE_WIDTH).

BLAS copies its operands before it multiplies, which for a few rows costs more than the
product. These loops read each tile once and hold all their sums in vector registers. Numba does not
do that by itself, so they are written in LLVM IR, for the host processor.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sparseface.solvers.simd import Value, VectorEmitter, exchange_lanes, sum_vectors
from sparseface.utils.jit import compile_kernel, compile_primitive, compile_subroutine
from sparseface.utils.typing import Array

TILE_WIDTH = 64
_MAX_ROWS = 6
_BLOCK = 8
_STRIP_LENGTH = 256  # Keeps the part of a tile that is being written in cache.


class _TileEmitter(VectorEmitter):
    """Writes `out[first:first + n] = left[first:first + n] @ ...` for a fixed number of rows."""

    def __init__(self, context: Any, builder: Any, argument_types: Any, values: Any) -> None:
        super().__init__(context, builder, argument_types[1].dtype)
        self.out, self.left, self.tiles = (
            context.make_array(argument_types[i])(context, builder, values[i]) for i in range(3)
        )
        self.first = values[3]
        self.count, self.d, _ = cgutils.unpack_tuple(builder, self.tiles.shape)
        # Rows times `block` sums, and their operands, must fit in the registers.
        self.block = self.register_count // 8

    def get_row_pointer(self, array: Any, row: int, column: Value) -> Value:
        return self.get_pointer(array, self.compute_index(self.first, 1, row), column)

    def load_tile(self, tile: Value, j: Value, i: Value) -> Value:
        return self.load(self.get_pointer(self.tiles, self.compute_index(tile, self.d, j), i))

    def emit_correlate(self, n: int) -> None:
        builder, block = self.builder, self.block
        if n <= 2:  # Fewer sums would wait on the latency of the additions.
            block = min(8 // n, TILE_WIDTH // self.lanes)
        span = block * self.lanes
        shape = [self.count, self.compute_index(TILE_WIDTH // span)]
        with cgutils.loop_nest(builder, shape, cgutils.intp_t) as (tile, part):
            starts = [self.compute_index(part, span, c * self.lanes) for c in range(block)]

            def load_column(c: int, j: Value) -> Value:
                # Quantized tiles stream from memory, in an order that defeats the prefetcher.
                if self.is_integer and c * self.lanes % 16 == 0:
                    offset = self.compute_index(part, self.d, j, span, c * self.lanes)
                    self.prefetch(
                        self.get_pointer(
                            self.tiles, self.compute_index(tile, self.d, self.d), offset
                        )
                    )
                return self.load_tile(tile, j, starts[c])

            sums = self.accumulate_products(
                (n, block),
                self.d,
                lambda r, j: self.broadcast(builder.load(self.get_row_pointer(self.left, r, j))),
                load_column,
            )
            for (r, c), value in sums.items():
                column = self.compute_index(tile, TILE_WIDTH, starts[c])
                floats = ir.VectorType(ir.FloatType(), self.lanes)
                result = builder.sitofp(value, floats) if self.is_integer else value
                self.store(result, self.get_row_pointer(self.out, r, column))

    def emit_combine(self, n: int) -> None:
        builder, vectors_per_tile = self.builder, self.compute_index(TILE_WIDTH // self.lanes)
        bounds = map(self.compute_index, (0, self.d, self.block))
        with cgutils.for_range_slice(builder, *bounds) as (j, _):
            coordinates = self.clamp_indices(j, self.block, self.d)

            def load_row(r: int, step: Value) -> Value:
                column = self.compute_index(step, self.lanes, 0)
                return self.load(self.get_row_pointer(self.left, r, column))

            def load_column(c: int, step: Value) -> Value:
                offset = self.compute_index(builder.urem(step, vectors_per_tile), self.lanes, 0)
                return self.load_tile(builder.udiv(step, vectors_per_tile), coordinates[c], offset)

            steps = self.compute_index(self.count, vectors_per_tile, 0)
            sums = self.accumulate_products((n, self.block), steps, load_row, load_column)
            for (r, c), total in zip(sums, sum_vectors(builder, list(sums.values())), strict=True):
                builder.store(total, self.get_row_pointer(self.out, r, coordinates[c]))


def _create_intrinsic(emit: Callable[[_TileEmitter, int], None]) -> Any:
    """An intrinsic (out, left, tiles, first, n), with a version for each n up to `_MAX_ROWS`."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        emitter = _TileEmitter(context, builder, signature.args, values)
        for n in range(1, _MAX_ROWS + 1):
            with builder.if_then(builder.icmp_signed("==", values[4], emitter.compute_index(n))):
                emit(emitter, n)

    def infer_type(_context: Any, out: Any, left: Any, tiles: Any, _first: Any, _n: Any) -> Any:
        if (
            out.dtype.bitwidth == left.dtype.bitwidth
            and out.layout == left.layout == tiles.layout == "C"
        ):
            return types.void(out, left, tiles, types.intp, types.intp), generate_code
        return None

    return intrinsic(infer_type)


_correlate = _create_intrinsic(_TileEmitter.emit_correlate)
_combine = _create_intrinsic(_TileEmitter.emit_combine)


def _interpret_correlate(out: Array, views: Array, tiles: Array) -> None:
    rows, atoms = views[:, : tiles.shape[1]], np.hstack(list(tiles)).T.copy()
    if tiles.dtype == np.int32:
        rows, atoms = (matrix.view(np.int16).astype(float) for matrix in (rows, atoms))
    products = rows @ atoms.T
    out[: len(views), : products.shape[1]] = products


def _interpret_combine(out: Array, codes: Array, tiles: Array) -> None:
    atoms = np.hstack(list(tiles)).T
    out[: len(codes), : tiles.shape[1]] = codes[:, : len(atoms)] @ atoms


def _infer_transposition(
    _context: Any, out: Any, matrix: Any, rows: Any, _column: Any, _factor: Any, _pitch: Any
) -> Any:
    """out[j pitch + i] = factor matrix[rows[i], column + j] for i, j < 8; zero beyond `rows`."""

    dtype = types.int32 if out.dtype == types.int32 else types.float64

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arrays = (
            context.make_array(signature.args[i])(context, builder, values[i]) for i in range(3)
        )
        (target, source, indices), (column, factor, pitch) = arrays, values[3:]
        emitter, vectors = VectorEmitter(context, builder, dtype, _BLOCK), []
        for i, position in enumerate(emitter.clamp_indices(0, _BLOCK, indices.nitems)):
            row = builder.load(emitter.get_pointer(indices, 0, position))
            is_valid = builder.icmp_signed(">", indices.nitems, emitter.compute_index(i))
            vector = emitter.load(emitter.get_pointer(source, row, column))
            if not emitter.is_integer:
                vector = builder.fmul(vector, emitter.broadcast(factor))
            if out.dtype == types.float32:
                vector = builder.fptrunc(vector, ir.VectorType(ir.FloatType(), _BLOCK))
            vectors.append(builder.select(is_valid, vector, vector.type(None)))
        for step in 1, 2, 4:
            for i in (i for i in range(_BLOCK) if not i & step):
                vectors[i], vectors[i + step] = exchange_lanes(
                    builder, vectors[i], vectors[i + step], step
                )
        for j, vector in enumerate(vectors):
            emitter.store(vector, builder.gep(target.data, [emitter.compute_index(j, pitch, 0)]))

    return types.void(out, matrix, rows, types.intp, types.float64, types.intp), generate_code


_transpose_block: Any = intrinsic(_infer_transposition)


def _interpret_transpose(
    matrix: Array, rows: Array, start: int, count: int, factor: float, out: Array, pitch: int
) -> None:
    values = np.zeros((count, TILE_WIDTH))
    values[:, : len(rows)] = matrix[rows, start : start + count].T * np.float64(factor)
    positions = np.arange(count)[:, None] * pitch + np.arange(TILE_WIDTH)
    out[positions] = values


@compile_primitive(_interpret_transpose)
def _transpose_rows(
    matrix: Array, rows: Array, start: int, count: int, factor: float, out: Array, pitch: int
) -> None:
    """Write `count` columns of `matrix[rows]` as rows of `out`, padded to `TILE_WIDTH`."""
    for first in range(0, len(rows) if count >= _BLOCK else 0, _BLOCK):
        for block in range(0, count, _BLOCK):
            j = min(block, count - _BLOCK)  # The last block may overlap.
            _transpose_block(
                out[j * pitch + first :], matrix, rows[first:], start + j, factor, pitch
            )
    first = -(-len(rows) // _BLOCK) * _BLOCK if count >= _BLOCK else 0
    for j in range(count if first < TILE_WIDTH else 0):
        target = out[j * pitch :]
        for i in range(np.uint64(first), np.uint64(TILE_WIDTH)):
            target[i] = 0
        for i in range(first, len(rows)):
            target[i] = matrix[rows[i], start + j] * factor


@compile_primitive()
def pack_atoms(atoms: Array, indices: Array, scale: float, tiles: Array) -> None:
    """Write `atoms[indices]` over `scale`, which is 1 for integers, padded with zero atoms."""
    d, factor = atoms.shape[1], 1 / scale
    strip_count = -(-d // _STRIP_LENGTH)
    for tile in range(len(tiles)):
        rows = indices[tile * TILE_WIDTH : (tile + 1) * TILE_WIDTH]
        for strip in range(strip_count):
            start, stop = strip * d // strip_count, (strip + 1) * d // strip_count
            out = tiles[tile, start:].reshape(-1)
            _transpose_rows(atoms, rows, start, stop - start, factor, out, TILE_WIDTH)


@compile_primitive(_interpret_correlate)
def correlate_atoms(out: Array, views: Array, tiles: Array) -> None:
    """out[m, i] = views[m] · atom i. The rows of both may be padded."""
    for first in range(0, len(views), _MAX_ROWS):
        _correlate(out, views, tiles, first, min(_MAX_ROWS, len(views) - first))


@compile_primitive(_interpret_combine)
def combine_atoms(out: Array, codes: Array, tiles: Array) -> None:
    """out[m] = Σ codes[m, i] atom i. The rows of both may be padded."""
    for first in range(0, len(codes), _MAX_ROWS):
        _combine(out, codes, tiles, first, min(_MAX_ROWS, len(codes) - first))


@compile_subroutine
def allocate_uninitialized(length: int, prototype: Array) -> Array:
    """A vector that starts on a cache line, so that no SIMD vector straddles two."""
    memory = np.empty(length + 32, prototype.dtype)
    start = (64 - np.int64(memory.ctypes.data) % 64) % 64 // memory.itemsize
    return memory[start : start + length]


@compile_subroutine
def allocate_aligned(rows: int, columns: int, prototype: Array) -> Array:
    """`allocate_uninitialized` for a matrix of zeros."""
    memory = allocate_uninitialized(rows * columns, prototype)
    memory.fill(0)
    return memory.reshape(rows, columns)


@compile_kernel
def pack_tiles(atoms: Array, scale: float, prototype: Array) -> Array:
    """The rows of `atoms` over `scale`, padded with zero atoms, in the precision of `prototype`."""
    count, d = -(-len(atoms) // TILE_WIDTH), atoms.shape[1]
    tiles = allocate_uninitialized(count * d * TILE_WIDTH, prototype).reshape(count, d, TILE_WIDTH)
    pack_atoms(atoms, np.arange(len(atoms)), scale, tiles)
    return tiles


@compile_kernel
def compute_tile_gram(tiles: Array, atom_count: int) -> Array:
    """Return the inner products of the atoms of `tiles`, with rows that are padded like them."""
    count, d, _ = tiles.shape
    n, pitch = count * TILE_WIDTH, -(-d // TILE_WIDTH) * TILE_WIDTH
    # The extra row lets every block be viewed as a matrix with the pitch of the whole.
    flat, rows = (
        allocate_uninitialized(n * n + n, tiles),
        allocate_uninitialized(TILE_WIDTH * pitch, tiles),
    )
    gram, indices = flat[: n * n].reshape(n, n), np.arange(max(d, n))
    for tile in range(count):
        first = tile * TILE_WIDTH
        for start in range(0, d, TILE_WIDTH):
            features = indices[start : min(start + TILE_WIDTH, d)]
            _transpose_rows(tiles[tile], features, 0, TILE_WIDTH, 1.0, rows[start:], pitch)
        atoms = indices[first : min(first + TILE_WIDTH, atom_count)]
        for other in range(tile + 1):
            column = other * TILE_WIDTH
            block = flat[first * n + column :][: TILE_WIDTH * n].reshape(TILE_WIDTH, n)
            correlate_atoms(
                block, rows.reshape(TILE_WIDTH, pitch)[: len(atoms)], tiles[other : other + 1]
            )
            if other < tile:
                _transpose_rows(gram, atoms, column, TILE_WIDTH, 1.0, flat[column * n + first :], n)
    return gram[:atom_count]
