"""A child process that compiles kernels into the disk cache, and may outlive its parent."""

import contextlib
import os
import pickle
import pkgutil
import subprocess
import sys
import threading
import warnings
from pathlib import Path
from typing import IO, Any

lazy from filelock import FileLock


class BackgroundCompiler:
    """Sends each compilation request once to a child process, which starts on the first."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.requests: set[tuple[str, Any]] = set()
        self.process: subprocess.Popen[bytes] | None = None

    def submit(self, kernel_name: str, signature: Any) -> None:
        """Request the compilation of the kernel `module:name` for `signature`."""
        with self.lock, contextlib.suppress(OSError):  # The caller compiles if the child cannot.
            if (kernel_name, signature) in self.requests:
                return
            self.requests.add((kernel_name, signature))
            self.process = self.process or subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )
            assert self.process.stdin
            self.process.stdin.write(pickle.dumps((kernel_name, signature)))

    def wait(self) -> None:
        """Block until every submitted request is in the cache, or has failed."""
        with self.lock:
            if self.process:
                self.process.communicate()
                self.process = None

    def detach(self) -> None:
        """Let the child finish on its own."""
        with warnings.catch_warnings(action="ignore", category=ResourceWarning):
            self.process = None


def _serve_requests(stream: IO[bytes]) -> None:
    with contextlib.suppress(EOFError):
        while True:
            kernel_name, signature = pickle.load(stream)
            kernel = pkgutil.resolve_name(kernel_name)
            # Children of consecutive commands wait for the first, and then find its result.
            with FileLock(Path(kernel.dispatcher.stats.cache_path, "compilation.lock")):
                kernel.dispatcher.compile(signature)


if __name__ == "__main__":
    _serve_requests(sys.stdin.buffer)
