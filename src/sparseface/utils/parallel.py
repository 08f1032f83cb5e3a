"""Run independent tasks on this machine's cores or on a Dask cluster, with the same results."""

from collections.abc import Callable, Generator, Iterable
from functools import partial

from sparseface.errors import SparsefaceError
from sparseface.utils.threads import PREFETCH_TASKS_PER_THREAD, map_on_threads, resolve_thread_count


def map_tasks[Shared, Item, Result](
    function: Callable[[Shared, Item], Result],
    items: Iterable[Item],
    *,
    shared: Shared,
    scheduler: str | None = None,
    n_jobs: int = -1,
    is_streamed: bool = False,
    on_wait: Callable[[], None] | None = None,
) -> Generator[Result]:
    """Yield `function(shared, item)` for each item, in order.

    BLAS is limited to one thread per task, so results do not depend on the executor.

    Parameters
    ----------
    function : callable
        The task. It must be thread-safe.
    items : iterable
        One input per task, consumed lazily.
    shared : object
        The input common to all tasks. It is sent to each Dask worker once.
    scheduler : str, optional
        The address of a Dask scheduler. By default tasks run on local threads.
    n_jobs : int
        The number of local threads, or -1 for all cores.
    is_streamed : bool
        Lift the BLAS limit between results. Set it if the results are yielded to a user's loop.
    on_wait : callable, optional
        Called from the caller's thread about once a second while it waits for local threads.

    Returns
    -------
    generator
        The results, in the order of `items`.
    """
    task, thread_count = partial(function, shared), resolve_thread_count(n_jobs)
    if scheduler is None:
        return map_on_threads(task, items, thread_count, is_streamed=is_streamed, on_wait=on_wait)
    try:
        from sparseface.utils.dask_cluster import map_on_cluster
    except ImportError as error:
        raise SparsefaceError(
            "A cluster needs Dask: install sparseface with its extra 'dask'."
        ) from error
    return map_on_cluster(task, items, scheduler, PREFETCH_TASKS_PER_THREAD)
