"""Numba compilation with a disk cache, and interpretation of the same source until it is cached."""

import atexit
import contextlib
import functools
import inspect
import logging
import os
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np
from numba import types
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

from sparseface.utils.background_compiler import BackgroundCompiler
from sparseface.utils.kernel_cache import KernelCache
from sparseface.utils.subroutine_compiler import SubroutineCompiler

# A process that has interpreted kernels for this long has enough work to wait for the compiler.
MAX_INTERPRETED_SECONDS = 10.0

# Reordered sums let loops vectorize. Infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nopython": True,
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": True,
    "forceinline": False,  # Otherwise inherited from the first caller.
}


class _ThreadState(threading.local):
    is_deferring = False
    is_interpreting = False


_thread_state = _ThreadState()
_background_compiler = BackgroundCompiler()
atexit.register(_background_compiler.detach)


class _CompilationDeferredError(Exception):
    pass


class _Dispatcher(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Ignore literal values, for each of which Numba would compile the function again."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)


class _Subroutine:
    """Machine code to compiled callers, and a Python function to interpreted ones."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        functools.update_wrapper(self, function)
        self.interpreted = function
        pipeline = SubroutineCompiler if options.get("no_cpython_wrapper") else Compiler
        self.dispatcher: Any = _Dispatcher(
            function, targetoptions=_OPTIONS | options, pipeline_class=pipeline
        )
        self._numba_type_ = types.Dispatcher(self.dispatcher)

    def __call__(self, *arguments: Any) -> Any:
        return self.interpreted(*arguments)


class _Kernel(_Subroutine):
    interpreted_seconds = 0.0

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, nogil=True)
        self.name = f"{function.__module__}:{function.__qualname__}"
        # Subroutines are part of a kernel's machine code, so the version covers its directory.
        version = _compute_checksum(Path(inspect.getfile(function)).parent)
        try:
            self.dispatcher._cache = KernelCache(function, version, self._handle_cache_miss)
        except RuntimeError:  # No writable cache directory, so every process compiles.
            self.dispatcher._cache.load_overload = lambda *_: _log_compilation()

    def __call__(self, *arguments: Any) -> Any:
        if _thread_state.is_interpreting:
            return self.interpreted(*arguments)
        if _thread_state.is_deferring and _Kernel.interpreted_seconds > MAX_INTERPRETED_SECONDS:
            _log_compilation()
            _background_compiler.wait()
        try:
            return self.dispatcher(*arguments)
        except _CompilationDeferredError:
            pass
        start, _thread_state.is_interpreting = time.thread_time(), True
        try:
            with np.errstate(all="ignore"):
                return self.interpreted(*arguments)
        finally:
            _thread_state.is_interpreting = False
            _Kernel.interpreted_seconds += time.thread_time() - start

    def _handle_cache_miss(self, signature: Any) -> None:
        if _thread_state.is_deferring and _Kernel.interpreted_seconds <= MAX_INTERPRETED_SECONDS:
            _background_compiler.submit(self.name, signature)
            raise _CompilationDeferredError
        _log_compilation()
        _thread_state.is_deferring = False  # This kernel may call others.


@functools.cache
def _compute_checksum(directory: Path) -> str:
    sources = [Path(__file__), *sorted(directory.glob("*.py"))]
    return str(zlib.crc32(b"".join(source.read_bytes() for source in sources)))


@functools.cache
def _log_compilation() -> None:
    logging.getLogger("sparseface").warning(
        "Compiling a solver for this machine. Each takes up to half a minute, once."
    )


@contextlib.contextmanager
def defer_compilation() -> Iterator[None]:
    """Interpret this thread's uncached kernels while a background process compiles them.

    Interpretation is about 1,000 times slower, so this is for small problems. Its results differ
    by rounding. The environment variable `SPARSEFACE_DEFER_COMPILATION=0` disables it.
    """
    was_deferring = _thread_state.is_deferring
    _thread_state.is_deferring = os.environ.get("SPARSEFACE_DEFER_COMPILATION") != "0"
    try:
        yield
    finally:
        _thread_state.is_deferring = was_deferring


def compile_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk.

    The cache is beside the source or, if that is read-only, in the user's cache directory.
    """
    return cast("F", _Kernel(function))


def compile_subroutine[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only kernels call; it is cached as part of its callers."""
    return cast("F", _Subroutine(function, no_cpython_wrapper=True))


def compile_inline[F: Callable[..., Any]](function: F) -> F:
    """Compile a primitive into its callers, where passing its arrays would cost more than it."""
    return cast("F", _Subroutine(function, no_cpython_wrapper=True, _nrt=False, forceinline=True))


def compile_primitive[F: Callable[..., Any]](
    interpreted: Callable[..., Any] | None = None,
) -> Callable[[F], F]:
    """Compile a subroutine that allocates no array, without atomic reference counting.

    `interpreted` is its NumPy equivalent, for a body that is slow or invalid in Python.
    """

    def decorate(function: F) -> F:
        subroutine = _Subroutine(function, no_cpython_wrapper=True, _nrt=False)
        subroutine.interpreted = interpreted or function
        return cast("F", subroutine)

    return decorate
