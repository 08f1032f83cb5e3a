"""Maximum-weight bipartite matching, for data association and re-identification."""

from collections.abc import Hashable, Mapping

import numpy as np
lazy from scipy.optimize import linear_sum_assignment


def solve_assignment[R: Hashable, C: Hashable](
    weights: Mapping[tuple[R, C], float],
) -> list[tuple[R, C]]:
    """Select (row, column) pairs with the largest total weight, using no row or column twice.

    Pairs that are absent from `weights`, or whose weight is not positive, are never selected.
    """
    pairs = [pair for pair, weight in weights.items() if weight > 0]
    rows = list(dict.fromkeys(row for row, _ in pairs))
    columns = list(dict.fromkeys(column for _, column in pairs))
    if len(rows) == len(columns) == len(pairs):  # No conflict, so importing SciPy is unnecessary.
        return pairs
    matrix = np.array([[weights.get((row, column), 0) for column in columns] for row in rows])
    row_indices, column_indices = linear_sum_assignment(matrix.clip(0), maximize=True)
    return [
        (rows[row], columns[column])
        for row, column in zip(row_indices, column_indices, strict=True)
        if matrix[row, column] > 0
    ]
