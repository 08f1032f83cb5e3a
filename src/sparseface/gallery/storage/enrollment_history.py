"""Salted hashes of enrolled and removed images, by which enrollment preserves corrections."""

import hashlib
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from sparseface.gallery.storage.records import EnrollmentRecord
from sparseface.gallery.storage.schema import (
    CONFIGURATION,
    ENROLLMENT_KEYS,
    FACES,
    MERGED_PEOPLE,
    PEOPLE,
)
from sparseface.gallery.storage.tables import ChecksumError


def compute_enrollment_key(salt: bytes, digest: bytes, label: str) -> bytes:
    """Hash an image's digest with its label. The hash is part of the file format."""
    return hashlib.blake2b(digest + label.encode(), key=salt, digest_size=16).digest()


@dataclass(frozen=True)
class EnrollmentHistory:
    """The enrollment keys, as seen by the transaction on `connection`."""

    connection: sqlite3.Connection

    @cached_property
    def salt(self) -> bytes:
        row = self.connection.execute(f"SELECT salt FROM {CONFIGURATION.verified}").fetchone()
        if row is None:
            raise ChecksumError(CONFIGURATION.name)
        return bytes(row[0])

    def load_keys(self) -> set[bytes]:
        keys = {
            key for (key,) in self.connection.execute(f"SELECT key FROM {ENROLLMENT_KEYS.verified}")
        }
        ENROLLMENT_KEYS.verify_row_count(self.connection, len(keys))
        return keys

    def find_record(self, key: bytes | None) -> EnrollmentRecord | None:
        row = self.connection.execute(
            f"SELECT name, is_moved FROM {ENROLLMENT_KEYS.verified} "
            f"LEFT JOIN {FACES.verified} ON faces.id = face "
            f"LEFT JOIN {PEOPLE.verified} ON people.id = person WHERE key = ?",
            [key],
        ).fetchone()
        return EnrollmentRecord(row[0], bool(row[1])) if row else None

    def add_key(self, key: bytes, face_id: int | None) -> None:
        query = "INSERT OR REPLACE INTO enrollment_keys VALUES (?, ?)"
        self.connection.execute(query, [key, face_id])

    def record_removal(self, person_id: int, digests: Iterable[bytes]) -> None:
        for digest in digests:
            self.add_key(self._compute_removal_key(person_id, digest), None)

    def record_merge(self, source_id: int, target_id: int) -> None:
        """Make the removals from `source_id` apply to `target_id`."""
        query = "UPDATE merged_people SET person = ? WHERE person = ?"
        self.connection.execute(query, [target_id, source_id])
        self.connection.execute("INSERT INTO merged_people VALUES (?, ?)", [source_id, target_id])

    def was_removed_from(self, person_id: int, digest: bytes) -> bool:
        """Check whether a crop or a file was removed from a person, before a merge too."""
        query = f"SELECT id FROM {MERGED_PEOPLE.verified} WHERE person = ?"
        person_ids = [person_id, *(row[0] for row in self.connection.execute(query, [person_id]))]
        keys = (self._compute_removal_key(person_id, digest) for person_id in person_ids)
        return any(map(self.find_record, keys))

    def _compute_removal_key(self, person_id: int, digest: bytes) -> bytes:
        # No name contains a line break, so this key cannot collide with a label's.
        return compute_enrollment_key(self.salt, digest, f"\n{person_id}")
