"""A process-wide limit on the memory that concurrent image and video decoding may use."""

import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
lazy import ctypes

MAX_DECODING_BYTES = 2**30

_condition = threading.Condition()
_reserved_bytes_by_thread: Counter[int] = Counter()

# glibc returns free memory to the system above twice the largest block freed so far, up to 32 MiB.
# Freeing one untouched block of that size avoids 6,000 page faults per 12-megapixel photo.
bytes(31 * 2**20)


@contextmanager
def reserve_memory(byte_count: int) -> Iterator[None]:
    """Block until `byte_count` more bytes fit within `MAX_DECODING_BYTES`, and reserve them.

    A thread that already has a reservation is not blocked, because it could deadlock.
    """
    thread_id = threading.get_ident()
    byte_count = min(byte_count, MAX_DECODING_BYTES)
    with _condition:
        _condition.wait_for(
            lambda: (
                _reserved_bytes_by_thread[thread_id]
                or _reserved_bytes_by_thread.total() + byte_count <= MAX_DECODING_BYTES
            )
        )
        _reserved_bytes_by_thread[thread_id] += byte_count
    try:
        yield
    finally:
        if byte_count > MAX_DECODING_BYTES // 8:
            _release_free_memory()
        with _condition:
            _reserved_bytes_by_thread[thread_id] -= byte_count
            if not _reserved_bytes_by_thread[thread_id]:
                del _reserved_bytes_by_thread[thread_id]
            _condition.notify_all()


def _release_free_memory() -> None:
    """glibc retains freed blocks in a heap per thread, which would multiply the limit."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
