"""The public interface of a gallery's photo library. Every method delegates."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from sparseface.errors import InputError, ModelError, NotFoundError, StoreError
from sparseface.gallery.acquisition.context import GalleryContext
from sparseface.gallery.library.queries import LibraryQueries
from sparseface.gallery.library.results import (
    ExportReport,
    FaceCluster,
    IndexReport,
    LibraryFace,
    LibraryFile,
    LibraryPerson,
    LibrarySummary,
    Page,
)
from sparseface.gallery.storage.database import DamagedDataError
from sparseface.gallery.storage.names import normalize_name, normalize_stored_name
from sparseface.gallery.storage.validation import MAX_ROW_ID, validate_integer
from sparseface.utils.paths import expand_path
from sparseface.utils.typing import ProgressCallback, StrPath
lazy from sparseface.gallery.library.editing import LibraryEditor, Selection
lazy from sparseface.gallery.library.file_access import read_detection_crop, resolve_file_path
lazy from sparseface.gallery.library.indexer import Indexer, remove_directory
lazy from sparseface.gallery.library.repair import REPAIRABLE_TABLES, discard_damaged_rows
lazy from sparseface.gallery.library.updating import update_library
lazy from sparseface.gallery.library.xmp_exchange import export_names
lazy from sparseface.utils.boxes import Box

type Ids = int | Iterable[int]
type Names = str | Iterable[str]


class Library:
    """The indexed photos and videos of a gallery, as `Gallery.library`.

    A detection is a face in a photo or a track in a video. Detections are clustered by person, and
    clusters are named after labeled and enrolled faces. Decisions are stored by file content and
    box, so they survive a move, a rescan and a change of network.

    A paged list returns at most `limit` items, or all. Its `next_cursor` is the `after` of the next
    page. An id that no longer exists raises `NotFoundError`, and changes nothing.
    """

    def __init__(self, context: GalleryContext) -> None:
        self._context = context

    def index(
        self,
        directories: StrPath | Iterable[StrPath] = (),
        *other_directories: StrPath,
        again: bool = False,
        scheduler: str | None = None,
        n_jobs: int = -1,
        progress: ProgressCallback | None = None,
    ) -> IndexReport:
        """Scan new and changed files, import XMP names, cluster the faces and name them.

        Parameters
        ----------
        directories, *other_directories : path-like, or an iterable of them
            By default, the directories that were indexed before.
        again : bool, default False
            Whether to index the faces of removed people again.
        scheduler : str, optional
            The address of a Dask scheduler.
        n_jobs : int, default -1
            The number of threads; -1 uses every core.
        progress : callable, optional
            Called with the number of completed files and their total. An exception from it cancels
            the run. The scanned files stay, and `refresh` or the next run clusters their faces.

        Returns
        -------
        IndexReport
        """
        listed = [directories] if isinstance(directories, str | os.PathLike) else directories
        paths = [_resolve_directory(directory) for directory in (*listed, *other_directories)]
        return self._run_with_repair(
            lambda: Indexer(self._context, again, scheduler, n_jobs, progress).index_directories(
                paths
            ),
            can_rescan=True,
        )

    def refresh(self) -> None:
        """Cluster and name the faces that a canceled `index` scanned. No file is read."""
        self._run_with_repair(lambda: update_library(self._context))

    def remove_directory(self, directory: StrPath) -> None:
        """Delete a directory's files and crops from the library. Decisions about them stay.

        Parameters
        ----------
        directory : path-like
            One of the summary's `directories`.
        """
        self._run_with_repair(
            lambda: remove_directory(self._context, _resolve_directory(directory))
        )

    def get_summary(self) -> LibrarySummary:
        """Return the directories and the counts, in constant time."""
        return self._run_query(LibraryQueries.get_summary)

    def list_clusters(
        self, min_size: int = 2, *, limit: int | None = None, after: str | None = None
    ) -> Page[FaceCluster]:
        """List the unnamed clusters, largest first.

        Parameters
        ----------
        min_size : int, default 2
            The smallest number of faces.
        limit, after
            The page.

        Returns
        -------
        Page of FaceCluster
        """
        min_size = max(1, min(validate_integer("min_size", min_size), MAX_ROW_ID))
        return self._run_query(lambda queries: queries.list_clusters(min_size, limit, after))

    def list_suggestions(
        self, *, name: str | None = None, limit: int | None = None, after: str | None = None
    ) -> Page[FaceCluster]:
        """List the unnamed clusters of any size that nearly match someone, by person, best first.

        Parameters
        ----------
        name : str, optional
            List only this person's suggestions.
        limit, after
            The page.

        Returns
        -------
        Page of FaceCluster
            Confirm one with `label`, or decline it with `reject`.
        """
        name = None if name is None else normalize_stored_name(name)
        return self._run_query(lambda queries: queries.list_suggestions(name, limit, after))

    def list_people(
        self, *, names: list[str] | None = None, limit: int | None = None, after: str | None = None
    ) -> Page[LibraryPerson]:
        """List a page of the people with a face in the library, or of those in `names`, by name."""
        return self._run_query(lambda queries: queries.list_people(names, limit, after))

    def get_person(self, name: str) -> LibraryPerson:
        """Look up a person who has a face in the library."""
        return self._run_query(lambda queries: queries.get_person(normalize_stored_name(name)))

    def list_faces(
        self,
        *,
        cluster: int | None = None,
        name: str | None = None,
        limit: int | None = None,
        after: str | None = None,
    ) -> Page[LibraryFace]:
        """List detections by id.

        Parameters
        ----------
        cluster : int, optional
            List only this cluster's faces.
        name : str, optional
            List only this person's faces.
        limit, after
            The page.

        Returns
        -------
        Page of LibraryFace
        """
        cluster = None if cluster is None else _validate_id("cluster", cluster)
        name = None if name is None else normalize_stored_name(name)
        return self._run_query(lambda queries: queries.list_faces(cluster, name, limit, after))

    def list_files(
        self, people: Names = (), *, limit: int | None = None, after: str | None = None
    ) -> Page[LibraryFile]:
        """List files with their faces, in the order in which they were indexed.

        Parameters
        ----------
        people : str or iterable of str
            List only the files that show all these people.
        limit, after
            The page.

        Returns
        -------
        Page of LibraryFile
        """
        names = _list_names(people)
        return self._run_query(lambda queries: queries.list_files(names, limit, after))

    def search(self, people: Names = (), *other_people: str) -> list[LibraryFace]:
        """Find the files that show all of several people.

        Parameters
        ----------
        people, *other_people : str, or an iterable of str
            By default every file matches.

        Returns
        -------
        list of LibraryFace
            Every face in those files that is not ignored, by path. Each duplicate has its own rows.
        """
        names = _list_names(people) + _list_names(other_people)
        return self._run_query(lambda queries: queries.search_faces(names))

    def get_face(self, detection: int) -> LibraryFace:
        """Look up a detection that is not ignored."""
        return self._run_query(
            lambda queries: queries.get_face(_validate_id("detection", detection))
        )

    def get_file(self, file_id: int) -> LibraryFile:
        """Look up a file with its faces."""
        return self._run_query(lambda queries: queries.get_file(_validate_id("file", file_id)))

    def get_crop(self, detection: int) -> bytes:
        """Return a detection's aligned crop as a JPEG file."""
        detection = _validate_id("detection", detection)
        return self._run_with_repair(lambda: read_detection_crop(self._context, detection))

    def get_file_path(self, file_id: int) -> Path:
        """Return the path from which a file may be served.

        Parameters
        ----------
        file_id : int
            The `id` of a `LibraryFile`.

        Returns
        -------
        Path
            A regular file that is inside an indexed directory once links are resolved, and still
            has the indexed content. `NotFoundError` is raised if there is none.
        """
        return resolve_file_path(self._context, _validate_id("file", file_id))

    def label(
        self,
        name: str,
        *,
        clusters: Ids = (),
        detections: Ids = (),
        expected_face_count: int | None = None,
    ) -> int:
        """State that faces are a person, who may be new. Similar faces then get the name too.

        Parameters
        ----------
        name : str
            The person. A name that differs from an existing one only in case or spacing
            means that person.
        clusters, detections : int or iterable of int
            The faces.
        expected_face_count : int, optional
            Raise `ConflictError` if they are a different number, as after a concurrent `index`.

        Returns
        -------
        int
            The number of faces.
        """
        name, selection = normalize_name(name), _select(clusters, detections, expected_face_count)
        return self._run_action(lambda editor: editor.label_faces(name, selection))

    def reject(
        self,
        name: str,
        *,
        clusters: Ids = (),
        detections: Ids = (),
        expected_face_count: int | None = None,
    ) -> int:
        """State that faces are not a person. The parameters and the result are those of `label`."""
        name = normalize_stored_name(name)
        selection = _select(clusters, detections, expected_face_count)
        return self._run_action(lambda editor: editor.reject_faces(name, selection))

    def ignore(
        self, *, clusters: Ids = (), detections: Ids = (), expected_face_count: int | None = None
    ) -> int:
        """Hide faces from every list. The parameters and the result are those of `label`."""
        selection = _select(clusters, detections, expected_face_count)
        return self._run_action(lambda editor: editor.ignore_faces(selection))

    def merge_clusters(self, clusters: Iterable[int]) -> int:
        """Keep the faces of several `clusters` together, and return the id of their cluster."""
        ids = _list_ids("cluster", clusters)
        return self._find_cluster(self._run_action(lambda editor: editor.merge_clusters(ids)))

    def split_cluster(self, detections: Ids) -> int:
        """Keep `detections` apart from the rest of their cluster, and return their cluster's id."""
        ids = _list_ids("detection", detections)
        return self._find_cluster(self._run_action(lambda editor: editor.split_cluster(ids)))

    def add_face(
        self, file_id: int, box: Box, name: str, *, time: float | None = None
    ) -> LibraryFace:
        """Label a face that the detector missed.

        Parameters
        ----------
        file_id : int
            The `id` of a `LibraryFile`.
        box : (left, top, width, height)
            In pixels of the upright image. If it covers a detection, that one is labeled.
        name : str
            The person, as in `label`.
        time : float, optional
            The time of the frame in a video, in seconds.

        Returns
        -------
        LibraryFace
        """
        name, path = normalize_name(name), self.get_file_path(file_id)
        return self.get_face(
            self._run_action(lambda editor: editor.add_face(file_id, path, (*box,), name, time))
        )

    def undo(self) -> None:
        """Revert the last label, rejection, ignore, merge, split or added face."""
        self._run_action(LibraryEditor.undo_last_action)

    def export_xmp(self, *, progress: ProgressCallback | None = None) -> ExportReport:
        """Write each photo's names and boxes to its XMP sidecar, as MWG regions.

        Parameters
        ----------
        progress : callable, optional
            Called with the number of completed photos and their total.

        Returns
        -------
        ExportReport
        """
        self.update_stale_names()
        return self._run_with_repair(lambda: export_names(self._context, progress))

    def update_stale_names(self) -> None:
        """Revise the automatic names if enrolled faces have changed. Every query does it first."""
        # A gallery that is read-only, or whose network is missing, still answers.
        with suppress(StoreError, ModelError):
            with self._context.store.begin_read() as repository:
                is_stale = LibraryQueries(repository).is_stale()
            if is_stale:
                update_library(self._context)

    def _find_cluster(self, detections: list[int]) -> int:
        return self._run_query(lambda queries: queries.find_main_cluster(detections))

    def _run_query[T](self, query: Callable[[LibraryQueries], T]) -> T:
        def run_query() -> T:
            with self._context.store.begin_read() as repository:
                if not (queries := LibraryQueries(repository)).is_stale():
                    return query(queries)
            self.update_stale_names()
            with self._context.store.begin_read() as repository:
                return query(LibraryQueries(repository))

        return self._run_with_repair(run_query)

    def _run_action[T](self, action: Callable[[LibraryEditor], T]) -> T:
        result = self._run_with_repair(lambda: action(LibraryEditor(self._context)))
        self.refresh()
        return result

    def _run_with_repair[T](self, operation: Callable[[], T], can_rescan: bool = False) -> T:
        try:
            return operation()
        except DamagedDataError as error:
            if error.table not in REPAIRABLE_TABLES:
                raise
            with self._context.store.begin_write() as repository:
                needs_rescan = discard_damaged_rows(repository.connection)
            if needs_rescan and not can_rescan:
                raise StoreError(f"{error}; the entry was discarded, so index again") from error
        return operation()


def _resolve_directory(directory: StrPath) -> Path:
    if not os.fspath(directory):
        raise InputError("a directory's path is empty")
    return expand_path(directory).resolve()


def _validate_id(kind: str, value: int) -> int:
    if not 0 < (value := validate_integer(kind, value)) <= MAX_ROW_ID:
        raise NotFoundError(f"the library has no {kind} {value}")
    return value


def _list_ids(kind: str, ids: Ids) -> list[int]:
    return [_validate_id(kind, value) for value in (ids if isinstance(ids, Iterable) else [ids])]


def _list_names(people: Names) -> list[str]:
    return list(map(normalize_stored_name, [people] if isinstance(people, str) else people))


def _select(clusters: Ids, detections: Ids, expected_face_count: int | None) -> Selection:
    return Selection(
        _list_ids("cluster", clusters), _list_ids("detection", detections), expected_face_count
    )
