"""`enroll` and `identify` with an empty kernel cache, against the same with a full one."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from filelock import FileLock

from benchmarks.speed.commands import SPARSEFACE
from benchmarks.speed.harness import Ratio, measure_min_time

# The scenario, the options of `enroll`, and the image directory of each identity.
SCENARIOS = ("aligned crops", ["--aligned"], "orl/s*"), ("photos", [], "lfw/known/*")


def _wait_for_compiler(cache):
    """The compiler releases its lock between kernels, so wait until it adds no further file."""
    previous_count = -1
    while (count := len(list(cache.rglob("*.nbc")))) != previous_count:
        previous_count = count
        time.sleep(2)
        for lock_path in cache.rglob("compilation.lock"):
            with FileLock(lock_path):
                pass


def _measure_scenario(directory, identity_directories, options, view_count):
    gallery, cache = directory / "test.gallery", directory / "cache"
    images = [sorted(path.iterdir()) for path in identity_directories]
    images = [paths for paths in images if len(paths) >= 6][:10]
    for identity, paths in enumerate(images):
        (identity_directory := directory / f"people/person{identity}").mkdir(parents=True)
        for path in paths[:3]:
            shutil.copy(path, identity_directory)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "SPARSEFACE_DEFER_COMPILATION": "1"}

    def run_commands():
        gallery.unlink(missing_ok=True)
        enroll = ["enroll", gallery, directory / "people", *options]
        for arguments in enroll, ["identify", gallery, *images[0][3 : 3 + view_count]]:
            command = [sys.executable, *SPARSEFACE, *arguments]
            subprocess.run(command, env=environment, check=True, capture_output=True)

    first_time = measure_min_time(run_commands, 1)
    environment["SPARSEFACE_DEFER_COMPILATION"] = "0"
    _wait_for_compiler(cache)
    return first_time, measure_min_time(run_commands, 3)


def measure_ratios(data_directory):
    for (name, options, pattern), view_count in zip(SCENARIOS, (1, 3), strict=True):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
            identities = [path for path in sorted(data_directory.glob(pattern)) if path.is_dir()]
            first, later = _measure_scenario(Path(directory), identities, options, view_count)
        detail = f"{first:.1f} s against {later:.1f} s; 10 people, {view_count} views"
        yield Ratio(
            f"First enroll and identify / later, {name}", first / later, detail, at_most=2.5
        )
