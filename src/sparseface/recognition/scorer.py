"""The interface between a fitted feature backend and the recognition pipeline."""

from dataclasses import dataclass, fields
from typing import Protocol, Self

from sparseface.utils.groups import RowGroups
from sparseface.utils.typing import Array, BoolArray, FloatArray, IndexArray


@dataclass(frozen=True)
class ViewComparison:
    """Probe views compared with every template. Every array has one row per view."""

    # (view_count, identity_count). Higher is more similar, impostor values are approximately
    # normal, and this is what the threshold applies to. A result's `residual` is exp(-similarity).
    similarities: FloatArray
    vectors: FloatArray  # unit vectors in the space of the atoms, which the coder represents
    directions: FloatArray  # unit vectors that measure the diversity of the views
    is_usable: BoolArray  # False for a view that is too blurred or constant
    occlusion: FloatArray | None = None  # inpainted fraction of each grid cell
    conditions: IndexArray | None = None  # the condition dictionary that fits each view best
    ranking_offsets: FloatArray | None = None  # added to `similarities` for the ranking only

    def __getitem__(self, rows: slice) -> Self:
        arrays = (getattr(self, field.name) for field in fields(self))
        return type(self)(*(None if array is None else array[rows] for array in arrays))  # type: ignore[arg-type]


class Scorer(Protocol):
    """The fitted state of one feature backend: a dataclass of arrays."""

    @property
    def identity_groups(self) -> RowGroups:
        """The enrolled faces of each identity."""

    @property
    def code_weight(self) -> float:
        """The weight of an identity's coefficient sum in its score, relative to the similarity."""

    def compare_views(self, views: Array, offsets: IndexArray) -> ViewComparison:
        """Compare descriptors with the templates. Probe `i` is `views[offsets[i]:offsets[i+1]]`."""

    def build_atoms(
        self, probe: ViewComparison, faces: IndexArray, identities: IndexArray
    ) -> FloatArray:
        """Build the dictionary for one probe from `faces`, which belong to `identities`.

        The result has shape (variant_count, len(faces), dimension), and rows of unit norm.
        """

    def hash_descriptors(self, descriptors: Array) -> Array:
        """Return a 64-bit hash per descriptor, which is equal for descriptors of one image."""
