"""Fit, time and score one method on one trial: the task of a thread or a Dask worker."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from sparseface.errors import InputError
from sparseface.estimators.face import FaceClassifier
from sparseface.estimators.face_features import FaceFeatures
from sparseface.estimators.sets import get_final_estimator
from sparseface.experiments.config import EVALUATION_CONFIG
from sparseface.experiments.evaluation.methods import get_last_step
from sparseface.experiments.trial import PreparedTrial, Trial
from sparseface.utils.groups import RowGroups, sum_by_group
from sparseface.utils.typing import Array, Float64Array, IndexArray


def extracts_features(estimator: Any) -> bool:
    """Return whether `estimator` extracts features itself, and so takes unprocessed samples."""
    return isinstance(get_last_step(estimator), FaceClassifier)


@dataclass(frozen=True, eq=False)
class Workload:
    """The data that all tasks share. It is sent to each Dask worker once."""

    samples: Array
    labels: IndexArray
    feature_extractor: FaceFeatures | None
    is_standardized: bool
    dimension: int | None
    trials: list[Trial]
    methods: Mapping[str, Any]
    groups: IndexArray
    set_ids: IndexArray | None
    _trial_cache: dict[int, PreparedTrial] = field(default_factory=dict)

    def prepare_trial(self, trial_index: int, estimator: Any) -> PreparedTrial:
        """Return the input of `estimator`. Consecutive tasks reuse the features of a trial."""
        prepared_trial = PreparedTrial(self.trials[trial_index], self.samples, self.labels)
        if extracts_features(estimator):
            return prepared_trial
        prepared_trial = self._trial_cache.get(trial_index) or self._compute_features(
            prepared_trial
        )
        self._trial_cache[trial_index] = prepared_trial
        for stale_index in list(self._trial_cache)[: -EVALUATION_CONFIG.max_cached_trials]:
            self._trial_cache.pop(stale_index, None)
        return prepared_trial

    def get_inner_groups(self, trial_index: int) -> IndexArray | None:
        """Return the groups for nested cross-validation, or None if no class spans two."""
        train_rows = self.trials[trial_index].train_rows
        labels, groups = self.labels[train_rows], self.groups[train_rows]
        group_by_class = np.empty(labels.max() + 1, np.intp)
        group_by_class[labels] = groups
        return self.groups if (group_by_class[labels] != groups).any() else None

    def _compute_features(self, prepared_trial: PreparedTrial) -> PreparedTrial:
        if self.feature_extractor is not None:
            return prepared_trial.transform_samples(self.feature_extractor)
        prepared_trial = replace(
            prepared_trial, samples=self.samples.reshape(len(self.samples), -1)
        )
        if self.is_standardized:
            prepared_trial = prepared_trial.transform_samples(StandardScaler())
        if self.dimension is not None:
            prepared_trial = prepared_trial.project_samples(self.dimension)
        return prepared_trial


@dataclass(frozen=True)
class EvaluationTask:
    trial_index: int
    method_name: str
    is_open_set: bool


@dataclass(frozen=True, eq=False)
class BatchPredictions:
    """The predicted label of each query of a batch, and its similarity in an open-set trial."""

    labels: IndexArray
    elapsed_seconds: float
    similarity_scores: Float64Array | None = None


@dataclass(frozen=True, eq=False)
class Measurement:
    fit_seconds: float
    predictions: Mapping[str, BatchPredictions]  # By batch name.


def measure_method(workload: Workload, task: EvaluationTask) -> Measurement:
    """Run `task`. Durations are thread CPU times, so concurrent tasks do not affect them."""
    estimator = workload.methods[task.method_name]
    prepared_trial = workload.prepare_trial(task.trial_index, estimator)
    groups = workload.get_inner_groups(task.trial_index)
    try:
        start_time = time.thread_time()
        model = prepared_trial.fit_estimator(estimator, groups=groups, set_ids=workload.set_ids)
        fit_seconds = time.thread_time() - start_time
        predictions = {
            batch_name: _predict_batch(prepared_trial, model, sets, task)
            for batch_name, sets in prepared_trial.trial.queries.items()
        }
    except (ValueError, TypeError) as error:
        raise InputError(f"The method '{task.method_name}' failed on this data: {error}") from error
    return Measurement(fit_seconds, predictions)


def _predict_batch(
    prepared_trial: PreparedTrial, model: Any, sets: RowGroups, task: EvaluationTask
) -> BatchPredictions:
    if task.trial_index == 0:
        # Warm-up: the first call loads compiled code.
        prepared_trial.predict_labels(model, sets.take(np.arange(1)))
    start_time = time.thread_time()
    labels = prepared_trial.predict_labels(model, sets)
    elapsed_seconds = time.thread_time() - start_time
    scores = _compute_similarity_scores(prepared_trial, model, sets) if task.is_open_set else None
    return BatchPredictions(labels, elapsed_seconds, scores)


def _compute_similarity_scores(
    prepared_trial: PreparedTrial, model: Any, sets: RowGroups
) -> Float64Array:
    """Return the score per set that this type of model would threshold to reject impostors."""
    views, groups = prepared_trial.get_views(sets)
    model, views = get_final_estimator(model, views)
    if isinstance(model, FaceClassifier):
        return np.array([decision.confidence for decision in model.decide(views, groups)])
    if hasattr(model, "class_residuals"):
        min_residuals = model.class_residuals(views, groups).min(axis=1)[sets.offsets[:-1]]
        return np.asarray(-min_residuals / np.sqrt(sets.sizes))
    if hasattr(model, "kneighbors"):
        scores = -model.kneighbors(views, 1)[0]
    elif hasattr(model, "decision_function"):
        scores = model.decision_function(views)
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    elif hasattr(model, "predict_proba"):
        scores = model.predict_proba(views)
    else:
        raise InputError("open_set=True requires decision_function, predict_proba or kneighbors.")
    return np.asarray(sum_by_group(scores, sets.offsets).max(axis=1) / sets.sizes)
