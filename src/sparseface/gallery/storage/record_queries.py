"""Verified reads of people, faces, crops and descriptors within one transaction."""

import json
import os
from collections.abc import Iterator
from typing import Any
lazy import difflib

import numpy as np

from sparseface.errors import NotFoundError
from sparseface.gallery.storage.configuration_repository import ConfigurationRepository
from sparseface.gallery.storage.crops import compute_pixel_digest, decode_verified_png
from sparseface.gallery.storage.names import MAX_NAME_LENGTH, fold_name, make_name_key
from sparseface.gallery.storage.records import EnrolledFace, Person
from sparseface.gallery.storage.schema import DESCRIPTORS, FACES, PEOPLE
from sparseface.gallery.storage.tables import ChecksumError
from sparseface.gallery.storage.validation import MAX_ROW_ID, validate_integer, validate_limit
from sparseface.utils.typing import Array, IndexArray, UInt8Array

SELECT_FACES = (
    f"SELECT faces.id, name, source, file_path, box, time FROM {FACES.verified} "
    f"CROSS JOIN {PEOPLE.verified} ON people.id = person"
)


class RecordQueries(ConfigurationRepository):
    """The queries of `GalleryRepository`."""

    def get_summary(self) -> dict[str, Any]:
        status = self.get_status()
        return {
            "aligned": status.aligned,
            "features": status.features,
            "network": status.network,
            "n_faces": status.face_count,
            "people": [vars(person) for person in self.list_people()],
        }

    def list_people(
        self, query: str | None = None, limit: int | None = None, after: str | None = None
    ) -> list[Person]:
        # No name has more words than this, and SQLite limits the depth of an expression.
        words = make_name_key(query or "").split()[:MAX_NAME_LENGTH]
        rows = self.connection.execute(
            "SELECT name, (SELECT count(*) FROM faces WHERE person = people.id) "
            f"FROM {PEOPLE.verified} WHERE people.id IN (SELECT id FROM people WHERE name > ? "
            f"{'AND instr(name_key, ?) ' * len(words)}ORDER BY name LIMIT ?) ORDER BY +name",
            [(after or "").encode(errors="replace").decode(), *words, validate_limit(limit)],
        )
        people = [Person(*row) for row in rows]
        if not query and limit is None and not after:
            PEOPLE.verify_row_count(self.connection, len(set(people)))
        return people

    def find_person_id(self, name: str) -> int | None:
        query = f"SELECT id FROM {PEOPLE.verified} WHERE name = ?"
        row = self.connection.execute(query, [name]).fetchone()
        return int(row[0]) if row else None

    def has_person(self, name: str) -> bool:
        return self.find_person_id(name) is not None

    def get_person_id(self, name: str) -> int:
        if (person_id := self.find_person_id(name)) is not None:
            return person_id
        names = [person.name for person in self.list_people()]
        similar_name = self.find_name(name) or next(
            iter(difflib.get_close_matches(name, names)), ""
        )
        hint = f"; did you mean {similar_name}?" if similar_name else ""
        raise NotFoundError(f"the gallery has no person named {name}{hint}")

    def get_person(self, name: str) -> Person:
        query = "SELECT count(*) FROM faces WHERE person = ?"
        return Person(
            name, self.connection.execute(query, [self.get_person_id(name)]).fetchone()[0]
        )

    def find_name(self, name: str) -> str | None:
        """Return `name` if it exists, or else the oldest name that folds to the same."""
        if self.has_person(name):
            return name
        query = f"SELECT name FROM {PEOPLE.verified} WHERE name_key = ? ORDER BY id"
        rows = self.connection.execute(query, [make_name_key(name)]).fetchall()
        return next((str(other) for (other,) in rows if fold_name(other) == fold_name(name)), None)

    def list_faces(
        self, name: str | None = None, limit: int | None = None, after: int | None = None
    ) -> list[EnrolledFace]:
        query = f"{SELECT_FACES} WHERE faces.id > ?"
        values = [max(0, min(validate_integer("after", after or 0), MAX_ROW_ID))]
        if name is not None:
            query += " AND person = ?"
            values.append(self.get_person_id(name))
        values.append(validate_limit(limit))
        rows = self.connection.execute(f"{query} ORDER BY faces.id LIMIT ?", values)
        faces = [parse_face(*row) for row in rows]
        if name is None and limit is None and not after:
            FACES.verify_row_count(self.connection, len(set(faces)))
        return faces

    def get_face(self, face_id: int) -> EnrolledFace:
        face_id, query = validate_integer("face_id", face_id), f"{SELECT_FACES} WHERE faces.id = ?"
        if 0 < face_id <= MAX_ROW_ID and (
            row := self.connection.execute(query, [face_id]).fetchone()
        ):
            return parse_face(*row)
        raise NotFoundError(f"the gallery has no face {face_id}")

    def find_face_by_crop(self, crop: UInt8Array) -> EnrolledFace | None:
        query = f"{SELECT_FACES} WHERE pixel_digest = ?"
        row = self.connection.execute(query, [compute_pixel_digest(crop)]).fetchone()
        return parse_face(*row) if row else None

    def get_face_labels(self) -> tuple[tuple[str, ...], IndexArray, IndexArray]:
        """Return the names that have a face, the ascending face ids, and each face's name index."""
        rows = self.connection.execute(f"SELECT id, person FROM {FACES.verified} ORDER BY id")
        faces = np.fromiter(rows, [("id", np.int64), ("person", np.int64)])
        names = dict(self.connection.execute(f"SELECT id, name FROM {PEOPLE.verified}"))
        PEOPLE.verify_row_count(self.connection, len(names))
        FACES.verify_row_count(self.connection, len(faces))
        person_ids, labels = np.unique(faces["person"], return_inverse=True)
        if (np.diff(faces["id"]) <= 0).any() or not names.keys() >= set(person_ids.tolist()):
            raise ChecksumError(FACES.name)
        return tuple(names[person_id] for person_id in person_ids), faces["id"].copy(), labels

    def get_crop_png(self, face_id: int) -> bytes:
        return self._load_crop(self.get_face(face_id).id)[0]

    def get_crop(self, face_id: int) -> UInt8Array:
        return self._load_crop(self.get_face(face_id).id)[1]

    def iterate_descriptors(
        self, version: str, name: str | None = None
    ) -> Iterator[tuple[int, Array | None]]:
        """Yield (face id, descriptor) by ascending id. A stale or damaged descriptor is None."""
        query = (
            "SELECT faces.id, dtype, vector FROM faces LEFT JOIN descriptors "
            f"ON face = faces.id AND version = ? AND {DESCRIPTORS.is_intact}"
        )
        values: list[str | int] = [version]
        if name is not None:
            query += " WHERE person = ?"
            values.append(self.get_person_id(name))
        for face_id, dtype, data in self.connection.execute(f"{query} ORDER BY faces.id", values):
            yield face_id, None if data is None else np.frombuffer(data, dtype)

    def _load_crop(self, face_id: int) -> tuple[bytes, UInt8Array]:
        query = (
            "SELECT CAST(png AS BLOB), pixel_digest FROM crops JOIN faces ON id = face WHERE id = ?"
        )
        row = self.connection.execute(query, [face_id]).fetchone()
        if row is None or (crop := decode_verified_png(*row)) is None:
            raise ChecksumError("crops", f"face {face_id} must be removed and enrolled again")
        return row[0], crop


def parse_face(
    face_id: int, name: str, source: str, path: bytes | None, box: str | None, time: float | None
) -> EnrolledFace:
    """Convert a row of `SELECT_FACES`."""
    file = None if path is None else os.fsdecode(path)
    return EnrolledFace(face_id, name, source, file, tuple(json.loads(box)) if box else None, time)
