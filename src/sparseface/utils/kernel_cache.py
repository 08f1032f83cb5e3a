"""A disk cache for Numba's machine code that treats a damaged entry as a miss.

Numba's own cache raises on a truncated file, executes a corrupted one, and shares an index file
between processes without a lock. This one stores each signature in one checksummed file.
"""

import contextlib
import hashlib
import pickle
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize
from numba.core.runtime.nrt import rtsys

_DIGEST_SIZE = hashlib.sha256().digest_size


class KernelCache(caching.FunctionCache):
    """The cache of one function, in the directory that Numba selects.

    Parameters
    ----------
    function : callable
        The Python function.
    version : str
        Identifies the source of `function` and of everything that it calls.
    on_miss : callable
        Called with the signature before Numba compiles it.
    """

    def __init__(
        self, function: Callable[..., Any], version: str, on_miss: Callable[[Any], None]
    ) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        self.version, self.on_miss = version, on_miss

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Return the compiled function for the signature `sig`, or None."""
        with contextlib.suppress(OSError):
            content = self._get_path(sig, target_context.codegen()).read_bytes()
            digest, payload = content[:_DIGEST_SIZE], content[_DIGEST_SIZE:]
            if hashlib.sha256(payload).digest() == digest:
                # Cached code needs the runtime, but not the compiler's slow registries.
                rtsys.initialize(target_context)
                return self._impl.rebuild(target_context, pickle.loads(payload))
        self.on_miss(sig)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        """Store the compiled function atomically. A full disk only costs a recompilation."""
        if not self._impl.check_cachable(data):
            return
        path, payload = self._get_path(sig, data.codegen), serialize.dumps(self._impl.reduce(data))
        temporary_path = path.with_suffix(f".{uuid.uuid4().hex[:8]}.tmp")
        with contextlib.suppress(OSError):
            try:
                self._impl.locator.ensure_cache_path()
                temporary_path.write_bytes(hashlib.sha256(payload).digest() + payload)
                temporary_path.replace(path)
            finally:
                temporary_path.unlink(missing_ok=True)

    def _get_path(self, signature: Any, codegen: Any) -> Path:
        key = repr((self.version, numba.__version__, signature, codegen.magic_tuple()))
        digest = hashlib.sha256(key.encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._impl.filename_base}.{digest}.nbc")
