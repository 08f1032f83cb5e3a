"""A Numba pipeline for functions that are only ever linked into other compiled functions.

Numba optimizes every function together with all its callees and generates machine code for them,
so a callee is processed once for each level above it. Here only the outermost caller does that.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkOnlyLibrary(JITCodeLibrary):
    @property
    def codegen(self) -> Any:
        """Numba registers a Python environment here, which needs machine code."""
        return SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class SubroutineCompiler(Compiler):
    """Produces LLVM IR that callers link, and nothing that Python can call."""

    def __init__(
        self, typing_context: Any, target_context: Any, _library: Any, *arguments: Any
    ) -> None:
        library = _LinkOnlyLibrary(target_context.codegen(), "subroutine")  # type: ignore[no-untyped-call]
        super().__init__(typing_context, target_context, library, *arguments)  # type: ignore[no-untyped-call]
