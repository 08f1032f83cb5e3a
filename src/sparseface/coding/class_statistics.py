"""Per-class statistics of a code."""

from dataclasses import dataclass

import numpy as np

from sparseface.coding.config import CONFIG
from sparseface.coding.dictionary import LabeledDictionary
from sparseface.utils.groups import sum_by_group
from sparseface.utils.jit import compile_kernel, compile_subroutine
from sparseface.utils.typing import FloatArray, IndexArray

_TILE_ROWS = CONFIG.tile_rows  # Numba cannot read a dataclass.


@dataclass(frozen=True)
class ClassStatistics:
    """Arrays of shape (view_count, class_count). x_c is the code of a view y on the atoms A_c."""

    squared_residuals: FloatArray  # ‖y − A_c x_c‖²
    coefficient_sums: FloatArray  # Σ x_c
    energies: FloatArray  # ‖x_c‖²


def compute_class_statistics(
    dictionary: LabeledDictionary, views: FloatArray, coef: FloatArray
) -> ClassStatistics:
    """Split every view's code by class, in time proportional to its nonzero coefficients.

    Parameters
    ----------
    dictionary : LabeledDictionary
    views : ndarray of shape (view_count, dimension)
    coef : ndarray of shape (view_count, atom_count)

    Returns
    -------
    ClassStatistics
    """
    atoms, order, bounds = dictionary.atoms, dictionary.order, dictionary.bounds
    views, coef = np.ascontiguousarray(views, atoms.dtype), np.ascontiguousarray(coef, atoms.dtype)
    table = np.empty((3, len(views), dictionary.class_count))
    squared_residuals, sums, energies = table[0], table[1], table[2]
    min_dense_count = CONFIG.min_dense_coefficients * dictionary.class_count
    if len(views) >= _TILE_ROWS and np.count_nonzero(coef[0]) >= min_dense_count:
        for class_index, indices in enumerate(np.split(order, bounds[1:-1])):
            class_coef = coef.take(indices, axis=1)
            residuals = np.subtract(views, class_coef @ atoms[indices], dtype=np.float64)
            squared_residuals[:, class_index] = np.vecdot(residuals, residuals)
            sums[:, class_index] = class_coef.sum(axis=1)
            energies[:, class_index] = np.vecdot(class_coef, class_coef)
    else:
        _accumulate_statistics(
            atoms, dictionary.classes, order, bounds, views, coef, squared_residuals, sums, energies
        )
    return ClassStatistics(squared_residuals, sums, energies)


def compute_sparsity_concentration(
    dictionary: LabeledDictionary, coef: FloatArray, offsets: IndexArray
) -> FloatArray:
    """Compute Wright et al.'s sparsity concentration index of every set's code.

    Parameters
    ----------
    dictionary : LabeledDictionary
    coef : ndarray of shape (view_count, atom_count)
    offsets : ndarray of shape (set_count + 1,)

    Returns
    -------
    ndarray of shape (set_count,)
        (K · max_c ‖X_c‖₁ / ‖X‖₁ − 1) / (K − 1) for K classes, or 0 for a zero code.
    """
    magnitudes = sum_by_group(np.abs(coef, dtype=np.float64), offsets)
    class_norms = np.add.reduceat(magnitudes[:, dictionary.order], dictionary.bounds[:-1], axis=1)
    fractions = class_norms.max(axis=1) / np.maximum(class_norms.sum(axis=1), np.finfo(float).tiny)
    count = dictionary.class_count
    index: FloatArray = fractions if count == 1 else (count * fractions - 1) / (count - 1)
    return index.clip(0, 1)


@compile_subroutine
def _compute_squared_distance(view: FloatArray, reconstruction: FloatArray) -> float:
    # In float64, so that a class with tiny coefficients still ranks above the unused classes.
    total = 0.0
    for k in range(len(view)):
        difference = np.float64(view[k]) - np.float64(reconstruction[k])
        total += difference * difference
    return total


@compile_kernel
def _accumulate_statistics(
    atoms: FloatArray,
    classes: IndexArray,
    order: IndexArray,
    bounds: IndexArray,
    views: FloatArray,
    coef: FloatArray,
    squared_residuals: FloatArray,
    sums: FloatArray,
    energies: FloatArray,
) -> None:
    reconstruction = np.zeros(atoms.shape[1], atoms.dtype)
    is_used = np.empty((len(bounds) - 1, _TILE_ROWS), np.bool_)
    # A dense code reads every atom, so a tile of rows reuses a class while it is in cache.
    for tile_start in range(0, len(views), _TILE_ROWS):
        tile_stop = min(tile_start + _TILE_ROWS, len(views))
        for row in range(tile_start, tile_stop):
            squared_norm = _compute_squared_distance(views[row], reconstruction)
            for class_index in range(len(bounds) - 1):
                squared_residuals[row, class_index] = squared_norm
                sums[row, class_index] = energies[row, class_index] = 0
                is_used[class_index, row - tile_start] = False
            for atom in range(len(atoms)):
                if coef[row, atom] != 0:
                    is_used[classes[atom], row - tile_start] = True
        for class_index in range(len(bounds) - 1):
            for row in range(tile_start, tile_stop):
                if not is_used[class_index, row - tile_start]:
                    continue
                total = energy = 0.0
                for position in range(bounds[class_index], bounds[class_index + 1]):
                    atom = order[position]
                    weight = coef[row, atom]
                    if weight != 0:
                        total += weight
                        energy += np.float64(weight) * weight
                        for k in range(len(reconstruction)):
                            reconstruction[k] += weight * atoms[atom, k]
                sums[row, class_index] = total
                energies[row, class_index] = energy
                squared_distance = _compute_squared_distance(views[row], reconstruction)
                squared_residuals[row, class_index] = squared_distance
                for k in range(len(reconstruction)):
                    reconstruction[k] = 0
