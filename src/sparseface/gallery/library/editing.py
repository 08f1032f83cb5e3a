"""The user's actions on faces, each in one transaction. `Library` documents them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sparseface.errors import ConflictError, InputError
from sparseface.gallery.acquisition.context import GalleryContext
from sparseface.gallery.library.decisions import (
    DecisionWriter,
    include_duplicates,
    select_detections,
)
from sparseface.gallery.library.locations import match_locations
from sparseface.gallery.library.missed_faces import add_detection
from sparseface.gallery.library.parameters import LIBRARY
from sparseface.gallery.library.queries import LibraryQueries
from sparseface.gallery.library.results import LabelSource
from sparseface.gallery.storage.library_hooks import IDS, encode_ids
from sparseface.io.directories import is_video
from sparseface.utils.boxes import Box


@dataclass(frozen=True)
class Selection:
    """Clusters and detections, with the number of faces that the caller expects them to have."""

    clusters: Sequence[int] = ()
    detections: Sequence[int] = ()
    expected_face_count: int | None = None


@dataclass(frozen=True)
class LibraryEditor:
    """Records decisions. The caller updates the clusters afterwards."""

    context: GalleryContext

    def label_faces(self, name: str, selection: Selection) -> int:
        with self._begin_action() as writer:
            detections = _resolve_selection(writer, selection)
            writer.label_faces(detections, _ensure_person(writer, name), LabelSource.USER)
        return len(detections)

    def reject_faces(self, name: str, selection: Selection) -> int:
        with self._begin_action() as writer:
            detections = _resolve_selection(writer, selection)
            name = writer.repository.find_name(name) or name
            writer.reject_faces(detections, writer.repository.get_person_id(name))
        return len(detections)

    def ignore_faces(self, selection: Selection) -> int:
        with self._begin_action() as writer:
            writer.ignore_faces(detections := _resolve_selection(writer, selection))
        return len(detections)

    def merge_clusters(self, clusters: Sequence[int]) -> list[int]:
        if len(set(clusters)) < 2:
            raise InputError(f"clusters={list(clusters)} must name at least two clusters")
        with self._begin_action() as writer:
            detections = _resolve_selection(writer, Selection(clusters))
            (person_count,) = writer.repository.connection.execute(
                "SELECT count(DISTINCT person) FROM library_decisions "
                f"WHERE kind = 'label' AND detection IN {IDS}",
                [encode_ids(detections)],
            ).fetchone()
            if person_count > 1:
                raise ConflictError(f"clusters={list(clusters)} are labeled as different people")
            writer.group_faces(_list_cluster_members(writer, detections))
        return detections

    def split_cluster(self, detections: Sequence[int]) -> list[int]:
        with self._begin_action() as writer:
            selected = _resolve_selection(writer, Selection(detections=detections))
            rows = writer.repository.connection.execute(
                "SELECT min(id) FROM library_faces "
                f"WHERE id IN {IDS} AND cluster NOT NULL GROUP BY cluster",
                [encode_ids(selected)],
            ).fetchall()
            if not rows:
                raise InputError(f"detections={list(detections)} are in no cluster")
            for (detection,) in rows:
                writer.group_faces(_list_cluster_members(writer, [detection]) - set(selected))
            writer.group_faces(selected)
        return selected

    def add_face(self, file_id: int, path: Path, box: Box, name: str, time: float | None) -> int:
        if len(box) != 4 or not all(map(math.isfinite, box)) or min(box[2:]) <= 0:
            raise InputError(f"box={box} must be (left, top, width, height), with a positive size")
        if is_video(path) != (time is not None) or not 0 <= (time or 0) < math.inf:
            raise InputError(f"time={time} must be seconds for a video, and None for a photo")
        reader = self.context.create_reader(max_crop_count=1)
        if reader.configuration.aligned:
            raise InputError("a box needs a gallery of photos, but this one holds aligned crops")
        face = reader.read_region(path, box, time)
        with self._begin_action() as writer:
            repository = writer.repository
            LibraryQueries(repository).get_file(file_id)
            matches = match_locations(
                repository.connection, file_id, [(box, time)], LIBRARY.min_same_box_iou
            )
            if not (detection := matches.get((box, time))):
                writer.added_detections.append(
                    detection := add_detection(repository, file_id, face)
                )
            writer.label_faces([detection], _ensure_person(writer, name), LabelSource.USER)
        return detection

    def undo_last_action(self) -> None:
        with self.context.store.begin_write() as repository:
            writer = DecisionWriter(repository)
            writer.undo_last_change()
            writer.apply_changes()

    @contextmanager
    def _begin_action(self) -> Iterator[DecisionWriter]:
        with self.context.store.begin_write() as repository:
            yield (writer := DecisionWriter(repository))
            writer.apply_changes(is_undoable=True)


def _ensure_person(writer: DecisionWriter, name: str) -> int:
    """Return the id of the person whom `name` means in any case or spacing, who may be new."""
    return writer.repository.ensure_person(writer.repository.find_name(name) or name)


def _resolve_selection(writer: DecisionWriter, selection: Selection) -> list[int]:
    if not selection.clusters and not selection.detections:
        raise InputError("clusters and detections are both empty")
    connection, expected_count = writer.repository.connection, selection.expected_face_count
    detections = select_detections(connection, selection.clusters, selection.detections)
    if expected_count not in (None, len(detections)):
        raise ConflictError(
            f"expected_face_count={expected_count}, but the selection has {len(detections)} faces"
        )
    return include_duplicates(connection, detections)


def _list_cluster_members(writer: DecisionWriter, detections: Sequence[int]) -> set[int]:
    """Return all faces, ignored ones too, of the clusters of `detections`."""
    rows = writer.repository.connection.execute(
        "SELECT id FROM library_faces "
        f"WHERE cluster IN (SELECT cluster FROM library_faces WHERE id IN {IDS})",
        [encode_ids(detections)],
    )
    return {detection for (detection,) in rows}
