"""SIMD vectors as values in compiled code, and as NumPy arrays in interpreted code.

A loop that the compiler vectorizes has alias checks, an unrolled body and a scalar remainder, which
cost more than the work itself on a few dozen elements. A loop over these vectors has none.

Vectors support `+`, `-`, `*`, `>` and `>=`, also with a scalar on the right. An index counts the
elements of a C-contiguous array of any shape, and is not checked.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer, infer_global
from numba.extending import lower_builtin, models, register_model, type_callable

from sparseface.solvers.simd import Value, VectorEmitter, call_intrinsic, shuffle_lanes, sum_vectors
from sparseface.utils.jit import compile_inline
from sparseface.utils.typing import Array

type Vector = Any

DOUBLE_LANES, FLOAT_LANES = 4, 8  # One register.
BLOCK_LANES, WIDE_LANES = 16, 64  # Several registers, of float64 and of float32.


class _VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: _VectorType) -> None:
        element = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(element, vector_type.lanes))  # type: ignore[no-untyped-call]


_DOUBLES, _FLOATS = (
    _VectorType(types.float64, DOUBLE_LANES),
    _VectorType(types.float32, FLOAT_LANES),
)


_BLOCK = _VectorType(types.float64, BLOCK_LANES)


def _define[F: Callable[..., Any]](
    function: F, infer_type: Callable[..., Any], emit: Callable[..., Value]
) -> F:
    """Compile calls to `function` as `emit(emitter, *arguments)`, of type `infer_type(*types)`.

    `emit` receives an array and its index as one pointer, and a scalar as a vector.
    """
    is_operator = function.__module__ == "_operator"

    class Template(AbstractTemplate):
        key = function

        def generic(self, argument_types: Any, _keywords: Any) -> Any:
            if is_operator and not isinstance(argument_types[0], _VectorType):
                return None
            return infer_type(*argument_types)(*map(types.unliteral, argument_types))

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Value:
        builder.function.attributes.add("optsize")  # Prevents unrolling.
        candidates = *reversed(signature.args), signature.return_type
        vector_type = next(t for t in candidates if getattr(t, "lanes", 0))
        emitter = VectorEmitter(context, builder, vector_type.dtype, vector_type.lanes)
        arguments, pairs = [], zip(signature.args, values, strict=True)
        for value_type, value in pairs:
            if isinstance(value_type, types.Array):
                data = context.make_array(value_type)(context, builder, value).data
                arguments.append(builder.gep(data, [next(pairs)[1]]))
            elif isinstance(value_type, _VectorType):
                arguments.append(value)
            else:
                scalar = context.cast(builder, value, value_type, vector_type.dtype)
                arguments.append(emitter.broadcast(scalar))
        return emit(emitter, *arguments)

    infer_global(function, types.Function(infer(Template)))
    pattern = (_VectorType, types.Any) if is_operator else (types.VarArg(types.Any),)
    lower_builtin(function, *pattern)(generate_code)
    return function


def _define_load(vector_type: _VectorType) -> Callable[[Array, int], Vector]:
    def load(array: Array, index: int) -> Vector:
        return array.reshape(-1)[index : index + vector_type.lanes].astype(str(vector_type.dtype))

    return _define(load, lambda *_: vector_type, VectorEmitter.load)


def _define_fill(vector_type: _VectorType) -> Callable[[float], Vector]:
    def fill(value: float) -> Vector:
        return np.full(vector_type.lanes, value, str(vector_type.dtype))

    return _define(fill, lambda _: vector_type, lambda _, vector: vector)


def _define_arithmetic(name: str) -> None:
    def emit(emitter: VectorEmitter, left: Value, right: Value) -> Value:
        return getattr(emitter.builder, f"f{name}")(left, right, flags=["contract"])

    for prefix in "", "i":
        _define(getattr(operator, prefix + name), lambda left, _: left, emit)


def _define_comparison(function: Callable[..., Any], symbol: str) -> None:
    _define(
        function,
        lambda left, _: _VectorType(types.boolean, left.lanes),
        lambda emitter, left, right: emitter.builder.fcmp_ordered(symbol, left, right),
    )


def _emit_maximum(emitter: VectorEmitter, left: Value, right: Value) -> Value:
    return emitter.builder.select(emitter.builder.fcmp_ordered(">", left, right), left, right)


def _emit_fold_maximum(emitter: VectorEmitter, vector: Value, lanes: int) -> Value:
    while (half := vector.type.count // 2) >= lanes:
        halves = (shuffle_lanes(emitter.builder, vector, range(s, s + half)) for s in (0, half))
        vector = _emit_maximum(emitter, *halves)
    return vector if lanes > 1 else emitter.builder.extract_element(vector, cgutils.int32_t(0))


def _emit_sums(emitter: VectorEmitter, *vectors: Value) -> Value:
    sums = emitter.vector(None)
    for lane, total in enumerate(sum_vectors(emitter.builder, list(vectors))):
        sums = emitter.builder.insert_element(sums, total, cgutils.int32_t(lane))
    return sums


def _emit_partial_load(emitter: VectorEmitter, pointer: Value, count: Value) -> Value:
    builder, stored = emitter.builder, ir.VectorType(pointer.type.pointee, emitter.lanes)
    mask = builder.fcmp_ordered(">", count, emitter.vector([*map(float, range(emitter.lanes))]))
    arguments = pointer, cgutils.int32_t(1), mask, stored(None)
    name = f"llvm.masked.load.v{emitter.lanes}{stored.element.intrinsic_name}.p0"
    return emitter.widen(call_intrinsic(builder, name, stored, *arguments))


def _emit_narrow(emitter: VectorEmitter, low: Value, high: Value) -> Value:
    both = shuffle_lanes(emitter.builder, low, range(FLOAT_LANES), high)
    return emitter.builder.fptrunc(both, ir.VectorType(ir.FloatType(), FLOAT_LANES))


def _emit_bits(emitter: VectorEmitter, mask: Value) -> Value:
    return emitter.builder.zext(
        emitter.builder.bitcast(mask, ir.IntType(emitter.lanes)), cgutils.intp_t
    )


def load_partial(array: Array, index: int, count: int) -> Vector:
    """`load_doubles` that reads only `count` elements, and fills the other lanes with zeros."""
    vector = np.zeros(DOUBLE_LANES)
    vector[:count] = array.reshape(-1)[index : index + count]
    return vector


def narrow_doubles(low: Vector, high: Vector) -> Vector:
    """Concatenate two float64 vectors in float32."""
    return np.concatenate([low, high], dtype=np.float32)


def store(array: Array, index: int, vector: Vector) -> None:
    """Write `vector` to `array`, which has its precision."""
    array.reshape(-1)[index : index + len(vector)] = vector


def select_lanes(mask: Vector, if_true: Vector, if_false: Vector) -> Vector:
    """Choose each lane by the comparison `mask`. One of the alternatives may be a scalar."""
    return np.where(mask, if_true, if_false)


def take_maximum(left: Vector, right: Vector) -> Vector:
    """Return the maximum in each lane."""
    return np.maximum(left, right)


def fold_maximum(wide: Vector) -> Vector:
    """Return the maxima of the lanes that are congruent modulo `FLOAT_LANES`."""
    return wide.reshape(-1, FLOAT_LANES).max(axis=0)


def reduce_maximum(vector: Vector) -> float:
    """Return the maximum over the lanes."""
    return float(vector.max())


def reduce_sum(vector: Vector) -> float:
    """Return the sum over the lanes."""
    return float(vector.sum())


def reduce_sums(*vectors: Vector) -> Vector:
    """Return the vector whose lane i is the sum over `vectors[i]`."""
    return np.sum(vectors, axis=1)


def pack_bits(mask: Vector) -> int:
    """Return the integer whose bit i is lane i of the comparison `mask`."""
    return sum(1 << int(lane) for lane in np.flatnonzero(mask))


def find_first_bit(bits: int) -> int:
    """Return the index of the lowest set bit of a nonzero integer."""
    return (bits & -bits).bit_length() - 1


load_doubles, load_floats = _define_load(_DOUBLES), _define_load(_FLOATS)
load_wide = _define_load(_VectorType(types.float32, WIDE_LANES))
load_block, fill_block = _define_load(_BLOCK), _define_fill(_BLOCK)
fill_doubles, fill_floats = _define_fill(_DOUBLES), _define_fill(_FLOATS)
for _name in "add", "sub", "mul":
    _define_arithmetic(_name)
_define_comparison(operator.gt, ">")
_define_comparison(operator.ge, ">=")
_define(load_partial, lambda *_: _DOUBLES, _emit_partial_load)
_define(narrow_doubles, lambda *_: _FLOATS, _emit_narrow)
_define(store, lambda *_: types.void, lambda emitter, to, vector: emitter.store(vector, to))
_define(
    select_lanes,
    lambda _, *values: next(value for value in values if isinstance(value, _VectorType)),
    lambda emitter, *arguments: emitter.builder.select(*arguments),
)
_define(take_maximum, lambda left, _: left, _emit_maximum)
_define(fold_maximum, lambda _: _FLOATS, partial(_emit_fold_maximum, lanes=FLOAT_LANES))
_define(reduce_maximum, lambda v: v.dtype, partial(_emit_fold_maximum, lanes=1))
_define(reduce_sum, lambda v: v.dtype, lambda emitter, v: sum_vectors(emitter.builder, [v])[0])
_define(reduce_sums, lambda first, *_: first, _emit_sums)
_define(pack_bits, lambda _: types.int64, _emit_bits)
type_callable(find_first_bit)(lambda _context: lambda bits: types.int64)
lower_builtin(find_first_bit, types.int64)(
    lambda _context, builder, _signature, values: builder.cttz(values[0], cgutils.false_bit)
)


@compile_inline
def dot_padded(left: Array, right: Array, k: int) -> float:
    """Return left · right over k entries, and the rest of their last vector."""
    total = fill_doubles(0.0)
    for j in range(0, k, DOUBLE_LANES):
        total += load_doubles(left, j) * load_doubles(right, j)
    return reduce_sum(total)


@compile_inline
def subtract_multiple(out: Array, factor: float, vector: Array, k: int) -> None:
    """out −= factor * vector over k entries, and the rest of their last vector."""
    for j in range(0, k, DOUBLE_LANES):
        store(out, j, load_doubles(out, j) - load_doubles(vector, j) * factor)
