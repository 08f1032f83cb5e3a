"""Bringing clusters and automatic names up to date with the files, decisions and enrolled faces."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from sparseface.gallery.acquisition.context import GalleryContext
from sparseface.gallery.library.cluster_storage import store_clustering
from sparseface.gallery.library.clustering.faces import NO_ID
from sparseface.gallery.library.clustering.naming import KnownPeople
from sparseface.gallery.library.clustering.parameters import CLUSTERING
from sparseface.gallery.library.clustering.pipeline import WarmStart, cluster_faces
from sparseface.gallery.library.clustering.similarity import SimilaritySpace
from sparseface.gallery.library.enrolled_faces import CHANGED_PEOPLE, synchronize_enrolled_faces
from sparseface.gallery.library.parameters import LIBRARY
from sparseface.gallery.library.working_set import (
    IS_PENDING,
    Neighborhood,
    WorkingSet,
    fit_space,
    iterate_descriptors,
    load_vectors,
    stack_templates,
)
from sparseface.gallery.storage.library_hooks import invalidate_descriptors
from sparseface.gallery.storage.library_schema import LIBRARY_STATE, LIBRARY_TEMPLATES
from sparseface.gallery.storage.repository import GalleryRepository
from sparseface.gallery.storage.schema import PEOPLE
from sparseface.gallery.storage.snapshot import GallerySnapshot, load_descriptors
from sparseface.gallery.storage.tables import ChecksumError
from sparseface.recognition.backend import FeatureBackend
from sparseface.utils.typing import Array, IndexArray
lazy from sparseface.vision.networks import Networks

MARK_CURRENT = "UPDATE library_state SET is_stale = 0, counts = ?"
SELECT_COUNTS = """SELECT
    (SELECT count(*) FROM library_faces INDEXED BY library_faces_by_cluster WHERE NOT is_ignored),
    (SELECT count(*) FROM library_faces WHERE person NOT NULL),
    (SELECT count(*) FROM library_clusters WHERE person IS NULL AND face_count > 1),
    (SELECT count(*) FROM library_clusters WHERE suggested_person NOT NULL)"""


def update_library(context: GalleryContext, *, may_recluster: bool = False) -> None:
    """Cluster the pending faces, and revise the names that a change affects.

    Parameters
    ----------
    context : GalleryContext
        The gallery.
    may_recluster : bool
        Whether all faces may be clustered together again, if enough of them are new.
    """
    while True:
        with context.store.begin_write() as repository:
            if repository.is_empty():  # It has no embedder yet.
                repository.connection.execute("DELETE FROM library_clusters")
                repository.connection.execute(MARK_CURRENT, ["[0, 0, 0, 0]"])
                return
            synchronize_enrolled_faces(repository)
        # Fitting writes to the gallery, so it cannot happen inside the transaction.
        snapshot, networks = context.snapshots.get_snapshot(), context.networks
        backend = snapshot.configuration.ensure_cohort(networks).create_backend()
        with context.store.begin_write() as repository:
            if repository.get_snapshot_revision() == snapshot.revision:
                # Spilling changed pages would lock out readers until the commit.
                repository.connection.execute("PRAGMA cache_spill = OFF")
                LibraryUpdate(networks, repository, snapshot, backend).run_update(may_recluster)
                return


def ensure_descriptor_version(connection: sqlite3.Connection, backend: FeatureBackend) -> None:
    """Set aside the stored descriptors if `backend` extracts others, as after an upgrade."""
    query = "UPDATE library_state SET descriptor_version = ?1 WHERE descriptor_version != ?1"
    if connection.execute(query, [backend.descriptor_version]).rowcount:
        invalidate_descriptors(connection)


@dataclass(frozen=True)
class LibraryUpdate:
    """One update, within the write transaction of `repository`."""

    networks: Networks
    repository: GalleryRepository
    snapshot: GallerySnapshot
    backend: FeatureBackend

    def run_update(self, may_recluster: bool) -> None:
        connection = self.repository.connection
        ensure_descriptor_version(connection, self.backend)
        changed_templates = self._update_person_templates()
        if space := fit_space(connection, self.backend):
            self._update_clusters(space, changed_templates, may_recluster)
        else:
            connection.execute("DELETE FROM library_clusters")
        counts = json.dumps(connection.execute(SELECT_COUNTS).fetchone())
        connection.execute(MARK_CURRENT, [counts])

    def _update_person_templates(self) -> list[bytes]:
        connection, templates = self.repository.connection, []
        query = f"SELECT id, name FROM {PEOPLE.verified} WHERE id IN {CHANGED_PEOPLE}"
        for person_id, name in connection.execute(query).fetchall():
            template = b""
            rows = load_descriptors(self.repository, self.backend, self.networks, name)
            if len(rows):
                template = self.backend.compute_vectors(rows).mean(axis=0).astype("<f4").tobytes()
                templates.append(template)
            connection.execute("INSERT INTO library_templates VALUES (?, ?)", [person_id, template])
            connection.execute(
                "UPDATE library_clusters SET is_stale = 1 "
                "WHERE person = ?1 OR suggested_person = ?1",
                [person_id],
            )
        return templates

    def _update_clusters(
        self, space: SimilaritySpace, changed_templates: list[bytes], may_recluster: bool
    ) -> None:
        connection = self.repository.connection
        rows = connection.execute(f"SELECT id FROM library_faces WHERE {IS_PENDING}")
        pending_ids = [detection for (detection,) in rows]
        face_count, added_count, stale_count = connection.execute(
            "SELECT (SELECT count(*) FROM library_faces), added_face_count + ?, "
            f"(SELECT count(*) FROM library_clusters WHERE is_stale) FROM {LIBRARY_STATE.verified}",
            [len(pending_ids)],
        ).fetchone()
        is_small = face_count <= LIBRARY.max_full_update_size
        max_change = 0 if is_small else LIBRARY.full_update_growth * face_count
        from_scratch = may_recluster and added_count > max_change
        query = "UPDATE library_state SET added_face_count = ?"
        connection.execute(query, [0 if from_scratch else added_count])

        neighborhood = cluster_ids = None
        change_count = len(pending_ids) + len(changed_templates) + stale_count
        if not from_scratch and change_count <= LIBRARY.full_update_growth * face_count:
            changed_vectors = stack_templates(changed_templates, space)
            if pending_ids:
                vectors = space.transform(load_vectors(connection, pending_ids, self.backend))
                changed_vectors = np.concatenate([changed_vectors, vectors])
            neighborhood = Neighborhood.find(connection, space, changed_vectors)
            cluster_ids = [*neighborhood.active_ids, *neighborhood.context_ids]
        if not (faces := WorkingSet.load(connection, space, self.backend, cluster_ids)):
            connection.execute("DELETE FROM library_clusters WHERE is_stale")
            return
        is_active = ~np.isin(faces.clusters, neighborhood.context_ids if neighborhood else [])
        starts_alone = from_scratch | (faces.clusters == NO_ID)
        # Labels follow the order of the faces, on which no order of indexing has an effect.
        _, first_faces, labels = np.unique(faces.clusters, return_index=True, return_inverse=True)
        start = WarmStart(
            np.where(starts_alone, np.arange(len(labels)), first_faces[labels]),
            faces.cluster_people,
            is_active,
            face_count,
            neighborhood.target_count if neighborhood else 0,
        )
        result = cluster_faces(faces.table, self._load_known_people(space, faces), start)
        store_clustering(connection, faces, result, is_active)

    def _load_known_people(self, space: SimilaritySpace, faces: WorkingSet) -> KnownPeople:
        connection, recognizer = self.repository.connection, self.snapshot.recognizer
        rows = connection.execute(
            f"SELECT person, template FROM {LIBRARY_TEMPLATES.verified} "
            "WHERE length(template) ORDER BY person"
        ).fetchall()
        # The snapshot numbers the people who have faces in the order of their ids too.
        person_ids = np.array([person_id for person_id, _ in rows], np.intp)

        def identify_probes(probe_sets: Sequence[IndexArray]) -> list[int]:
            if not recognizer or not probe_sets:
                return []
            descriptors = iterate_descriptors(connection, faces.ids[np.concatenate(probe_sets)])
            blocks = [_select_views(list(islice(descriptors, len(rows)))) for rows in probe_sets]
            decisions = recognizer.identify_probes(
                np.concatenate(blocks),
                np.cumsum([0, *map(len, blocks)]),
                max(CLUSTERING.false_accept_rate, recognizer.min_supported_fpir),
            )
            return [NO_ID if d.person is None else int(person_ids[d.person]) for d in decisions]

        if len(person_ids) != len(self.snapshot.names):
            raise ChecksumError(LIBRARY_TEMPLATES.name)
        templates = stack_templates([template for _, template in rows], space)
        return KnownPeople(person_ids, templates, identify_probes, space.whitening is not None)


def _select_views(descriptors: Sequence[Array]) -> Array:
    """Stack the distinct views of several faces, with fewer from each track the more there are."""
    view_count = max(1, CLUSTERING.max_probe_size // len(descriptors))
    views = {view.tobytes(): view for block in descriptors for view in block[:view_count]}
    return np.array(list(views.values()))
