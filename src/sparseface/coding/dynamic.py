"""JDSRC: the views of a set use the same classes, but different atoms within them.

Per class and view, coefficients are ranked by magnitude. Rank r across the views is a *dynamic
set*, and the code keeps the `sparsity` sets of largest ℓ₂ norm. A support is an array
of shape (view_count, dynamic_set_count) of atom indices, with -1 for an empty slot.
"""

from dataclasses import dataclass

import numpy as np

from sparseface.coding.coder import Code
from sparseface.coding.config import CONFIG
from sparseface.coding.dictionary import LabeledDictionary
from sparseface.solvers import Codes
from sparseface.utils.groups import RowGroups, sum_by_group
from sparseface.utils.jit import compile_kernel, compile_subroutine
from sparseface.utils.typing import FloatArray, IndexArray


@dataclass(frozen=True)
class DynamicCoder:
    """Subspace pursuit over dynamic sets, vectorized over the queries of a batch."""

    dictionary: LabeledDictionary
    sparsity: int
    alpha: float
    max_rounds: int

    def __call__(self, views: FloatArray, offsets: IndexArray, start: Codes | None = None) -> Code:
        sparsity = min(self.sparsity, len(self.dictionary.atoms))
        support = np.full((len(views), sparsity), -1)
        weights = np.zeros(support.shape, views.dtype)
        residuals = views
        costs = np.full(len(offsets) - 1, np.inf)
        active = RowGroups(np.arange(len(views)), offsets)
        for _ in range(self.max_rounds):
            targets = views[active.rows]
            candidates = self._select_support(
                residuals @ self.dictionary.atoms.T, active.offsets, 2 * sparsity
            )
            merged = _merge_supports(support[active.rows], candidates)
            merged_weights, _ = self._fit_ridge(targets, merged)
            pruned = self._select_support(
                self._scatter_weights(merged, merged_weights), active.offsets, sparsity
            )
            new_weights, residuals = self._fit_ridge(targets, pruned)

            # A query terminates when a round does not decrease its ridge objective.
            row_costs = np.vecdot(residuals, residuals) + self.alpha * np.vecdot(
                new_weights, new_weights
            )
            new_costs = sum_by_group(row_costs, active.offsets)
            improved = new_costs < costs * (1 - CONFIG.min_pursuit_improvement)
            if not improved.any():
                break
            improved_rows = improved.repeat(active.sizes)
            active = active.take(np.flatnonzero(improved))
            support[active.rows], weights[active.rows] = (
                pruned[improved_rows],
                new_weights[improved_rows],
            )
            residuals, costs = residuals[improved_rows], new_costs[improved]
        return Code(self._scatter_weights(support, weights))

    def _select_support(
        self, values: FloatArray, offsets: IndexArray, set_count: int
    ) -> IndexArray:
        support = np.full((len(values), set_count), -1)
        _select_dynamic_sets(
            values, offsets, self.dictionary.order, self.dictionary.bounds, support
        )
        return support

    def _fit_ridge(self, views: FloatArray, support: IndexArray) -> tuple[FloatArray, FloatArray]:
        """Return every view's ridge coefficients over its support, and the residuals."""
        atoms = self.dictionary.atoms[support]
        atoms[support < 0] = 0
        gram = atoms @ atoms.mT + self.alpha * np.eye(support.shape[1])
        weights = np.linalg.solve(gram, atoms @ views[:, :, None]).astype(views.dtype)
        return weights[:, :, 0], views - (weights.mT @ atoms)[:, 0]

    def _scatter_weights(self, support: IndexArray, weights: FloatArray) -> FloatArray:
        coef = np.zeros((len(support), len(self.dictionary.atoms)), weights.dtype)
        rows, slots = np.nonzero(support >= 0)
        coef[rows, support[rows, slots]] = weights[rows, slots]
        return coef


def _merge_supports(first: IndexArray, second: IndexArray) -> IndexArray:
    """Return the per-view union of two supports."""
    merged = np.sort(np.hstack([first, second]), axis=1)
    merged[:, 1:][merged[:, 1:] == merged[:, :-1]] = -1
    return merged


@compile_subroutine
def _insert_sorted(ranked: FloatArray, items: IndexArray, value: float) -> int:
    """Insert `value` into the descending `ranked`, shifting `items` too. Returns its index."""
    index = len(ranked) - 1
    while index > 0 and ranked[index - 1] < value:
        ranked[index] = ranked[index - 1]
        items[index] = items[index - 1]
        index -= 1
    ranked[index] = value
    return index


@compile_kernel
def _select_dynamic_sets(
    values: FloatArray,
    offsets: IndexArray,
    order: IndexArray,
    bounds: IndexArray,
    support: IndexArray,
) -> None:
    set_count = support.shape[1]
    squares, atoms = np.zeros(set_count), np.zeros(set_count, np.intp)
    norms, best_norms = np.zeros(set_count), np.zeros(set_count)
    slots = np.zeros(set_count, np.intp)
    set_atoms = np.zeros(support.shape, np.intp)
    for query in range(len(offsets) - 1):
        first, last = offsets[query], offsets[query + 1]
        for rank in range(set_count):
            best_norms[rank], slots[rank] = 0.0, rank
        for class_index in range(len(bounds) - 1):
            # The rank-1 set bounds the others of its class, so most classes need no sorting.
            top_norm = 0.0
            for row in range(first, last):
                max_magnitude = 0.0
                for position in range(bounds[class_index], bounds[class_index + 1]):
                    max_magnitude = max(
                        max_magnitude, abs(np.float64(values[row, order[position]]))
                    )
                top_norm += max_magnitude * max_magnitude
            if top_norm <= best_norms[-1]:
                continue
            for rank in range(set_count):
                norms[rank] = 0.0
            for row in range(first, last):
                for rank in range(set_count):
                    squares[rank], atoms[rank] = 0.0, -1
                for position in range(bounds[class_index], bounds[class_index + 1]):
                    square = np.float64(values[row, order[position]]) ** 2
                    if square > squares[-1]:
                        atoms[_insert_sorted(squares, atoms, square)] = order[position]
                for rank in range(set_count):
                    norms[rank] += squares[rank]
                    set_atoms[row, rank] = atoms[rank]
            for rank in range(set_count):
                if norms[rank] > best_norms[-1]:
                    slot = slots[-1]  # Reuse the column of the smallest set.
                    slots[_insert_sorted(best_norms, slots, norms[rank])] = slot
                    for row in range(first, last):
                        support[row, slot] = set_atoms[row, rank]
