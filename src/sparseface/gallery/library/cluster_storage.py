"""Storing a clustering, with ids that stay the same while a cluster does."""

import json
import sqlite3

import numpy as np

from sparseface.gallery.library.clustering.attachment import find_targets
from sparseface.gallery.library.clustering.faces import NO_ID, Partition
from sparseface.gallery.library.clustering.pipeline import Clustering
from sparseface.gallery.library.parameters import LIBRARY
from sparseface.gallery.library.working_set import WorkingSet
from sparseface.gallery.storage.library_hooks import IDS, encode_ids
from sparseface.utils.typing import BoolArray, IndexArray


def store_clustering(
    connection: sqlite3.Connection, faces: WorkingSet, result: Clustering, is_active: BoolArray
) -> None:
    """Write the clusters that have an active face or other members than before."""
    partition = result.partition
    cluster_ids, is_unchanged = _inherit_cluster_ids(partition, faces.clusters)
    face_counts = np.bincount(partition.labels, ~faces.is_ignored).astype(np.intp)
    is_mostly_ignored = 2 * face_counts <= np.bincount(partition.labels)
    suggestions = np.where(is_mostly_ignored, NO_ID, result.suggestions)
    is_target = np.isin(np.arange(partition.cluster_count), find_targets(partition, result.people))
    templates = partition.compute_means(faces.vectors).astype("<f4")
    # Large clusters get the small ids, which people type.
    changed = np.flatnonzero(partition.compute_maxima(is_active) | ~is_unchanged)
    for cluster in changed[np.argsort(-face_counts[changed], kind="stable")].tolist():
        members = partition.members[cluster]
        members = members[~faces.is_ignored[members]]
        ranks = np.argsort(-faces.table.weights[members], kind="stable")
        (cluster_ids[cluster],) = connection.execute(
            "INSERT INTO library_clusters VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, 0) "
            "ON CONFLICT DO UPDATE SET face_count = ?2, person = ?3, suggested_person = ?4, "
            "suggestion_score = ?5, detections = ?6, is_target = ?7, template = ?8, is_stale = 0 "
            "RETURNING id",
            [
                int(cluster_ids[cluster]) or None,
                len(members),
                int(result.people[cluster]) or None,
                int(suggestions[cluster]) or None,
                float(result.suggestion_scores[cluster]),
                json.dumps(faces.ids[members[ranks[: LIBRARY.representative_count]]].tolist()),
                bool(is_target[cluster]),
                templates[cluster].tobytes(),
            ],
        ).fetchone()

    clusters, is_labeled = cluster_ids[partition.labels], faces.table.labeled_people != NO_ID
    people = np.where(faces.is_ignored, NO_ID, result.people[partition.labels])
    people = np.where(is_labeled, faces.table.labeled_people, people)
    rows = np.column_stack([faces.ids, clusters, people, is_labeled])
    rows = rows[(clusters != faces.clusters) | (people != faces.face_people)]
    connection.executemany(
        "UPDATE library_faces SET cluster = ?2, person = nullif(?3, 0), "
        "label_source = CASE WHEN ?4 THEN label_source WHEN ?3 THEN 'automatic' END WHERE id = ?1",
        rows[rows[:, 0].argsort()].tolist(),
    )
    # A cluster that is still stale has lost all its faces.
    connection.execute(
        f"DELETE FROM library_clusters WHERE id IN {IDS}",
        [encode_ids(np.setdiff1d(faces.clusters, cluster_ids))],
    )
    connection.execute("DELETE FROM library_clusters WHERE is_stale")


def _inherit_cluster_ids(partition: Partition, old_ids: IndexArray) -> tuple[IndexArray, BoolArray]:
    """Return the id that each cluster keeps, or `NO_ID`, and whether its members are the same.

    An id is kept if the old and the new cluster share most of the faces of both.
    """
    old_ids, old_labels, old_sizes = np.unique(old_ids, return_inverse=True, return_counts=True)
    keys, overlaps = np.unique(partition.labels * len(old_ids) + old_labels, return_counts=True)
    new, old = np.divmod(keys, len(old_ids))
    sizes = np.maximum(np.bincount(partition.labels)[new], old_sizes[old])
    cluster_ids = np.full(partition.cluster_count, NO_ID, np.intp)
    cluster_ids[new[2 * overlaps > sizes]] = old_ids[old[2 * overlaps > sizes]]
    is_unchanged = np.isin(np.arange(partition.cluster_count), new[overlaps == sizes])
    return cluster_ids, is_unchanged & (cluster_ids != NO_ID)
