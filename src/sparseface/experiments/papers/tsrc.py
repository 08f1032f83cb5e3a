"""The TSRC paper: seven methods, by training images per identity (t) and dimension."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.svm import SVC

from sparseface import CRC, LLC, SRC, TSRC, NearestSubspace
from sparseface.errors import InputError
from sparseface.experiments.config import REPRODUCTION_CONFIG
from sparseface.experiments.data.dataset import Dataset
from sparseface.experiments.evaluation.methods import make_nearest_neighbor
from sparseface.experiments.papers import published
from sparseface.experiments.papers.tuning import (
    TunableMethod,
    compute_validation_score,
    make_validation_folds,
    tune_parameters,
)
from sparseface.experiments.report import (
    Figure,
    LinePlot,
    Report,
    SummaryStatistics,
    Table,
    TableCell,
)
from sparseface.experiments.run import Run
from sparseface.experiments.trial import PreparedTrial, Trial
from sparseface.model_selection.splitting import make_random_split
from sparseface.utils.groups import RowGroups

TSRC_PAPER_METHODS = {
    "SVM": TunableMethod(
        make_pipeline(Normalizer(), SVC(kernel="linear")), {"svc__C": (100, 10, 1000)}
    ),
    "NN": TunableMethod(make_pipeline(Normalizer(), make_nearest_neighbor())),
    "NFS": TunableMethod(NearestSubspace(n_components=None, affine=False)),
    "SRC": TunableMethod(SRC(affine=False), {"alpha": (1e-3, 1e-4, 1e-2)}),
    "CRC": TunableMethod(CRC(affine=False), {"alpha": (1e-2, 1e-3, 1e-1)}),
    "LSRC": TunableMethod(LLC(affine=False), {"n_neighbors": (20, 40, 10, 5)}),
    **{
        f"TSRC η={eta}": TunableMethod(
            TSRC(eta=eta, affine=False, tol=REPRODUCTION_CONFIG.tsrc_tolerance),
            {"alpha": (0.1, 0.01, 0.3)},
        )
        for eta in (1, 0)
    },
}


@dataclass(frozen=True)
class Study:
    """One table of the paper. `class_sizes` identifies the paper's data set."""

    name: str
    title: str
    class_sizes: list[int]
    train_sizes: tuple[int, ...]
    dimension_step: int
    published_accuracies: published.PublishedAccuracies
    notes: tuple[str, ...] = ()

    def list_dimensions(self, dataset: Dataset, train_size: int) -> list[int]:
        """Step up to the number of training images minus one, as in the paper."""
        max_dimension = min(
            train_size * len(dataset.classes) - 1,
            dataset.samples[0].size,
            REPRODUCTION_CONFIG.tsrc_max_dimension,
        )
        return [*range(self.dimension_step, max_dimension, self.dimension_step), max_dimension]


YALE_STUDY = Study(
    "tsrc-yale",
    "Table 1, Yale",
    [11] * 15,
    (4, 5, 6, 7),
    10,
    published.TSRC_YALE,
    ("Yale has nine pairs of duplicate images, which inflate every accuracy, the paper's too.",),
)
ORL_STUDY = Study("tsrc-orl", "Table 2, ORL", [10] * 40, (2, 3, 4, 5), 30, published.TSRC_ORL)


@dataclass(frozen=True)
class DimensionSweep:
    """One method on one split: test accuracy at each dimension, and at the validated one."""

    accuracies: list[float]
    selected_accuracy: float


type SplitSweeps = list[dict[str, DimensionSweep]]  # By split, then by method name.


def reproduce_study(study: Study, dataset: Dataset, run: Run) -> Report:
    """Return the study's table, with the published accuracies if `dataset` is the paper's."""
    class_sizes, max_train_size = np.bincount(dataset.labels), max(study.train_sizes)
    if class_sizes.min() <= max_train_size:
        raise InputError(
            f"{dataset.source}: {study.name} requires more than {max_train_size} images per "
            f"person, and '{dataset.classes[class_sizes.argmin()]}' has {class_sizes.min()}."
        )
    tasks = [
        (run.create_rng(size, split_index), size, study.list_dimensions(dataset, size))
        for size in study.train_sizes
        for split_index in range(run.splits)
    ]
    sweeps = run.execute_tasks(_sweep_dimensions, tasks, dataset)
    sweeps_by_size = {
        size: sweeps[index * run.splits : (index + 1) * run.splits]
        for index, size in enumerate(study.train_sizes)
    }
    is_paper_dataset = class_sizes.tolist() == study.class_sizes
    notes = [
        f"{dataset.source}: {run.summary}.",
        "'best' is the paper's metric: the best mean over dimensions, selected on the test set. "
        "'chosen' selects the dimension, like every λ, on the training set.",
        f"TSRC is solved to a duality gap of {REPRODUCTION_CONFIG.tsrc_tolerance:.0%}.",
        *(study.notes if is_paper_dataset else ["This is not the paper's data set."]),
    ]
    plots = {
        size: _build_plot(study, dataset, size, sweeps_by_size[size]) for size in sweeps_by_size
    }
    tables = [
        _build_accuracy_table(study, dataset, sweeps_by_size, is_paper_dataset),
        _build_dimension_table(study, plots),
    ]
    return Report(tables, [Figure(study.name, list(plots.values()))], notes)


def _sweep_dimensions(
    dataset: Dataset, task: tuple[np.random.Generator, int, Sequence[int]]
) -> dict[str, DimensionSweep]:
    rng, train_size, dimensions = task
    split = make_random_split(dataset.labels, train_size, rng)
    queries = RowGroups(split.test, np.arange(len(split.test) + 1))
    trial = PreparedTrial(Trial(split.train, {"test": queries}), dataset.samples, dataset.labels)
    folds = make_validation_folds(trial, 1, dimensions[-1], rng)
    trial = trial.project_samples(dimensions[-1])
    truncated_trials = [trial.truncate_features(dimension) for dimension in dimensions]
    # A fold has fewer training images, which limits the rank of its projection.
    fold_dimensions = [min(dimension, folds[0].samples.shape[1]) for dimension in dimensions]
    folds_by_dimension = {
        dimension: [fold.truncate_features(dimension) for fold in folds]
        for dimension in fold_dimensions
    }
    sweeps = {}
    for name, method in TSRC_PAPER_METHODS.items():
        median_dimension = fold_dimensions[len(fold_dimensions) // 2]
        parameters = tune_parameters(method, folds_by_dimension[median_dimension])
        scores = {
            dimension: compute_validation_score(method, parameters, truncated_folds)
            for dimension, truncated_folds in folds_by_dimension.items()
        }
        selected_index = max(
            range(len(dimensions)), key=lambda index: (scores[fold_dimensions[index]], index)
        )
        accuracies = [
            truncated_trial.compute_accuracy(method.fit_model(truncated_trial, parameters), queries)
            for truncated_trial in truncated_trials
        ]
        sweeps[name] = DimensionSweep(accuracies, accuracies[selected_index])
    return sweeps


def _build_accuracy_table(
    study: Study, dataset: Dataset, sweeps_by_size: dict[int, SplitSweeps], is_paper_dataset: bool
) -> Table:
    rows = []
    for name in TSRC_PAPER_METHODS:
        for size_index, (train_size, sweeps) in enumerate(sweeps_by_size.items()):
            accuracies = np.array([sweep[name].accuracies for sweep in sweeps])
            best_index = int(accuracies.mean(axis=0).argmax())
            best_accuracy = SummaryStatistics.from_values(accuracies[:, best_index])
            row: list[TableCell] = [
                name,
                train_size,
                best_accuracy,
                study.list_dimensions(dataset, train_size)[best_index],
                SummaryStatistics.from_values([sweep[name].selected_accuracy for sweep in sweeps]),
            ]
            if is_paper_dataset:
                published_accuracy = study.published_accuracies[name.split()[0]][size_index]
                row += [published_accuracy, round(best_accuracy.mean - published_accuracy, 1)]
            rows.append(row)
    columns = ["method", "t", "best", "at d", "chosen", "published", "difference"]
    return Table(study.name, f"{study.title}: accuracy, %", columns[: len(rows[0])], rows)


def _build_plot(study: Study, dataset: Dataset, train_size: int, sweeps: SplitSweeps) -> LinePlot:
    lines = {
        name: np.mean([sweep[name].accuracies for sweep in sweeps], axis=0).tolist()
        for name in TSRC_PAPER_METHODS
    }
    dimensions = study.list_dimensions(dataset, train_size)
    return LinePlot(f"t = {train_size}", "dimension", "accuracy, %", dimensions, lines)


def _build_dimension_table(study: Study, plots: dict[int, LinePlot]) -> Table:
    rows: list[list[TableCell]] = [
        [train_size, plot.x[index], *(round(line[index], 1) for line in plot.lines.values())]
        for train_size, plot in plots.items()
        for index in range(len(plot.x))
    ]
    title = "Mean accuracy, %, by dimension"
    return Table(f"{study.name}-dimensions", title, ["t", "d", *TSRC_PAPER_METHODS], rows)
