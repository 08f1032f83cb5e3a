"""Build the trials of a comparison from a data set and a protocol."""

from dataclasses import dataclass

import numpy as np

from sparseface.errors import InputError
from sparseface.experiments.config import EVALUATION_CONFIG
from sparseface.experiments.data.dataset import (
    GROUP_COLUMN_NAMES,
    SET_COLUMN_NAMES,
    SPLIT_COLUMN_NAMES,
    Dataset,
)
from sparseface.experiments.evaluation.predefined_splits import (
    ROLES_BY_VALUE,
    read_predefined_splits,
)
from sparseface.experiments.evaluation.protocol import Protocol
from sparseface.experiments.run import Run
from sparseface.experiments.trial import Trial
from sparseface.model_selection.splitting import (
    draw_disjoint_view_sets,
    make_random_split,
    merge_groups,
    subsample_groups,
)
from sparseface.utils.groups import RowGroups
from sparseface.utils.splits import Split
from sparseface.utils.typing import IndexArray, NamedArrays

PREDEFINED_SETS_BATCH = "given sets"
SPLIT_STREAM, QUERY_STREAM, IMPOSTOR_STREAM = range(3)


@dataclass(frozen=True, eq=False)
class EvaluationPlan:
    """The trials that every method runs, and the per-sample ids that constrain the splits."""

    trials: list[Trial]
    open_set_trials: list[Trial]  # `trials` without the training rows of the impostor classes.
    groups: IndexArray
    set_ids: IndexArray | None
    notes: list[str]

    @property
    def batch_names(self) -> list[str]:
        """The names of the query batches. The error analysis uses the first."""
        return list(dict.fromkeys(name for trial in self.trials for name in trial.queries))


def make_plan(dataset: Dataset, protocol: Protocol, run: Run) -> EvaluationPlan:
    """Split `dataset` and draw the queries of each split."""
    split_column, group_column, set_column = _resolve_column_names(dataset, protocol)
    groupings = {name: dataset.get_column(name) for name in (group_column, set_column) if name}
    set_ids = None
    if set_column:
        set_ids = groupings[set_column] = _encode_set_ids(dataset, set_column)
    duplicate_ids = dataset.find_first_occurrences()
    groups = merge_groups(duplicate_ids, *groupings.values())

    if split_column:
        splits, notes = _load_splits(dataset, split_column, groupings, duplicate_ids)
    else:
        splits, notes = _draw_splits(dataset, protocol, groups, run)
        notes += [f"No split divides the samples with the same '{name}'." for name in groupings]
        if duplicate_count := len(duplicate_ids) - len(np.unique(duplicate_ids)):
            notes.append(f"No split divides identical samples ({duplicate_count} duplicates).")

    trials = [
        Trial(split.train, _draw_queries(dataset, split.test, set_ids, protocol, run, split_index))
        for split_index, split in enumerate(splits)
    ]
    plan = EvaluationPlan(trials, [], groups, set_ids, notes)
    if not plan.batch_names:
        views = ",".join(map(str, protocol.views))
        raise InputError(f"{dataset.source}: too few test samples per class for views={views}.")
    if skipped_counts := [
        str(view_count)
        for view_count in protocol.views
        if _format_batch_name(view_count) not in plan.batch_names
    ]:
        notes.append(f"Too few test samples for sets of {' or '.join(skipped_counts)} views.")
    labels = dataset.labels
    if any(not np.isin(labels[split.test], labels[split.train]).all() for split in splits):
        notes.append("Test samples of classes with no training sample count as errors.")
    if protocol.open_set:
        for split_index, trial in enumerate(trials):
            rng = run.create_rng(IMPOSTOR_STREAM, split_index)
            plan.open_set_trials.append(_hold_out_impostors(trial, dataset, rng))
    return plan


def _format_batch_name(view_count: int) -> str:
    return "1 view" if view_count == 1 else f"{view_count} views"


def _resolve_column_names(dataset: Dataset, protocol: Protocol) -> list[str | None]:
    split = dataset.find_column_name(*SPLIT_COLUMN_NAMES)
    groups = dataset.find_column_name(*GROUP_COLUMN_NAMES)
    sets = dataset.find_column_name(*SET_COLUMN_NAMES)
    # A column "set" with values such as "train" is a split.
    if sets and str(dataset.columns[sets][0]).lower() in ROLES_BY_VALUE:
        split, sets = split or sets, None
    name_pairs = (protocol.split, split), (protocol.groups, groups), (protocol.sets, sets)
    return [default if requested is None else requested for requested, default in name_pairs]


def _encode_set_ids(dataset: Dataset, column: str) -> IndexArray:
    """Return one id per (class, value) pair, since set ids are scoped to their class."""
    values = np.unique(dataset.get_column(column), return_inverse=True)[1]
    pair_ids: IndexArray = values * len(dataset.classes) + dataset.labels
    return np.unique(pair_ids, return_inverse=True)[1]


def _find_leaked_row(splits: list[Split], ids: IndexArray) -> int | None:
    """Return the first test row whose id also occurs in its training set."""
    for split in splits:
        if (is_leaked := np.isin(ids[split.test], ids[split.train])).any():
            return int(split.test[is_leaked.argmax()])
    return None


def _load_splits(
    dataset: Dataset, column: str, groupings: NamedArrays, duplicate_ids: IndexArray
) -> tuple[list[Split], list[str]]:
    splits = read_predefined_splits(dataset, column)
    notes = [
        f"The split is defined by '{column}', training on {len(splits[0].train)} samples."
        if len(splits) == 1
        else f"The values of '{column}' are {len(splits)} cross-validation folds."
    ]
    for name, ids in groupings.items():
        if (row := _find_leaked_row(splits, ids)) is not None:
            raise InputError(
                f"{dataset.source}: test sample {dataset.ids[row]} has the same '{name}' as a "
                f"training sample. Correct '{column}' or '{name}'."
            )
    if (row := _find_leaked_row(splits, duplicate_ids)) is not None:
        notes.append(f"Data leakage: test sample {dataset.ids[row]} duplicates a training sample.")
    return splits, notes


def _draw_splits(
    dataset: Dataset, protocol: Protocol, groups: IndexArray, run: Run
) -> tuple[list[Split], list[str]]:
    class_sizes = np.bincount(dataset.labels)
    if protocol.train >= class_sizes.max():
        raise InputError(
            f"{dataset.source}: train={protocol.train:g} leaves no test sample: "
            f"the largest class has {class_sizes.max()} samples."
        )
    splits = [
        make_random_split(
            dataset.labels, protocol.train, run.create_rng(SPLIT_STREAM, split_index), groups
        )
        for split_index in range(run.splits)
    ]
    if not all(len(split.test) for split in splits):
        raise InputError(
            f"{dataset.source}: the test set is empty. "
            "At least one class needs two distinct samples in different groups and sets."
        )
    mean_train_count = np.mean([len(split.train) for split in splits])
    notes = [f"{run.summary}, training on {mean_train_count:.0f} samples."]
    if any(len(split.train) + len(split.test) < len(groups) for split in splits):
        notes.append("A class contained in the test group of a split is excluded from that split.")
    tested_classes = np.unique(dataset.labels[np.concatenate([split.test for split in splits])])
    if untested_count := len(class_sizes) - len(tested_classes):
        notes.append(f"Classes with no test sample: {untested_count}.")
    return splits, notes


def _draw_queries(
    dataset: Dataset,
    test_rows: IndexArray,
    set_ids: IndexArray | None,
    protocol: Protocol,
    run: Run,
    split_index: int,
) -> dict[str, RowGroups]:
    queries = {}
    if set_ids is not None:
        sets = RowGroups.from_ids(set_ids[test_rows])
        sets = RowGroups(test_rows[sets.rows], sets.offsets)
        rng = run.create_rng(QUERY_STREAM, split_index)
        queries[PREDEFINED_SETS_BATCH] = subsample_groups(sets, protocol.max_queries, rng)
    group_ids = dataset.labels if set_ids is None else set_ids
    for view_count in sorted(protocol.views):
        rng = run.create_rng(QUERY_STREAM, split_index, view_count)
        if sets := draw_disjoint_view_sets(test_rows, group_ids, view_count, rng):
            queries[_format_batch_name(view_count)] = subsample_groups(
                sets, protocol.max_queries, rng
            )
    return queries


def _hold_out_impostors(trial: Trial, dataset: Dataset, rng: np.random.Generator) -> Trial:
    train_labels = dataset.labels[trial.train_rows]
    classes = np.unique(train_labels)
    if len(classes) < 3:
        raise InputError(
            f"{dataset.source}: open_set=True requires at least 3 classes, not {len(classes)}."
        )
    impostor_count = round(EVALUATION_CONFIG.impostor_fraction * len(classes))
    impostor_classes = rng.choice(classes, impostor_count, replace=False)
    return Trial(trial.train_rows[~np.isin(train_labels, impostor_classes)], trial.queries)
