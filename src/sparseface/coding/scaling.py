"""Map rows of any scale and sign to the unit vectors that the coders take."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sparseface.coding.config import CONFIG
from sparseface.coding.dictionary import LabeledDictionary
from sparseface.utils.jit import compile_kernel
from sparseface.utils.typing import Array, FloatArray, IndexArray

_TINY = float(np.finfo(np.float64).tiny)


def select_dtype(rows: Array) -> np.dtype[Any]:
    """Return the type of the atoms: float32 for float32 `rows`, and float64 for any others."""
    return np.dtype(np.float32 if rows.dtype == np.float32 else np.float64)


def split_into_blocks(rows: Array) -> list[slice]:
    """Return slices small enough that a float64 copy of one uses little memory."""
    step = max(1, CONFIG.scaling_block_size // rows.shape[1])
    return [slice(start, start + step) for start in range(0, len(rows), step)]


@dataclass(frozen=True)
class Scaling:
    """Subtracts `origin`, appends `constant` and normalizes to unit length.

    A signed code over unit vectors is invariant to a row's sign and norm; the constant coordinate
    restores both. Rows far from the origin, such as years or map coordinates, are nearly parallel
    regardless, so for such data `origin` moves toward the mean.
    """

    dtype: np.dtype[Any]
    origin: FloatArray | None = None
    constant: float | None = None

    @classmethod
    def fit(cls, rows: Array, *, affine: bool) -> Self:
        """Estimate the scaling from the training `rows`. Without `affine`, it only normalizes."""
        dtype = select_dtype(rows)
        if not affine:
            return cls(dtype)
        max_magnitude = max(float(rows.max()), -float(rows.min()))
        if max_magnitude == 0:
            return cls(dtype, constant=1.0)
        mean = rows.mean(axis=0, dtype=np.float64)
        sum_of_squares = sum(
            np.square((rows[block] - mean) / max_magnitude).sum()
            for block in split_into_blocks(rows)
        )
        rms_radius = max_magnitude * np.sqrt(sum_of_squares / len(rows))
        offset = max_magnitude * np.linalg.norm(mean / max_magnitude)
        max_offset = CONFIG.max_mean_offset * rms_radius
        origin = None
        if rms_radius > 0 and offset > max_offset:
            origin = mean * (1 - max_offset / offset)
            offset = max_offset
        return cls(dtype, origin, float(np.hypot(offset, rms_radius)))

    def transform(self, rows: Array) -> FloatArray:
        """Return the unit vectors of `rows`, with one more column if there is a constant."""
        output = np.empty((len(rows), rows.shape[1] + (self.constant is not None)), self.dtype)
        for block in split_into_blocks(rows):
            shifted = rows[block] if self.origin is None else rows[block] - self.origin
            # A fixed input layout and precision: the kernel compiles once per output type.
            shifted = np.array(shifted, np.float64, order="C")
            _append_and_normalize(shifted, self.constant or 0.0, output[block])
        return output

    def build_dictionary(self, rows: Array, classes: IndexArray) -> LabeledDictionary:
        """Transform the training `rows` into atoms with the class indices `classes`."""
        min_norm_index = 0
        if self.constant is None:  # With a constant, no view is zero.
            min_norm_index = int(np.einsum("ij,ij->i", rows, rows, dtype=np.float64).argmin())
        return LabeledDictionary.from_atoms(self.transform(rows), classes, min_norm_index)


@compile_kernel
def _append_and_normalize(rows: FloatArray, constant: float, output: FloatArray) -> None:
    """Append `constant` if `output` has an extra column, and normalize. Overwrites `rows`."""
    feature_count = rows.shape[1]
    for i in range(len(rows)):
        # Dividing by the ℓ₁ norm first prevents overflow and underflow of the squares.
        l1_norm = constant + _TINY
        for k in range(feature_count):
            l1_norm += abs(rows[i, k])
        for k in range(feature_count):
            rows[i, k] /= l1_norm
        scaled_constant = constant / l1_norm
        sum_of_squares = scaled_constant * scaled_constant + _TINY
        for k in range(feature_count):
            sum_of_squares += rows[i, k] * rows[i, k]
        l2_norm = np.sqrt(sum_of_squares)
        for k in range(feature_count):
            output[i, k] = rows[i, k] / l2_norm
        if output.shape[1] > feature_count:
            output[i, feature_count] = scaled_constant / l2_norm
