"""Accuracy and cross-validation on sets of views, for any classifier."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import clone
from sklearn.metrics import accuracy_score
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_consistent_length, column_or_1d, has_fit_parameter

from sparseface.errors import InputError
from sparseface.estimators.sets import predict_groups, take_rows
from sparseface.model_selection.folds import make_folds
from sparseface.model_selection.splitting import draw_view_sets
from sparseface.utils.groups import RowGroups
from sparseface.utils.typing import Array, FloatArray
from sparseface.utils.validation import check_count

_DEFAULT_FOLD_COUNT = 5  # as in scikit-learn's cross_validate


def compute_set_accuracy(
    y: ArrayLike, predictions: Array, groups: ArrayLike | None, sample_weight: ArrayLike | None
) -> float:
    """Return the fraction of correctly labeled sets. A set has the mean weight of its rows."""
    if groups is not None:
        labels = column_or_1d(y)
        sets = RowGroups.from_ids(groups, len(labels))
        if not sets.has_uniform_values(labels):
            raise InputError(
                "groups joins rows with different labels, but a set of views has one class. If "
                "groups is meant only for a splitter, call set_score_request(groups=False)."
            )
        row_weights = 1.0 if sample_weight is None else np.asarray(sample_weight, float)
        sample_weight = row_weights / sets.broadcast_to_rows(sets.sizes)
    return float(accuracy_score(y, predictions, sample_weight=sample_weight))


def _score_sets(model: Any, X: Any, labels: Array, sets: RowGroups) -> float:
    set_ids = np.arange(len(sets)).repeat(sets.sizes)
    predictions = predict_groups(model, take_rows(X, sets.rows), set_ids)
    return float(np.mean(predictions[sets.offsets[:-1]] == labels[sets.first_rows]))


@dataclass(frozen=True)
class SetScorer:
    """Computes the accuracy of a model on random sets of views. Created by `set_scorer`."""

    n_views: int
    random_state: int | None

    def __call__(self, estimator: Any, X: ArrayLike, y: ArrayLike) -> float:
        check_consistent_length(X, y)
        labels = column_or_1d(y)
        sets = draw_view_sets(labels, self.n_views, self.random_state)
        return _score_sets(estimator, X, labels, sets)


def set_scorer(n_views: int = 3, *, random_state: int | None = 0) -> SetScorer:
    """Create a scikit-learn `scoring` that measures accuracy on sets of held-out views.

    Parameters
    ----------
    n_views : int, default=3
        The test rows of every class are partitioned at random into sets of this size. A class with
        fewer rows forms one smaller set.
    random_state : int or None, default=0
        The seed of the partition. An integer gives every candidate the same sets.

    Returns
    -------
    callable
        `scorer(estimator, X, y)`.
    """
    return SetScorer(check_count("n_views", n_views), random_state)


def cross_validate_sets(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    set_ids: ArrayLike,
    cv: Any = None,
    groups: ArrayLike | None = None,
) -> dict[str, FloatArray]:
    """Cross-validate a classifier on given sets of views. No set is divided by a split.

    Parameters
    ----------
    model : classifier, pipeline or search
        It is cloned per fold. If its `predict` has no `groups` parameter, the views vote. If its
        `fit` has a `set_ids` parameter, as in `MSRCCV`, it receives `set_ids` and `groups`.
    X : array-like of shape (n_samples, ...)
    y : array-like of shape (n_samples,)
    set_ids : array-like of shape (n_samples,)
        Rows with equal ids are views of one query, and must have one label.
    cv : int, splitter, iterable of splits or None, default=None
        None is five stratified folds. A splitter that ignores groups is applied to the sets.
    groups : array-like of shape (n_samples,) or None, default=None
        Rows with equal values, such as a session, stay on one side of every split.

    Returns
    -------
    dict of ndarray of shape (n_splits,)
        `test_score` (the fraction of correctly labeled sets), `n_sets`, and `fit_time` and
        `score_time` in seconds.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sparseface import MSRC
    >>> X, y = load_iris(return_X_y=True)
    >>> cross_validate_sets(MSRC(), X, y, np.arange(150) // 5)["n_sets"]
    array([6, 6, 6, 6, 6])
    """
    check_consistent_length(X, y)
    if set_ids is None:
        raise InputError("set_ids must have one id per row, got None.")
    labels = column_or_1d(y)
    cv = _DEFAULT_FOLD_COUNT if cv is None else cv
    folds = make_folds(cv, np.empty((len(labels), 0)), labels, groups=groups, set_ids=set_ids)
    if not folds:
        raise InputError("set_ids has only one set per class, so no set can be held out.")
    metadata = {"set_ids": set_ids} | ({} if groups is None else {"groups": groups})
    records = []
    for fold in folds:
        fit_metadata = {name: np.asarray(ids, object)[fold.train] for name, ids in metadata.items()}
        fold_model = clone(model)
        fit_parameters = _route_fit_metadata(fold_model, fit_metadata)
        start_time = time.perf_counter()
        fold_model.fit(take_rows(X, fold.train), labels[fold.train], **fit_parameters)
        fit_time = time.perf_counter() - start_time
        score = _score_sets(fold_model, X, labels, fold.validation_sets)
        score_time = time.perf_counter() - start_time - fit_time
        records.append((score, len(fold.validation_sets), fit_time, score_time))
    columns = map(np.array, zip(*records, strict=True))
    return dict(zip(("test_score", "n_sets", "fit_time", "score_time"), columns, strict=True))


def _route_fit_metadata(model: Any, metadata: dict[str, Array]) -> dict[str, Array]:
    """Return `metadata` as parameters of `model.fit`, if its final estimator accepts `set_ids`."""
    if not isinstance(model, Pipeline):
        return metadata if has_fit_parameter(model, "set_ids") else {}
    step_name, step = model.steps[-1]
    prefix = "" if get_config()["enable_metadata_routing"] else f"{step_name}__"
    return {prefix + name: ids for name, ids in _route_fit_metadata(step, metadata).items()}
