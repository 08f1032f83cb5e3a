"""Figure 3 of the MSRC paper: the coefficient pattern of each method, on real faces."""

import math
from collections.abc import Sequence

import numpy as np

from sparseface.experiments.papers.designs import PAPER_DIMENSION, QUERY_BATCH, ProjectedTrials
from sparseface.experiments.papers.execution import ProtocolTask, TrialMetrics, run_protocol
from sparseface.experiments.papers.msrc import MSRC_PAPER_METHODS, SPARSE_METHOD_NAMES
from sparseface.experiments.papers.poses import PoseDataset
from sparseface.experiments.papers.tuning import Hyperparameters
from sparseface.experiments.report import (
    Figure,
    Heatmap,
    Report,
    SummaryStatistics,
    Table,
    TableCell,
)
from sparseface.experiments.run import Run
from sparseface.experiments.trial import PreparedTrial, Trial
from sparseface.model_selection.splitting import subsample_groups
from sparseface.utils.typing import Array, BoolArray

IMAGES_PER_SET = 4
ATOMS_PER_VIEW = 3
MIN_ACTIVE_WEIGHT = 1e-3
BISECTION_STEP_COUNT = 12


def reproduce_patterns(datasets: Sequence[PoseDataset], run: Run) -> Report:
    """Code four views of identity A over a gallery of identities A and B."""
    grids, notes = run_protocol(_draw_two_identity_trials, _measure_patterns, datasets, run)
    rows: list[list[TableCell]] = [
        [dataset.name, name, *map(SummaryStatistics.from_values, row.values())]
        for dataset, grid in grids.items()
        for name, row in grid.items()
    ]
    columns = ["set", "method", "weight on A, %", "atoms used", "coefficients used"]
    table = Table("msrc-patterns", "Figure 3: four views of A, over A and B", columns, rows)

    dataset = next(iter(grids))
    trial, _ = next(_draw_two_identity_trials(dataset, run.create_rng(0)))
    prepared_trial = PreparedTrial(trial, dataset.samples, dataset.labels)
    is_mated = _get_mated_mask(prepared_trial)
    atom_labels = [f"A{index + 1}" for index in range(is_mated.sum())]
    atom_labels += [f"B{index + 1}" for index in range((~is_mated).sum())]
    panels = [
        Heatmap(name, atom_labels, [f"view {index + 1}" for index in range(len(weights))], weights)
        for name, weights in _compute_weights_by_method(prepared_trial).items()
    ]
    notes.append(f"Each λ is set to select about {ATOMS_PER_VIEW} atoms per view.")
    notes.append(f"The plot shows the first split of {dataset.name}.")
    return Report([table], [Figure("msrc-patterns", panels)], notes)


def _draw_two_identity_trials(dataset: PoseDataset, rng: np.random.Generator) -> ProjectedTrials:
    """Enroll A in near-frontal poses and B in any pose. Query A in any pose."""
    identity_a, identity_b = rng.choice(dataset.identity_count, (2, 1), replace=False)
    frontal_poses = dataset.find_nearest_poses((0, 15), rng)
    rows_a = dataset.draw_gallery(frontal_poses, IMAGES_PER_SET, rng, identity_a)
    rows_b = dataset.draw_gallery(dataset.all_poses, IMAGES_PER_SET, rng, identity_b)
    queries = dataset.draw_queries(rows_a, dataset.all_poses, IMAGES_PER_SET, rng)
    query = subsample_groups(queries, 1, rng)
    yield Trial(np.concatenate([rows_a, rows_b]), {QUERY_BATCH: query}), PAPER_DIMENSION


def _get_mated_mask(prepared_trial: PreparedTrial) -> BoolArray:
    labels = prepared_trial.labels[prepared_trial.trial.train_rows]
    return np.asarray(labels == labels[0])


def _compute_weights_by_method(prepared_trial: PreparedTrial) -> dict[str, Array]:
    """Code unprojected pixels, because eight atoms span any projection fitted to them."""
    return {
        name: _compute_weights(name, prepared_trial, {"sparsity": ATOMS_PER_VIEW})
        if name == "JDSRC"
        else _compute_sparse_weights(name, prepared_trial)
        for name in SPARSE_METHOD_NAMES
    }


def _compute_weights(
    method_name: str, prepared_trial: PreparedTrial, parameters: Hyperparameters
) -> Array:
    """Return the coefficient magnitudes, normalized to sum to one as in the paper."""
    model = MSRC_PAPER_METHODS[method_name].fit_model(prepared_trial, parameters)
    query = prepared_trial.trial.queries[QUERY_BATCH]
    magnitudes = np.abs(model.encode(*prepared_trial.get_views(query)))
    return np.asarray(magnitudes / max(magnitudes.sum(), 1e-30))


def _compute_sparse_weights(method_name: str, prepared_trial: PreparedTrial) -> Array:
    """Bisect for the λ with JDSRC's sparsity. The most accurate λ gives a dense code."""
    lower_alpha, upper_alpha = 1e-4, 2 * math.sqrt(prepared_trial.samples.shape[1])
    for _ in range(BISECTION_STEP_COUNT):
        alpha = math.sqrt(lower_alpha * upper_alpha)
        weights = _compute_weights(method_name, prepared_trial, {"alpha": alpha})
        if np.count_nonzero(weights > MIN_ACTIVE_WEIGHT) > ATOMS_PER_VIEW * len(weights):
            lower_alpha = alpha
        else:
            upper_alpha = alpha
    return _compute_weights(method_name, prepared_trial, {"alpha": upper_alpha})


def _measure_patterns(datasets: Sequence[PoseDataset], task: ProtocolTask) -> TrialMetrics:
    prepared_trial = task.prepare_trial(datasets)
    is_mated = _get_mated_mask(prepared_trial)
    metrics = {}
    for name, weights in _compute_weights_by_method(prepared_trial).items():
        is_active = weights > MIN_ACTIVE_WEIGHT
        metrics[name, "mated weight"] = 100 * float(weights[:, is_mated].sum())
        metrics[name, "atoms"] = float(is_active.any(axis=0).sum())
        metrics[name, "coefficients"] = float(is_active.sum())
    return metrics
