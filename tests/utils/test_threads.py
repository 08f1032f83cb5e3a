import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from sparseface.utils.threads import limit_blas_threads, map_on_threads, resolve_thread_count


def get_blas_thread_counts(_item=None):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_limit_lasts_until_last_overlapping_job_ends():
    with threadpool_limits(2):
        first, second = (map_on_threads(get_blas_thread_counts, np.arange(3), n) for n in (1, 2))
        assert next(first) == next(second) == {1}
        first.close()
        assert get_blas_thread_counts() == {1}
        assert list(second) == [{1}, {1}]
        assert get_blas_thread_counts() == {2}


@pytest.mark.parametrize("thread_count", [1, 2])
def test_streamed_results_leave_blas_unlimited_in_the_loop(thread_count):
    is_prefetching, is_released = threading.Event(), threading.Event()

    @limit_blas_threads()
    def run_task(index):
        if index:
            is_prefetching.set()
            is_released.wait(20)
        return get_blas_thread_counts()

    with threadpool_limits(2):
        results = map_on_threads(run_task, range(2), thread_count, is_streamed=True)
        assert next(results) == {1}
        assert thread_count == 1 or is_prefetching.wait(20)
        assert get_blas_thread_counts() == {2}
        is_released.set()
        assert len(list(results)) == 1


@pytest.mark.parametrize("exception_type", [KeyboardInterrupt, GeneratorExit])
def test_interrupt_does_not_wait_for_running_task(exception_type):
    is_started, is_released, is_finished = (threading.Event() for _ in range(3))

    def run_task(index):
        if index:
            is_started.set()
            is_released.wait(20)
            is_finished.set()

    results = map_on_threads(run_task, range(2), 2)
    next(results)
    assert is_started.wait(20)
    with pytest.raises(exception_type):
        results.throw(exception_type)
    assert not is_finished.is_set()
    is_released.set()


def test_n_jobs_follows_scikit_learn_convention(monkeypatch):
    monkeypatch.setattr("os.process_cpu_count", lambda: 8)
    assert [resolve_thread_count(n) for n in (None, 3, -1, -2, -20)] == [1, 3, 8, 7, 1]
    with pytest.raises(ValueError, match="n_jobs"):
        resolve_thread_count(0)
