"""Ablation of MSRC's penalty and decision rule: every coder under every rule."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sparseface import JSRC, MSRC, SRC
from sparseface.coding.rules import RULES
from sparseface.experiments.papers.designs import draw_unseen_pose_trials
from sparseface.experiments.papers.execution import ProtocolTask, TrialMetrics, run_protocol
from sparseface.experiments.papers.msrc import MIXED_NORM_ALPHAS, MSRC_PAPER_METHODS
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
from sparseface.experiments.trial import compute_percentage

EXPERIMENT_NAME = "penalty-or-rule"
BATCH_NAMES = ("unseen", "mixed")
ACCURACY_COLUMNS = [f"{batch_name} {rule}" for batch_name in BATCH_NAMES for rule in RULES]
ABLATION_METHODS = {
    "SRC": replace(MSRC_PAPER_METHODS["SRC"], estimator=SRC(affine=False)),
    "JSRC": replace(MSRC_PAPER_METHODS["JSRC"], estimator=JSRC(affine=False)),
    "JDSRC": MSRC_PAPER_METHODS["JDSRC"],
    "MSRC γ=1": TunableMethod(MSRC(l1_ratio=1, affine=False), {"alpha": MIXED_NORM_ALPHAS}),
    "MSRC γ=0": TunableMethod(MSRC(l1_ratio=0, affine=False), {"alpha": MIXED_NORM_ALPHAS}),
    "MSRC": MSRC_PAPER_METHODS["MSRC"],
}


def compare_rules(datasets: Sequence[PoseDataset], run: Run) -> Report:
    """Apply each decision rule to the same codes, on the splits of the paper's Tables 1 and 2."""
    grids, notes = run_protocol(draw_unseen_pose_trials, _measure_rule_accuracies, datasets, run)
    tick_labels = [column.replace(" ", "\n") for column in ACCURACY_COLUMNS]
    rows: list[list[TableCell]] = []
    panels = []
    for dataset, grid in grids.items():
        rows += [
            [dataset.name, name, *map(SummaryStatistics.from_values, row.values())]
            for name, row in grid.items()
        ]
        lines = {
            name: [float(np.mean(values)) for values in row.values()] for name, row in grid.items()
        }
        panels.append(LinePlot(dataset.name, "poses and rule", "accuracy, %", tick_labels, lines))
    notes.append("The three rules are applied to the same codes, tuned under the set residual.")
    title = "Accuracy, %, on five views, by query poses and rule"
    table = Table(EXPERIMENT_NAME, title, ["set", "coder", *ACCURACY_COLUMNS], rows)
    return Report([table], [Figure(EXPERIMENT_NAME, panels)], notes)


def _measure_rule_accuracies(datasets: Sequence[PoseDataset], task: ProtocolTask) -> TrialMetrics:
    prepared_trial = task.prepare_trial(datasets)
    folds = task.make_folds(prepared_trial)
    prepared_trial = prepared_trial.project_samples(task.dimension)
    metrics = {}
    for name, method in ABLATION_METHODS.items():
        model = method.fit_model(prepared_trial, tune_parameters(method, folds))
        for batch_name in BATCH_NAMES:
            sets = task.trial.queries[batch_name]
            true_labels = prepared_trial.labels[sets.first_rows]
            for rule, labels in model.predict_by_rule(*prepared_trial.get_views(sets)).items():
                is_correct = labels[sets.offsets[:-1]] == true_labels
                metrics[name, f"{batch_name} {rule}"] = compute_percentage(is_correct)
    return metrics
