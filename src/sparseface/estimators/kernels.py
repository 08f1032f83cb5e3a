"""An explicit feature map that gives every coder a kernel."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from sklearn.metrics.pairwise import pairwise_distances, pairwise_kernels

from sparseface.coding.config import CONFIG
from sparseface.coding.dictionary import LabeledDictionary, normalize_rows, sample_evenly
from sparseface.coding.scaling import select_dtype
from sparseface.errors import InputError
from sparseface.utils.typing import Array, FloatArray, IndexArray

type KernelFunction = Callable[[Array, Array], Array]
type Kernel = Literal["rbf", "laplacian", "poly", "linear"] | KernelFunction | None

KERNEL_NAMES = (None, "rbf", "laplacian", "poly", "linear")
_DISTANCE_METRICS = {"rbf": "sqeuclidean", "laplacian": "manhattan"}
_BLOCK_ROWS = 256


@dataclass(frozen=True)
class KernelMap:
    """Coordinates in the span of the landmarks' normalized images in the kernel's feature space.

    The last coordinate is a view's distance from that span, and is zero for atoms. Views therefore
    have unit norm, and squared residuals equal those in the feature space. The map is exact if
    every training row is a landmark, and a Nyström approximation otherwise.
    """

    function: KernelFunction
    gamma: float | None
    origin: FloatArray | float
    unit: float  # Rows are divided by it, after `origin` is subtracted.
    landmarks: FloatArray
    projection: FloatArray  # (landmark_count, rank)
    has_unit_diagonal: bool
    dtype: np.dtype[Any]

    @classmethod
    def fit(
        cls, rows: Array, classes: IndexArray, kernel: str | KernelFunction, gamma: float | None
    ) -> Self:
        """Select landmarks evenly across the classes, and factor their kernel matrix."""
        landmarks = rows[sample_evenly(classes, CONFIG.max_landmark_count)].astype(np.float64)
        is_stationary = isinstance(kernel, str) and kernel in _DISTANCE_METRICS
        # Centering does not change a stationary kernel, and prevents cancellation in distances.
        origin = landmarks.mean(axis=0) if is_stationary else 0.0
        landmarks -= origin
        # The default coefficient is scale-invariant, and rescaling keeps its squares finite.
        unit = 1.0
        if isinstance(kernel, str):
            unit = unit if gamma else float(np.abs(landmarks).max()) or unit
            landmarks /= unit
            coefficient = gamma or _select_gamma(landmarks, kernel)
            gamma = coefficient / unit / (1 if kernel == "laplacian" else unit)
            kernel = partial(pairwise_kernels, metric=kernel, filter_params=True, gamma=coefficient)
        matrix = _evaluate_kernel(kernel, landmarks, landmarks)
        norms = _convert_to_norms(np.diag(matrix))
        values, vectors = np.linalg.eigh(matrix / norms / norms[:, None])
        retained = values > CONFIG.min_kernel_eigenvalue * max(values[-1], 1)
        projection = vectors[:, retained] / np.sqrt(values[retained]) / norms[:, None]
        return cls(
            kernel, gamma, origin, unit, landmarks, projection, is_stationary, select_dtype(rows)
        )

    def transform(self, rows: Array) -> FloatArray:
        """Return the unit-norm views of `rows`."""
        views = np.empty((len(rows), self.projection.shape[1] + 1), self.dtype)
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            shifted = np.subtract(rows[block], self.origin, dtype=np.float64) / self.unit
            coordinates = _evaluate_kernel(self.function, shifted, self.landmarks) @ self.projection
            if not self.has_unit_diagonal:
                diagonal = np.diag(_evaluate_kernel(self.function, shifted, shifted))
                coordinates /= _convert_to_norms(diagonal)[:, None]
            views[block, :-1] = coordinates
            views[block, -1] = np.sqrt(np.maximum(1 - np.vecdot(coordinates, coordinates), 0))
        return views

    def build_dictionary(self, rows: Array, classes: IndexArray) -> LabeledDictionary:
        """Project the training `rows` onto the landmarks' span to obtain atoms."""
        views = self.transform(rows)
        atoms = views.copy()
        atoms[:, -1] = 0
        return replace(LabeledDictionary.from_atoms(normalize_rows(atoms), classes), views=views)


def _select_gamma(landmarks: FloatArray, kernel: str) -> float:
    """Return the reciprocal of the mean distance between rows, or of their mean squared norm."""
    sample = landmarks[:: -(-len(landmarks) // CONFIG.separation_sample_count)]
    if kernel in _DISTANCE_METRICS:
        scale = float(pairwise_distances(sample, metric=_DISTANCE_METRICS[kernel]).mean())
    else:
        scale = float(np.vecdot(sample, sample).mean())
    return 1 / scale if 0 < scale < np.inf else 1.0


def _evaluate_kernel(function: KernelFunction, first: FloatArray, second: FloatArray) -> FloatArray:
    matrix = np.asarray(function(first, second), np.float64)
    if matrix.shape != (len(first), len(second)):
        raise InputError(
            f"kernel must return shape {(len(first), len(second))} for two arrays of "
            f"{len(first)} and {len(second)} rows, got {matrix.shape}."
        )
    if not np.isfinite(matrix).all():
        raise InputError("kernel returned NaN or infinity. Rescale X or decrease gamma.")
    return matrix


def _convert_to_norms(diagonal: FloatArray) -> FloatArray:
    return np.sqrt(np.where(diagonal > 0, diagonal, 1))
