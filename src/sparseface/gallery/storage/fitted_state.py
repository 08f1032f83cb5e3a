"""Persistence of the fitted recognizer, so that identification needs no fitting."""

import json
import sqlite3
from collections.abc import Iterator

import numpy as np

from sparseface.gallery.storage.connection import is_damage_error
from sparseface.gallery.storage.schema import FIT, FIT_CHUNKS
from sparseface.utils.typing import NamedArrays

# An unchanged chunk is not rewritten, so storing an array that only grew is cheap.
CHUNK_BYTES = 2**20


def read_fitted_state(
    connection: sqlite3.Connection, version: str
) -> tuple[NamedArrays, int] | None:
    """Read the arrays and their face count. Returns None if they are stale or damaged."""
    try:
        query = f"SELECT layout, face_count FROM {FIT.verified} WHERE version = ?"
        if not (row := connection.execute(query, [version]).fetchone()):
            return None
        layout = json.loads(row[0])
        arrays = {name: np.zeros(shape, dtype) for name, (dtype, shape) in layout.items()}
        missing_chunks = dict(_iterate_chunks(arrays))
        query = f"SELECT array, start, bytes FROM {FIT_CHUNKS.verified}"
        for name, start, data in connection.execute(query):
            if len(chunk := missing_chunks.pop((name, start), memoryview(b""))) != len(data):
                return None
            chunk[:] = data
    except sqlite3.DatabaseError as error:
        if is_damage_error(error):
            return None
        raise
    return None if missing_chunks else (arrays, row[1])


def write_fitted_state(
    connection: sqlite3.Connection, version: str, arrays: NamedArrays, face_count: int
) -> None:
    """Replace the stored state with `arrays`, which cover the first `face_count` faces."""
    layout = json.dumps({name: (array.dtype.str, array.shape) for name, array in arrays.items()})
    connection.execute("DELETE FROM fit")
    connection.execute("INSERT INTO fit VALUES (?, ?, ?)", [version, face_count, layout])
    stale_chunks = set(connection.execute("SELECT array, start FROM fit_chunks"))
    for key, chunk in _iterate_chunks(arrays):
        stale_chunks.discard(key)
        connection.execute(
            "INSERT INTO fit_chunks VALUES (?, ?, ?) ON CONFLICT DO UPDATE "
            "SET bytes = excluded.bytes WHERE bytes != excluded.bytes",
            [*key, chunk],
        )
    connection.executemany("DELETE FROM fit_chunks WHERE array = ? AND start = ?", stale_chunks)


def delete_fitted_state(connection: sqlite3.Connection) -> None:
    """Delete the stored state, whether or not it is intact."""
    connection.executescript("DELETE FROM fit; DELETE FROM fit_chunks;")


def _iterate_chunks(arrays: NamedArrays) -> Iterator[tuple[tuple[str, int], memoryview]]:
    for name, array in arrays.items():
        data = np.ravel(array).view(np.uint8).data
        for start in range(0, len(data), CHUNK_BYTES):
            yield (name, start), data[start : start + CHUNK_BYTES]
