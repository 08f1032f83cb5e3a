"""Convert a metadata column of roles or fold ids to splits."""

import numpy as np

from sparseface.errors import InputError
from sparseface.experiments.data.dataset import Dataset
from sparseface.utils.splits import Split, split_by_fold

ROLES_BY_VALUE = {
    **dict.fromkeys(["train", "training", "gallery"], "train"),
    **dict.fromkeys(["test", "testing", "query", "probe"], "test"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "unused"),
}


def read_predefined_splits(dataset: Dataset, column: str) -> list[Split]:
    """Return one split for a column of train and test, and otherwise one split per fold id.

    As in scikit-learn's `PredefinedSplit`, fold -1 is never tested.
    """
    values = np.strings.lower(dataset.get_column(column).astype(str))
    unique_values = np.unique(values).tolist()
    location = f"{dataset.source}: '{column}'"
    if unique_values == ["false", "true"]:
        raise InputError(f"{location} must contain train or test, not true or false.")
    if not ROLES_BY_VALUE.keys() & unique_values:
        if len(unique_values) < 2:
            raise InputError(f"{location} has one value only, {unique_values[0]}.")
        folds = sorted(set(unique_values) - {"-1"}, key=lambda fold: (len(fold), fold))
        return split_by_fold(values, folds)
    if invalid_values := [value for value in unique_values if value not in ROLES_BY_VALUE]:
        raise InputError(f"{location} contains '{invalid_values[0]}', not train or test.")
    roles = np.array([ROLES_BY_VALUE[value] for value in values.tolist()])
    for role in ("train", "test"):
        if role not in roles:
            raise InputError(f"{location} marks no sample as {role}.")
    return [Split(np.flatnonzero(roles == "train"), np.flatnonzero(roles == "test"))]
