"""Eight clients identify while another repeatedly enrolls and removes one person.

    python -m benchmarks.reliability.soak DATA [--seconds 60] [--photos]

The gallery has two consistent states: with that person and without. Every answer must equal,
residuals included, the answer of an idle server in one of them.
"""

import argparse
import statistics
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.speed.http_client import ServerProcess, encode_multipart, read_uploads, run_server
from sparseface import Gallery

CLIENT_COUNT = 8
PERMANENT_IDENTITY_COUNT = 20
MAX_MEMORY_GROWTH = 1.05
WRITE_INTERVAL_SECONDS = 0.1
TRANSIENT_PERSON_PATH = "/api/people/transient"


class SoakTest:
    def __init__(
        self, server: ServerProcess, transient_paths: list[Path], permanent_paths: list[Path]
    ) -> None:
        self.server = server
        enrollment_body = encode_multipart(read_uploads(transient_paths[:4]))
        self.writes = [("enrolled", "POST", enrollment_body), ("removed", "DELETE", ())]
        self.requests = [
            (f"/api/identify?explain={explain}", *encode_multipart(read_uploads(paths[4:6])))
            for paths in (transient_paths, permanent_paths)
            for explain in ("false", "true")
        ]
        self.expected_answers: dict[str, list[Any]] = {}
        with server.connect() as client:
            for state, method, body in self.writes:
                client.request_json(method, TRANSIENT_PERSON_PATH, *body)
                self.expected_answers[state] = [
                    client.request_json("POST", *request) for request in self.requests
                ]

    def run_reader(self, first_index: int, deadline: float) -> Counter[str]:
        """Identify until `deadline`, and count the answers by the state that they match."""
        state_counts: Counter[str] = Counter()
        with self.server.connect() as client:
            while time.monotonic() < deadline:
                index = (first_index + state_counts.total()) % len(self.requests)
                answer = client.request_json("POST", *self.requests[index])
                matching_states = (
                    state
                    for state, expected in self.expected_answers.items()
                    if _is_same_answer(answer, expected[index])
                )
                state_counts[next(matching_states, "inconsistent")] += 1
        return state_counts

    def run_writer(self, deadline: float) -> int:
        """Alternate enrollment and removal until `deadline`, and return the number of writes."""
        write_count, writes = 0, cycle(self.writes)
        with self.server.connect() as client:
            while time.monotonic() < deadline:
                state, method, body = next(writes)
                client.request_json(method, TRANSIENT_PERSON_PATH, *body)
                answer = client.request_json("POST", *self.requests[0])
                if not _is_same_answer(answer, self.expected_answers[state][0]):
                    raise RuntimeError(f"the answer after {method} is stale")
                write_count += 1
                time.sleep(WRITE_INTERVAL_SECONDS)
        return write_count


def _is_same_answer(first: Any, second: Any) -> bool:
    def get_labels(answer: Any) -> list[Any]:
        atoms = answer["explanation"]["panels"]["carriers"] if "explanation" in answer else {}
        items = (*answer["candidates"], *atoms.get("items", ()))
        return [answer["status"], answer["name"], *(item["name"] for item in items)]

    def get_scores(answer: Any) -> list[float]:
        return [answer["threshold"], *(candidate["residual"] for candidate in answer["candidates"])]

    return get_labels(first) == get_labels(second) and np.allclose(
        get_scores(first), get_scores(second), 1e-5
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the directory that contains orl/")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--photos", action="store_true", help="use the face networks")
    options = parser.parse_args()
    directories = sorted((options.data / "orl").glob("s*"))[: PERMANENT_IDENTITY_COUNT + 1]
    transient_paths, *people = (sorted(directory.glob("*.pgm")) for directory in directories)

    with tempfile.TemporaryDirectory() as directory:
        gallery = Gallery(Path(directory, "soak.gallery"), aligned=not options.photos)
        gallery.enroll_people({paths[0].parent.name: paths[:4] for paths in people})
        with run_server(gallery.path) as server, ThreadPoolExecutor(CLIENT_COUNT + 1) as pool:
            soak_test = SoakTest(server, transient_paths, people[0])
            process, memory_samples = psutil.Process(server.pid), []
            deadline = time.monotonic() + options.seconds
            writer = pool.submit(soak_test.run_writer, deadline)
            readers = [
                pool.submit(soak_test.run_reader, index, deadline) for index in range(CLIENT_COUNT)
            ]
            while time.monotonic() < deadline:
                memory_samples.append(process.memory_info().rss / 1e6)
                time.sleep(options.seconds / 120)
            # `result` raises if any status code was not 200.
            state_counts = sum((reader.result() for reader in readers), Counter())
            write_count = writer.result()

    quarters = [statistics.median(samples) for samples in np.array_split(memory_samples, 4)]
    print(f"{state_counts.total():,} answers during {write_count:,} writes, with no error")
    for state in (*soak_test.expected_answers, "inconsistent"):
        print(f"  {state}: {state_counts[state]:,}")
    print(f"Server memory by quarter: {', '.join(f'{size:.0f}' for size in quarters)} MB")
    # The first quarter is excluded: threads start and memory pools fill during it.
    is_memory_stable = quarters[3] <= MAX_MEMORY_GROWTH * quarters[1]
    saw_both_states = all(state_counts[state] for state in soak_test.expected_answers)
    if state_counts["inconsistent"] or not is_memory_stable or not saw_both_states:
        raise SystemExit("The soak test failed.")


if __name__ == "__main__":
    main()
