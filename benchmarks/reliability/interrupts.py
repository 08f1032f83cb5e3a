"""Send Ctrl-C to every command while it works or waits for a lock, and time its exit.

python -m benchmarks.reliability.interrupts DATA [COMMAND ...]

Needs the face networks. The exit code is 1 if a command takes over 2 s, prints a traceback, or
loses a face that the gallery had before.
"""

import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import psutil

from sparseface import Gallery
from tests.support.media_files import encode_video
from tests.support.scenes import compose_group_photo

MAX_EXIT_SECONDS = 2.0
# In CPU time, so that they fall in the imports, the setup and the main loop under any load.
DELAYS_SECONDS = (0.1, 0.8, 2.5)
PROGRAM = Path(sys.executable).with_name("sparseface")

WORKING_COMMANDS = [
    "demo",
    "enroll gallery {data}/cfp_library --name Everyone",
    "enroll gallery ../videos --name Everyone",
    "identify gallery ../videos/long.mp4",
    "identify gallery ../videos",
    "verify ../videos/long.mp4 ../videos/copy.mp4",
    "watch gallery ../videos/long.mp4",
    "find gallery ../videos --cache cache",
    "find gallery {data}/lfw --cache cache --unknown unknown",
    "index gallery {data}/lfw",
    "index gallery ../videos",
    "rebuild gallery",
    "serve gallery --port 0",
    "evaluate {data}/cmu_pie_5pose/pie_32x32.npz --output results",
    "reproduce msrc-views --data {data}",
]
# These end at once, unless they wait for another process.
WAITING_COMMANDS = [
    "people gallery",
    "remove gallery --face 1 --yes",
    "rename gallery Ada Zoe",
    "move gallery Zoe --face 1",
    "clusters gallery",
    "label gallery Zoe --detection 1",
    "ignore gallery --detection 1",
    "search gallery",
    "export-xmp gallery",
]


def create_inputs(directory, data_directory):
    (directory / "videos").mkdir()
    frames = [np.asarray(compose_group_photo([index % 7, 7 + index % 5])) for index in range(35)]
    video = encode_video([frames[index // 4 % 35] for index in range(1500)], fps=2)
    (directory / "videos" / "long.mp4").write_bytes(video)
    (directory / "videos" / "copy.mp4").write_bytes(video + bytes(8))
    people = sorted((data_directory / "lfw" / "known").iterdir())[:40]
    gallery = Gallery(directory / "gallery")
    gallery.enroll_people({person.name: sorted(person.iterdir())[:3] for person in people})
    return gallery


def wait_for_cpu_time(process, seconds):
    """Wait until the process has used `seconds` of CPU time, is idle, or has ended."""
    monitor, busy_time = psutil.Process(process.pid), time.monotonic()
    cpu_time = busy_cpu_time = 0.0
    while process.poll() is None and cpu_time < seconds and time.monotonic() < busy_time + 2:
        cpu_time = sum(monitor.cpu_times()[:2])
        if cpu_time > busy_cpu_time + 0.03:
            busy_time, busy_cpu_time = time.monotonic(), cpu_time
        time.sleep(0.05)


def interrupt_command(arguments, delay, gallery, is_locked):
    """Return the seconds from SIGINT to exit (None if it ended before), and any failure."""
    with tempfile.TemporaryDirectory(dir=gallery.path.parent) as directory:
        path = Path(shutil.copy(gallery.path, directory))
        with (
            closing(sqlite3.connect(path, autocommit=True)) as lock,
            tempfile.TemporaryFile() as log,
        ):
            lock.execute("BEGIN EXCLUSIVE" if is_locked else "SELECT 1")
            process = subprocess.Popen(
                [PROGRAM, *arguments],
                cwd=directory,
                stdout=log,
                stderr=log,
                # A background job inherits an ignored SIGINT.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
            wait_for_cpu_time(process, delay)
            if process.poll() is not None:
                return None, f"exit code {process.returncode}" if process.returncode else None
            start_time = time.monotonic()
            process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(10 * MAX_EXIT_SECONDS)
            seconds = time.monotonic() - start_time
            process.kill()
            process.wait()
            log.seek(0)
            output = log.read().decode(errors="replace")
        if not set(gallery.faces()) <= set(Gallery(path, create=False).faces()):
            return seconds, "lost faces"
        if "Traceback" in output:
            print(output, file=sys.stderr)
            return seconds, f"traceback at {delay} s"
        return seconds, "too slow" if seconds > MAX_EXIT_SECONDS else None


def main(data_directory, names):
    print("| Command | Interrupted runs | Longest exit, s | Failures |\n|---|---|---|---|")
    failure_count = 0
    with tempfile.TemporaryDirectory() as directory:
        gallery = create_inputs(Path(directory), data_directory)
        for command in WORKING_COMMANDS + WAITING_COMMANDS:
            arguments = [word.format(data=data_directory) for word in command.split()]
            if names and arguments[0] not in names:
                continue
            is_locked = command in WAITING_COMMANDS
            results = [
                interrupt_command(arguments, delay, gallery, is_locked)
                for delay in (DELAYS_SECONDS[1:2] if is_locked else DELAYS_SECONDS)
            ]
            times = [seconds for seconds, _ in results if seconds is not None]
            failures = [failure for _, failure in results if failure]
            failure_count += len(failures)
            row = [command, len(times), f"{max(times, default=0):.2f}", ", ".join(failures)]
            print("|", " | ".join(map(str, row)), "|", flush=True)
    return int(failure_count > 0)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).absolute(), sys.argv[2:]))
