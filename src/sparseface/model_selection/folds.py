"""Convert the `cv`, `groups` and `set_ids` arguments into folds of validation sets."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import PredefinedSplit, StratifiedGroupKFold, check_cv

from sparseface.errors import InputError
from sparseface.model_selection.config import CONFIG
from sparseface.model_selection.splitting import draw_view_sets, make_stratified_splits
from sparseface.utils.groups import RowGroups
from sparseface.utils.splits import Split
from sparseface.utils.typing import Array, IndexArray


@dataclass(frozen=True)
class Fold:
    """Training rows, and the sets of views that are held out from them."""

    train: IndexArray
    validation_sets: RowGroups


def make_folds(
    cv: Any,
    rows: Array,
    labels: Array,
    *,
    groups: ArrayLike | None = None,
    set_ids: ArrayLike | None = None,
    view_count: int = 1,
    seed: int | None = 0,
) -> list[Fold]:
    """Create cross-validation folds that never divide a set of views.

    Parameters
    ----------
    cv : int, splitter, iterable of splits or None
    rows : ndarray of shape (row_count, ...)
    labels : ndarray of shape (row_count,)
    groups : array-like of shape (row_count,) or None
        Rows with equal values stay on one side of every split.
    set_ids : array-like of shape (row_count,) or None
        Rows with equal values form a validation set. None draws random sets of `view_count` rows.
    view_count : int
    seed : int or None

    Returns
    -------
    list of Fold
        Empty if no class has enough rows to hold one out.
    """
    classes = np.unique(labels, return_inverse=True)[1]
    sets = None if set_ids is None else RowGroups.from_ids(set_ids, len(rows), "set_ids")
    if sets is not None and not sets.has_uniform_values(classes):
        raise InputError("set_ids groups rows with different labels. A set must have one class.")
    cv = CONFIG.default_fold_count if cv is None else cv
    if not isinstance(cv, Integral):
        splits = _run_splitter(cv, rows, labels, groups, sets)
        if not all(len(split.train) for split in splits):
            raise InputError("cv has a split with no training rows.")
    elif int(cv) < 2:
        raise InputError(f"cv must be at least 2, got {cv}.")
    elif groups is None:
        units = RowGroups.from_singletons(len(rows)) if sets is None else sets
        splits = make_stratified_splits(classes, int(cv), units, seed)
    else:
        splits = _split_groups(classes, int(cv), RowGroups.from_ids(groups, len(rows)), seed)
    is_user_defined = groups is not None or not isinstance(cv, Integral)
    if is_user_defined and not any(
        np.isin(classes[test], classes[train]).any() for train, test in splits
    ):
        raise InputError(
            f"None of the {len(splits)} splits from cv and groups has a class in both its "
            "training and validation sets."
        )
    return [
        Fold(split.train, _make_validation_sets(split, classes, sets, view_count, seed))
        for split in splits
        if len(split.test)
    ]


def _run_splitter(
    cv: Any, rows: Array, labels: Array, groups: ArrayLike | None, sets: RowGroups | None
) -> list[Split]:
    if sets is not None and groups is None:
        set_indices = sets.broadcast_to_rows(np.arange(len(sets)))
        if hasattr(cv, "set_split_request"):  # a group-aware splitter
            groups = set_indices
        elif hasattr(cv, "split") and not isinstance(cv, PredefinedSplit):
            return [
                Split(*(np.flatnonzero(np.isin(set_indices, side)) for side in split))
                for split in cv.split(rows[sets.first_rows], labels[sets.first_rows])
            ]
    indices = np.arange(len(rows))  # User-defined splits may be lists or masks.
    return [
        Split(indices[train], indices[test])
        for train, test in check_cv(cv).split(rows, labels, groups)
    ]


def _split_groups(
    classes: IndexArray, fold_count: int, groups: RowGroups, seed: int | None
) -> list[Split]:
    if len(groups) < 2:
        raise InputError("groups has only one value. Cross-validation requires at least 2.")
    fold_count = min(fold_count, len(groups), int(np.bincount(classes).max()))
    if fold_count < 2:
        return []
    if groups.has_uniform_values(classes):
        return make_stratified_splits(classes, fold_count, groups, seed)
    group_indices = groups.broadcast_to_rows(np.arange(len(groups)))
    splitter = StratifiedGroupKFold(fold_count)
    return [Split(*split) for split in splitter.split(classes, classes, group_indices)]


def _make_validation_sets(
    split: Split, classes: IndexArray, sets: RowGroups | None, view_count: int, seed: int | None
) -> RowGroups:
    """Group the test rows by the given `sets`, or else into random sets."""
    if sets is None:
        test_sets = draw_view_sets(classes[split.test], view_count, seed)
    else:
        set_indices = sets.broadcast_to_rows(np.arange(len(sets)))
        if np.isin(set_indices[split.test], set_indices[split.train]).any():
            raise InputError("cv puts rows with equal set_ids on both sides of a split.")
        test_sets = RowGroups.from_ids(set_indices[split.test])
    return RowGroups(split.test[test_sets.rows], test_sets.offsets)
