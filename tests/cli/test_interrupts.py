import signal
import subprocess
import sys
import time

import pytest

from tests.experiments.datasets import write_image_directory

# `evaluate` with a method that stays in native code for hours, without checking for signals.
PROGRAM = """
import hashlib
from sklearn.dummy import DummyClassifier
from sparseface.cli import main
from sparseface.experiments.evaluation.methods import METHOD_FACTORIES

class BlockingClassifier(DummyClassifier):
    def fit(self, X, y):
        print("started", flush=True)
        hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)

METHOD_FACTORIES["blocking"] = BlockingClassifier
main()
"""


@pytest.mark.parametrize("job_count", [1, 2], ids=["main thread", "worker thread"])
def test_sigint_ends_command_during_long_task(tmp_path, job_count):
    write_image_directory(tmp_path, ["Ada", "Bo"])
    arguments = ["evaluate", tmp_path, "-m", "blocking", "--splits", "1", "-j", str(job_count)]
    with subprocess.Popen(
        [sys.executable, "-c", PROGRAM, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A background shell job inherits SIG_IGN.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline() == b"started\n"
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=10) == 130
            assert b"Traceback" not in process.stderr.read()
        finally:
            process.kill()


def test_ctrl_c_during_imports_prints_no_traceback():
    script = (
        "import signal, sys; from sparseface.cli import main\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "sys.addaudithook(lambda event, args: event == 'import' and args[0] == 'typer'"
        " and signal.raise_signal(signal.SIGINT))\n"
        "main(['--version'])"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (result.returncode, result.stderr) == (130, b"")
