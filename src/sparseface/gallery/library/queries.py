"""Read-only queries of the library. Each page is served by an index."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sparseface.errors import InputError, NotFoundError
from sparseface.gallery.library.results import (
    FaceCluster,
    LabelSource,
    LibraryFace,
    LibraryFile,
    LibraryPerson,
    LibrarySummary,
    Page,
)
from sparseface.gallery.storage.library_hooks import IDS, encode_ids
from sparseface.gallery.storage.library_schema import (
    LIBRARY_CLUSTERS,
    LIBRARY_DIRECTORIES,
    LIBRARY_FACES,
    LIBRARY_STATE,
)
from sparseface.gallery.storage.repository import GalleryRepository
from sparseface.gallery.storage.scan_schema import SCAN_FACES, SCAN_FILES, SCAN_PATHS
from sparseface.gallery.storage.schema import PEOPLE
from sparseface.gallery.storage.tables import ChecksumError
from sparseface.gallery.storage.validation import MAX_ROW_ID, validate_limit

SELECT_FACES = (
    "SELECT id, scan_faces.file, box, start_time, end_time, time, person, label_source, cluster "
    f"FROM {LIBRARY_FACES.verified} CROSS JOIN {SCAN_FACES.verified} USING (id) "
    "WHERE is_ignored IS 0"
)
SELECT_CLUSTERS = (
    "SELECT id, face_count, suggested_person, detections, suggestion_score "
    f"FROM {LIBRARY_CLUSTERS.verified} WHERE"
)
SELECT_PEOPLE = (
    "SELECT name, (SELECT count(*) FROM library_faces WHERE person = people.id), ifnull("
    "(SELECT detections ->> 0 FROM library_clusters WHERE person = people.id AND face_count "
    "ORDER BY face_count DESC), (SELECT id FROM library_faces WHERE person = people.id)) "
    f"FROM {PEOPLE.verified} WHERE EXISTS (SELECT 1 FROM library_faces WHERE person = people.id)"
)


@dataclass(frozen=True)
class LibraryQueries:
    """The library, as seen by the transaction of `repository`. `Library` documents each query."""

    repository: GalleryRepository

    def is_stale(self) -> bool:
        return bool(self._fetch_rows(f"SELECT 1 FROM {LIBRARY_STATE.verified} WHERE is_stale"))

    def find_main_cluster(self, detections: Sequence[int]) -> int:
        query = f"SELECT cluster FROM library_faces WHERE id IN {IDS} AND cluster NOT NULL"
        rows = self._fetch_rows(
            f"{query} GROUP BY 1 ORDER BY count(*) DESC", encode_ids(detections)
        )
        if not rows:
            raise NotFoundError("the faces have left the library")
        return int(rows[0][0])

    def get_summary(self) -> LibrarySummary:
        rows = self._fetch_rows(f"SELECT counts FROM {LIBRARY_STATE.verified}")
        if not rows:
            raise ChecksumError(LIBRARY_STATE.name)
        face_count, named_count, cluster_count, suggestion_count = json.loads(rows[0][0])
        return LibrarySummary(
            tuple(self.list_directories()),
            SCAN_FILES.get_row_count(self.repository.connection),
            face_count,
            named_count,
            cluster_count,
            suggestion_count,
            bool(self._fetch_rows("SELECT 1 FROM library_undo")),
            self.repository.get_revision(),
        )

    def list_directories(self) -> list[str]:
        rows = self._fetch_rows(f"SELECT path FROM {LIBRARY_DIRECTORIES.verified} ORDER BY path")
        return [os.fsdecode(path) for (path,) in rows]

    def list_clusters(
        self, min_size: int, limit: int | None, after: str | None
    ) -> Page[FaceCluster]:
        face_count, cluster_id = _parse_cursor(after, MAX_ROW_ID, 0)
        query = f"{SELECT_CLUSTERS} person IS NULL AND face_count >= ?"
        # One condition on both columns would scan every cluster of the same size.
        rows = self._fetch_page(
            limit,
            (
                f"{query} AND face_count IS ? AND id > ? ORDER BY id",
                min_size,
                face_count,
                cluster_id,
            ),
            (f"{query} AND face_count < ? ORDER BY face_count DESC, id", min_size, face_count),
        )
        return _make_page(rows, limit, self._build_clusters, lambda row: [row[1], row[0]])

    def list_suggestions(
        self, name: str | None, limit: int | None, after: str | None
    ) -> Page[FaceCluster]:
        first_id = 0 if name is None else self.repository.get_person_id(name)
        person_id, score, cluster_id = _parse_cursor(after, first_id, 1e30, 0)
        order = "ORDER BY suggested_person, suggestion_score DESC, id"
        rows = self._fetch_page(
            limit,
            (
                f"{SELECT_CLUSTERS} suggested_person = ?1 AND suggestion_score <= ?2 "
                f"AND (suggestion_score < ?2 OR id > ?3) {order}",
                *(person_id, score, cluster_id),
            ),
            (
                f"{SELECT_CLUSTERS} suggested_person > ? {order}",
                person_id if name is None else MAX_ROW_ID,
            ),
        )
        return _make_page(rows, limit, self._build_clusters, lambda row: [row[2], row[4], row[0]])

    def list_people(
        self, names: Sequence[str] | None, limit: int | None, after: str | None
    ) -> Page[LibraryPerson]:
        query, values = f"{SELECT_PEOPLE} AND name > ?", _parse_cursor(after, "")
        if names is not None:
            query, values = f"{query} AND name IN {IDS}", [*values, json.dumps(list(names))]
        rows = self._fetch_page(limit, (f"{query} ORDER BY name", *values))
        return _make_page(
            rows, limit, lambda rows: [LibraryPerson(*row) for row in rows], lambda row: [row[0]]
        )

    def get_person(self, name: str) -> LibraryPerson:
        query = f"{SELECT_PEOPLE} AND id = ?"
        if not (rows := self._fetch_rows(query, self.repository.get_person_id(name))):
            raise NotFoundError(f"the library has no face of {name}")
        return LibraryPerson(*rows[0])

    def list_faces(
        self, cluster: int | None, name: str | None, limit: int | None, after: str | None
    ) -> Page[LibraryFace]:
        query, values = f"{SELECT_FACES} AND library_faces.id > ?", _parse_cursor(after, 0)
        if cluster is not None:
            if not self._fetch_rows("SELECT 1 FROM library_clusters WHERE id = ?", cluster):
                raise NotFoundError(f"the library has no cluster {cluster}")
            query, values = f"{query} AND cluster IS ?", [*values, cluster]
        if name is not None:
            query, values = (
                f"{query} AND person IS ? AND person NOT NULL",
                [*values, self.repository.get_person_id(name)],
            )
        rows = self._fetch_page(limit, (f"{query} ORDER BY library_faces.id", *values))
        return _make_page(rows, limit, self._build_faces, lambda row: [row[0]])

    def get_face(self, detection: int) -> LibraryFace:
        rows = self._fetch_rows(f"{SELECT_FACES} AND library_faces.id = ?", detection)
        if not (faces := self._build_faces(rows)):
            raise NotFoundError(f"the library has no detection {detection}")
        return faces[0]

    def list_files(
        self, people: Sequence[str], limit: int | None, after: str | None
    ) -> Page[LibraryFile]:
        query, *values = self._select_file_ids(people, *_parse_cursor(after, 0))
        rows = self._fetch_page(limit, (query, *values))
        return _make_page(rows, limit, self._build_files, list)

    def get_file(self, file_id: int) -> LibraryFile:
        if not (files := self._build_files([(file_id,)])):
            raise NotFoundError(f"the library has no file {file_id}")
        return files[0]

    def search_faces(self, people: Sequence[str]) -> list[LibraryFace]:
        if people:
            rows = self._load_file_faces(self._fetch_rows(*self._select_file_ids(people, 0)))
        else:
            rows = self._fetch_rows(SELECT_FACES)
        faces = self._build_faces(rows, all_paths=True)
        return sorted(faces, key=lambda face: (face.file, face.id))

    def load_paths(self, file_ids: set[int]) -> dict[int, list[str]]:
        """Map the id of each content that still has a path to its sorted paths."""
        paths: dict[int, list[str]] = {}
        query = f"SELECT file, path FROM {SCAN_PATHS.verified} WHERE file IN {IDS}"
        for file_id, path in sorted(self._fetch_rows(query, encode_ids(file_ids))):
            paths.setdefault(file_id, []).append(os.fsdecode(path))
        return paths

    def _select_file_ids(self, people: Sequence[str], after: int) -> tuple[Any, ...]:
        if not people:
            return "SELECT id FROM scan_files WHERE id > ? ORDER BY id", after
        first_id, *other_ids = map(self.repository.get_person_id, people)
        return (
            "SELECT DISTINCT file FROM library_faces AS face WHERE person = ? AND file > ? "
            "AND NOT EXISTS (SELECT 1 FROM json_each(?) WHERE NOT EXISTS (SELECT 1 "
            "FROM library_faces WHERE person = value AND file = face.file)) ORDER BY file",
            *(first_id, after, encode_ids(other_ids)),
        )

    def _load_file_faces(self, id_rows: Sequence[Any]) -> list[Any]:
        detections = f"SELECT id FROM scan_faces WHERE file IN {IDS}"
        query = f"{SELECT_FACES} AND library_faces.id IN ({detections})"
        return self._fetch_rows(query, encode_ids(row[0] for row in id_rows))

    def _build_files(self, id_rows: Sequence[Any]) -> list[LibraryFile]:
        file_ids = {row[0] for row in id_rows}
        paths, faces = self.load_paths(file_ids), dict[int, list[LibraryFace]]()
        for face in self._build_faces(self._load_file_faces(id_rows)):
            faces.setdefault(face.file_id, []).append(face)
        query = f"SELECT id, is_video, width, height FROM {SCAN_FILES.verified} WHERE id IN {IDS}"
        return [
            LibraryFile(key, paths[key][0], bool(is_video), width, height, (*faces.get(key, ()),))
            for key, is_video, width, height in self._fetch_rows(query, encode_ids(paths))
        ]

    def _build_faces(self, rows: Sequence[Any], all_paths: bool = False) -> list[LibraryFace]:
        paths = self.load_paths({row[1] for row in rows})
        clusters = {
            cluster_id: (cluster_id if face_count > 1 else None, suggested_id)
            for cluster_id, face_count, suggested_id, *_ in self._fetch_rows(
                f"{SELECT_CLUSTERS} id IN {IDS}", encode_ids({row[8] for row in rows} - {None})
            )
        }
        names = self._load_names({row[6] for row in rows} | {row[1] for row in clusters.values()})
        faces = []
        for detection, file_id, box_text, start, end, time, person_id, source, cluster_id in rows:
            cluster, suggested_id = clusters.get(cluster_id, (None, None))
            box, name = json.loads(box_text), names.get(person_id)
            fields = (box and tuple(box), start, end, name, name and LabelSource(source), cluster)
            faces += [
                LibraryFace(detection, path, *fields, file_id, time, names.get(suggested_id))
                for path in paths.get(file_id, [])[: None if all_paths else 1]
            ]
        return faces

    def _build_clusters(self, rows: Sequence[Any]) -> list[FaceCluster]:
        names = self._load_names({row[2] for row in rows})
        return [
            FaceCluster(cluster_id, face_count, names.get(person_id), tuple(json.loads(detections)))
            for cluster_id, face_count, person_id, detections, _ in rows
        ]

    def _load_names(self, person_ids: set[Any]) -> dict[Any, Any]:
        query = f"SELECT id, name FROM {PEOPLE.verified} WHERE id IN {IDS}"
        names = dict(self._fetch_rows(query, encode_ids(person_ids - {None})))
        if names.keys() != person_ids - {None}:
            raise ChecksumError(PEOPLE.name)
        return names

    def _fetch_page(self, limit: int | None, *statements: tuple[Any, ...]) -> list[Any]:
        """Concatenate the rows of the statements, up to one row more than `limit`."""
        rows: list[Any] = []
        max_count = min(validate_limit(limit) + 1, MAX_ROW_ID)
        for query, *values in statements:
            rows += self._fetch_rows(f"{query} LIMIT {max_count - len(rows)}", *values)
        return rows

    def _fetch_rows(self, query: str, *values: Any) -> list[Any]:
        return self.repository.connection.execute(query, values).fetchall()


def _make_page[T](
    rows: list[Any],
    limit: int | None,
    build_items: Callable[[list[Any]], list[T]],
    get_key: Callable[[Any], list[Any]],
) -> Page[T]:
    has_more = bool(limit and len(rows) > limit)
    rows = rows[:limit]
    return Page(build_items(rows), json.dumps(get_key(rows[-1])) if has_more else None)


def _parse_cursor(after: str | None, *initial_key: Any) -> list[Any]:
    """Return the sort key in a cursor, which has the types of `initial_key`."""
    if after is None:
        return list(initial_key)
    try:
        key = json.loads(after)
        if [*map(type, key)] == [*map(type, initial_key)] and all(
            value.encode() if isinstance(value, str) else abs(value) <= MAX_ROW_ID for value in key
        ):
            return list(key)
    except TypeError, ValueError, RecursionError:
        pass
    raise InputError(f"after={after!r} is not the next_cursor of a page of this list")
