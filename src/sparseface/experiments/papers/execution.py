"""Run a protocol of the MSRC paper on every split of every compatible data set."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sparseface.experiments.papers import published
from sparseface.experiments.papers.designs import TrialSampler
from sparseface.experiments.papers.poses import IncompatibleDatasetError, PoseDataset
from sparseface.experiments.papers.tuning import make_validation_folds
from sparseface.experiments.run import Run
from sparseface.experiments.trial import PreparedTrial, Trial

type TrialMetrics = dict[tuple[str, str], float]  # By table row and column.
type MetricGrid = dict[str, dict[str, list[float]]]  # By table row, column and split.


@dataclass(frozen=True, eq=False)
class ProtocolTask:
    dataset_index: int
    trial: Trial
    dimension: int
    rng: np.random.Generator

    def prepare_trial(self, datasets: Sequence[PoseDataset]) -> PreparedTrial:
        dataset = datasets[self.dataset_index]
        return PreparedTrial(self.trial, dataset.samples, dataset.labels)

    def make_folds(self, prepared_trial: PreparedTrial) -> list[PreparedTrial]:
        """Hold out a third of each identity's gallery images as one validation set per fold."""
        train_labels = prepared_trial.labels[self.trial.train_rows]
        images_per_identity = len(train_labels) / len(np.unique(train_labels))
        view_count = max(1, round(images_per_identity / 3))
        return make_validation_folds(prepared_trial, view_count, self.dimension, self.rng)


def run_protocol(
    draw_trials: TrialSampler,
    measure_trial: Callable[[Sequence[PoseDataset], ProtocolTask], TrialMetrics],
    datasets: Sequence[PoseDataset],
    run: Run,
) -> tuple[dict[PoseDataset, MetricGrid], list[str]]:
    """Return the metrics of each compatible data set, and notes that list the incompatible ones."""
    tasks, notes = [], []
    for dataset_index, dataset in enumerate(datasets):
        try:
            tasks += [
                ProtocolTask(dataset_index, trial, dimension, run.create_rng(split_index, 1))
                for split_index in range(run.splits)
                for trial, dimension in draw_trials(dataset, run.create_rng(split_index))
            ]
        except IncompatibleDatasetError as error:
            notes.append(f"Cannot run this protocol: {error}.")
    if not tasks:
        raise IncompatibleDatasetError(" ".join(notes))
    grids: dict[PoseDataset, MetricGrid] = defaultdict(
        lambda: defaultdict(lambda: defaultdict(list))
    )
    for task, metrics in zip(tasks, run.execute_tasks(measure_trial, tasks, datasets), strict=True):
        for (row, column), value in metrics.items():
            grids[datasets[task.dataset_index]][row][column].append(value)
    return grids, [f"{run.summary}.", *map(_describe_dataset, grids), *notes]


def _describe_dataset(dataset: PoseDataset) -> str:
    # Multi-PIE is not recognized, because users select arbitrary subsets of it.
    is_paper_dataset = dataset.shape in (published.PIE_SHAPE, published.YALE_B_SHAPE)
    text = f"{dataset.name}: {dataset.identity_count} people in {len(dataset.pans)} poses"
    return f"{text}." if is_paper_dataset else f"{text}, not the paper's set."
