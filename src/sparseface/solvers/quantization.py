"""Atoms and dual points as 16-bit integers, for passes over a large dictionary.

A pass reads a quarter of the bytes of float64, and multiplies two coordinates per lane and
instruction. Each int32 holds two consecutive coordinates.
"""

import math

import numpy as np

from sparseface.solvers.blas import dot
from sparseface.solvers.tiles import TILE_WIDTH, allocate_uninitialized, pack_atoms
from sparseface.utils.jit import compile_kernel, compile_primitive
from sparseface.utils.typing import Array

_MAX_ATOM_NORM = 1.01  # After scaling.
_MAX_COORDINATE, _MAX_PRODUCT = 2**15 - 1, 2**31 - 1
_ATOM_FACTOR = _MAX_COORDINATE / 1.02


def _interpret_rounding(rows: Array, factor: float, out: Array) -> None:
    out.view(np.int16)[: len(rows), : rows.shape[1]] = np.rint(rows * np.float64(factor))


@compile_primitive(_interpret_rounding)
def _round_rows(rows: Array, factor: float, out: Array) -> None:
    for i in range(len(rows)):
        coordinates = out[i].view(np.int16)
        for j in range(rows.shape[1]):
            coordinates[j] = np.int32(np.rint(rows[i, j] * factor))


@compile_kernel
def quantize_atoms(atoms: Array, scale: float) -> Array:
    """Return `atoms` over `scale` as tiles of shape (⌈d / 2⌉, `TILE_WIDTH`)."""
    count, pair_count = -(-len(atoms) // TILE_WIDTH), (atoms.shape[1] + 1) // 2
    pairs, indices = np.zeros((TILE_WIDTH, pair_count), np.int32), np.arange(TILE_WIDTH)
    tiles = allocate_uninitialized(count * pairs.size, pairs).reshape(count, pair_count, TILE_WIDTH)
    for tile in range(count):
        block = atoms[tile * TILE_WIDTH : (tile + 1) * TILE_WIDTH]
        _round_rows(block, _ATOM_FACTOR / scale, pairs)
        pack_atoms(pairs, indices[: len(block)], 1.0, tiles[tile : tile + 1])
    return tiles


@compile_primitive()
def quantize_dual(U: Array, out: Array) -> tuple[float, float]:
    """Write the rows of U to `out`, at the finest scale that cannot overflow a product.

    Returns the unit of the products with the quantized atoms, and a bound on the norm of the error
    of one atom's products.
    """
    rounding, max_norm, max_coordinate = math.sqrt(U.shape[1]) / 2, 1e-200, 1e-200
    for m in range(len(U)):
        max_norm = max(max_norm, math.sqrt(dot(U[m], U[m])))
        for j in range(U.shape[1]):
            max_coordinate = max(max_coordinate, abs(U[m, j]))
    atom_norm = _MAX_ATOM_NORM * _ATOM_FACTOR + rounding
    factor = min(
        _MAX_COORDINATE / max_coordinate,
        (_MAX_PRODUCT / atom_norm - rounding) / max(max_norm, max_coordinate),
    )
    _round_rows(U, factor, out)
    error = math.sqrt(len(U)) * (
        rounding * (factor * max_norm + atom_norm) + _MAX_PRODUCT * 2.0**-23
    )
    return 1 / (factor * _ATOM_FACTOR), error / (factor * _ATOM_FACTOR)
