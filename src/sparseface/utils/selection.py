"""Selection of the largest entries of every row."""

import numpy as np

from sparseface.utils.typing import FloatArray, IndexArray

# Up to this count, repeated vectorized searches for the maximum are faster than a partition.
_MAX_SEARCH_COUNT = 32


def select_largest(values: FloatArray, count: int) -> tuple[IndexArray, FloatArray]:
    """Find the `count` largest entries of every row, which may be overwritten in `values`.

    Parameters
    ----------
    values : ndarray of shape (row_count, column_count)
    count : int
        At most `column_count`.

    Returns
    -------
    columns, largest : ndarrays of shape (row_count, count)
        In descending order of value.
    """
    if count > _MAX_SEARCH_COUNT:
        columns = np.argpartition(values, -count, axis=1)[:, -count:]
        order = np.argsort(-np.take_along_axis(values, columns, axis=1), axis=1)
        columns = np.take_along_axis(columns, order, axis=1)
        return columns, np.take_along_axis(values, columns, axis=1)
    rows = np.arange(len(values))
    columns = np.empty((len(values), count), np.intp)
    largest = np.empty(columns.shape, values.dtype)
    for rank in range(count):
        columns[:, rank] = best = values.argmax(axis=1)
        largest[:, rank] = values[rows, best]
        values[rows, best] = -np.inf
    return columns, largest
