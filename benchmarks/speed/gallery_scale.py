"""Time to enroll one person in a gallery of 100,000 faces, relative to building that gallery.

The faces are synthetic: each person is a blend of two people of CMU PIE, image by image.
They are given as arrays, so no file is decoded. The ratio is lower for a gallery of photos,
since its build runs a network on every face.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.speed.harness import Ratio, measure_min_time
from sparseface import Gallery

FACE_COUNT = 100_000
FACES_PER_PERSON = 10


def measure_ratios(data_directory: Path) -> Iterator[Ratio]:
    with np.load(data_directory / "cmu_pie_5pose" / "pie_32x32.npz") as pie:
        images, labels = pie["images"], pie["labels"]
    images_by_subject = np.array([images[labels == label][:160] for label in np.unique(labels)])
    rng = np.random.default_rng(0)

    def make_person(face_count: int) -> np.ndarray:
        pair = rng.choice(len(images_by_subject), 2, replace=False)
        sources = images_by_subject[pair[:, None], rng.choice(160, face_count, replace=False)]
        weight, texture = rng.uniform(0.3, 0.7), rng.normal(1, 0.1, sources.shape[2:])
        blend = (weight * sources[0] + (1 - weight) * sources[1]) * texture
        return blend.clip(0, 255).astype(np.uint8)

    people = {
        f"person {n}": make_person(FACES_PER_PERSON) for n in range(FACE_COUNT // FACES_PER_PERSON)
    }
    new_person = make_person(FACES_PER_PERSON + 5)
    enrolled, views = new_person[:FACES_PER_PERSON], new_person[FACES_PER_PERSON:]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "large.gallery")

        def enroll_and_identify(faces: dict[str, np.ndarray]) -> None:
            # No state is shared between the steps, as between two commands.
            Gallery(path, aligned=True).enroll_people(faces)
            Gallery(path).identify(views)

        warmup_gallery = Gallery(
            Path(directory, "warmup_gallery.gallery"), aligned=True
        )  # Excludes compilation.
        warmup_gallery.enroll("new_person", enrolled)
        warmup_gallery.identify(views)
        build_seconds = measure_min_time(lambda: enroll_and_identify(people), repeats=1)
        add_seconds = measure_min_time(
            lambda: enroll_and_identify({"new_person": enrolled}), repeats=1
        )
    detail = f"{add_seconds:.1f} s / {build_seconds:.0f} s, with one answer; synthetic faces"
    yield Ratio(
        "one more person / building 100,000 faces", add_seconds / build_seconds, detail, at_most=0.1
    )
