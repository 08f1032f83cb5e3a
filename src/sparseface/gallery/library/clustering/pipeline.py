"""The clustering function of `index` and `find`: link, name, attach, verify and suggest."""

from dataclasses import dataclass

import numpy as np

from sparseface.gallery.library.clustering import naming
from sparseface.gallery.library.clustering.attachment import attach_clusters, find_targets
from sparseface.gallery.library.clustering.faces import NO_ID, FaceTable, Partition
from sparseface.gallery.library.clustering.linkage import link_clusters
from sparseface.gallery.library.clustering.parameters import CLUSTERING
from sparseface.gallery.library.clustering.similarity import compute_threshold
from sparseface.utils.threads import limit_blas_threads
from sparseface.utils.typing import BoolArray, Float32Array, IndexArray


@dataclass(frozen=True, eq=False)
class WarmStart:
    """An earlier result, of which only a part is revised.

    Attributes
    ----------
    labels, people : arrays of shape (face_count,)
        Each face's earlier cluster and person. A new face has a label of its own.
    is_active : array of shape (face_count,)
        The faces to revise. The other clusters keep their names, and serve as targets and rivals.
    face_count, target_count : int
        The faces, and the clusters of several faces, in the whole library.
    """

    labels: IndexArray
    people: IndexArray
    is_active: BoolArray
    face_count: int
    target_count: int


@dataclass(frozen=True, eq=False)
class Clustering:
    """A partition with a person id, a suggested person id and its z-score for each cluster."""

    partition: Partition
    people: IndexArray
    suggestions: IndexArray
    suggestion_scores: Float32Array


@limit_blas_threads()  # Rounding must not depend on the thread count.
def cluster_faces(
    faces: FaceTable, known: naming.KnownPeople | None = None, start: WarmStart | None = None
) -> Clustering:
    """Cluster faces by identity, and name the clusters.

    Parameters
    ----------
    faces : FaceTable
        At least one face.
    known : KnownPeople, optional
        The people whom clusters may be identified as.
    start : WarmStart, optional
        By default every face starts alone.

    Returns
    -------
    Clustering
        Suggestions are computed only for the clusters that have an active face.
    """
    count = len(faces.vectors)
    known = known or naming.KnownPeople(np.empty(0, np.intp), faces.vectors[:0], lambda _: [])
    start = start or WarmStart(
        np.arange(count), np.zeros(count, np.intp), np.ones(count, bool), 0, 0
    )
    face_count = max(count, start.face_count, CLUSTERING.min_face_count)
    link_threshold = compute_threshold(CLUSTERING.link_error_rate, face_count)

    partition = link_clusters(_apply_groups(faces, start.labels), link_threshold)
    is_active = partition.compute_maxima(start.is_active)
    is_face_active = is_active[partition.labels]
    partition = naming.split_contested_clusters(partition, known, is_active, link_threshold)
    is_active = partition.compute_maxima(is_face_active)
    min_score = compute_attach_threshold(CLUSTERING.suggestion_error_rate, len(known.ids))
    people = naming.identify_clusters(partition, known, is_active, min_score)
    people = np.where(is_active, people, partition.compute_maxima(start.people))

    target_count = max(len(find_targets(partition, people)), start.target_count)
    threshold = compute_attach_threshold(CLUSTERING.attach_error_rate, target_count)
    partition, people = attach_clusters(partition, people, is_active, threshold)

    threshold = compute_attach_threshold(CLUSTERING.naming_error_rate, len(known.ids))
    if (is_misnamed := naming.find_misnamed_faces(partition, people, known, threshold)).any():
        face_people = np.where(is_misnamed, NO_ID, people[partition.labels])
        labels = np.where(is_misnamed, count + np.arange(count), partition.labels)
        partition = link_clusters(Partition(faces, labels), link_threshold, is_misnamed)
        people = partition.compute_maxima(face_people)

    is_active = partition.compute_maxima(is_face_active | is_misnamed)
    suggestions = naming.suggest_people(partition, people, known, is_active, min_score)
    return Clustering(partition, people, *suggestions)


def compute_attach_threshold(error_rate: float, target_count: int) -> float:
    """Return the z-score that a poor face needs against the best of `target_count` templates."""
    return compute_threshold(error_rate, max(target_count, CLUSTERING.min_cluster_count))


def _apply_groups(faces: FaceTable, labels: IndexArray) -> Partition:
    """Make one cluster of each group, and dissolve the clusters that span several groups."""
    initial = Partition(faces, labels)
    is_grouped = faces.groups != NO_ID
    groups = initial.compute_maxima(faces.groups)[initial.labels]
    is_split = initial.compute_maxima(is_grouped & (faces.groups != groups))[initial.labels]
    groups = np.where(is_split, faces.groups, groups)
    labels = np.where(is_split, len(labels) + np.arange(len(labels)), initial.labels)
    return Partition(faces, np.where(groups != NO_ID, -groups, labels))
