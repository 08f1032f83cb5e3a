"""The faces to cluster, and the statistics of a partition of them."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import batched
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from sparseface.coding.dictionary import normalize_rows
from sparseface.gallery.acquisition.observations import TimeInterval
from sparseface.gallery.library.clustering.neighbors import split_by_label
from sparseface.gallery.library.clustering.parameters import CLUSTERING
from sparseface.gallery.library.clustering.similarity import SimilaritySpace
from sparseface.utils.typing import Array, Float32Array, Float64Array, IndexArray
lazy from sparseface.recognition.backend import FeatureBackend

# In an array of person ids or group ids, which are positive.
NO_ID = 0
FACES_PER_BATCH = 2048


@dataclass(frozen=True, eq=False)
class FaceTable:
    """The faces to cluster, in an order that depends only on their pixels.

    Attributes
    ----------
    vectors : array of shape (face_count, feature_count)
        Unit rows in a `SimilaritySpace`.
    scale : float
        That space's standard deviation of impostor cosines.
    qualities : array of shape (face_count,)
        From 0 to 1.
    evidence : array of shape (face_count,)
        One over the number of copies of each face, so that duplicates count once.
    frames : sequence of tuples
        For each face, the keys of the photo or the video frames in which it is visible.
    labeled_people, groups : arrays of shape (face_count,)
        The person that each face is labeled as, and the group that a merge or a split put it in.
    rejected_people : mapping of int to set of int
        By face index, the people who it is not.
    """

    vectors: Float32Array
    scale: float
    qualities: Float64Array
    evidence: Float64Array
    frames: Sequence[tuple[Hashable, ...]]
    labeled_people: IndexArray
    groups: IndexArray
    rejected_people: Mapping[int, set[int]] = field(default_factory=dict)

    @classmethod
    def from_unlabeled(
        cls,
        space: SimilaritySpace,
        vectors: Float32Array,
        qualities: Float64Array,
        frames: Sequence[tuple[Hashable, ...]],
    ) -> Self:
        """Build the table of distinct faces without decisions, transforming their `vectors`."""
        evidence, no_ids = np.ones(len(vectors)), np.full(len(vectors), NO_ID, np.intp)
        return cls(
            space.transform(vectors), space.scale, qualities, evidence, frames, no_ids, no_ids
        )

    @cached_property
    def weights(self) -> Float64Array:
        """Each face's weight in the means of its cluster."""
        return np.asarray(self.evidence * np.maximum(self.qualities, 0.05) ** 2)


class Partition:
    """A division of `faces` into clusters, whose `labels` are renumbered from 0."""

    def __init__(self, faces: FaceTable, labels: IndexArray) -> None:
        self.faces = faces
        _, self.first_faces, self.labels = np.unique(labels, return_index=True, return_inverse=True)
        self.cluster_count = len(self.first_faces)

    @cached_property
    def members(self) -> list[IndexArray]:
        """The face indices of each cluster."""
        return split_by_label(self.labels)

    @cached_property
    def sizes(self) -> Float64Array:
        """The number of distinct faces in each cluster."""
        return np.bincount(self.labels, self.faces.evidence)

    @cached_property
    def qualities(self) -> Float64Array:
        """The mean quality of each cluster."""
        return np.bincount(self.labels, self.faces.evidence * self.faces.qualities) / self.sizes

    @cached_property
    def templates(self) -> Float32Array:
        """The direction of each cluster's weighted mean."""
        return normalize_rows(self.compute_means(self.faces.vectors))

    def compute_means(self, vectors: Float32Array) -> Float32Array:
        """Average one row per face over each cluster, weighted by quality."""
        weights = self.faces.weights / np.bincount(self.labels, self.faces.weights)[self.labels]
        indices = self.labels, np.arange(len(self.labels))
        return np.asarray(csr_array((weights.astype(np.float32), indices)) @ vectors)

    def compute_held_out_cosines(self) -> Float64Array:
        """Return each face's cosine to the mean of its cluster's other faces; infinite if alone."""
        vectors, weights = self.faces.vectors, self.faces.weights
        fractions = weights / np.bincount(self.labels, weights)[self.labels]
        means = self.compute_means(vectors)
        products = np.vecdot(vectors, means[self.labels])
        squares = np.vecdot(means, means)[self.labels] - fractions * (2 * products - fractions)
        cosines = (products - fractions) / np.sqrt(np.maximum(squares, 1e-12))
        return np.where(np.bincount(self.labels)[self.labels] > 1, cosines, np.inf)

    def compute_maxima(self, values: Array) -> Array:
        """Return the maximum of one value per face over each cluster."""
        maxima = values[self.first_faces]
        np.maximum.at(maxima, self.labels, values)
        return maxima


def compute_face_vectors(descriptors: Iterable[Array], backend: FeatureBackend) -> Float32Array:
    """Reduce each face's descriptors, which have a row for each view, to one unit vector."""
    blocks = []
    for batch in batched(descriptors, FACES_PER_BATCH, strict=False):
        starts = np.cumsum([0, *map(len, batch[:-1])])
        views = backend.compute_vectors(np.concatenate(batch))
        blocks.append(normalize_rows(np.add.reduceat(views, starts)))
    return np.concatenate(blocks)


def adjust_qualities(
    qualities: Sequence[float], vectors: Float32Array, backend: FeatureBackend
) -> Float64Array:
    """Lower the quality of occluded faces, which the detector rates as highly as bare ones."""
    factors = CLUSTERING.occlusion_factor ** backend.estimate_occlusion(vectors)
    return np.asarray(factors * np.array(qualities))


def list_frame_keys(
    files: Sequence[Hashable], intervals: Sequence[TimeInterval | None]
) -> list[tuple[Hashable, ...]]:
    """Build `FaceTable.frames`: two faces share a key if they are visible at the same time."""
    start_times: dict[Hashable, list[float]] = {}
    for file, interval in zip(files, intervals, strict=True):
        if interval:
            start_times.setdefault(file, []).append(interval[0])
    return [
        tuple((file, time) for time in start_times[file] if interval[0] <= time <= interval[1])
        if interval
        else (file,)
        for file, interval in zip(files, intervals, strict=True)
    ]
