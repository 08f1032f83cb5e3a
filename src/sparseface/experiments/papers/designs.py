"""The MSRC paper's experimental designs: the gallery and the queries of each."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from sparseface.experiments.config import REPRODUCTION_CONFIG
from sparseface.experiments.papers import published
from sparseface.experiments.papers.poses import IncompatibleDatasetError, PoseDataset
from sparseface.experiments.trial import Trial
from sparseface.model_selection.splitting import subsample_groups

PAPER_DIMENSION = 64
PAPER_GALLERY_PANS = (0, 22.5, 45, 67.5, 90)
PAPER_GALLERY_SIZE = 9
PAPER_VIEW_COUNT = 5
QUERY_BATCH = "query"  # The name of a trial's only batch of queries.
PAPER_MAX_IDENTITY_COUNT = 272

type ProjectedTrials = Iterator[tuple[Trial, int]]  # Each trial with its projection dimension.
type TrialSampler = Callable[[PoseDataset, np.random.Generator], ProjectedTrials]


@dataclass(frozen=True)
class ExperimentDesign:
    """`draw_trials` yields the trials of one split. Their batch names are the table's columns."""

    name: str
    title: str
    x_label: str
    draw_trials: TrialSampler
    published_accuracies: Mapping[tuple[int, int], published.PublishedAccuracies] = field(
        default_factory=dict
    )
    measures_time: bool = False


def draw_nine_pan_trial(
    dataset: PoseDataset, rng: np.random.Generator, view_counts: Mapping[str, int]
) -> Trial:
    """Enroll one image at each of nine pans, and draw one query batch per view count."""
    poses = dataset.find_nearest_poses(PAPER_GALLERY_PANS, rng)
    gallery_rows = dataset.draw_gallery(poses, PAPER_GALLERY_SIZE, rng)
    queries = {
        name: dataset.draw_queries(gallery_rows, dataset.all_poses, view_count, rng)
        for name, view_count in view_counts.items()
    }
    return Trial(gallery_rows, queries)


def _draw_view_count_trials(dataset: PoseDataset, rng: np.random.Generator) -> ProjectedTrials:
    view_counts = {str(view_count): view_count for view_count in range(1, 8)}
    yield draw_nine_pan_trial(dataset, rng, view_counts), PAPER_DIMENSION


def _draw_timing_trials(dataset: PoseDataset, rng: np.random.Generator) -> ProjectedTrials:
    view_counts = {str(view_count): view_count for view_count in (1, 3, 5, 7)}
    trial = draw_nine_pan_trial(dataset, rng, view_counts)
    queries = {
        name: subsample_groups(sets, REPRODUCTION_CONFIG.timed_query_count, rng)
        for name, sets in trial.queries.items()
    }
    yield replace(trial, queries=queries), PAPER_DIMENSION


def _draw_dimension_trials(dataset: PoseDataset, rng: np.random.Generator) -> ProjectedTrials:
    trial = draw_nine_pan_trial(dataset, rng, {"": PAPER_VIEW_COUNT})
    max_dimension = min(PAPER_GALLERY_SIZE * dataset.identity_count, dataset.samples.shape[1])
    for dimension in (8, 16, 32, 64, 128, 256):
        if dimension <= max_dimension:
            yield replace(trial, queries={str(dimension): trial.queries[""]}), dimension


def draw_unseen_pose_trials(dataset: PoseDataset, rng: np.random.Generator) -> ProjectedTrials:
    """Enroll random poses, and query the other poses, all poses and the enrolled poses."""
    gallery_poses = dataset.draw_poses(PAPER_GALLERY_SIZE, rng)
    gallery_rows = dataset.draw_gallery(gallery_poses, PAPER_GALLERY_SIZE, rng)
    poses_by_batch = {
        "unseen": np.setdiff1d(dataset.all_poses, gallery_poses),
        "mixed": dataset.all_poses,
        "same": gallery_poses,
    }
    queries = {
        name: dataset.draw_queries(gallery_rows, poses, PAPER_VIEW_COUNT, rng)
        for name, poses in poses_by_batch.items()
    }
    yield Trial(gallery_rows, queries), PAPER_DIMENSION


def _draw_pose_difference_trials(dataset: PoseDataset, rng: np.random.Generator) -> ProjectedTrials:
    pans = dataset.pans
    angles = [angle for angle in np.sort(pans[pans > 0]) if -angle in pans]
    if not angles or 0 not in pans:
        raise IncompatibleDatasetError(
            f"{dataset.name} has no poses in degrees at 0 and at a symmetric pair of angles"
        )
    gallery_rows = dataset.draw_gallery(dataset.all_poses, len(pans), rng)
    queries = {
        f"±{angle:g}°": dataset.draw_queries(
            gallery_rows, np.flatnonzero(np.isin(pans, [0, angle, -angle])), 3, rng
        )
        for angle in angles
    }
    yield Trial(gallery_rows, queries), PAPER_DIMENSION


def _draw_identity_count_trials(
    pose_count: int, dataset: PoseDataset, rng: np.random.Generator
) -> ProjectedTrials:
    """Enroll three images at each of seven pans, and query three at each of `pose_count` poses."""
    poses = dataset.find_nearest_poses((0, 30, 60, 90), rng)
    identities = rng.permutation(dataset.identity_count)
    max_count = min(dataset.identity_count, PAPER_MAX_IDENTITY_COUNT)
    identity_counts = {max(2, round(max_count * quarter / 4)) for quarter in (1, 2, 3, 4)}
    for identity_count in sorted(identity_counts):
        gallery_rows = dataset.draw_gallery(poses, 21, rng, identities[:identity_count])
        sets = dataset.draw_queries(
            gallery_rows,
            lambda: rng.permutation(dataset.all_poses)[:pose_count],
            3 * pose_count,
            rng,
        )
        yield Trial(gallery_rows, {str(identity_count): sets}), PAPER_DIMENSION


DESIGNS = (
    ExperimentDesign(
        "msrc-views", "Figure 7: accuracy, %, by views", "views", _draw_view_count_trials
    ),
    ExperimentDesign(
        "msrc-dimension", "Figure 8: accuracy, %, by dimension", "dimension", _draw_dimension_trials
    ),
    ExperimentDesign(
        "msrc-time",
        "Figure 9: ms per query, by views",
        "views",
        _draw_timing_trials,
        measures_time=True,
    ),
    ExperimentDesign(
        "msrc-unseen-pose",
        "Tables 1 and 2: accuracy, %",
        "the query's poses",
        draw_unseen_pose_trials,
        published.MSRC_UNSEEN_POSE,
    ),
    ExperimentDesign(
        "msrc-pose-difference",
        "Table 3: accuracy, %, by pose difference",
        "pans beside 0°",
        _draw_pose_difference_trials,
        published.MSRC_POSE_DIFFERENCE,
    ),
    *(
        ExperimentDesign(
            f"msrc-people-m{pose_count}",
            f"Figure 10, M={pose_count}: accuracy, %",
            "people",
            partial(_draw_identity_count_trials, pose_count),
        )
        for pose_count in (5, 7)
    ),
)
