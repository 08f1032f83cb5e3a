"""Helpers that emit LLVM vector instructions for the host processor."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

type Value = Any

_PAIR_INSTRUCTIONS = {
    4: ("+sse2", "llvm.x86.sse2.pmadd.wd"),
    8: ("+avx2", "llvm.x86.avx2.pmadd.wd"),
    16: ("+avx512bw", "llvm.x86.avx512.pmaddw.d.512"),
}


def call_intrinsic(builder: Any, name: str, return_type: Any, *arguments: Value) -> Value:
    """Declare and call the LLVM intrinsic `name`."""
    prototype = ir.FunctionType(return_type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), arguments)


def shuffle_lanes(builder: Any, left: Value, lanes: Iterable[int], right: Value = None) -> Value:
    """Gather `lanes` of the concatenation of `left` and `right`."""
    indices = list(lanes)
    mask = ir.VectorType(cgutils.int32_t, len(indices))(indices)
    return builder.shuffle_vector(left, right or left, mask)


def exchange_lanes(builder: Any, left: Value, right: Value, step: int) -> list[Value]:
    """Swap the odd runs of `step` lanes in `left` with the even ones in `right`."""
    width = left.type.count
    lanes = [i + (width - step) * bool(i & step) for i in range(width)]
    return [shuffle_lanes(builder, left, (i + s for i in lanes), right) for s in (0, step)]


def sum_vectors(builder: Any, vectors: list[Value]) -> list[Value]:
    """Sum the lanes of each vector. Pairs of vectors share their shuffles and additions."""
    count, width = len(vectors), vectors[0].type.count
    for level in range(width.bit_length() - 1):
        pairs = itertools.batched(vectors, 2, strict=False)
        vectors = [builder.fadd(*exchange_lanes(builder, p[0], p[-1], 1 << level)) for p in pairs]
    return [
        builder.extract_element(vectors[i // width], cgutils.int32_t(i % width))
        for i in range(count)
    ]


class VectorEmitter:
    """Emits operations on vectors of `dtype`, as wide as a register unless `lanes` is given."""

    def __init__(self, context: Any, builder: Any, dtype: Any, lanes: int | None = None) -> None:
        triple, _, features = context.codegen().magic_tuple()
        width = 512 if "+avx512f" in features else 256 if "+avx," in features else 128
        self.builder, self.lanes = builder, lanes or width // dtype.bitwidth
        self.vector = ir.VectorType(context.get_value_type(dtype), self.lanes)
        self.features = features
        self.is_integer = isinstance(self.vector.element, ir.IntType)
        self.register_count = 16 if triple.startswith("x86") and width < 512 else 32

    def compute_index(self, *terms: Value) -> Value:
        """((t₀ t₁ + t₂) t₃ + t₄) ..., where a term may be a Python integer."""
        total, *factors_and_offsets = (
            cgutils.intp_t(t) if isinstance(t, int) else t for t in terms
        )
        for factor, offset in itertools.batched(factors_and_offsets, 2, strict=True):
            total = self.builder.add(self.builder.mul(total, factor), offset)
        return total

    def clamp_indices(self, first: Value, count: int, stop: Value) -> list[Value]:
        """Return `count` indices from `first`, repeating `stop − 1` beyond it."""
        builder, last = self.builder, self.compute_index(stop, 1, -1)
        indices = (self.compute_index(first, 1, offset) for offset in range(count))
        return [builder.select(builder.icmp_signed("<", i, last), i, last) for i in indices]

    def get_pointer(self, array: Any, row: Value, column: Value) -> Value:
        """Address an element of a C-contiguous matrix, or of a vector if `row` is 0."""
        pitch = self.builder.extract_value(array.shape, array.shape.type.count - 1)
        return self.builder.gep(array.data, [self.compute_index(row, pitch, column)])

    def load(self, pointer: Value) -> Value:
        """Load a vector, converting from float32 if necessary."""
        stored = ir.VectorType(pointer.type.pointee, self.lanes)
        return self.widen(
            self.builder.load(self.builder.bitcast(pointer, stored.as_pointer()), align=1)
        )

    def widen(self, value: Value) -> Value:
        return value if value.type == self.vector else self.builder.fpext(value, self.vector)

    def store(self, value: Value, pointer: Value) -> None:
        self.builder.store(value, self.builder.bitcast(pointer, value.type.as_pointer()), align=1)

    def prefetch(self, pointer: Value) -> None:
        """Request a cache line for reading. The address may be invalid."""
        address = self.builder.bitcast(pointer, cgutils.voidptr_t)
        call_intrinsic(
            self.builder,
            "llvm.prefetch.p0",
            ir.VoidType(),
            address,
            *map(cgutils.int32_t, (0, 2, 1)),
        )

    def broadcast(self, scalar: Value) -> Value:
        zeros = ir.VectorType(cgutils.int32_t, self.lanes)(None)
        first = self.builder.insert_element(self.vector(None), scalar, cgutils.int32_t(0))
        return self.builder.shuffle_vector(first, first, zeros)

    def multiply_pairs(self, left: Value, right: Value) -> Value:
        """Each int32 lane holds two int16. Return the sum of their two products."""
        builder, count = self.builder, 2 * self.lanes
        pairs = [builder.bitcast(v, ir.VectorType(ir.IntType(16), count)) for v in (left, right)]
        feature, name = _PAIR_INSTRUCTIONS[self.lanes]
        if feature in self.features:  # LLVM does not find the instruction by itself.
            return call_intrinsic(builder, name, self.vector, *pairs)
        products = builder.mul(
            *(builder.sext(p, ir.VectorType(cgutils.int32_t, count)) for p in pairs)
        )
        return builder.add(*(shuffle_lanes(builder, products, range(s, count, 2)) for s in (0, 1)))

    def multiply_add(self, left: Value, right: Value, addend: Value) -> Value:
        if self.is_integer:
            return self.builder.add(addend, self.multiply_pairs(left, right))
        product = self.builder.fmul(left, right, flags=["contract"])
        return self.builder.fadd(addend, product, flags=["contract"])

    def accumulate_products(
        self,
        shape: tuple[int, int],
        steps: Value,
        load_row: Callable[[int, Value], Value],
        load_column: Callable[[int, Value], Value],
    ) -> dict[tuple[int, int], Value]:
        """Σ load_row(r, step) · load_column(c, step) over the steps, for each (r, c) in `shape`."""
        builder, grid = self.builder, itertools.product(range(shape[0]), range(shape[1]))
        slots = {key: cgutils.alloca_once_value(builder, self.vector(None)) for key in grid}
        with cgutils.for_range(builder, steps) as loop:
            columns = [load_column(c, loop.index) for c in range(shape[1])]
            rows = [load_row(r, loop.index) for r in range(shape[0])]
            for (r, c), slot in slots.items():
                builder.store(self.multiply_add(rows[r], columns[c], builder.load(slot)), slot)
        return {key: builder.load(slot) for key, slot in slots.items()}
