"""Float32 correlations of many atoms with a residual, and the atoms that attain the largest."""

from typing import NamedTuple

import numpy as np

from sparseface.solvers.vectors import (
    WIDE_LANES,
    fill_floats,
    find_first_bit,
    fold_maximum,
    load_floats,
    load_wide,
    pack_bits,
    reduce_maximum,
    select_lanes,
    store,
    take_maximum,
)
from sparseface.utils.jit import compile_inline
from sparseface.utils.typing import Array


class Pricing(NamedTuple):
    """The scores `base` + Σₛ `weights`[s] `matrix`[`rows`[s]], in tiles of `WIDE_LANES` atoms.

    `matrix` is either a Gram matrix, weighted by the code, or the atoms' tiles, weighted by the
    residual. `maxima` receives the largest score in each of 8 interleaved subsets of the atoms,
    and then their tiles.
    """

    matrix: Array
    row_pitch: int
    tile_pitch: int
    rows: Array
    weights: Array
    base: Array
    scores: Array
    maxima: Array


@compile_inline
def compute_scores(
    pricing: Pricing, row_count: int, tile_count: int, negative_slope: float
) -> None:
    """Write the magnitude of each score or, if `negative_slope` is 0, its positive part."""
    matrix, row_pitch, tile_pitch, rows, weights, base, scores, maxima = pricing
    best, best_tiles = fill_floats(0.0), fill_floats(0.0)
    for tile in range(tile_count):
        total, start = load_wide(base, tile * WIDE_LANES), tile * tile_pitch
        for s in range(row_count):
            position = np.uint64(s)
            total += load_wide(matrix, start + rows[position] * row_pitch) * weights[position]
        total = take_maximum(total, total * negative_slope)
        store(scores, tile * WIDE_LANES, total)
        folded = fold_maximum(total)
        best_tiles = select_lanes(folded > best, tile, best_tiles)
        best = take_maximum(folded, best)
    store(maxima, 0, best)
    store(maxima, 8, best_tiles)


@compile_inline
def get_maximum(pricing: Pricing) -> float:
    """Return the largest score among the subsets that `pop_maximum` has not taken."""
    return reduce_maximum(load_floats(pricing.maxima, 0))


@compile_inline
def pop_maximum(pricing: Pricing, maximum: float) -> int:
    """Return the position of the score `maximum` > 0 from `get_maximum`, and drop its subset."""
    maxima = pricing.maxima
    is_maximum = load_floats(maxima, 0) >= maximum
    subset = find_first_bit(pack_bits(is_maximum))
    store(maxima, 0, select_lanes(is_maximum, 0.0, load_floats(maxima, 0)))
    first = int(maxima[8 + subset]) * WIDE_LANES
    subset_bits = pack_bits(load_wide(pricing.scores, first) >= maximum) >> subset
    return first + subset + find_first_bit(subset_bits & 0x0101010101010101)
