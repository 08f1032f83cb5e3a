"""Predict sets of views with any classifier."""

import inspect
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
lazy import pandas  # type: ignore[import-untyped]  # Used only if the caller passes DataFrames.

from sparseface.coding.rules import count_votes
from sparseface.errors import InputError
from sparseface.estimators.face_input import is_image_list
from sparseface.utils.groups import RowGroups, sum_by_group
from sparseface.utils.typing import Array, IndexArray


def predict_sets(model: Any, sets: Iterable[ArrayLike]) -> Array:
    """Predict one label per set of views.

    Parameters
    ----------
    model : fitted classifier, pipeline or search
        If its `predict` has no `groups` parameter, the views are classified separately and vote.
    sets : iterable of array-like
        Every element has one or more views, in the format that `model.predict` accepts.

    Returns
    -------
    ndarray of shape (n_sets,)

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sparseface import MSRC
    >>> X, y = load_iris(return_X_y=True)
    >>> predict_sets(MSRC().fit(X[::2], y[::2]), [X[1:7:2], X[101:105:2]])
    array([0, 2])
    """
    arrays = [_convert_to_array(views) for views in sets]
    if not arrays:
        raise InputError("sets is empty: there are no sets to predict.")
    sizes = [_count_views(index, views, arrays[0]) for index, views in enumerate(arrays)]
    set_ids = np.arange(len(sizes)).repeat(sizes)
    predictions = predict_groups(model, _concatenate_sets(arrays), set_ids)
    return predictions[RowGroups.from_sizes(sizes).first_rows]


def _convert_to_array(views: Any) -> Any:
    """Leave DataFrames unchanged, since a pipeline may select columns by name."""
    if hasattr(views, "shape"):
        return views
    if is_image_list(views) and len(set(map(np.shape, views))) > 1:
        return np.fromiter(views, object)
    return np.asarray(views)


def take_rows(X: Any, indices: IndexArray) -> Any:
    """Select rows of an array, a DataFrame or a list of images by position."""
    return getattr(X, "iloc", _convert_to_array(X))[indices]


def _count_views(index: int, views: Any, first_set: Any) -> int:
    shape = views.shape
    if shape[:1] == (0,):
        raise InputError(f"Set {index} is empty. A set requires at least one view.")
    if all(len(array.shape) == 3 or is_image_list(array) for array in (views, first_set)):
        return len(views)
    if len(shape) < 2:
        raise InputError(f"Set {index} has shape {shape}. Pass its views as rows of a 2-d array.")
    if shape[1:] != first_set.shape[1:]:
        raise InputError(
            f"Set {index} has features of shape {shape[1:]}, but set 0 has {first_set.shape[1:]}."
        )
    return int(shape[0])


def _concatenate_sets(arrays: list[Any]) -> Any:
    if all(hasattr(array, "iloc") for array in arrays):
        return pandas.concat(arrays, ignore_index=True)
    if len({array.shape[1:] for array in arrays}) > 1:
        return np.fromiter(chain.from_iterable(arrays), object)
    return np.concatenate(arrays)


def get_final_estimator(model: Any, X: Any) -> tuple[Any, Any]:
    """Return the classifier inside a fitted pipeline or search, and `X` transformed for it."""
    if isinstance(model, FrozenEstimator):
        return get_final_estimator(model.estimator, X)
    if hasattr(model, "best_estimator_"):
        return get_final_estimator(model.best_estimator_, X)
    if isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:
            if step not in (None, "passthrough"):
                X = step.transform(X)
        return get_final_estimator(model[-1], X)
    return model, X


def predict_groups(model: Any, X: ArrayLike, groups: ArrayLike) -> Array:
    """Emulate `model.predict(X, groups=groups)` for any classifier, pipeline or fitted search."""
    model, X = get_final_estimator(model, X)
    if "groups" in inspect.signature(model.predict).parameters:
        return np.asarray(model.predict(X, groups=groups))
    return _predict_by_majority(model, X, groups)


def compute_group_scores(model: Any, X: ArrayLike, groups: ArrayLike) -> Array:
    """Emulate `model.decision_function(X, groups=groups)`, summing per-view scores if necessary."""
    model, X = get_final_estimator(model, X)
    if "groups" in inspect.signature(model.decision_function).parameters:
        return np.asarray(model.decision_function(X, groups=groups))
    scores = np.asarray(model.decision_function(X))
    sets = RowGroups.from_ids(groups, len(scores))
    return sets.broadcast_to_rows(sum_by_group(scores[sets.rows], sets.offsets))


def _predict_by_majority(model: Any, X: ArrayLike, groups: ArrayLike) -> Array:
    """Ties are broken by the model's summed scores, then by the earliest view."""
    predictions = np.asarray(model.predict(X))
    sets = RowGroups.from_ids(groups, len(predictions))
    labels, label_indices = np.unique(predictions[sets.rows], return_inverse=True)
    set_indices = np.arange(len(sets)).repeat(sets.sizes)
    votes = count_votes(label_indices, sets.offsets, len(labels))
    has_ties = (votes == votes.max(axis=1, keepdims=True)).sum() > len(sets)
    tie_break = np.zeros(len(label_indices))
    if has_ties and (scores := _compute_label_scores(model, X, labels)) is not None:
        tie_break = sum_by_group(scores[sets.rows], sets.offsets)[set_indices, label_indices]
    order = np.lexsort((-tie_break, -votes[set_indices, label_indices], set_indices))
    return sets.broadcast_to_rows(labels[label_indices[order[sets.offsets[:-1]]]])


def _compute_label_scores(model: Any, X: ArrayLike, labels: Array) -> Array | None:
    """Return the model's score per row and label, or None if it has no per-class scores."""
    columns = {label: column for column, label in enumerate(getattr(model, "classes_", ()))}
    method = getattr(model, "decision_function", None) or getattr(model, "predict_proba", None)
    if method is None or not columns.keys() >= set(labels):
        return None
    scores = np.asarray(method(X))
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    # A one-versus-one SVM has one column per pair of classes.
    if scores.shape[1] != len(columns):
        return None
    return scores[:, [columns[label] for label in labels]]
