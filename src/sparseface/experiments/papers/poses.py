"""A data set with pose labels, and the MSRC paper's sampling of galleries and queries."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from sparseface.errors import InputError
from sparseface.experiments.config import REPRODUCTION_CONFIG
from sparseface.experiments.data.dataset import Dataset
from sparseface.experiments.papers.pose_labels import parse_angles, read_poses
from sparseface.features.baselines import equalize_histograms
from sparseface.utils.groups import RowGroups, list_group_indices
from sparseface.utils.typing import Array, BoolArray, Float64Array, IndexArray

PAPER_POSE_COUNT = 13


class IncompatibleDatasetError(InputError):
    """A data set lacks the poses or the images that a protocol requires."""


@dataclass(frozen=True, eq=False)
class PoseDataset:
    name: str
    samples: Array  # Histogram-equalized and flattened.
    labels: IndexArray
    poses: IndexArray  # Indices into `pans`.
    pans: Float64Array  # Degrees, or NaN for a pose without an angle.
    gallery_mask: BoolArray  # The rows that may be enrolled.
    query_mask: BoolArray  # The rows that may be queried.

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> Self:
        """Read the column `pan` or `pose`, and the optional columns `tilt` and `series`.

        Duplicates and large tilts are dropped. The first series is enrolled, the others queried.
        """
        name = Path(dataset.source).stem
        dataset = dataset.select_rows(np.unique(dataset.find_first_occurrences()))
        if "tilt" in dataset.columns:
            tilts = parse_angles(dataset.get_column("tilt"))
            exceeds_max_tilt = np.abs(tilts) > REPRODUCTION_CONFIG.max_tilt_degrees
            dataset = dataset.select_rows(np.flatnonzero(~exceeds_max_tilt))
        poses, pans = read_poses(dataset, name)
        if len(pans) < 2 or len(dataset.classes) < 2:
            raise InputError(f"{dataset.source}: requires at least two people and two poses.")
        gallery_mask = query_mask = np.ones(len(poses), bool)
        if "series" in dataset.columns:
            series = np.unique(dataset.get_column("series"), return_inverse=True)[1]
            if series.any():
                gallery_mask, query_mask = series == 0, series > 0
        samples = equalize_histograms(dataset.samples).reshape(len(poses), -1)
        return cls(name, samples, dataset.labels, poses, pans, gallery_mask, query_mask)

    @property
    def identity_count(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def shape(self) -> tuple[int, int]:
        """The identity count and the pose count."""
        return self.identity_count, len(self.pans)

    @property
    def all_poses(self) -> IndexArray:
        return np.arange(len(self.pans))

    def draw_poses(self, paper_count: int, rng: np.random.Generator) -> IndexArray:
        """Draw the same fraction of the poses as `paper_count` is of the paper's 13."""
        fraction = paper_count / PAPER_POSE_COUNT
        pose_count = min(max(1, round(fraction * len(self.pans))), len(self.pans) - 1)
        return rng.choice(len(self.pans), pose_count, replace=False)

    def find_nearest_poses(self, pans: Sequence[float], rng: np.random.Generator) -> IndexArray:
        """Return the poses nearest to ±`pans`, or random poses if no angle is known."""
        target_pans = np.union1d(pans, np.negative(pans))
        if np.isnan(self.pans).all():
            return self.draw_poses(len(target_pans), rng)
        # The second term breaks ties symmetrically, toward the frontal pose.
        distances = np.abs(target_pans[:, None] - self.pans) + 1e-6 * np.abs(self.pans)
        return np.unique(np.nanargmin(distances, axis=1))

    def draw_gallery(
        self,
        poses: IndexArray,
        image_count: int,
        rng: np.random.Generator,
        identities: IndexArray | None = None,
    ) -> IndexArray:
        """Draw `image_count` rows per identity, distributed evenly over `poses`."""
        mask = self.gallery_mask
        if identities is not None:
            mask = mask & np.isin(self.labels, identities)
        rows = np.flatnonzero(mask)
        row_sets = [
            self._draw_rows(rows[indices], poses, image_count, rng)
            for indices in list_group_indices(self.labels[rows])
        ]
        return self._build_groups(row_sets, image_count).rows

    def draw_queries(
        self,
        gallery_rows: IndexArray,
        poses: IndexArray | Callable[[], IndexArray],
        view_count: int,
        rng: np.random.Generator,
    ) -> RowGroups:
        """Draw sets of `view_count` views per enrolled identity, in distinct poses if possible.

        The paper draws one set per identity. Small data sets get several, to reduce the variance.
        """
        mask = self.query_mask & np.isin(self.labels, self.labels[gallery_rows])
        mask[gallery_rows] = False
        rows = np.flatnonzero(mask)
        indices_by_identity = list_group_indices(self.labels[rows])
        set_count = math.ceil(REPRODUCTION_CONFIG.min_test_query_count / len(indices_by_identity))
        row_sets = [
            self._draw_rows(rows[indices], poses() if callable(poses) else poses, view_count, rng)
            for indices in indices_by_identity
            for _ in range(set_count)
        ]
        return self._build_groups(row_sets, view_count)

    def _draw_rows(
        self, rows: IndexArray, poses: IndexArray, row_count: int, rng: np.random.Generator
    ) -> IndexArray:
        """Sample round-robin over `poses`, in random order."""
        rows = rng.permutation(rows)
        rows_by_pose = [rows[self.poses[rows] == pose] for pose in rng.permutation(poses)]
        ranks = np.concatenate([np.arange(len(pose_rows)) for pose_rows in rows_by_pose])
        return np.concatenate(rows_by_pose)[np.argsort(ranks, kind="stable")[:row_count]]

    def _build_groups(self, row_sets: list[IndexArray], expected_size: int) -> RowGroups:
        """Accept sets slightly below `expected_size`. Much smaller ones change the protocol."""
        sizes = np.array([len(rows) for rows in row_sets])
        if sizes.mean() < REPRODUCTION_CONFIG.min_set_size_fraction * expected_size:
            raise IncompatibleDatasetError(f"{self.name} has too few images per person and pose")
        return RowGroups.from_sizes(sizes[sizes > 0], np.concatenate(row_sets))
