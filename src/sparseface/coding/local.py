"""LLC: reconstruct every view from its nearest atoms, with weights that sum to one."""

from dataclasses import dataclass

import numpy as np

from sparseface.coding.coder import Code
from sparseface.coding.config import CONFIG
from sparseface.solvers import Codes
from sparseface.utils.selection import select_largest
from sparseface.utils.typing import FloatArray, IndexArray


@dataclass(frozen=True)
class LocalCoder:
    """Minimizes wᵀ(C + λ tr(C) I)w subject to Σw = 1. C is the Gram matrix of the atoms minus y."""

    atoms: FloatArray
    n_neighbors: int
    alpha: float

    def __call__(self, views: FloatArray, offsets: IndexArray, start: Codes | None = None) -> Code:
        neighbor_count = min(self.n_neighbors, len(self.atoms))
        # Among unit vectors, the nearest neighbors have the largest cosines.
        coef = views @ self.atoms.T
        neighbors, _ = select_largest(coef, neighbor_count)
        coef.fill(0)
        # Solve in blocks to bound the memory of the local Gram matrices.
        block_rows = max(
            1, CONFIG.local_block_size // (neighbor_count * max(neighbor_count, views.shape[1]))
        )
        for first_row in range(0, len(views), block_rows):
            block = slice(first_row, first_row + block_rows)
            differences = self.atoms.take(neighbors[block], axis=0)
            differences -= views[block, None, :]
            weights = self._solve_weights(differences)
            np.put_along_axis(coef[block], neighbors[block], weights, axis=1)
        return Code(coef)

    def _solve_weights(self, differences: FloatArray) -> FloatArray:
        differences = differences.astype(np.float64, copy=False)
        neighbor_count = differences.shape[1]
        gram = differences @ differences.mT
        traces = np.linalg.trace(gram)[:, None, None]
        # The trace is zero if the view equals all its neighbors. The weights are then uniform.
        gram = gram / np.where(traces > 0, traces, 1) + self.alpha * np.eye(neighbor_count)
        weights: FloatArray = np.linalg.solve(gram, np.ones(neighbor_count))
        weights /= weights.sum(axis=1, keepdims=True)
        return weights
