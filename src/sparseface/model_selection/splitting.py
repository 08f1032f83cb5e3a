"""Random train/test splits, and sampling of test rows into sets of views.

This module does not import scikit-learn.
"""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from sparseface.utils.groups import RowGroups, list_group_indices
from sparseface.utils.splits import Split, split_by_fold
from sparseface.utils.typing import Array, IndexArray


def merge_groups(*groupings: Array) -> IndexArray:
    """Return one id per connected component of the rows that any grouping links.

    Parameters
    ----------
    *groupings : ndarray of shape (row_count,)
        Group ids.

    Returns
    -------
    ndarray of shape (row_count,)
    """
    row_count = len(groupings[0])
    representatives = []
    for ids in groupings:
        _, first_rows, inverse = np.unique(ids, return_index=True, return_inverse=True)
        representatives.append(first_rows[inverse])
    edges = np.tile(np.arange(row_count), len(groupings)), np.concatenate(representatives)
    graph = coo_array((np.ones(len(edges[0])), edges), shape=(row_count, row_count))
    return np.asarray(connected_components(graph, directed=False)[1], dtype=np.intp)


def make_random_split(
    labels: IndexArray,
    train_size: float,
    rng: np.random.Generator,
    groups: IndexArray | None = None,
) -> Split:
    """Draw a stratified split that never divides a group.

    Every class gets a training sample, and a test sample if it has more than one. If that would
    assign every group to training, one group is tested instead, and the classes that occur only in
    that group are excluded.

    Parameters
    ----------
    labels : ndarray of shape (row_count,)
        Class indices.
    train_size : float
        Training samples per class or, if below 1, their fraction. With `groups` it is approximate.
    rng : numpy.random.Generator
    groups : ndarray of shape (row_count,) or None
        Group ids. A group may lie within a class (a video) or span classes (a session).

    Returns
    -------
    Split
    """
    groups = np.arange(len(labels)) if groups is None else groups
    sizes = np.bincount(labels)
    targets = np.round(train_size * sizes) if train_size < 1 else np.full(len(sizes), train_size)
    deficits, remaining = targets.tolist(), sizes.tolist()
    class_counts: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for group, label in zip(groups.tolist(), labels.tolist(), strict=True):
        class_counts[group][label] += 1
    train_groups, train_classes = [], set[int]()
    for group in rng.permutation(list(class_counts)).tolist():
        counts = class_counts[group]
        deficit_change = sum(
            abs(deficits[label] - count) - abs(deficits[label]) for label, count in counts.items()
        )
        leaves_test_rows = all(remaining[label] > count for label, count in counts.items())
        if (deficit_change < 0 and leaves_test_rows) or not train_classes.issuperset(counts):
            train_groups.append(group)
            train_classes.update(counts)
            for label, count in counts.items():
                deficits[label] -= count
                remaining[label] -= count
    if len(train_groups) == len(class_counts):
        testable_groups = [
            group
            for group in train_groups
            if any(count < sizes[label] for label, count in class_counts[group].items())
        ]
        train_groups = [group for group in train_groups if group not in testable_groups[-1:]]
    is_train = np.isin(groups, train_groups)
    is_test = ~is_train & np.isin(labels, labels[is_train])
    return Split(np.flatnonzero(is_train), np.flatnonzero(is_test))


def make_stratified_splits(
    classes: IndexArray, fold_count: int, groups: RowGroups, seed: int | None
) -> list[Split]:
    """Draw stratified k-fold splits for classes of any size.

    Parameters
    ----------
    classes : ndarray of shape (row_count,)
        Class indices.
    fold_count : int
    groups : RowGroups
        Rows of one class that stay in one fold. A class with a single group is never held out.
    seed : int or None

    Returns
    -------
    list of Split
        `fold_count` splits, whose test sets may be empty.
    """
    shuffled = np.random.default_rng(seed).permutation(len(groups))
    group_classes = classes[groups.first_rows]
    order = shuffled[np.argsort(group_classes[shuffled], kind="stable")]
    group_folds = np.empty(len(groups), np.intp)
    group_folds[order] = np.arange(len(groups)) % fold_count
    group_folds[np.bincount(group_classes)[group_classes] == 1] = -1
    return split_by_fold(groups.broadcast_to_rows(group_folds), range(fold_count))


def draw_view_sets(labels: ArrayLike, view_count: int, seed: int | None = 0) -> RowGroups:
    """Partition every class at random into sets of `view_count` rows, using every row.

    Parameters
    ----------
    labels : array-like of shape (row_count,)
    view_count : int
        A class's last set is padded with rows of its first. A smaller class forms one smaller set.
    seed : int or None

    Returns
    -------
    RowGroups
    """
    rng = np.random.default_rng(seed)
    classes = RowGroups.from_ids(labels, parameter_name="y")
    rows, sizes = [], []
    for class_rows in np.split(classes.rows, classes.offsets[1:-1]):
        size = min(view_count, len(class_rows))
        set_count = -(-len(class_rows) // size)
        rows.append(np.resize(rng.permutation(class_rows), set_count * size))
        sizes += [size] * set_count
    return RowGroups.from_sizes(sizes, np.concatenate(rows))


def draw_disjoint_view_sets(
    rows: IndexArray, identities: Array, view_count: int, rng: np.random.Generator
) -> RowGroups:
    """Draw disjoint sets of exactly `view_count` rows of one identity, dropping the remainder.

    Parameters
    ----------
    rows : ndarray
        The indices to draw from.
    identities : ndarray
        The identity of every row of the data set, indexed by `rows`.
    view_count : int
    rng : numpy.random.Generator

    Returns
    -------
    RowGroups
    """
    shuffled = [rng.permutation(rows[indices]) for indices in list_group_indices(identities[rows])]
    selected = np.concatenate(
        [group[: len(group) // view_count * view_count] for group in shuffled]
    )
    return RowGroups.from_sizes(np.full(len(selected) // view_count, view_count), selected)


def subsample_groups(
    groups: RowGroups, max_count: int | None, rng: np.random.Generator
) -> RowGroups:
    """Return at most `max_count` random groups, in their original order. None returns all."""
    if max_count is None or len(groups) <= max_count:
        return groups
    return groups.take(np.sort(rng.choice(len(groups), max_count, replace=False)))
