"""Loading the part of a library that a change can affect."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from sparseface.gallery.library.clustering.faces import (
    NO_ID,
    FaceTable,
    adjust_qualities,
    compute_face_vectors,
    list_frame_keys,
)
from sparseface.gallery.library.clustering.neighbors import find_nearest
from sparseface.gallery.library.clustering.parameters import CLUSTERING
from sparseface.gallery.library.clustering.pipeline import compute_attach_threshold
from sparseface.gallery.library.clustering.similarity import SimilaritySpace
from sparseface.gallery.library.scan_cache import parse_descriptors
from sparseface.gallery.storage.library_hooks import IDS, encode_ids
from sparseface.gallery.storage.library_schema import (
    LIBRARY_CLUSTERS,
    LIBRARY_DECISIONS,
    LIBRARY_FACES,
)
from sparseface.gallery.storage.scan_schema import SCAN_DESCRIPTORS, SCAN_FACES
from sparseface.gallery.storage.tables import ChecksumError
from sparseface.recognition.backend import FeatureBackend
from sparseface.utils.typing import Array, BoolArray, Float32Array, IndexArray

IS_PENDING = "cluster IS NULL AND is_usable"
RIVAL_COUNT = 4


def iterate_descriptors(connection: sqlite3.Connection, ids: Iterable[int]) -> Iterator[Array]:
    """Yield the descriptors of each detection, in the order of `ids`."""
    rows = connection.execute(
        "SELECT dtype, view_count, data FROM json_each(?) "
        f"LEFT JOIN {SCAN_DESCRIPTORS.verified} ON face = value",
        [encode_ids(ids)],
    )
    for dtype, view_count, data in rows:
        if not view_count:
            raise ChecksumError(SCAN_DESCRIPTORS.name)
        yield parse_descriptors(dtype, view_count, data)


def load_vectors(
    connection: sqlite3.Connection, ids: Iterable[int], backend: FeatureBackend
) -> Float32Array:
    """Load a unit vector for each of one or more detections."""
    return compute_face_vectors(iterate_descriptors(connection, ids), backend)


def fit_space(connection: sqlite3.Connection, backend: FeatureBackend) -> SimilaritySpace | None:
    """Fit the space to a sample that no order of indexing changes. None without usable faces."""
    rows = connection.execute(
        "SELECT scan_faces.id FROM scan_faces CROSS JOIN library_faces USING (id) "
        "WHERE is_usable ORDER BY pixel_digest LIMIT ?",
        [CLUSTERING.sample_size],
    ).fetchall()
    if not rows:
        return None
    return SimilaritySpace.fit(load_vectors(connection, (r[0] for r in rows), backend), backend)


def stack_templates(blobs: list[bytes], space: SimilaritySpace) -> Float32Array:
    """Convert stored templates to unit rows in `space`."""
    return space.transform(np.frombuffer(b"".join(blobs), "<f4").reshape(-1, len(space.center)))


@dataclass(frozen=True, eq=False)
class Neighborhood:
    """The ids of the clusters to revise, and of those that compete with them for faces."""

    active_ids: IndexArray
    context_ids: IndexArray
    target_count: int

    @classmethod
    def find(
        cls, connection: sqlite3.Connection, space: SimilaritySpace, changed_vectors: Float32Array
    ) -> Self:
        """Find the stale clusters, and those that match them or one of `changed_vectors`."""
        # These values only select rows, which are verified when they are loaded.
        rows = connection.execute(
            "SELECT id, is_stale != 0, is_target != 0, CAST(template AS BLOB) FROM library_clusters"
        ).fetchall()
        if any(len(row[3] or b"") != 4 * len(space.center) for row in rows):
            raise ChecksumError(LIBRARY_CLUSTERS.name)
        ids, is_stale, is_target = np.array([row[:3] for row in rows], np.intp).reshape(-1, 3).T
        templates, targets = (
            stack_templates([row[3] for row in rows], space),
            is_target.nonzero()[0],
        )
        sources = np.concatenate([changed_vectors, templates[is_stale != 0]])
        threshold = compute_attach_threshold(CLUSTERING.suggestion_error_rate, len(targets))
        min_score = threshold * space.scale
        is_active = (is_stale != 0) | (find_nearest(templates, sources, 1)[1][:, 0] > min_score)
        sources = np.concatenate([changed_vectors, templates[is_active]])
        columns, scores = find_nearest(sources, templates[targets], RIVAL_COUNT)
        rivals = targets[columns[scores > min_score - CLUSTERING.attach_margin * space.scale]]
        return cls(ids[is_active], np.setdiff1d(ids[rivals], ids[is_active]), len(targets))


@dataclass(frozen=True, eq=False)
class WorkingSet:
    """Usable detections with their stored state. Each array has an entry for each face.

    `vectors` are as the backend computed them, `clusters` is `NO_ID` for a pending face,
    `cluster_people` is the person of a face's cluster, and `face_people` its own.
    """

    table: FaceTable
    vectors: Float32Array
    ids: IndexArray
    clusters: IndexArray
    cluster_people: IndexArray
    face_people: IndexArray
    is_ignored: BoolArray

    @classmethod
    def load(
        cls,
        connection: sqlite3.Connection,
        space: SimilaritySpace,
        backend: FeatureBackend,
        cluster_ids: Iterable[int] | None,
    ) -> Self | None:
        """Load the pending faces and those of `cluster_ids`, or all. None if there are none."""
        condition = "is_usable" if cluster_ids is None else f"cluster IN {IDS} OR {IS_PENDING}"
        rows = connection.execute(
            "SELECT pixel_digest, id, ifnull(cluster, 0), ifnull(person, 0), is_ignored, quality, "
            f"scan_faces.file, start_time, end_time FROM {LIBRARY_FACES.verified} "
            f"CROSS JOIN {SCAN_FACES.verified} USING (id) WHERE {condition}",
            [] if cluster_ids is None else [encode_ids(cluster_ids)],
        ).fetchall()
        if not rows:
            return None
        digests, *columns, qualities, files, starts, ends = zip(*sorted(rows), strict=True)
        del rows
        ids, clusters, face_people, is_ignored = np.array(columns, np.intp)
        vectors, copy_counts = load_vectors(connection, ids, backend), Counter(digests)
        intervals = [
            None if start is None else (start, end) for start, end in zip(starts, ends, strict=True)
        ]
        table = FaceTable(
            space.transform(vectors),
            space.scale,
            adjust_qualities(qualities, vectors, backend),
            1 / np.array([copy_counts[digest] for digest in digests]),
            list_frame_keys(files, intervals),
            *_load_decisions(connection, ids),
        )
        query = f"SELECT id, ifnull(person, 0) FROM {LIBRARY_CLUSTERS.verified} WHERE id IN {IDS}"
        people = dict(connection.execute(query, [encode_ids(np.unique(clusters))]))
        cluster_people = np.array([people.get(cluster, NO_ID) for cluster in clusters.tolist()])
        return cls(table, vectors, ids, clusters, cluster_people, face_people, is_ignored != 0)


def _load_decisions(
    connection: sqlite3.Connection, ids: IndexArray
) -> tuple[IndexArray, IndexArray, dict[int, set[int]]]:
    """Return each face's label and group, and the rejected people by face index."""
    index_by_id = {detection: index for index, detection in enumerate(ids.tolist())}
    labeled_people, groups = np.zeros_like(ids), np.zeros_like(ids)
    rejected_people: dict[int, set[int]] = {}
    for detection, kind, person_id, value in connection.execute(
        f"SELECT detection, kind, person, value FROM {LIBRARY_DECISIONS.verified} "
        f"WHERE detection IN {IDS}",
        [encode_ids(ids)],
    ):
        if (index := index_by_id.get(detection)) is None:
            raise ChecksumError(LIBRARY_DECISIONS.name)
        if kind == "label":
            labeled_people[index] = person_id
        elif kind == "group":
            groups[index] = value
        elif kind == "reject":
            rejected_people.setdefault(index, set()).add(person_id)
    return labeled_people, groups, rejected_people
