"""Figure 5 of the MSRC paper: suboptimality and duality gap by iteration count."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sparseface.coding.dictionary import normalize_rows
from sparseface.experiments.papers.designs import (
    PAPER_DIMENSION,
    PAPER_VIEW_COUNT,
    QUERY_BATCH,
    ProjectedTrials,
    draw_nine_pan_trial,
)
from sparseface.experiments.papers.execution import ProtocolTask, TrialMetrics, run_protocol
from sparseface.experiments.papers.msrc import MSRC_PAPER_METHODS
from sparseface.experiments.papers.poses import PoseDataset
from sparseface.experiments.report import Figure, LinePlot, Report, Table, TableCell
from sparseface.experiments.run import Run
from sparseface.model_selection.splitting import subsample_groups
from sparseface.solvers import Dictionary, code_mixed_norm

ITERATION_COUNTS = (10, 20, 30, 50, 100, 200)
QUERIES_PER_SPLIT = 5


def reproduce_convergence(datasets: Sequence[PoseDataset], run: Run) -> Report:
    """Stop MSRC's solver at each of `ITERATION_COUNTS` and compare with the converged bound."""
    grids, notes = run_protocol(_draw_convergence_trials, _measure_convergence, datasets, run)
    rows: list[list[TableCell]] = []
    panels = []
    for dataset, grid in grids.items():
        lines = {
            name: [float(np.median(values)) for values in row.values()]
            for name, row in grid.items()
        }
        for index, iteration_count in enumerate(ITERATION_COUNTS):
            medians = [float(f"{line[index]:.2g}") for line in lines.values()]
            rows.append([dataset.name, iteration_count, *medians])
        axis_labels = "iterations", "fraction of the objective, %"
        panels.append(
            LinePlot(dataset.name, *axis_labels, ITERATION_COUNTS, lines, log_x=True, log_y=True)
        )
    notes.append("These are the iterations of this package's solver, not of the paper's ADMM.")
    title = "Figure 5: median suboptimality and duality gap, %"
    table = Table("msrc-convergence", title, ["set", "iterations", *lines], rows)
    return Report([table], [Figure("msrc-convergence", panels)], notes)


def _draw_convergence_trials(dataset: PoseDataset, rng: np.random.Generator) -> ProjectedTrials:
    trial = draw_nine_pan_trial(dataset, rng, {QUERY_BATCH: PAPER_VIEW_COUNT})
    sets = subsample_groups(trial.queries[QUERY_BATCH], QUERIES_PER_SPLIT, rng)
    yield replace(trial, queries={QUERY_BATCH: sets}), PAPER_DIMENSION


def _measure_convergence(datasets: Sequence[PoseDataset], task: ProtocolTask) -> TrialMetrics:
    samples = task.prepare_trial(datasets).project_samples(task.dimension).samples
    samples, sets = samples.astype(np.float64), task.trial.queries[QUERY_BATCH]
    parameters = MSRC_PAPER_METHODS["MSRC"].default_parameters
    solve_queries = partial(
        code_mixed_norm,
        Dictionary(normalize_rows(samples[task.trial.train_rows])),
        normalize_rows(samples[sets.rows]),
        sets.offsets,
        alpha=parameters["alpha"],
        l1_ratio=parameters["l1_ratio"],
        tol=1e-7,
    )
    converged_codes = solve_queries(max_iter=None)
    lower_bounds = converged_codes.objective * (1 - converged_codes.gap)
    metrics = {}
    for iteration_count in ITERATION_COUNTS:
        codes = solve_queries(max_iter=iteration_count)
        suboptimality = np.median(1 - lower_bounds / codes.objective)
        metrics["over the optimum", str(iteration_count)] = float(100 * suboptimality)
        metrics["proven gap", str(iteration_count)] = float(100 * np.median(codes.gap))
    return metrics
