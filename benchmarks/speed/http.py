"""Identification over HTTP against the same call in Python, both given the files' bytes.

The HTTP time is the round trip to another process on a keep-alive connection, with the response
parsed. Photos need the two networks, from SPARSEFACE_MODELS or the hub.
"""

import statistics
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks.speed.harness import Ratio, measure_min_time
from benchmarks.speed.http_client import encode_multipart, read_uploads, run_server
from sparseface import Gallery

IDENTITY_COUNT = 40
ROUND_COUNT = 15
SECONDS_PER_ROUND = 0.1


def measure_ratios(data_directory: Path) -> Iterator[Ratio]:
    orl_directories = sorted((data_directory / "orl").glob("s*"))
    crops = {directory.name: sorted(directory.glob("*.pgm")) for directory in orl_directories}
    yield from _measure_overhead("crop", crops, enrolled_count=5, view_counts=(1, 5), aligned=True)
    lfw_directories = sorted((data_directory / "lfw" / "known").iterdir())[:IDENTITY_COUNT]
    photos = {directory.name: sorted(directory.glob("*.jpg")) for directory in lfw_directories}
    yield from _measure_overhead("photo", photos, 2, view_counts=(1, 3), aligned=False)


def _measure_overhead(
    image_kind: str,
    people: dict[str, list[Path]],
    enrolled_count: int,
    view_counts: Sequence[int],
    aligned: bool,
) -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as directory:
        gallery = Gallery(Path(directory, "people.gallery"), aligned=aligned)
        gallery.enroll_people({name: paths[:enrolled_count] for name, paths in people.items()})
        probe_paths = next(iter(people.values()))[enrolled_count:]
        with run_server(gallery.path) as server, server.connect() as client:
            for view_count in view_counts:
                uploads = read_uploads(probe_paths[:view_count])
                call_python = partial(gallery.identify, uploads)
                body = encode_multipart(uploads)
                call_http = partial(client.request_json, "POST", "/api/identify", *body)
                assert call_python().name == call_http()["name"]
                # Interleaved, so that background load affects both equally.
                repeats = 1 + int(SECONDS_PER_ROUND / measure_min_time(call_python))
                timings = [
                    [measure_min_time(function, repeats) for function in (call_http, call_python)]
                    for _ in range(ROUND_COUNT)
                ]
                http_time, python_time = map(statistics.median, zip(*timings, strict=True))
                yield Ratio(
                    f"identify over HTTP / in Python, {view_count} {image_kind}"
                    + "s" * (view_count > 1),
                    http_time / python_time,
                    f"{http_time * 1e3:.1f} ms against {python_time * 1e3:.1f} ms; "
                    f"{len(people)} people",
                    at_most=1.3,
                )
