"""A dictionary of unit-norm atoms with class labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sparseface.solvers import Dictionary
from sparseface.utils.typing import FloatArray, IndexArray


def normalize_rows(rows: FloatArray) -> FloatArray:
    """Return `rows` scaled to unit Euclidean norm. A zero row remains zero."""
    # Dividing by the largest entry first prevents overflow and underflow of the squares.
    tiny = np.finfo(rows.dtype).tiny
    rows = rows / np.maximum(np.abs(rows).max(axis=1, keepdims=True), tiny)
    rows /= np.maximum(np.sqrt(np.vecdot(rows, rows)), tiny)[:, None]
    return rows


def sample_evenly(classes: IndexArray, max_count: int) -> IndexArray:
    """Return at most `max_count` indices, evenly spaced over the rows sorted by class."""
    count = min(len(classes), max_count)
    return np.argsort(classes, kind="stable")[np.arange(count) * len(classes) // count]


@dataclass(frozen=True)
class LabeledDictionary:
    """Atoms as rows, in input order. Class `c` has the atoms `order[bounds[c]:bounds[c + 1]]`."""

    atoms: FloatArray
    classes: IndexArray
    order: IndexArray
    bounds: IndexArray
    views: FloatArray  # the training rows as queries: `atoms`, unless a kernel is approximated
    min_norm_index: int  # the atom with the smallest norm before normalization

    @classmethod
    def from_atoms(cls, atoms: FloatArray, classes: IndexArray, min_norm_index: int = 0) -> Self:
        """Index atoms by class.

        Parameters
        ----------
        atoms : ndarray of shape (atom_count, dimension)
            Rows of unit norm.
        classes : ndarray of shape (atom_count,)
            Class indices, from 0.
        min_norm_index : int
            The atom whose class a zero view receives.

        Returns
        -------
        LabeledDictionary
        """
        order = np.argsort(classes, kind="stable")
        bounds = np.bincount(classes + 1, minlength=1).cumsum()
        atoms = np.ascontiguousarray(atoms)
        return cls(atoms, classes, order, bounds, atoms, min_norm_index)

    @property
    def class_count(self) -> int:
        """The number of classes."""
        return len(self.bounds) - 1

    @property
    def class_sizes(self) -> IndexArray:
        """The number of atoms per class."""
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def has_spanning_class(self) -> bool:
        """Whether some class has at least as many atoms as there are dimensions."""
        return bool(self.class_sizes.max() >= self.atoms.shape[1])

    @cached_property
    def bytes_per_view(self) -> int:
        """The working memory of one view: two codes, a few atoms and the class statistics."""
        atom_count, dimension = self.atoms.shape
        return int(8 * (2 * atom_count + 16 * dimension + 6 * self.class_count))

    @cached_property
    def solver_dictionary(self) -> Dictionary:
        """The solvers' cached factorizations, shared by all coders of this dictionary."""
        return Dictionary(self.atoms)
