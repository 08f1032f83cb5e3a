"""Coders that are a single matrix product: CRC and the nearest subspace."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sparseface.coding.coder import Code
from sparseface.coding.dictionary import LabeledDictionary
from sparseface.solvers import Codes
from sparseface.utils.typing import FloatArray, IndexArray


@dataclass(frozen=True)
class LinearCoder:
    """The code of a view is `matrix @ view`."""

    matrix: FloatArray  # (atom_count, dimension)
    energy_normalized: bool = False

    @classmethod
    def from_ridge(cls, atoms: FloatArray, alpha: float) -> Self:
        """CRC: minimize ‖y − Ax‖² + λ‖x‖², using the smaller of the two Gram matrices."""
        rows = np.asarray(atoms, np.float64)
        is_overcomplete = len(rows) > rows.shape[1]
        gram = rows.T @ rows if is_overcomplete else rows @ rows.T
        inverse = np.linalg.inv(gram + alpha * np.eye(len(gram)))
        matrix = rows @ inverse if is_overcomplete else inverse @ rows
        return cls(matrix.astype(atoms.dtype, copy=False), energy_normalized=True)

    @classmethod
    def from_subspaces(cls, dictionary: LabeledDictionary, n_components: int | None) -> Self:
        """Least squares per class, over at most `n_components` leading singular vectors."""
        sizes = dictionary.class_sizes
        dimension = dictionary.atoms.shape[1]
        if n_components is None:
            # A class that spans the whole space would fit every query exactly.
            n_components = max(1, dimension // 2) if dictionary.has_spanning_class else dimension
        matrix = np.empty_like(dictionary.atoms)
        for size in np.unique(sizes[sizes > 0]):
            starts = dictionary.bounds[:-1][sizes == size, None]
            indices = dictionary.order[starts + np.arange(size)]
            left, values, right = np.linalg.svd(dictionary.atoms[indices], full_matrices=False)
            retained = values > values[:, :1] * np.finfo(values.dtype).eps * dimension
            retained[:, n_components:] = False
            inverses = np.divide(1, values, out=np.zeros_like(values), where=retained)
            matrix[indices] = (left * inverses[:, None, :]) @ right
        return cls(matrix)

    def __call__(self, views: FloatArray, offsets: IndexArray, start: Codes | None = None) -> Code:
        return Code(views @ self.matrix.T, energy_normalized=self.energy_normalized)
