"""Seeded single-byte corruption of a file, and classification of its effect."""

from collections import Counter
from enum import IntEnum, auto

import numpy as np

from sparseface.errors import SparsefaceError

PAGE_SIZE = 4096


class Outcome(IntEnum):
    """In order of severity."""

    UNCHANGED = auto()
    REPORTED = auto()
    OMITTED_ITEMS = auto()
    WRONG_RESULT = auto()
    UNHANDLED_EXCEPTION = auto()


def sample_offsets(contents, count, rng):
    """Sample offsets by page, and then among the page's nonzero bytes.

    Uniform offsets would nearly all hit blobs and free space. Half of these are in pages of
    records, indexes and the schema, and half of those in a page's header and cell pointers.
    """
    pages = np.frombuffer(contents, np.uint8).reshape(-1, PAGE_SIZE)
    is_tree_page = np.isin(pages[:, 0], (2, 5, 10, 13))
    is_tree_page[0] = True
    offsets = []
    for index in range(count):
        if index % 2:
            page = rng.choice(np.flatnonzero(is_tree_page))
            candidates = (
                np.flatnonzero(pages[page])
                if index % 4 == 1
                else np.arange(128 if page == 0 else 32)
            )
            offsets.append(int(page * PAGE_SIZE + rng.choice(candidates)))
        else:
            offsets.append(int(rng.integers(len(contents))))
    return offsets


def classify_operation(operation, expected):
    try:
        result = operation()
    except SparsefaceError as error:
        return Outcome.REPORTED, error
    except Exception as error:
        return Outcome.UNHANDLED_EXCEPTION, error
    if result == expected:
        return Outcome.UNCHANGED, result
    is_subset = Counter(result) < Counter(expected)
    return Outcome.OMITTED_ITEMS if is_subset else Outcome.WRONG_RESULT, result


def run_byte_flips(path, operations, count, seed=0):
    """Corrupt one byte of `path` at a time, and compare each operation with its intact result.

    Returns the count of each trial's worst outcome, and a description of each failure.
    """
    contents, rng = path.read_bytes(), np.random.default_rng(seed)
    expected_results = [operation() for operation in operations]
    counts, failures = Counter(), []
    for offset in sample_offsets(contents, count, rng):
        corrupted = bytearray(contents)
        corrupted[offset] ^= (mask := int(rng.choice([1 << rng.integers(8), rng.integers(1, 256)])))
        for suffix in "-journal", "-wal", "-shm":
            path.with_name(path.name + suffix).unlink(missing_ok=True)
        path.write_bytes(corrupted)
        worst_outcome = Outcome.UNCHANGED
        for operation, expected in zip(operations, expected_results, strict=True):
            outcome, result = classify_operation(operation, expected)
            worst_outcome = max(worst_outcome, outcome)
            if outcome >= Outcome.WRONG_RESULT:
                name = operation.__name__
                failures.append(f"offset {offset}, mask {mask}, {name}: {result!r:.300}")
        counts[worst_outcome] += 1
    path.write_bytes(contents)
    return counts, failures


def make_gallery_operations(open_gallery, probes):
    """Build operations that read every name, and then remove a person."""

    def identify_probes():
        return [answer.name for answer in open_gallery().identify_each(probes)]

    def list_people():
        return [person.name for person in open_gallery().people()]

    def list_faces():
        # Without ids: a face that the library enrolled gets a new one if its file is rescanned.
        return [(face.name, face.source, face.box) for face in open_gallery().faces()]

    def explain_answer():
        explanation = open_gallery().identify(probes[0], explain=True).explanation
        return [(support.face, support.crop.tobytes()) for support in explanation.carriers]

    def remove_person():
        return {face.name for face in open_gallery().remove("Ben")}

    return [identify_probes, list_people, list_faces, explain_answer, remove_person]


def make_library_operations(open_gallery):
    """Build operations that read the library's names, before and after indexing again."""

    def search_library():
        return sorted((face.file, face.name or "") for face in open_gallery().library.search())

    def index_and_search_library():
        open_gallery().library.index()
        return search_library()

    return [search_library, index_and_search_library]
