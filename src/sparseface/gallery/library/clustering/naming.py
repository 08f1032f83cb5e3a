"""The steps that assign people to clusters."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from sparseface.gallery.library.clustering.attachment import compute_source_penalties
from sparseface.gallery.library.clustering.faces import NO_ID, Partition
from sparseface.gallery.library.clustering.neighbors import find_nearest
from sparseface.gallery.library.clustering.parameters import CLUSTERING
from sparseface.utils.typing import BoolArray, Float32Array, IndexArray

CANDIDATE_COUNT = 4


@dataclass(frozen=True, eq=False)
class KnownPeople:
    """The people who have enrolled faces.

    Attributes
    ----------
    ids : array of shape (person_count,)
        Ascending person ids.
    templates : array of shape (person_count, feature_count)
        The mean of each person's enrolled faces, in the space of the `FaceTable`.
    identify_probes : callable
        Maps probe sets, as arrays of face indices, to person ids or `NO_ID`.
    is_screened : bool
        Whether the templates are accurate enough to rule a cluster out without the recognizer.
    """

    ids: IndexArray
    templates: Float32Array
    identify_probes: Callable[[Sequence[IndexArray]], Sequence[int]]
    is_screened: bool = True

    def find_candidates(self, partition: Partition) -> tuple[IndexArray, Float32Array]:
        """Return the ids and z-scores of the people nearest to each cluster, best first."""
        columns, scores = find_nearest(partition.templates, self.templates, CANDIDATE_COUNT)
        return np.append(self.ids, NO_ID)[columns], scores / partition.faces.scale

    def compute_scores(self, vectors: Float32Array, person_ids: Sequence[int]) -> Float32Array:
        """Return the cosines of `vectors` to these people; 0 for a person with no template."""
        rows = np.searchsorted(self.ids, person_ids).clip(max=len(self.ids) - 1)
        if not len(self.ids):
            return np.zeros((len(vectors), len(person_ids)), np.float32)
        return np.asarray(vectors @ self.templates[rows].T * (self.ids[rows] == person_ids))


def split_contested_clusters(
    partition: Partition, known: KnownPeople, is_active: BoolArray, threshold: float
) -> Partition:
    """Divide each active cluster that matches several people between them, face by face.

    A face that is not clearly nearer to one of these people becomes a singleton.
    """
    faces, labels = partition.faces, partition.labels.copy()
    candidates, scores = known.find_candidates(partition)
    next_label = partition.cluster_count
    is_labeled = partition.compute_maxima(faces.labeled_people) != NO_ID
    may_be_contested = is_active & (is_labeled | (scores[:, 1] > threshold))
    for cluster in np.flatnonzero(may_be_contested & (np.bincount(labels) > 1)):
        members = partition.members[cluster]
        labeled = faces.labeled_people[members]
        matches = candidates[cluster, scores[cluster] > threshold]
        claimants = sorted({*labeled.tolist(), *matches.tolist()} - {NO_ID})
        if len(claimants) < 2:
            continue
        face_scores = known.compute_scores(faces.vectors[members], claimants) / faces.scale
        second, first = np.sort(face_scores)[:, -2:].T
        parts = np.where(
            first - second > CLUSTERING.identity_margin,
            face_scores.argmax(axis=1),
            len(claimants) + np.arange(len(members)),
        )
        parts = np.where(labeled != NO_ID, np.searchsorted(claimants, labeled), parts)
        labels[members] = next_label + parts
        next_label += len(claimants) + len(members)
    return Partition(faces, labels)


def identify_clusters(
    partition: Partition, known: KnownPeople, is_active: BoolArray, threshold: float
) -> IndexArray:
    """Name each cluster after its labeled faces, or else, if active, identify it as a probe set.

    One error misnames a whole cluster, so it must also exceed `threshold` and its penalties.
    """
    faces = partition.faces
    people = partition.compute_maxima(faces.labeled_people)
    clusters = np.flatnonzero(is_active & (people == NO_ID))
    _, scores = find_nearest(partition.templates[clusters], known.templates, 1)
    if known.is_screened:
        thresholds = threshold + compute_source_penalties(partition)[clusters]
        clusters = clusters[scores[:, 0] / faces.scale > thresholds]
    probe_sets = [
        members[np.argsort(-faces.weights[members], kind="stable")[: CLUSTERING.max_probe_size]]
        for members in map(partition.members.__getitem__, clusters)
    ]
    people[clusters] = known.identify_probes(probe_sets)
    for (cluster, person), count in _count_rejections(partition).items():
        is_rejected = people[cluster] == person and 2 * count >= len(partition.members[cluster])
        if is_rejected and not faces.labeled_people[partition.members[cluster]].any():
            people[cluster] = NO_ID
    return people


def find_misnamed_faces(
    partition: Partition, people: IndexArray, known: KnownPeople, threshold: float
) -> BoolArray:
    """Find the unlabeled faces that may not take the name of their cluster.

    They match the cluster's other faces below `threshold`, were rejected, resemble a rejected face
    much more than the person, or share a photo with a better face of that person.
    """
    faces, face_people = partition.faces, people[partition.labels]
    scores = partition.compute_held_out_cosines() / faces.scale
    qualities = faces.qualities.clip(CLUSTERING.poor_quality, CLUSTERING.full_quality)
    penalties = CLUSTERING.naming_quality_penalty * (qualities - CLUSTERING.poor_quality)
    is_weak = (scores < threshold + penalties) & (faces.groups == NO_ID) & known.is_screened
    is_misnamed: BoolArray = is_weak & (face_people != NO_ID)
    rejected_faces: dict[int, list[int]] = {}
    for face, rejected_people in faces.rejected_people.items():
        is_misnamed[face] |= face_people[face] in rejected_people
        for person in rejected_people:
            rejected_faces.setdefault(person, []).append(face)
    for person, rejected in rejected_faces.items():
        named = np.flatnonzero(face_people == person)
        _, rejected_scores = find_nearest(faces.vectors[named], faces.vectors[rejected], 1)
        leads = rejected_scores[:, 0] - known.compute_scores(faces.vectors[named], [person])[:, 0]
        is_misnamed[named] |= leads > CLUSTERING.rejection_margin * faces.scale
    is_labeled = faces.labeled_people != NO_ID
    is_misnamed &= ~is_labeled

    named = np.flatnonzero((face_people != NO_ID) & ~is_misnamed)
    fits = np.where(np.isfinite(scores), scores, threshold)[named]
    occupied: set[tuple[int, Hashable]] = set()
    for face in named[np.lexsort((-fits, ~is_labeled[named]))].tolist():
        keys = [(int(face_people[face]), key) for key in faces.frames[face]]
        if is_labeled[face] or occupied.isdisjoint(keys):
            occupied.update(keys)
        else:
            is_misnamed[face] = True
    return is_misnamed


def suggest_people(
    partition: Partition,
    people: IndexArray,
    known: KnownPeople,
    is_active: BoolArray,
    threshold: float,
) -> tuple[IndexArray, Float32Array]:
    """Return the best person above `threshold` for each active unnamed cluster, with its z-score.

    A person who was rejected for any face of the cluster is not suggested.
    """
    named, sources = np.flatnonzero(people), np.flatnonzero(is_active & (people == NO_ID))
    templates = np.concatenate([known.templates, partition.templates[named]])
    columns, scores = find_nearest(partition.templates[sources], templates, CANDIDATE_COUNT)
    candidates = np.concatenate([known.ids, people[named], [NO_ID]])[columns]
    scores /= partition.faces.scale
    row_by_cluster = dict(zip(sources.tolist(), range(len(sources)), strict=True))
    for cluster, person in _count_rejections(partition):
        if (row := row_by_cluster.get(cluster)) is not None:
            scores[row, candidates[row] == person] = -np.inf
    best = np.arange(len(sources)), scores.argmax(axis=1)
    penalties = CLUSTERING.suggestion_penalty_fraction * compute_source_penalties(partition)
    is_accepted = scores[best] > threshold + penalties[sources]
    suggestions, best_scores = np.zeros_like(people), np.zeros(len(people), np.float32)
    suggestions[sources[is_accepted]] = candidates[best][is_accepted]
    best_scores[sources[is_accepted]] = scores[best][is_accepted]
    return suggestions, best_scores


def _count_rejections(partition: Partition) -> Counter[tuple[int, int]]:
    """Count the rejected faces by (cluster, person)."""
    return Counter(
        (int(partition.labels[face]), person)
        for face, rejected_people in partition.faces.rejected_people.items()
        for person in rejected_people
    )
