"""BLAS and LAPACK for compiled code, on row-major arrays.

Numba's own `@` and `np.linalg` allocate, cannot accumulate or take a strided block, and compile
slowly. These call SciPy's routines by symbol, which also lets their callers be cached.

SciPy's integers have 32 or 64 bits, depending on its build. Fortran takes them by reference, so on
the little-endian processors that Numba supports, 64-bit storage serves both.
"""

import ctypes
from typing import Any

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, lower_builtin, type_callable

from sparseface.utils.jit import compile_primitive, compile_subroutine
from sparseface.utils.typing import Array

_NO_TRANSPOSE, _TRANSPOSE, _UPPER, _ALL, _LEFT = b"NTUAL"


def _bind_fortran(library: str, name: str) -> Any:
    """Bind a routine that takes an argument tuple, in the precision of its first array."""
    addresses = {}
    for prefix in "sd":
        address = addresses[prefix] = get_cython_function_address(
            f"scipy.linalg.cython_{library}", prefix + name
        )
        llvmlite.binding.add_symbol(f"sparseface_{prefix}{name}", address)

    def call_routine(arguments: tuple[Any, ...]) -> None:
        dtype = next(value.dtype for value in arguments if isinstance(value, np.ndarray))
        arrays = [
            np.asarray(value, {float: dtype, int: np.int64}.get(type(value))) for value in arguments
        ]
        prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(arrays))
        prototype(addresses["s" if dtype == np.float32 else "d"])(*(a.ctypes.data for a in arrays))

    def generate_call(context: Any, builder: Any, signature: Any, values: Any) -> None:
        argument_types, pointers = signature.args[0], []
        dtype = next(item.dtype for item in argument_types if isinstance(item, types.Array))
        arguments = cgutils.unpack_tuple(builder, values[0])
        for value_type, value in zip(argument_types, arguments, strict=True):
            if isinstance(value_type, types.Array):
                pointer = context.make_array(value_type)(context, builder, value).data
            else:
                target_type = dtype if isinstance(value_type, types.Float) else types.int64
                scalar = context.cast(builder, value, value_type, target_type)
                pointer = cgutils.alloca_once_value(builder, scalar)
            pointers.append(builder.bitcast(pointer, cgutils.voidptr_t))
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        symbol = f"sparseface_{'s' if dtype == types.float32 else 'd'}{name}"
        builder.call(cgutils.get_or_insert_function(builder.module, prototype, symbol), pointers)

    type_callable(call_routine)(lambda _context: lambda arguments: types.void)
    lower_builtin(call_routine, types.BaseTuple)(generate_call)
    return call_routine


_gemm = _bind_fortran("blas", "gemm")
_syrk = _bind_fortran("blas", "syrk")
_trsm = _bind_fortran("blas", "trsm")
_gesvd = _bind_fortran("lapack", "gesvd")
_potrf = _bind_fortran("lapack", "potrf")
_potrs = _bind_fortran("lapack", "potrs")
_sterf = _bind_fortran("lapack", "sterf")
_trtri = _bind_fortran("lapack", "trtri")


@compile_subroutine
def multiply_matrices(out: Array, left: Array, right: Array) -> None:
    """out = left @ right"""
    n, inner, m = len(left), left.shape[1], right.shape[1]
    _gemm((_NO_TRANSPOSE, _NO_TRANSPOSE, m, n, inner, 1.0, right, m, left, inner, 0.0, out, m))


@compile_subroutine
def multiply_transposed(out: Array, left: Array, right: Array) -> None:
    """out = left @ right.T"""
    n, inner, m = len(left), left.shape[1], len(right)
    _gemm((_TRANSPOSE, _NO_TRANSPOSE, m, n, inner, 1.0, right, inner, left, inner, 0.0, out, m))


@compile_subroutine
def compute_gram(matrix: Array, of_rows: bool) -> Array:
    """The lower triangle of matrix @ matrix.T, or else of matrix.T @ matrix; zeros above it."""
    rows, columns = matrix.shape
    n, inner = (rows, columns) if of_rows else (columns, rows)
    out = np.zeros((n, n), matrix.dtype)
    _syrk(
        (
            _UPPER,
            _TRANSPOSE if of_rows else _NO_TRANSPOSE,
            n,
            inner,
            1.0,
            matrix,
            columns,
            0.0,
            out,
            n,
        )
    )
    return out


@compile_subroutine
def factorize_cholesky(matrix: Array) -> bool:
    """Replace a lower triangle by its Cholesky factor. False if it is not positive definite."""
    info = np.zeros(1, np.int64)
    _potrf((_UPPER, len(matrix), matrix, len(matrix), info))
    return bool(info[0] == 0)


@compile_subroutine
def solve_cholesky(factor: Array, vector: Array) -> None:
    """Replace `vector` by (factor @ factor.T)⁻¹ vector."""
    n = len(factor)
    _potrs((_UPPER, n, 1, factor, n, vector, n, np.zeros(1, np.int64)))


@compile_subroutine
def solve_triangular(lower: Array, rows: Array) -> None:
    """Multiply the first `len(lower)` entries of each row by the inverse of that triangle."""
    (n, pitch), (count, row_pitch) = lower.shape, rows.shape
    _trsm((_LEFT, _UPPER, _TRANSPOSE, _NO_TRANSPOSE, n, count, 1.0, lower, pitch, rows, row_pitch))


@compile_subroutine
def invert_cholesky_factor(matrix: Array) -> None:
    """Replace a positive definite matrix's lower triangle by the inverse of its Cholesky factor."""
    factorize_cholesky(matrix)
    _trtri((_UPPER, _NO_TRANSPOSE, len(matrix), matrix, len(matrix), np.zeros(1, np.int64)))


@compile_subroutine
def invert_shifted(lower: Array, shift: float) -> Array:
    """(S + shift I)⁻¹ in float64, where `lower` holds S's lower triangle and zeros above it."""
    n, factor = len(lower), np.empty(lower.shape)
    copy_values(factor, lower)
    for i in range(n):
        factor[i, i] += shift
    invert_cholesky_factor(factor)
    out = np.empty((n, n))
    _gemm((_NO_TRANSPOSE, _TRANSPOSE, n, n, n, 1.0, factor, n, factor, n, 0.0, out, n))
    return out


@compile_subroutine
def compute_tridiagonal_eigenvalues(diagonal: Array, subdiagonal: Array) -> bool:
    """Replace `diagonal` by the eigenvalues, and overwrite `subdiagonal`. False if LAPACK fails."""
    info = np.zeros(1, np.int64)
    _sterf((len(diagonal), diagonal, subdiagonal, info))
    return bool(info[0] == 0)


@compile_subroutine
def compute_svd(matrix: Array, values: Array, vectors: Array) -> bool:
    """Overwrite `matrix`; write right singular vectors as rows unless `vectors` is empty."""
    (n, d), info, job = matrix.shape, np.zeros(1, np.int64), _ALL if len(vectors) else _NO_TRANSPOSE
    work = np.empty(70 * (n + d) + d * d)
    _gesvd(
        (job, _NO_TRANSPOSE, d, n, matrix, d, values, vectors, d, work, 1, work, len(work), info)
    )
    return bool(info[0] == 0)


@compile_primitive(lambda left, right: float(left @ right[: len(left)]))
def dot(left: Array, right: Array) -> float:
    """Return left · right, without the call overhead of BLAS."""
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@compile_primitive(lambda out, factor, vector: np.add(out, factor * vector, out=out))
def add_multiple(out: Array, factor: float, vector: Array) -> None:
    """out += factor * vector"""
    for i in range(len(vector)):
        out[i] += factor * vector[i]


@compile_primitive(
    lambda out, source: np.copyto(out.reshape(-1)[: source.size], source.ravel(), "unsafe")
)
def copy_values(out: Array, source: Array) -> None:
    """out[:] = source for contiguous arrays. Slice assignment takes seconds to compile."""
    flat_out, flat_source = out.flat, source.flat
    for i in range(source.size):
        flat_out[i] = flat_source[i]
