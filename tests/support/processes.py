"""Forked child processes and a simulated full disk, for durability tests."""

import os
import sys
from contextlib import contextmanager

import pytest

FORK_MARKS = [
    pytest.mark.skipif(sys.platform != "linux", reason="uses fork and resource limits"),
    pytest.mark.filterwarnings("ignore:This process.*is multi-threaded"),
]


def fork_child(function):
    if pid := os.fork():
        return pid
    status = 1
    try:
        function()
        status = 0
    finally:
        os._exit(status)


def wait_for_exit_code(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


@contextmanager
def limit_file_size(size):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
