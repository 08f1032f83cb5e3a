"""Impostor hold-out: score enrolled identities against a model fitted without them.

An identity is held out with all of its rows, so near-duplicate images never appear in both the
gallery and the probes of a fold.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sparseface.utils.groups import RowGroups
from sparseface.utils.hashing import HashArray
from sparseface.utils.splits import split_by_fold
from sparseface.utils.typing import IndexArray

_MIN_ROWS_PER_IDENTITY = 6


@dataclass(frozen=True)
class ImpostorFold:
    """One split of the enrolled rows into a gallery and non-mated probes.

    Attributes
    ----------
    gallery_rows : ndarray of int
        Indices of the rows to fit on.
    gallery_identities : ndarray of int
        Identity of each gallery row, renumbered consecutively from 0.
    impostor_rows : ndarray of int
        Indices of the rows of the held-out identities.
    """

    gallery_rows: IndexArray
    gallery_identities: IndexArray
    impostor_rows: IndexArray


def score_impostor_folds[T](
    identities: IndexArray, score_fold: Callable[[ImpostorFold], T], fold_count: int
) -> list[T]:
    """Hold out each identity once and score it as an impostor.

    Parameters
    ----------
    identities : ndarray of shape (row_count,)
        Identity of each row, numbered consecutively from 0.
    score_fold : callable
        Fits a model on a fold's gallery rows and scores its impostor rows.
    fold_count : int
        Maximum number of folds.

    Returns
    -------
    list
        The result of `score_fold` for each fold. Empty if there is only one identity.
    """
    identity_count = int(identities.max()) + 1
    fold_indices = range(min(fold_count, identity_count) if identity_count > 1 else 0)
    return [
        score_fold(ImpostorFold(train, np.unique(identities[train], return_inverse=True)[1], test))
        for train, test in split_by_fold(identities % fold_count, fold_indices)
    ]


def sample_rows(
    identities: IndexArray,
    row_hashes: HashArray,
    max_row_count: int,
    max_rows_per_identity: int = 16,
) -> tuple[IndexArray, IndexArray]:
    """Draw a pseudorandom sample that depends on the rows' content and not on their order.

    The identities with the lowest hashes are taken, so in a large gallery a new identity rarely
    changes the sample.

    Parameters
    ----------
    identities : ndarray of shape (row_count,)
        Identity of each row, numbered consecutively from 0.
    row_hashes : ndarray of shape (row_count,)
        From `hash_rows`.
    max_row_count : int
        Maximum size of the sample.
    max_rows_per_identity : int, default=16
        Maximum number of rows of one identity.

    Returns
    -------
    rows : ndarray of int
        Row indices, grouped by identity.
    sample_identities : ndarray of int
        Identity of each of those rows, renumbered consecutively from 0.
    """
    groups = RowGroups.from_sizes(np.bincount(identities), np.lexsort((row_hashes, identities)))
    identity_hashes = np.add.reduceat(row_hashes[groups.rows], groups.offsets[:-1])
    order = np.argsort(identity_hashes, kind="stable")
    min_quota = min(_MIN_ROWS_PER_IDENTITY, max_rows_per_identity)
    quota = np.clip(max_row_count // len(groups), min_quota, max_rows_per_identity)
    counts = np.minimum(groups.sizes[order], quota)
    counts = counts[np.cumsum(counts) <= max_row_count]
    sample_identities = np.arange(len(counts)).repeat(counts)
    ranks = np.arange(counts.sum()) - (np.cumsum(counts) - counts)[sample_identities]
    return groups.rows[groups.offsets[order[sample_identities]] + ranks], sample_identities
