import itertools
import socket
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from sparseface.errors import InputError, NotFoundError, SparsefaceError
from sparseface.utils.parallel import map_tasks
from tests.support.dask_cluster import start_local_cluster


class SharedPayload:
    """Counts how often it is deserialized. The test's workers share this process."""

    deserialization_count = 0

    def __init__(self, factor):
        self.factor = factor

    def __setstate__(self, state):
        SharedPayload.deserialization_count += 1
        self.__dict__.update(state)


def multiply(payload, item):
    return payload.factor * item


def raise_not_found(_, item):
    raise NotFoundError(f"no {item}")


def get_version_by_thread(_):
    return "1" if threading.current_thread() is threading.main_thread() else "2"


def wait_until_plugins_removed(cluster):
    for _ in range(400):
        plugins = [*cluster.scheduler.plugins, *cluster.scheduler.worker_plugins]
        plugins += [name for worker in cluster.workers.values() for name in [*worker.plugins]]
        if not any(name.startswith("sparseface") for name in plugins):
            return True
        time.sleep(0.05)
    return False


@pytest.fixture(scope="module")
def cluster():
    with start_local_cluster() as cluster:
        yield cluster


@pytest.mark.parametrize("n_jobs", [1, 3, -1])
def test_results_preserve_order(n_jobs):
    results = map_tasks(multiply, range(50), shared=SharedPayload(3), n_jobs=n_jobs)
    assert list(results) == list(range(0, 150, 3))


def test_tasks_run_concurrently():
    barrier = threading.Barrier(2, timeout=20)
    arrival_indices = map_tasks(
        lambda barrier, _: barrier.wait(), range(2), shared=barrier, n_jobs=2
    )
    assert sorted(arrival_indices) == [0, 1]


def test_prefetch_is_bounded():
    items = itertools.count()
    results = map_tasks(multiply, items, shared=SharedPayload(1), n_jobs=2)
    assert next(results) == 0
    results.close()
    assert next(items) < 20


def test_blas_has_one_thread_inside_task():
    np.eye(2) @ np.eye(2)
    (pools,) = map_tasks(lambda *_: threadpool_info(), [0], shared=None, n_jobs=2)
    assert {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"} == {1}


def test_zero_jobs_is_rejected():
    with pytest.raises(InputError, match="jobs"):
        map_tasks(multiply, [], shared=None, n_jobs=0)


def test_shared_data_is_sent_once_per_worker_and_removed(cluster):
    SharedPayload.deserialization_count = 0
    results = map_tasks(
        multiply, range(60), shared=SharedPayload(2), scheduler=cluster.scheduler_address
    )
    assert list(results) == list(range(0, 120, 2))
    assert SharedPayload.deserialization_count == 2
    assert wait_until_plugins_removed(cluster)


def test_killed_client_leaves_no_plugins(cluster):
    program = (
        "import operator, os, sys; from sparseface.utils.parallel import map_tasks;"
        "results = map_tasks(operator.mul, [7], shared=6, scheduler=sys.argv[1]);"
        "os._exit(next(results))"
    )
    assert subprocess.call([sys.executable, "-c", program, cluster.scheduler_address]) == 42
    assert wait_until_plugins_removed(cluster)


def test_worker_version_mismatch_is_rejected(monkeypatch, cluster):
    monkeypatch.setattr("sparseface.utils.dask_cluster.version", get_version_by_thread)
    with pytest.raises(SparsefaceError, match="a worker has 2, not 1"):
        list(map_tasks(multiply, [1], shared=SharedPayload(1), scheduler=cluster.scheduler_address))


def test_lost_scheduler_error_names_address():
    with start_local_cluster() as cluster:
        address = cluster.scheduler_address
        results = map_tasks(multiply, range(500), shared=SharedPayload(1), scheduler=address)
        next(results)
    with pytest.raises(SparsefaceError, match=f"{address} was lost"):
        list(results)


def test_items_are_not_interpreted_as_dask_tasks(cluster):
    items = [(len, "abc"), ["x"]]
    address = cluster.scheduler_address
    assert list(map_tasks(multiply, items, shared=SharedPayload(1), scheduler=address)) == items


def test_task_exception_propagates(cluster):
    for scheduler in (None, cluster.scheduler_address):
        with pytest.raises(NotFoundError, match="no Ada"):
            list(map_tasks(raise_not_found, ["Ada"], shared=None, scheduler=scheduler))


def test_unreachable_scheduler_error_names_address(monkeypatch):
    monkeypatch.setattr("sparseface.utils.dask_cluster.CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unlistening_socket.getsockname()[1]}"
        with pytest.raises(InputError, match=address):
            list(map_tasks(multiply, [1], shared=SharedPayload(1), scheduler=address))


def test_missing_dask_error_names_extra(monkeypatch, cluster):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "sparseface.utils.dask_cluster", raising=False)
    with pytest.raises(SparsefaceError, match="extra 'dask'"):
        list(map_tasks(multiply, [1], shared=SharedPayload(1), scheduler=cluster.scheduler_address))
