"""Changes to the gallery's people and faces within one transaction."""

import json
import os
from collections.abc import Iterable, Sequence
from functools import cached_property

from sparseface.errors import ConflictError
from sparseface.gallery.storage import library_hooks
from sparseface.gallery.storage.crops import compute_pixel_digest, encode_png
from sparseface.gallery.storage.enrollment_history import EnrollmentHistory
from sparseface.gallery.storage.names import make_name_key
from sparseface.gallery.storage.record_queries import RecordQueries, parse_face
from sparseface.gallery.storage.records import EnrolledFace, FaceLocation, Person
from sparseface.gallery.storage.schema import FACES
from sparseface.utils.typing import Array, UInt8Array


class GalleryRepository(RecordQueries):
    """The gallery's records, as seen by the transaction on `connection`."""

    @cached_property
    def history(self) -> EnrollmentHistory:
        return EnrollmentHistory(self.connection)

    def ensure_person(self, name: str) -> int:
        """Return the id of the person with this normalized name, who is added if new."""
        if (person_id := self.find_person_id(name)) is not None:
            return person_id
        query = "INSERT INTO people (name, name_key) VALUES (?, ?) RETURNING id"
        return int(self.connection.execute(query, [name, make_name_key(name)]).fetchone()[0])

    def rename_person(self, old: str, new: str, merge: bool) -> Person:
        person_id, target_id = self.get_person_id(old), self.find_person_id(new)
        if target_id is None:
            query = "UPDATE people SET name = ?, name_key = ? WHERE id = ?"
            self.connection.execute(query, [new, make_name_key(new), person_id])
        elif target_id != person_id:
            if not merge:
                raise ConflictError(
                    f"{new} is already in the gallery; if {old} is the same person, use merge=True"
                )
            FACES.verify_indexes(self.connection)
            query = "UPDATE faces SET person = ? WHERE person = ?"
            self.connection.execute(query, [target_id, person_id])
            library_hooks.merge_people(self.connection, person_id, target_id)
            self.history.record_merge(person_id, target_id)
            self.connection.execute("DELETE FROM people WHERE id = ?", [person_id])
        return Person(new, len(self.list_faces(new)))

    def remove_person(self, name: str) -> list[EnrolledFace]:
        FACES.verify_indexes(self.connection)
        person_id, faces = self.get_person_id(name), self.list_faces(name)
        self._record_removals(faces)
        library_hooks.remove_person(self.connection, person_id)
        self.connection.execute("DELETE FROM people WHERE id = ?", [person_id])
        self.request_vacuum()
        return faces

    def delete_unused_people(self, person_ids: Iterable[int]) -> None:
        """Delete those of the people who have no face, and whom the library does not need."""
        for person_id in filter(self._is_unused, set(person_ids)):
            self.connection.execute("DELETE FROM people WHERE id = ?", [person_id])

    def add_face(
        self, name: str, source: str, crop: UInt8Array, location: FaceLocation | None = None
    ) -> EnrolledFace:
        location = location or FaceLocation()
        source = source.encode(errors="backslashreplace").decode()
        file_path = None if location.file_path is None else os.fsencode(location.file_path)
        box = None if location.box is None else json.dumps([*map(float, location.box)])
        time = None if location.time is None else float(location.time)
        person_id, pixel_digest = self.ensure_person(name), compute_pixel_digest(crop)
        (face_id,) = self.connection.execute(
            "INSERT INTO faces (person, source, pixel_digest, file_path, file_digest, box, time) "
            "VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id",
            [person_id, source, pixel_digest, file_path, location.file_digest, box, time],
        ).fetchone()
        self.connection.execute("INSERT INTO crops VALUES (?, ?)", [face_id, encode_png(crop)])
        return parse_face(face_id, name, source, file_path, box, time)

    def remove_faces(self, face_ids: Iterable[int]) -> list[EnrolledFace]:
        """Delete faces at the user's request, so that enrollment does not restore them."""
        faces = self._get_faces(face_ids)
        person_ids = [self.get_person_id(face.name) for face in faces]
        self._record_removals(faces)
        library_hooks.remove_faces(self.connection, (face.id for face in faces))
        self.connection.executemany("DELETE FROM faces WHERE id = ?", [[face.id] for face in faces])
        self.delete_unused_people(person_ids)
        self.request_vacuum()
        return faces

    def delete_faces(self, face_ids: Iterable[int]) -> None:
        """Delete those of the faces that exist, and leave no record of a removal."""
        person_ids = []
        for face_id in face_ids:
            self.connection.execute("DELETE FROM enrollment_keys WHERE face = ?", [face_id])
            query = "DELETE FROM faces WHERE id = ? RETURNING person"
            person_ids += [row[0] for row in self.connection.execute(query, [face_id])]
        self.delete_unused_people(person_ids)

    def move_faces(
        self, face_ids: Iterable[int], name: str, updates_library: bool = True
    ) -> list[EnrolledFace]:
        faces = self._get_faces(face_ids)
        moved_faces = [face for face in faces if face.name != name]
        source_ids = {self.get_person_id(face.name) for face in moved_faces}
        target_id = self.ensure_person(name)
        if updates_library:
            library_hooks.move_faces(self.connection, (face.id for face in moved_faces), target_id)
        self.connection.executemany(
            "UPDATE faces SET person = ?, is_moved = 1 WHERE id = ?",
            [[target_id, face.id] for face in moved_faces],
        )
        # Moving all of a person's faces is a merge.
        for source_id in filter(self._is_unused, source_ids):
            self.history.record_merge(source_id, target_id)
        self.delete_unused_people([*source_ids, target_id])
        return [self.get_face(face.id) for face in faces]

    def set_descriptor(self, face_id: int, version: str, descriptor: Array) -> None:
        self.connection.execute(
            "INSERT OR REPLACE INTO descriptors VALUES (?, ?, ?, ?)",
            [face_id, version, descriptor.dtype.str, descriptor.tobytes()],
        )

    def _get_faces(self, face_ids: Iterable[int]) -> list[EnrolledFace]:
        return list(dict.fromkeys(map(self.get_face, face_ids)))

    def _record_removals(self, faces: Sequence[EnrolledFace]) -> None:
        query = "SELECT person, pixel_digest, file_digest FROM faces WHERE id = ?"
        for face in faces:
            person_id, *digests = self.connection.execute(query, [face.id]).fetchone()
            self.history.record_removal(person_id, filter(None, digests))

    def _is_unused(self, person_id: int) -> bool:
        query = "SELECT 1 FROM faces WHERE person = ?"
        has_face = self.connection.execute(query, [person_id]).fetchone()
        return not has_face and not library_hooks.is_person_referenced(self.connection, person_id)
