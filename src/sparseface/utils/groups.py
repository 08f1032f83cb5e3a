"""Groups of rows, such as the views of one probe, in a compressed index format."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sparseface.errors import InputError
from sparseface.utils.typing import Array, IndexArray


@dataclass(frozen=True)
class RowGroups:
    """Row indices in groups: group `g` is `rows[offsets[g]:offsets[g + 1]]`."""

    rows: IndexArray
    offsets: IndexArray

    @classmethod
    def from_singletons(cls, row_count: int) -> Self:
        """Create one group per row."""
        return cls(np.arange(row_count), np.arange(row_count + 1))

    @classmethod
    def from_sizes(cls, sizes: ArrayLike, rows: IndexArray | None = None) -> Self:
        """Split `rows` (by default 0, 1, 2...) into consecutive groups of the given `sizes`."""
        offsets = np.append(0, np.cumsum(sizes, dtype=np.intp))
        return cls(np.arange(offsets[-1]) if rows is None else rows, offsets)

    @classmethod
    def from_ids(
        cls, ids: ArrayLike, row_count: int | None = None, parameter_name: str = "groups"
    ) -> Self:
        """Group the rows that have equal ids, in order of first appearance.

        Parameters
        ----------
        ids : array-like of shape (row_count,)
            Hashable values, none of them missing.
        row_count : int or None
            The required length of `ids`, if any.
        parameter_name : str
            The name of `ids` in error messages.

        Returns
        -------
        RowGroups
        """
        # With dtype=object, 1 and "1" stay distinct and ids need not be sortable.
        values = np.asarray(ids, dtype=object)
        if values.ndim != 1 or row_count not in (None, len(values)):
            expected = "" if row_count is None else f" ({row_count})"
            raise InputError(
                f"{parameter_name} must have one id per row{expected}, got shape {values.shape}."
            )
        index_by_id: dict[object, int] = {}
        indices = [index_by_id.setdefault(value, len(index_by_id)) for value in values.tolist()]
        if any(map(is_missing, index_by_id)):
            raise InputError(
                f"{parameter_name} has a missing id (None or NaN). Every row requires an id."
            )
        return cls.from_sizes(np.bincount(indices), np.argsort(indices, kind="stable"))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> IndexArray:
        """The number of rows per group."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def first_rows(self) -> IndexArray:
        """The first row index of every group."""
        return self.rows[self.offsets[:-1]]

    def broadcast_to_rows(self, group_values: Array) -> Array:
        """Return, for every row in its original order, the entry of its group."""
        row_values = np.empty((len(self.rows), *group_values.shape[1:]), group_values.dtype)
        row_values[self.rows] = group_values.repeat(self.sizes, axis=0)
        return row_values

    def has_uniform_values(self, row_values: Array) -> bool:
        """Return whether `row_values` is constant within every group."""
        return bool((self.broadcast_to_rows(row_values[self.first_rows]) == row_values).all())

    def take(self, indices: IndexArray) -> Self:
        """Select the groups at `indices`, in that order."""
        sizes = self.sizes[indices]
        shifts = (self.offsets[indices] - (np.cumsum(sizes) - sizes)).repeat(sizes)
        return self.from_sizes(sizes, self.rows[np.arange(len(shifts)) + shifts])

    def iter_chunks(self, max_rows: int) -> Iterator[Self]:
        """Yield consecutive groups with at most `max_rows` rows. A group is never split."""
        first = 0
        while first < len(self):
            start = self.offsets[first]
            last = max(first + 1, int(self.offsets.searchsorted(start + max_rows, "right")) - 1)
            offsets = self.offsets[first : last + 1]
            yield type(self)(self.rows[start : offsets[-1]], offsets - start)
            first = last


def is_missing(value: object) -> bool:
    """Return whether `value` is None, NaN, NaT or pandas' NA."""
    # NaN is unequal to itself, and comparing NA gives NA rather than a bool.
    equals_itself: object = value == value
    return value is None or not (isinstance(equals_itself, bool | np.bool_) and equals_itself)


def list_group_indices(ids: Array) -> list[IndexArray]:
    """Return the indices of every distinct value of `ids`, sorted by value."""
    order = np.argsort(ids, kind="stable")
    return np.split(order, np.unique(ids[order], return_index=True)[1][1:])


def sum_by_group(values: Array, offsets: IndexArray) -> Array:
    """Sum `values[offsets[g]:offsets[g + 1]]` for every group `g`. May return `values` itself."""
    if len(values) == len(offsets) - 1:
        return values
    return np.add.reduceat(values, offsets[:-1], axis=0)
