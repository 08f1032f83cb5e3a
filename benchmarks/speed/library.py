"""The cost of the photo library: scanning large photos, and clustering 100,000 faces.

The network is that of SPARSEFACE_MODELS. The 100,000 faces have synthetic embeddings. Each large
photo is three faces of LFW on a 12-megapixel background.
"""

import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.datasets.synthetic_library import (
    FACES_PER_PHOTO,
    SyntheticLibrary,
    build_synthetic_library,
)
from benchmarks.speed.commands import SPARSEFACE
from benchmarks.speed.harness import Ratio, measure_min_time
from sparseface import Gallery
from sparseface.gallery.library.updating import update_library
from sparseface.io.directories import list_images
from sparseface.vision.networks import Networks

PHOTO_COUNT = 48
PHOTO_SIZE = 4000, 3000
DETECTOR_SIZE = 1024, 768
FACE_COUNTS = 10_000, 100_000


def measure_ratios(data_directory: Path) -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as directory:
        seconds_per_face = yield from measure_scan(data_directory, Path(directory))
        yield from measure_clustering(Path(directory), seconds_per_face)


def write_photos(data_directory: Path, directory: Path) -> list[Path]:
    faces, rng = islice(list_images(data_directory / "lfw"), 0, None, 12), np.random.default_rng(0)
    noise = rng.normal(0, 4, (*PHOTO_SIZE[::-1], 1)).astype(np.int16)
    directory.mkdir()
    for number in range(PHOTO_COUNT):
        colors = rng.integers(40, 200, (6, 8, 3), np.uint8)
        photo = Image.fromarray(colors).resize(PHOTO_SIZE, Image.Resampling.BILINEAR)
        for left in 200, 1500, 2800:
            photo.paste(Image.open(next(faces)).resize((1000, 1000)), (left, 1000))
        pixels = (np.asarray(photo) + noise).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(directory / f"{number}.jpg", quality=92)
    return sorted(directory.iterdir())


def measure_scan(data_directory: Path, directory: Path) -> Iterator[Ratio]:
    paths, networks = write_photos(data_directory, directory / "photos"), Networks()
    gallery = Gallery(directory / "scan.gallery")
    face_count = gallery.library.index(directory / "photos").summary.face_count
    crop = np.zeros((112, 112, 3), np.uint8)

    def run_lower_bound() -> None:
        for path in paths:
            pixels = np.asarray(Image.open(path))
            networks.detect(cv2.resize(pixels, DETECTOR_SIZE))
        for _ in range(face_count):
            networks.embed([crop], mirror=False)

    def measure_index(n_jobs: int) -> float:
        gallery.library.remove_directory(directory / "photos")
        return measure_min_time(lambda: gallery.library.index(paths[0].parent, n_jobs=n_jobs), 1)

    def measure_round() -> list[float]:
        thread_count = cv2.getNumThreads()
        cv2.setNumThreads(1)  # Otherwise OpenCV's own threads use the second core.
        one_core_times = [measure_min_time(run_lower_bound, 1), measure_index(1)]
        cv2.setNumThreads(thread_count)
        return [*one_core_times, measure_index(2)]

    times = [measure_round() for _ in range(2)]
    lower_bound, one_core, two_cores = 1000 * np.min(times, axis=0) / PHOTO_COUNT
    yield Ratio(
        "index / decoding, one detector pass and one network pass a face",
        one_core / lower_bound,
        f"{one_core:.0f} ms / {lower_bound:.0f} ms a photo; {face_count} faces",
        at_most=1.3,
    )
    detail = f"{one_core:.0f} ms / {two_cores:.0f} ms a photo"
    yield Ratio("index on one core / on two", one_core / two_cores, detail, at_least=1.7)
    return one_core / 1000 * PHOTO_COUNT / face_count


def measure_clustering(directory: Path, seconds_per_face: float) -> Iterator[Ratio]:
    build_synthetic_library(directory / "warmup.gallery", 300)
    seconds, megabytes = [], []
    for face_count in FACE_COUNTS:
        library = SyntheticLibrary(directory / f"{face_count}.gallery", face_count)
        library.add_photos(face_count // FACES_PER_PHOTO, with_labels=True)
        copy = Gallery(shutil.copy(library.path, directory / "copy.gallery"))
        seconds.append(measure_update(library))
        tracemalloc.start()
        update_library(copy._context, may_recluster=True)
        megabytes.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    name = "clustering and naming 100,000 faces / 10,000"
    detail = f"{seconds[1]:.1f} s / {seconds[0]:.2f} s"
    yield Ratio(f"{name}, time", seconds[1] / seconds[0], detail, at_most=15)
    detail = f"{megabytes[1]:.0f} MB / {megabytes[0]:.0f} MB, peak allocation"
    yield Ratio(f"{name}, memory", megabytes[1] / megabytes[0], detail, at_most=10)
    scan_seconds = seconds_per_face * FACE_COUNTS[1]
    detail = f"{seconds[1]:.1f} s / {scan_seconds:.0f} s, extrapolated from the photos above"
    name = "clustering and naming 100,000 faces / scanning them"
    yield Ratio(name, seconds[1] / scan_seconds, detail, at_most=0.1)

    add_times = []
    for _ in range(3):
        library.add_photos(50)
        add_times.append(measure_update(library))
    add_seconds = float(np.median(add_times))
    detail = f"{add_seconds:.2f} s / {seconds[1]:.1f} s"
    yield Ratio(
        "adding 50 photos / clustering anew", add_seconds / seconds[1], detail, at_most=0.05
    )

    people = Gallery(library.path).library.list_people()
    person = max(people, key=lambda person: person.face_count)
    search_seconds = measure_command("search", library.path, "--person", person.name)
    people_seconds = measure_command("people", library.path)
    detail = (
        f"{search_seconds:.2f} s / {people_seconds:.2f} s; {person.face_count} faces of one person"
    )
    yield Ratio("search / people", search_seconds / people_seconds, detail, at_most=2)


def measure_update(library: SyntheticLibrary) -> float:
    return measure_min_time(lambda: update_library(library.context, may_recluster=True), 1)


def measure_command(*arguments: object) -> float:
    command, times = [sys.executable, *SPARSEFACE, *map(str, arguments), "--json"], []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)
