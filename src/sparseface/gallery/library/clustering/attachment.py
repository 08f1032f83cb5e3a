"""Attachment of profiles and poor faces to the clusters that linkage found.

A cluster's template averages out the noise of its faces, so it recognizes faces that match none of
them alone.
"""

import numpy as np

from sparseface.gallery.library.clustering.constraints import ConstrainedForest
from sparseface.gallery.library.clustering.faces import NO_ID, Partition
from sparseface.gallery.library.clustering.neighbors import find_nearest
from sparseface.gallery.library.clustering.parameters import CLUSTERING
from sparseface.utils.typing import BoolArray, Float64Array, IndexArray

CANDIDATE_COUNT = 6


def find_targets(partition: Partition, people: IndexArray) -> IndexArray:
    """Return the clusters that others may be attached to. Poor faces never found a template."""
    is_reliable = (partition.sizes > 2) | (partition.qualities > CLUSTERING.poor_quality)
    return np.flatnonzero(is_reliable & ((partition.sizes > 1) | (people != NO_ID)))


def compute_source_penalties(partition: Partition) -> Float64Array:
    """Return how far above the threshold each cluster must score to be attached."""
    excess_quality = np.maximum(partition.qualities - CLUSTERING.poor_quality, 0)
    doubling_count = np.log2(np.clip(partition.sizes, 1, CLUSTERING.full_size))
    return CLUSTERING.quality_penalty * excess_quality + CLUSTERING.size_penalty * doubling_count


def attach_clusters(
    partition: Partition, people: IndexArray, is_source: BoolArray, threshold: float
) -> tuple[Partition, IndexArray]:
    """Attach each source cluster to a larger or named cluster that clearly matches it best.

    Parameters
    ----------
    partition : Partition
        The linked clusters.
    people : array of shape (cluster_count,)
        The person id of each cluster, or `NO_ID`.
    is_source : array of shape (cluster_count,)
        The clusters that may be attached.
    threshold : float
        The z-score that a single poor face needs.

    Returns
    -------
    partition : Partition
        The merged clusters.
    people : array
        Their person ids.
    """
    sizes, targets = partition.sizes, find_targets(partition, people)
    if not len(targets):
        return partition, people
    sources = np.flatnonzero(is_source)
    relative_sizes = np.minimum(sizes[targets] / CLUSTERING.full_size, 1)
    columns, scores = find_nearest(
        partition.templates[sources] / np.float32(partition.faces.scale),
        partition.templates[targets],
        CANDIDATE_COUNT,
        offsets=(CLUSTERING.small_target_penalty * np.log(relative_sizes)).astype(np.float32),
    )
    candidates, rows = targets[columns], np.arange(len(sources))
    scores[candidates == sources[:, None]] = -np.inf
    best_ranks = scores.argmax(axis=1)
    best, best_scores = candidates[rows, best_ranks], scores[rows, best_ranks]
    # Another cluster of the same person is no rival.
    scores[(people[candidates] == people[best, None]) & (people[candidates] != NO_ID)] = -np.inf
    scores[rows, best_ranks] = -np.inf
    excess = best_scores - compute_source_penalties(partition)[sources] - threshold
    is_accepted = (excess > 0) & (best_scores > scores.max(axis=1) + CLUSTERING.attach_margin)
    is_accepted &= (sizes[best] >= sizes[sources]) | (people[best] != NO_ID)

    forest = ConstrainedForest(partition, people)
    for row in sorted(rows[is_accepted], key=lambda row: -excess[row]):
        root, child = forest.find_root(best[row]), forest.find_root(sources[row])
        # A name never spreads from the attached faces to their target.
        keeps_name = forest.people[child] in (NO_ID, forest.people[root])
        if root != child and keeps_name and forest.can_merge(root, child):
            forest.merge_roots(root, child)
    roots = forest.get_face_labels()
    merged = Partition(partition.faces, roots)
    return merged, np.array(forest.people, np.intp)[roots[merged.first_faces]]
