"""Run tasks on an existing Dask cluster."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from typing import Any
from uuid import uuid4

from distributed import (
    CancelledError,
    Client,
    KilledWorker,
    SchedulerPlugin,
    WorkerPlugin,
    get_worker,
)
from distributed.client import ClosedClientError

from sparseface.errors import InputError, SparsefaceError
from sparseface.utils.threads import limit_blas_threads

CONNECT_TIMEOUT_SECONDS = 10
MIN_ASSUMED_THREADS = 8  # More workers may join later.


class TaskWorkerPlugin(WorkerPlugin):
    """Stores the task on every worker. Unlike scattered data, it survives worker failures."""

    def __init__(self, task: Callable[[Any], Any]) -> None:
        self.task, self.version = task, version("sparseface")

    def setup(self, worker: object) -> None:
        self.limit = ExitStack()
        self.limit.enter_context(limit_blas_threads())
        if (worker_version := version("sparseface")) != self.version:
            raise ImportError(f"a worker has {worker_version}, not {self.version}")

    def teardown(self, worker: object) -> None:
        self.limit.close()


class CleanupSchedulerPlugin(SchedulerPlugin):
    """Unregisters a task, which may contain faces, when its client disconnects or is killed."""

    def __init__(self, name: str, client_id: str) -> None:
        self.name, self.client_id = name, client_id

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client_id:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)


def map_on_cluster[Item, Result](
    task: Callable[[Item], Result], items: Iterable[Item], address: str, prefetch_per_thread: int
) -> Generator[Result]:
    with _connect_client(address) as client:
        name = f"sparseface-{uuid4()}"
        try:
            if not (thread_count := sum(client.nthreads().values())):
                logging.getLogger(__name__).warning("Waiting for a worker to join %s.", address)
            client.register_plugin(CleanupSchedulerPlugin(name, client.id), name=name)
            client.register_plugin(TaskWorkerPlugin(task), name=name)
            pending: deque[Any] = deque()
            for item in items:
                # Dask would look inside a bare list or tuple for keys and tasks of its own.
                pending.append(client.submit(partial(_run_registered_task, name, item), pure=False))
                if len(pending) >= prefetch_per_thread * max(thread_count, MIN_ASSUMED_THREADS):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except ImportError as error:
            raise SparsefaceError(
                f"The cluster at {address} needs this version of sparseface installed: {error}"
            ) from error
        except KilledWorker as error:
            raise SparsefaceError(
                f"Workers at {address} repeatedly crash on one task. They may need more memory."
            ) from error
        except (CancelledError, ClosedClientError) as error:
            raise SparsefaceError(f"The scheduler at {address} was lost.") from error


def _connect_client(address: str) -> Any:
    logging.getLogger("distributed.client").addFilter(_filter_cancellation)
    client: Any = Client  # Its constructor has no annotations.
    try:
        return client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error


def _filter_cancellation(record: logging.LogRecord) -> bool:
    """Dask logs a traceback when closing a client stops its search for a lost scheduler."""
    return not (record.exc_info and record.exc_info[0] is asyncio.CancelledError)


def _run_registered_task(name: str, item: object) -> Any:
    plugin: Any = get_worker().plugins[name]
    return plugin.task(item)
