"""Corrupt one byte at a time in two galleries and a scan cache, and classify the effects.

python -m benchmarks.reliability.byte_flips [FLIP_COUNT]

Needs the face networks. The exit code is 1 after a wrong result or an unhandled exception.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from PIL import Image

from sparseface import Gallery
from tests.support.byte_flips import (
    Outcome,
    make_gallery_operations,
    make_library_operations,
    run_byte_flips,
)
from tests.support.orl_faces import compose_people, create_people_directory, get_image_paths

PROBES = [*get_image_paths("Ada", 5), *get_image_paths("Cy", 5), *get_image_paths("Eve", 5)]


def generate_cases(directory):
    """Yield the name, path, operations and fraction of the flips for each file."""
    people_directory = create_people_directory(directory / "people", numbers=(1, 2))
    (photo_directory := directory / "photos").mkdir()
    for number in 5, 6:
        photo = compose_people(("Ada", number), ("Eve", number), ("Ben", number), ("Gus", number))
        Image.fromarray(photo).save(photo_directory / f"{number}.png")

    open_gallery = partial(Gallery, directory / "aligned.gallery")
    open_gallery(aligned=True).enroll_people(people_directory)
    operations = make_gallery_operations(open_gallery, PROBES)
    yield "Gallery of aligned crops", open_gallery().path, operations, 0.3

    gallery = Gallery(directory / "photos.gallery")
    gallery.enroll_people(people_directory)
    cache_path = directory / "scan.cache"

    def find_names():
        answers = gallery.find(photo_directory, cache=cache_path)
        return [(answer.file, answer.face, answer.name) for answer in answers]

    find_names()
    yield "Scan cache", cache_path, [find_names], 0.3

    gallery.library.index(photo_directory)
    unnamed_face = next(face for face in gallery.library.search() if face.name is None)
    gallery.library.label("Zoe", detections=[unnamed_face.id])
    open_gallery = partial(Gallery, gallery.path)
    operations = make_library_operations(open_gallery) + make_gallery_operations(
        open_gallery, PROBES[:2]
    )
    yield "Gallery of photos, with a library", gallery.path, operations, 0.4


def main(flip_count):
    headings = [
        "File",
        "Flips",
        *(outcome.name.replace("_", " ").capitalize() for outcome in Outcome),
    ]
    print("|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
    all_failures = []
    with tempfile.TemporaryDirectory() as directory:
        for name, path, operations, fraction in generate_cases(Path(directory)):
            counts, failures = run_byte_flips(path, operations, round(fraction * flip_count))
            row = [name, counts.total(), *(counts[outcome] for outcome in Outcome)]
            print("|", " | ".join(map(str, row)), "|", flush=True)
            all_failures += [f"{name}: {failure}" for failure in failures]
    print(*all_failures, sep="\n")
    return int(bool(all_failures))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000))
