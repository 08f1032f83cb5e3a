"""The page's list requests on a library of 100,000 faces, against one of 1,000.

The embeddings are synthetic. Both servers return the same number of items: a page of 60, or as many
as the shorter list has. The time is the round trip on a keep-alive connection.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.datasets.synthetic_library import build_synthetic_library
from benchmarks.speed.harness import Ratio, measure_min_time
from benchmarks.speed.http_client import ApiClient, run_server
from sparseface import Gallery

FACE_COUNTS = 1_000, 100_000
PAGE_SIZE = 60
ROUND_COUNT = 30


def measure_ratios(data_directory: Path) -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, f"{count}.gallery") for count in FACE_COUNTS]
        for path, face_count in zip(paths, FACE_COUNTS, strict=True):
            build_synthetic_library(path, face_count)
        yield from compare_libraries(*paths)


def compare_libraries(small_path: Path, large_path: Path) -> Iterator[Ratio]:
    small_urls, large_urls = _list_urls(Gallery(small_path)), _list_urls(Gallery(large_path))
    with (
        run_server(small_path) as small_server,
        run_server(large_path) as large_server,
        small_server.connect() as small_client,
        large_server.connect() as large_client,
    ):
        for label in small_urls:
            requests = [(small_client, small_urls[label]), (large_client, large_urls[label])]
            item_count = min(_count_items(client, url) for client, url in requests)
            suffix = f"&limit={item_count}" if item_count else ""
            calls = [partial(client.request_json, "GET", url + suffix) for client, url in requests]
            timings = [[measure_min_time(call, 1) for call in calls] for _ in range(ROUND_COUNT)]
            small_time, large_time = map(min, zip(*timings, strict=True))
            yield Ratio(
                f"{label}, 100,000 / 1,000 faces",
                large_time / small_time,
                f"{large_time * 1e3:.1f} ms against {small_time * 1e3:.1f} ms; {item_count} items",
                at_most=2,
            )


def _count_items(client: ApiClient, url: str) -> int:
    body = client.request_json("GET", f"{url}&limit={PAGE_SIZE}")
    return len(body if isinstance(body, list) else body.get("items", ()))


def _list_urls(gallery: Gallery) -> dict[str, str]:
    library = gallery.library
    people = sorted(library.list_people(), key=lambda person: -person.face_count)
    first_name, second_name = (person.name for person in people[:2])
    file_count = library.get_summary().file_count
    requests = {
        "status": ("status", {}),
        "clusters": ("library/clusters", {}),
        "clusters, halfway": (
            "library/clusters",
            {"min_size": 1, "after": library.list_clusters(1, limit=file_count // 4).next_cursor},
        ),
        "suggestions": ("library/suggestions", {}),
        "faces of a cluster": ("library/faces", {"cluster": library.list_clusters(limit=1)[0].id}),
        "faces of a person": ("library/faces", {"name": first_name}),
        "photos": ("library/files", {}),
        "photos, halfway": (
            "library/files",
            {"after": library.list_files(limit=file_count // 2).next_cursor},
        ),
        "photos of a person": ("library/files", {"person": first_name}),
        "photos of two people": ("library/files", {"person": [first_name, second_name]}),
        "people": ("profiles", {}),
        "people, searched": ("profiles", {"query": gallery.people()[-1].name}),
        "name suggestions": ("people", {"query": "per"}),
    }
    return {
        label: f"/api/{path}?{urlencode(query, doseq=True)}"
        for label, (path, query) in requests.items()
    }
