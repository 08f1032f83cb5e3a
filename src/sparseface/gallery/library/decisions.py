"""The user's decisions about faces, and their effect on the detections."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any

from sparseface.errors import NotFoundError
from sparseface.gallery.library.results import LabelSource
from sparseface.gallery.storage.library_hooks import IDS, delete_detections, encode_ids
from sparseface.gallery.storage.library_schema import LIBRARY_DECISIONS, LIBRARY_UNDO
from sparseface.gallery.storage.repository import GalleryRepository
from sparseface.gallery.storage.scan_schema import SCAN_FACES, SCAN_FILES


class DecisionKind(StrEnum):
    """The values of `library_decisions.kind`, which the schema describes."""

    LABEL = auto()
    REJECT = auto()
    IGNORE = auto()
    GROUP = auto()
    REMOVE = auto()
    XMP = auto()


@dataclass
class DecisionWriter:
    """Changes decisions within one transaction, and records how to revert the change."""

    repository: GalleryRepository
    added_ids: list[int] = field(default_factory=list)
    # Kind, detection, name, source and value. An id would not outlast the person's last label.
    deleted_rows: list[tuple[Any, ...]] = field(default_factory=list)
    added_detections: list[int] = field(default_factory=list)
    _changed_detections: set[int] = field(default_factory=set)
    _changed_people: set[int] = field(default_factory=set)

    def label_faces(self, detections: Collection[int], person_id: int, source: LabelSource) -> None:
        """Label detections, replacing each decision that contradicts the label."""
        condition = "kind IN ('label', 'ignore') OR kind IS 'reject' AND person IS ?"
        self.delete_decisions(detections, condition, person_id)
        self.add_decisions(DecisionKind.LABEL, detections, person_id, source)

    def reject_faces(self, detections: Collection[int], person_id: int) -> None:
        """Record that the detections are not this person."""
        self.delete_decisions(detections, "kind IN ('label', 'reject') AND person IS ?", person_id)
        self.add_decisions(DecisionKind.REJECT, detections, person_id)

    def ignore_faces(self, detections: Collection[int]) -> None:
        """Hide detections."""
        self.delete_decisions(detections, "kind IN ('label', 'ignore')")
        self.add_decisions(DecisionKind.IGNORE, detections)

    def group_faces(self, detections: Collection[int]) -> None:
        """Keep the detections in one cluster, apart from every other group."""
        query = "SELECT seq + 1 FROM sqlite_sequence WHERE name = 'library_decisions'"
        (group,) = self.repository.connection.execute(query).fetchone() or [1]
        self.delete_decisions(detections, "kind IS 'group'")
        self.add_decisions(DecisionKind.GROUP, detections, value=group)

    def add_decisions(
        self,
        kind: DecisionKind,
        detections: Collection[int],
        person_id: int | None = None,
        source: LabelSource | None = None,
        value: int | None = None,
    ) -> None:
        """Add one decision to each detection."""
        rows = self.repository.connection.execute(
            "INSERT INTO library_decisions "
            "SELECT NULL, ?, digest, box, time, pixel_digest, scan_faces.id, ?, ?, ? "
            f"FROM {SCAN_FACES.verified} CROSS JOIN {SCAN_FILES.verified} ON scan_files.id = file "
            f"WHERE scan_faces.id IN {IDS} RETURNING id",
            [kind, person_id, source, value, encode_ids(detections)],
        )
        self.added_ids += [decision_id for (decision_id,) in rows]
        if kind is not DecisionKind.XMP:
            self._changed_detections.update(detections)
        if person_id:
            self._changed_people.add(person_id)

    def delete_decisions(self, detections: Iterable[int], condition: str, *values: int) -> None:
        """Delete the decisions about `detections` that satisfy the SQL `condition`."""
        self._delete_rows(f"detection IN {IDS} AND ({condition})", encode_ids(detections), *values)

    def apply_changes(self, *, is_undoable: bool = False) -> None:
        """Update the changed detections. Call it last."""
        connection = self.repository.connection
        apply_decisions(connection, self._changed_detections)
        query = f"DELETE FROM library_templates WHERE person IN {IDS}"
        connection.execute(query, [encode_ids(self._changed_people)])
        if is_undoable:
            record = json.dumps([self.added_ids, self.deleted_rows, self.added_detections])
            connection.execute("DELETE FROM library_undo")
            connection.execute("INSERT INTO library_undo VALUES (?)", [record])
        self.repository.delete_unused_people(self._changed_people)

    def undo_last_change(self) -> None:
        """Revert the last undoable change."""
        connection = self.repository.connection
        row = connection.execute(f"SELECT record FROM {LIBRARY_UNDO.verified}").fetchone()
        if row is None:
            raise NotFoundError("there is no decision to undo")
        connection.execute("DELETE FROM library_undo")
        added_ids, deleted_rows, added_detections = json.loads(row[0])
        # Clustering never divides a cluster by itself, so the merged ones are dissolved.
        connection.execute(
            "DELETE FROM library_clusters WHERE id IN (SELECT cluster FROM library_decisions "
            "JOIN library_faces ON library_faces.id = detection "
            f"WHERE kind = 'group' AND library_decisions.id IN {IDS})",
            [encode_ids(added_ids)],
        )
        self._delete_rows(f"library_decisions.id IN {IDS}", encode_ids(added_ids))
        for kind, detection, name, source, value in deleted_rows:
            person_id = name and self.repository.ensure_person(name)
            if kind == DecisionKind.LABEL:
                self.label_faces([detection], person_id, source)
            else:
                self.add_decisions(DecisionKind(kind), [detection], person_id, source, value)
        if added_detections:
            delete_detections(connection, added_detections)
            self.repository.request_vacuum()

    def _delete_rows(self, condition: str, *values: str | int) -> None:
        connection = self.repository.connection
        rows = connection.execute(
            "SELECT id, person, kind, detection, "
            "(SELECT name FROM people WHERE people.id = person), source, value "
            f"FROM {LIBRARY_DECISIONS.verified} WHERE {condition}",
            values,
        ).fetchall()
        query = f"DELETE FROM library_decisions WHERE id IN {IDS}"
        connection.execute(query, [encode_ids(row[0] for row in rows)])
        self.deleted_rows += [row[2:] for row in rows]
        self._changed_people.update(row[1] for row in rows if row[1])
        self._changed_detections.update(row[3] for row in rows if row[3] and row[2] != "xmp")


def apply_decisions(connection: sqlite3.Connection, detections: Collection[int]) -> None:
    """Copy the labels of `detections` into `library_faces`, and mark their clusters as stale."""
    if not detections:
        return
    ids = [encode_ids(detections)]
    decisions = f"{LIBRARY_DECISIONS.verified} WHERE detection = library_faces.id AND +kind ="
    connection.execute(
        "UPDATE library_faces SET "
        f"(person, label_source) = (SELECT person, source FROM {decisions} 'label'), "
        f"is_ignored = EXISTS (SELECT 1 FROM {decisions} 'ignore') WHERE id IN {IDS}",
        ids,
    )
    selected_faces = f"FROM library_faces WHERE id IN {IDS}"
    connection.execute(
        f"UPDATE library_clusters SET is_stale = 1 WHERE id IN (SELECT cluster {selected_faces})",
        ids,
    )
    connection.execute(
        f"DELETE FROM library_templates WHERE person IN (SELECT person {selected_faces})", ids
    )
    connection.execute("UPDATE library_state SET is_stale = 1")


def select_detections(
    connection: sqlite3.Connection, clusters: Sequence[int], detections: Sequence[int]
) -> list[int]:
    """Resolve ids to detections, raising `NotFoundError` if one is stale."""
    selected = list(detections)
    for cluster in clusters:
        query = "SELECT id FROM library_faces WHERE cluster = ? AND is_ignored = 0"
        if not (members := connection.execute(query, [cluster]).fetchall()):
            raise NotFoundError(f"the library has no cluster {cluster}; list the clusters again")
        selected += [detection for (detection,) in members]
    query = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT id FROM library_faces)"
    if unknown_row := connection.execute(query, [encode_ids(detections)]).fetchone():
        raise NotFoundError(f"the library has no detection {unknown_row[0]}")
    return list(dict.fromkeys(selected))


def include_duplicates(connection: sqlite3.Connection, detections: Iterable[int]) -> list[int]:
    """Add the same faces in copies of the files that differ only in metadata."""
    rows = connection.execute(
        "SELECT DISTINCT copy.id FROM scan_faces AS face JOIN scan_faces AS copy "
        "ON copy.pixel_digest = face.pixel_digest AND copy.box = face.box "
        f"AND (copy.id = face.id OR copy.file != face.file) WHERE face.id IN {IDS}",
        [encode_ids(detections)],
    )
    return [detection for (detection,) in rows]
