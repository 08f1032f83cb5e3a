"""Average-linkage clustering over a nearest-neighbor graph.

The mean similarity between two clusters is the inner product of their means, so no matrix of all
pairs is needed.
"""

import heapq

import numpy as np

from sparseface.gallery.library.clustering.constraints import ConstrainedForest
from sparseface.gallery.library.clustering.faces import Partition
from sparseface.gallery.library.clustering.neighbors import find_similar_pairs
from sparseface.gallery.library.clustering.parameters import CLUSTERING
from sparseface.utils.typing import BoolArray

MAX_PASS_COUNT = 4


def link_clusters(
    partition: Partition, threshold: float, is_selected: BoolArray | None = None
) -> Partition:
    """Merge clusters, the most similar first, while their mean z-score exceeds `threshold`.

    Parameters
    ----------
    partition : Partition
        The initial clusters.
    threshold : float
        A z-score.
    is_selected : array of shape (face_count,), optional
        If given, only the clusters of these faces take part.

    Returns
    -------
    Partition
        The merged clusters.
    """
    faces = partition.faces
    reliabilities = np.clip(
        faces.qualities / CLUSTERING.full_quality, CLUSTERING.min_reliability, 1
    )
    means = partition.compute_means(faces.vectors * reliabilities[:, None].astype(np.float32))
    weights: list[float] = np.bincount(partition.labels, faces.weights).tolist()
    forest = ConstrainedForest(partition, partition.compute_maxima(faces.labeled_people))
    min_score = threshold * faces.scale
    roots = np.unique(partition.labels if is_selected is None else partition.labels[is_selected])
    # A pass can leave one person's neighbor graph disconnected; the next compares the means.
    for _ in range(MAX_PASS_COUNT):
        heap, clusters = find_similar_pairs(means[roots], min_score), roots.tolist()
        heapq.heapify(heap)
        while heap:
            negated_score, *ends = heapq.heappop(heap)
            root, child = forest.find_root(clusters[ends[0]]), forest.find_root(clusters[ends[1]])
            if root == child or (score := float(means[root] @ means[child])) <= min_score:
                continue
            if score < -negated_score - 1e-3:  # A merge has lowered it since it was queued.
                heapq.heappush(heap, (-score, ends[0], ends[1]))
            elif forest.can_merge(root, child):
                forest.merge_roots(root, child)
                weights[root] += weights[child]
                means[root] += weights[child] / weights[root] * (means[child] - means[root])
        roots = np.array([root for root in clusters if forest.find_root(root) == root], np.intp)
        if len(roots) == len(clusters):
            break
    return Partition(faces, forest.get_face_labels())
