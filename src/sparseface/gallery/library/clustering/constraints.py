"""A disjoint-set forest of clusters, with cannot-link constraints."""

from collections.abc import Hashable

import numpy as np

from sparseface.gallery.library.clustering.faces import Partition
from sparseface.gallery.library.clustering.parameters import CLUSTERING
from sparseface.utils.typing import IndexArray


class ConstrainedForest:
    """Merges the clusters of `partition`, whose person ids are `people`.

    Two clusters cannot merge if they have different people or groups, if one has a face that was
    rejected as the other's person, or if their faces often appear together.
    """

    def __init__(self, partition: Partition, people: IndexArray) -> None:
        faces = partition.faces
        self.people: list[int] = people.tolist()
        self._labels = partition.labels
        self._parents = list(range(partition.cluster_count))
        self._groups: list[int] = partition.compute_maxima(faces.groups).tolist()
        self._frames: list[set[Hashable]] = [set() for _ in self._parents]
        for label, keys in zip(partition.labels.tolist(), faces.frames, strict=True):
            self._frames[label].update(keys)
        self._rejected_people: dict[int, set[int]] = {}
        for face, rejected in faces.rejected_people.items():
            self._rejected_people.setdefault(int(partition.labels[face]), set()).update(rejected)

    def find_root(self, cluster: int) -> int:
        """Return the cluster that `cluster` has been merged into."""
        parents = self._parents
        while parents[cluster] != cluster:
            parents[cluster] = parents[parents[cluster]]
            cluster = parents[cluster]
        return cluster

    def can_merge(self, first: int, second: int) -> bool:
        """Check the constraints between two roots."""
        for ids in self.people, self._groups:
            if ids[first] and ids[second] and ids[first] != ids[second]:
                return False
        for root, other in (first, second), (second, first):
            if self.people[other] in self._rejected_people.get(root, ()):
                return False
        frames, other_frames = self._frames[first], self._frames[second]
        limit = CLUSTERING.max_cooccurrence_fraction * min(len(frames), len(other_frames))
        return len(frames & other_frames) <= limit

    def merge_roots(self, root: int, child: int) -> None:
        """Merge the root `child` into `root`."""
        self._parents[child] = root
        for ids in self.people, self._groups:
            ids[root] = ids[root] or ids[child]
        smaller, larger = sorted([self._frames[root], self._frames[child]], key=len)
        larger |= smaller
        self._frames[root], self._frames[child] = larger, set()
        if child in self._rejected_people:
            self._rejected_people.setdefault(root, set()).update(self._rejected_people.pop(child))

    def get_face_labels(self) -> IndexArray:
        """Return the root of each face."""
        roots = np.array(list(map(self.find_root, range(len(self._parents)))), np.intp)
        return roots[self._labels]
