"""The train/test split type, and the k-fold primitive that every splitter uses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from sparseface.utils.typing import Array, IndexArray


@dataclass(frozen=True, eq=False)
class Split:
    """Training and test row indices. Unpacks as `train, test`."""

    train: IndexArray
    test: IndexArray

    def __iter__(self) -> Iterator[IndexArray]:
        return iter((self.train, self.test))


def split_by_fold(fold_ids: Array, folds: Iterable[object]) -> list[Split]:
    """Hold out one fold at a time.

    Parameters
    ----------
    fold_ids : ndarray of shape (row_count,)
        The fold of every row.
    folds : iterable
        The folds to hold out. Rows of any other fold are in every training set.

    Returns
    -------
    list of Split
        One split per element of `folds`.
    """
    return [
        Split(np.flatnonzero(fold_ids != fold), np.flatnonzero(fold_ids == fold)) for fold in folds
    ]
