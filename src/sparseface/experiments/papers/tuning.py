"""Select hyperparameters on the training set only, with the same folds for every method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from sparseface.experiments.config import REPRODUCTION_CONFIG
from sparseface.experiments.trial import PreparedTrial, Trial
from sparseface.utils.groups import RowGroups, list_group_indices

VALIDATION_BATCH = "validation"

type Hyperparameters = dict[str, float]


@dataclass(frozen=True, eq=False)
class TunableMethod:
    """An estimator and its parameter grid. Ties select the earlier value."""

    estimator: Any
    grid: Mapping[str, Sequence[float]] = field(default_factory=dict)

    @property
    def default_parameters(self) -> Hyperparameters:
        return {name: values[0] for name, values in self.grid.items()}

    def fit_model(self, prepared_trial: PreparedTrial, parameters: Hyperparameters) -> Any:
        return prepared_trial.fit_estimator(clone(self.estimator).set_params(**parameters))


def make_validation_folds(
    prepared_trial: PreparedTrial, view_count: int, dimension: int, rng: np.random.Generator
) -> list[PreparedTrial]:
    """Return folds that each hold out `view_count` rows per identity and refit the projection."""
    train_rows, labels = prepared_trial.trial.train_rows, prepared_trial.labels
    rows_by_identity = [
        rng.permutation(train_rows[indices]) for indices in list_group_indices(labels[train_rows])
    ]
    folds: list[PreparedTrial] = []
    query_count = 0
    for start in range(0, max(map(len, rows_by_identity)) - view_count + 1, view_count):
        query_rows = [
            rows[start : start + view_count]
            for rows in rows_by_identity
            if len(rows) > max(start, view_count)
        ]
        if not query_rows or query_count >= REPRODUCTION_CONFIG.min_validation_query_count:
            break
        sets = RowGroups.from_sizes([len(rows) for rows in query_rows], np.concatenate(query_rows))
        trial = Trial(np.setdiff1d(train_rows, sets.rows), {VALIDATION_BATCH: sets})
        folds.append(
            PreparedTrial(trial, prepared_trial.samples, labels).project_samples(dimension)
        )
        query_count += len(query_rows)
    return folds


def compute_validation_score(
    method: TunableMethod, parameters: Hyperparameters, folds: Sequence[PreparedTrial]
) -> float:
    """Return the sum over `folds` of the validation accuracy in percent."""
    return sum(
        fold.compute_accuracy(
            method.fit_model(fold, parameters), fold.trial.queries[VALIDATION_BATCH]
        )
        for fold in folds
    )


def tune_parameters(method: TunableMethod, folds: Sequence[PreparedTrial]) -> Hyperparameters:
    """Run one pass of coordinate search over `method.grid`."""
    best_parameters = method.default_parameters
    if not method.grid:
        return best_parameters
    best_score = compute_validation_score(method, best_parameters, folds)
    for name, values in method.grid.items():
        for value in values[1:]:
            if best_score >= 100 * len(folds):
                return best_parameters
            parameters = best_parameters | {name: value}
            if (score := compute_validation_score(method, parameters, folds)) > best_score:
                best_parameters, best_score = parameters, score
    return best_parameters
