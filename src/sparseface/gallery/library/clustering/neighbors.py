"""Nearest-neighbor search by inner product, in bounded memory."""

import numpy as np

from sparseface.coding.dictionary import normalize_rows
from sparseface.gallery.library.clustering.parameters import CLUSTERING
from sparseface.utils.selection import select_largest
from sparseface.utils.typing import Float32Array, IndexArray

SCORES_PER_BLOCK = 2**21


def find_nearest(
    queries: Float32Array,
    targets: Float32Array,
    count: int,
    *,
    offsets: Float32Array | None = None,
) -> tuple[IndexArray, Float32Array]:
    """Find the targets with the largest inner products.

    Parameters
    ----------
    queries, targets : arrays of shape (query_count, size) and (target_count, size)
        The vectors.
    count : int
        The number of neighbors.
    offsets : array of shape (target_count,), optional
        Added to each target's products.

    Returns
    -------
    indices, scores : arrays of shape (query_count, count)
        Best first. Where there are too few targets, the score is minus infinity.
    """
    indices = np.zeros((len(queries), count), np.intp)
    scores = np.full((len(queries), count), -np.inf, np.float32)
    block_size = max(64, SCORES_PER_BLOCK // max(1, len(targets)))
    for start in range(0, len(queries), block_size):
        block = slice(start, start + block_size)
        products = queries[block] @ targets.T
        if offsets is not None:
            products += offsets
        ranks = slice(min(count, len(targets)))
        indices[block, ranks], scores[block, ranks] = select_largest(products, ranks.stop)
    return indices, scores


def find_similar_pairs(vectors: Float32Array, min_score: float) -> list[tuple[float, int, int]]:
    """List (negated score, index, index) for near neighbors whose product exceeds `min_score`."""
    pairs: dict[tuple[int, int], float] = {}
    for queries, targets in _partition_vectors(vectors):
        columns, scores = find_nearest(
            vectors[queries], vectors[targets], CLUSTERING.neighbor_count + 1
        )
        rows, ranks = np.nonzero(scores > min_score)
        ends = np.sort([queries[rows], targets[columns[rows, ranks]]], axis=0)
        keys = zip(*ends.tolist(), strict=True)
        pairs.update(zip(keys, scores[rows, ranks].tolist(), strict=True))
    return [(-score, first, second) for (first, second), score in pairs.items() if first != second]


def _partition_vectors(vectors: Float32Array) -> list[tuple[IndexArray, IndexArray]]:
    """Return the queries and the targets of each cell of an inverted index."""
    if len(vectors) <= CLUSTERING.max_exact_count:
        return [(np.arange(len(vectors)),) * 2]
    centers = normalize_rows(vectors[:: CLUSTERING.cell_size])
    sample = vectors[::4]
    for _ in range(2):
        np.add.at(centers, find_nearest(sample, centers, 1)[0][:, 0], sample)
        centers = normalize_rows(centers)
    cells, _ = find_nearest(vectors, centers, CLUSTERING.probed_cell_count)
    probes = split_by_label(cells.ravel(), len(centers))
    members = split_by_label(cells[:, 0], len(centers))
    return [(rows // cells.shape[1], cell) for rows, cell in zip(probes, members, strict=True)]


def split_by_label(labels: IndexArray, label_count: int = 0) -> list[IndexArray]:
    """Return the ascending indices that have each label."""
    ends = np.bincount(labels, minlength=label_count).cumsum()
    return np.split(np.argsort(labels, kind="stable"), ends)[:-1]
