"""A dictionary of atoms, with lazily computed layouts for the kernels."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sparseface.errors import InputError
from sparseface.utils.typing import Array
lazy from sparseface.solvers.atom_statistics import describe_atoms
lazy from sparseface.solvers.quantization import quantize_atoms
lazy from sparseface.solvers.rows import gather_rows
lazy from sparseface.solvers.tiles import compute_tile_gram, pack_tiles

_BLOCK = 128


def validate_matrix(values: ArrayLike, name: str) -> Array:
    """Return `values` as a float matrix for the kernels, or raise an `InputError` citing `name`."""
    matrix = np.asarray(values)
    if matrix.dtype.kind not in "fiub":
        raise InputError(f"{name} must contain real numbers, not {matrix.dtype}.")
    if matrix.ndim != 2 or matrix.size == 0:
        raise InputError(f"{name} must be a non-empty matrix, got shape {matrix.shape}.")
    dtype = np.float32 if matrix.dtype == np.float32 else np.float64
    if matrix.flags.carray and matrix.dtype == dtype:
        return matrix
    copy, step = np.empty(matrix.shape, dtype), _BLOCK if matrix.flags.f_contiguous else matrix.size
    for first in range(0, matrix.shape[1], step):  # A transposition is faster in strips.
        copy[:, first : first + step] = matrix[:, first : first + step]
    return copy


class Dictionary:
    """Atoms, with a cache of the precomputation that depends only on them.

    Construction reads the atoms once. Other forms of them are computed when the queries so far
    justify their cost. Do not modify `atoms` afterwards.

    Parameters
    ----------
    atoms : array-like of shape (N, d)
        One atom per row.
    """

    def __init__(self, atoms: ArrayLike) -> None:
        self.atoms = validate_matrix(atoms, "The atoms")
        self.norms = np.empty(len(self.atoms))
        # `scale` brings the maximum norm near 1, so float32 is safe at any scale.
        self.scale, self.effective_dimension = describe_atoms(self.atoms, self.norms)
        if math.isnan(self.scale):
            raise InputError("The atoms must not contain NaN, infinity or values above 1e150.")
        self.query_count = 0  # Including the current batch.
        self._cache: dict[object, Any] = {}

    def derive(self, atoms: Array, norms: Array) -> Self:
        """Wrap float64 atoms that have the inner products of scaled ones, without reading them."""
        derived = object.__new__(type(self))
        derived.atoms = derived.scaled = atoms
        derived.norms, derived.effective_dimension = norms / self.scale, self.effective_dimension
        derived.scale, derived.query_count, derived._cache = 1.0, 0, {}
        return derived

    def __reduce__(self) -> tuple[type[Self], tuple[Array]]:
        return type(self), (self.atoms,)

    def __len__(self) -> int:
        return len(self.atoms)

    def get_cached[T](self, compute: Callable[[Self], T]) -> T:
        """Return `compute(self)`, calling it only once."""
        if compute not in self._cache:
            self._cache[compute] = compute(self)
        return cast("T", self._cache[compute])

    @cached_property
    def scaled(self) -> Array:
        """The atoms over `scale`, in float64."""
        if self.scale == 1 and self.atoms.dtype == np.float64:
            return self.atoms
        return np.divide(self.atoms, self.scale, dtype=np.float64)

    @cached_property
    def tiles(self) -> Array:
        """The scaled atoms in float32, as columns, with shape (tile_count, d, TILE_WIDTH)."""
        return self.build_tiles(np.float32)

    @cached_property
    def quantized_tiles(self) -> Array:
        """`tiles` in 16 bits, for passes over many atoms."""
        return quantize_atoms(self.atoms, self.scale)

    def build_tiles(self, dtype: DTypeLike) -> Array:
        """Return `tiles` in the precision `dtype`."""
        return pack_tiles(self.atoms, self.scale, np.empty(0, dtype))

    @cached_property
    def gram(self) -> Array:
        """The inner products of the scaled atoms in float32, padded like `tiles`."""
        return compute_tile_gram(self.tiles, len(self))

    def select_atoms(self, indices: Array) -> Self:
        """Return a dictionary of the scaled atoms at `indices`."""
        return self.derive(gather_rows(self.atoms, indices, self.scale), self.norms[indices])
