import importlib
import os
import subprocess
import sys
import time

import numba
import pytest
from filelock import FileLock

KERNEL = """
from sparseface.utils.jit import compile_kernel
from sparseface.helper import increment

@compile_kernel
def increment_twice(value):
    return increment(increment(value))
"""
HELPER = """
from sparseface.utils.jit import compile_subroutine

@compile_subroutine
def increment(value):
    return value + {}
"""


def run_kernel(directory, **environment):
    script = f"""
import sparseface
sparseface.__path__.append({str(directory)!r})
from sparseface.example import increment_twice
print(increment_twice(0))"""
    process = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=os.environ | environment
    )
    return process.stdout.strip(), process.stderr.count("Compiling")


@pytest.fixture
def example_directory(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    (tmp_path / "example.py").write_text(KERNEL)
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    return tmp_path


def test_kernel_recompiles_only_when_sibling_file_changes(example_directory):
    assert [run_kernel(example_directory), run_kernel(example_directory)] == [("2", 1), ("2", 0)]
    (example_directory / "helper.py").write_text(HELPER.format(10))
    assert run_kernel(example_directory) == ("20", 1)


def test_unwritable_directory_falls_back_to_user_cache(example_directory):
    blocking_file = example_directory / "__pycache__"
    blocking_file.touch()  # Unlike a permission, a conflicting file also blocks root.
    environment = {"XDG_CACHE_HOME": str(example_directory / "cache")}
    assert [
        run_kernel(example_directory, **environment),
        run_kernel(example_directory, **environment),
    ] == [
        ("2", 1),
        ("2", 0),
    ]
    assert run_kernel(example_directory, XDG_CACHE_HOME=str(blocking_file)) == ("2", 1)


@pytest.mark.parametrize("damage", ["truncation", "bit flip"])
def test_damaged_cache_is_rebuilt(example_directory, damage):
    run_kernel(example_directory)
    (path,) = example_directory.rglob("*.nbc")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(b"" if damage == "truncation" else content)
    assert [run_kernel(example_directory), run_kernel(example_directory)] == [("2", 1), ("2", 0)]


def run_deferred_kernel(directory, setup=""):
    """Return the result, and whether machine code computed it."""
    script = f"""
from example import increment_twice
from sparseface.utils import jit
{setup}
with jit.defer_compilation():
    increment_twice(0)
    print(increment_twice(0), bool(increment_twice.dispatcher.signatures))"""
    (directory / "example.py").write_text(KERNEL.replace("sparseface.helper", "helper"))
    environment = os.environ | {"SPARSEFACE_DEFER_COMPILATION": "1"}
    command = [sys.executable, "-c", script]
    process = subprocess.run(
        command, cwd=directory, env=environment, capture_output=True, text=True
    )
    return process.stdout.split(), process.stderr


def test_deferred_kernel_is_interpreted_and_compiled_after_process_exits(example_directory):
    (example_directory / "__pycache__").mkdir()
    with FileLock(example_directory / "__pycache__/compilation.lock"):  # Holds the child back.
        assert run_deferred_kernel(example_directory) == (["2", "False"], "")
    deadline = time.monotonic() + 120
    while not any(example_directory.rglob("*.nbc")) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert run_deferred_kernel(example_directory) == (["2", "True"], "")


def test_long_interpretation_waits_for_compiler(example_directory):
    output, messages = run_deferred_kernel(example_directory, "jit.MAX_INTERPRETED_SECONDS = 1e-9")
    assert output == ["2", "True"]
    assert "Compiling" in messages


def test_other_libraries_compile_without_log_message(caplog):
    importlib.import_module("sparseface.utils.jit")
    generated = eval("lambda value: value + 1", {})
    assert numba.njit(generated)(1) == 2
    assert not caplog.records
