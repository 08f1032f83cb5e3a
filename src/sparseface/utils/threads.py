"""Thread pools, with BLAS and OpenMP limited to one thread per task against oversubscription."""

import functools
import itertools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
lazy from concurrent.futures import ThreadPoolExecutor, wait

lazy from threadpoolctl import ThreadpoolController

from sparseface.errors import InputError

WAIT_REPORT_SECONDS = 1.0
PREFETCH_TASKS_PER_THREAD = 4


def resolve_thread_count(n_jobs: int | None) -> int:
    """Interpret `n_jobs` as scikit-learn does: None is 1, −1 is all cores, −2 is all but one."""
    if n_jobs == 0:
        raise InputError("n_jobs=0 is invalid: use a positive number, or -1 for all cores.")
    count = n_jobs or 1
    return count if count > 0 else max(1, (os.process_cpu_count() or 1) + 1 + count)


@functools.lru_cache(maxsize=1)
def _find_controllers(_module_count: int) -> tuple[ThreadpoolController, ThreadpoolController]:
    """Find the BLAS and OpenMP libraries. This is slow, so it is repeated only after an import."""
    controller = ThreadpoolController()
    return controller.select(user_api="blas"), controller.select(user_api="openmp")


class _BlasThreadLimit:
    """A reference-counted context manager, because the BLAS thread limit is process-wide."""

    def __init__(self) -> None:
        self.lock, self.limits, self.reference_count = threading.Lock(), ExitStack(), 0
        self.controller: ThreadpoolController | None = None
        self.thread_state = threading.local()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        if getattr(self.thread_state, "is_disabled", False):
            yield
            return
        with self.lock:
            controller = _find_controllers(len(sys.modules))[0]
            libraries = controller.lib_controllers if controller is not self.controller else []
            if any(library.num_threads != 1 for library in libraries):
                self.limits.enter_context(controller.limit(limits=1))
            self.controller = controller
            self.reference_count += 1
        try:
            yield
        finally:
            with self.lock:
                self.reference_count -= 1
                if not self.reference_count:
                    self.limits.close()
                    self.controller = None


limit_blas_threads = _BlasThreadLimit()


def map_on_threads[Item, Result](
    task: Callable[[Item], Result],
    items: Iterable[Item],
    thread_count: int,
    *,
    is_streamed: bool = False,
    on_wait: Callable[[], None] | None = None,
) -> Generator[Result]:
    """Yield `task(item)` for each item, in order, computed on `thread_count` threads.

    BLAS is limited to one thread until the generator ends. With `is_streamed`, for results that
    reach a user's loop, it is limited only while the generator waits for a result.
    """
    # The OpenMP limit is thread-local.
    limit_openmp = functools.partial(_find_controllers(len(sys.modules))[1].limit, limits=1)

    def run_serial_task(item: Item) -> Result:
        with limit_openmp():
            return task(item)

    def initialize_worker() -> None:
        limit_openmp()
        # A prefetched task runs during the user's loop body, so it must not set the limit.
        limit_blas_threads.thread_state.is_disabled = is_streamed

    results = (
        (run_serial_task(item) for item in items)
        if thread_count == 1
        else _map_on_pool(task, items, thread_count, initialize_worker, on_wait)
    )
    with closing(results), nullcontext() if is_streamed else limit_blas_threads():
        while True:
            with limit_blas_threads():
                try:
                    result = next(results)
                except StopIteration:
                    return
            yield result


def _map_on_pool[Item, Result](
    task: Callable[[Item], Result],
    items: Iterable[Item],
    thread_count: int,
    initializer: Callable[[], None],
    on_wait: Callable[[], None] | None,
) -> Generator[Result]:
    pool = ThreadPoolExecutor(thread_count, initializer=initializer)
    futures = (pool.submit(task, item) for item in items)
    is_abandoned = False
    try:
        pending = deque(itertools.islice(futures, PREFETCH_TASKS_PER_THREAD * thread_count))
        while pending:
            pending.extend(itertools.islice(futures, 1))
            is_abandoned = True  # A running task may take minutes, and its result is not needed.
            while on_wait and not wait([pending[0]], WAIT_REPORT_SECONDS).done:
                on_wait()
            is_abandoned = False
            yield pending.popleft().result()
    except KeyboardInterrupt, GeneratorExit:
        is_abandoned = True
        raise
    finally:
        pool.shutdown(wait=not is_abandoned, cancel_futures=True)
