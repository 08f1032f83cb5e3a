"""Accuracy and query time of the MSRC paper's six methods under one experimental design."""

import time
from collections.abc import Sequence

import numpy as np

from sparseface import JDSRC, JSRC, MSRC, SRC
from sparseface.experiments.evaluation.methods import make_fisherfaces, make_nearest_neighbor
from sparseface.experiments.papers.designs import ExperimentDesign
from sparseface.experiments.papers.execution import (
    MetricGrid,
    ProtocolTask,
    TrialMetrics,
    run_protocol,
)
from sparseface.experiments.papers.poses import PoseDataset
from sparseface.experiments.papers.tuning import TunableMethod, tune_parameters
from sparseface.experiments.report import (
    Figure,
    LinePlot,
    Report,
    SummaryStatistics,
    Table,
    TableCell,
)
from sparseface.experiments.run import Run

MIXED_NORM_ALPHAS = (0.1, 0.3, 0.01)
MSRC_PAPER_METHODS = {
    "PCA": TunableMethod(make_nearest_neighbor()),
    "LDA": TunableMethod(make_fisherfaces()),
    "SRC": TunableMethod(SRC(rule="vote", affine=False), {"alpha": (0.001, 0.003, 0.01)}),
    "JSRC": TunableMethod(JSRC(rule="vote", affine=False), {"alpha": (0.003, 0.001, 0.01)}),
    "JDSRC": TunableMethod(JDSRC(alpha=0.05, affine=False), {"sparsity": (20, 10, 40)}),
    "MSRC": TunableMethod(
        MSRC(l1_ratio=0.5, affine=False), {"alpha": MIXED_NORM_ALPHAS, "l1_ratio": (0.5, 0.2, 0.8)}
    ),
}
SPARSE_METHOD_NAMES = ("SRC", "JSRC", "JDSRC", "MSRC")


def reproduce_design(design: ExperimentDesign, datasets: Sequence[PoseDataset], run: Run) -> Report:
    """Return one table and one plot panel per compatible data set."""
    measure_trial = _measure_query_times if design.measures_time else _measure_accuracies
    grids, notes = run_protocol(design.draw_trials, measure_trial, datasets, run)
    y_label = "milliseconds per query" if design.measures_time else "accuracy, %"
    tables, panels = [], []
    for dataset, grid in grids.items():
        tables.append(_build_table(design, dataset, grid))
        lines = {
            name: [_aggregate_splits(design, values) for values in row.values()]
            for name, row in grid.items()
        }
        columns, is_logarithmic = list(grid["MSRC"]), design.measures_time
        panels.append(
            LinePlot(dataset.name, design.x_label, y_label, columns, lines, log_y=is_logarithmic)
        )
    return Report(tables, [Figure(design.name, panels)], notes)


def _measure_accuracies(datasets: Sequence[PoseDataset], task: ProtocolTask) -> TrialMetrics:
    prepared_trial = task.prepare_trial(datasets)
    folds = task.make_folds(prepared_trial)
    prepared_trial = prepared_trial.project_samples(task.dimension)
    metrics = {}
    for name, method in MSRC_PAPER_METHODS.items():
        model = method.fit_model(prepared_trial, tune_parameters(method, folds))
        for batch_name, sets in task.trial.queries.items():
            metrics[name, batch_name] = prepared_trial.compute_accuracy(model, sets)
    return metrics


def _measure_query_times(datasets: Sequence[PoseDataset], task: ProtocolTask) -> TrialMetrics:
    prepared_trial = task.prepare_trial(datasets).project_samples(task.dimension)
    metrics = {}
    for name in SPARSE_METHOD_NAMES:
        method = MSRC_PAPER_METHODS[name]
        model = method.fit_model(prepared_trial, method.default_parameters)
        for batch_name, sets in task.trial.queries.items():
            # Warm-up: the first query includes the set-up of the dictionary.
            prepared_trial.predict_labels(model, sets.take(np.arange(1)))
            start_time = time.thread_time()
            prepared_trial.predict_labels(model, sets)
            metrics[name, batch_name] = 1000 * (time.thread_time() - start_time) / len(sets)
    return metrics


def _aggregate_splits(design: ExperimentDesign, values: list[float]) -> float:
    return float(f"{np.median(values):.2g}" if design.measures_time else np.mean(values))


def _build_table(design: ExperimentDesign, dataset: PoseDataset, grid: MetricGrid) -> Table:
    published_accuracies = design.published_accuracies.get(dataset.shape, {})
    rows: list[list[TableCell]] = []
    for name, row in grid.items():
        if design.measures_time:
            rows.append([name, *(_aggregate_splits(design, values) for values in row.values())])
        else:
            rows.append([name, *map(SummaryStatistics.from_values, row.values())])
        if len(published_accuracies.get(name, ())) == len(row):
            rows.append([f"{name}, published", *published_accuracies[name]])
    title = f"{design.title} ({dataset.name})"
    return Table(f"{design.name}-{dataset.name}", title, ["method", *grid["MSRC"]], rows)
