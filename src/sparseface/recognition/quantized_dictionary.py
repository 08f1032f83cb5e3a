"""Enrolled feature vectors, stored at one byte per feature."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sparseface.utils.groups import RowGroups, sum_by_group
from sparseface.utils.typing import Float32Array, IndexArray

_FACES_PER_BLOCK = 2048


@dataclass(frozen=True)
class QuantizedDictionary:
    """Face `i` is `values[i] * scales[i]`, and belongs to `identities[i]`."""

    values: NDArray[np.int8]
    scales: Float32Array
    identities: IndexArray

    @classmethod
    def from_rows(cls, rows: Float32Array, identities: IndexArray) -> Self:
        """Quantize `rows`, of shape (face_count, feature_count)."""
        scales = np.abs(rows).max(axis=1) / 127 + 1e-12
        return cls(np.rint(rows / scales[:, None]).astype(np.int8), scales, identities)

    @classmethod
    def from_blocks(cls, blocks: list[Self]) -> Self:
        """Concatenate the faces of `blocks`."""
        return cls(
            np.concatenate([block.values for block in blocks]),
            np.concatenate([block.scales for block in blocks]),
            np.concatenate([block.identities for block in blocks]),
        )

    @cached_property
    def identity_groups(self) -> RowGroups:
        """The faces of each identity."""
        order = np.argsort(self.identities, kind="stable")
        return RowGroups.from_sizes(np.bincount(self.identities), order)

    def get_rows(self, face_indices: IndexArray) -> Float32Array:
        """Dequantize the faces at `face_indices`."""
        return np.asarray(self.values[face_indices] * self.scales[face_indices, None])

    def compute_means(self, identities: IndexArray) -> Float32Array:
        """Average the faces of each of `identities`."""
        means = [
            sum_by_group(self.get_rows(chunk.rows), chunk.offsets)
            / chunk.sizes[:, None].astype(np.float32)
            for chunk in self.identity_groups.take(identities).iter_chunks(_FACES_PER_BLOCK)
        ]
        return np.concatenate([np.empty((0, self.values.shape[1]), np.float32), *means])
