"""A feature map that projects rows onto the directions that separate the classes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sparseface.coding.config import CONFIG
from sparseface.coding.dictionary import LabeledDictionary, sample_evenly
from sparseface.coding.scaling import Scaling, select_dtype, split_into_blocks
from sparseface.estimators.kernels import KernelMap
from sparseface.utils.groups import RowGroups, sum_by_group
from sparseface.utils.typing import Array, FloatArray, IndexArray


@dataclass(frozen=True)
class LinearProjection:
    """Maps rows to `(rows - origin) @ matrix`."""

    origin: FloatArray
    matrix: FloatArray

    def transform(self, rows: Array) -> FloatArray:
        """Return the projected `rows`, in float64."""
        blocks = split_into_blocks(rows)
        return np.concatenate([(rows[block] - self.origin) @ self.matrix for block in blocks])


@dataclass(frozen=True)
class KernelProjection:
    """A `LinearProjection` of kernel features, with its matrix folded into `kernel_map`."""

    kernel_map: KernelMap
    origin: FloatArray

    def transform(self, rows: Array) -> FloatArray:
        """Return the projected `rows`, in float64."""
        return np.asarray(self.kernel_map.transform(rows)[:, :-1] - self.origin)


@dataclass(frozen=True)
class DiscriminantMap:
    """Linear discriminant analysis of the rows or of their kernel features, then `scaling`."""

    projection: LinearProjection | KernelProjection
    scaling: Scaling

    @classmethod
    def fit(cls, rows: Array, classes: IndexArray, kernel_map: KernelMap | None) -> Self:
        """Fit at most one direction per input feature, so that the atoms never grow."""
        projection: LinearProjection | KernelProjection
        if kernel_map is None:
            sample = rows
            projection = fit_discriminant(rows, classes, rows.shape[1], standardize=True)
        else:
            indices = sample_evenly(classes, CONFIG.max_kernel_discriminant_row_count)
            sample, classes = rows[indices], np.unique(classes[indices], return_inverse=True)[1]
            features = kernel_map.transform(sample)[:, :-1]
            # Kernel coordinates have one unit, and their scale reflects their significance.
            linear = fit_discriminant(features, classes, rows.shape[1], standardize=False)
            projection = KernelProjection(
                replace(kernel_map, projection=kernel_map.projection @ linear.matrix),
                linear.origin @ linear.matrix,
            )
        # Rows are centered, so without the constant a signed code would confuse opposite classes.
        scaling = Scaling.fit(projection.transform(sample), affine=True)
        return cls(projection, replace(scaling, dtype=select_dtype(rows)))

    def transform(self, rows: Array) -> FloatArray:
        """Return the unit-norm views of `rows`."""
        return self.scaling.transform(self.projection.transform(rows))

    def build_dictionary(self, rows: Array, classes: IndexArray) -> LabeledDictionary:
        """Transform the training `rows` into atoms with the class indices `classes`."""
        return LabeledDictionary.from_atoms(self.transform(rows), classes)


def fit_discriminant(
    rows: Array, classes: IndexArray, max_dimension: int, *, standardize: bool
) -> LinearProjection:
    """Whiten the shrunk within-class covariance, and keep the span of the class means.

    scikit-learn's shrinkage LDA is cubic in the number of features. This is cubic in the smaller
    of the numbers of features and rows.

    Parameters
    ----------
    rows : ndarray of shape (row_count, feature_count)
    classes : ndarray of shape (row_count,)
        Class indices, from 0.
    max_dimension : int
        The maximum number of directions. There is at most one less than there are classes.
    standardize : bool
        Shrink toward the features' variances instead of a multiple of the identity.

    Returns
    -------
    LinearProjection
    """
    origin = rows.mean(axis=0, dtype=np.float64)
    residuals = rows - origin
    # Dividing by the largest entries prevents overflow and underflow of the squares.
    scales = np.abs(residuals).max(axis=0 if standardize else None) * np.ones(rows.shape[1])
    scales[(scales == 0) | (rows == rows[0]).all(axis=0)] = np.inf
    residuals /= scales
    groups = RowGroups.from_sizes(np.bincount(classes), np.argsort(classes, kind="stable"))
    means = sum_by_group(residuals[groups.rows], groups.offsets) / groups.sizes[:, None]
    residuals -= means[classes]
    if standardize:
        variances = residuals.var(axis=0) + CONFIG.between_class_variance_weight * means.var(axis=0)
        deviations = np.sqrt(np.where(variances > 0, variances, 1))
        residuals, means, scales = residuals / deviations, means / deviations, scales * deviations
    basis, gains = _fit_whitening(residuals, max(1, int(np.isfinite(scales).sum())))

    def whiten_rows(vectors: FloatArray) -> FloatArray:
        return np.asarray(vectors + (vectors @ basis.T * gains) @ basis)

    dimension = max(1, min(len(means) - 1, max_dimension))
    directions = np.linalg.svd(whiten_rows(means - means.mean(axis=0)), full_matrices=False).Vh
    return LinearProjection(origin, (whiten_rows(directions[:dimension]) / scales).T)


def _fit_whitening(residuals: FloatArray, feature_count: int) -> tuple[FloatArray, FloatArray]:
    """Return B and g such that I + Bᵀ Diag(g) B whitens the Ledoit-Wolf covariance, up to scale.

    `feature_count` excludes the constant features.
    """
    row_count = len(residuals)
    is_wide = row_count < residuals.shape[1]
    gram = residuals @ residuals.T if is_wide else residuals.T @ residuals
    variances, vectors = np.linalg.eigh(gram / row_count)
    retained = variances > CONFIG.min_kernel_eigenvalue * max(variances[-1], 1e-10)
    variances, basis = variances[retained], vectors.T[retained]
    if is_wide:
        basis = basis @ residuals / np.sqrt(row_count * variances)[:, None]
    mean_variance, squared_norm = variances.sum() / feature_count, variances @ variances
    sampling_error = (np.mean(np.vecdot(residuals, residuals) ** 2) - squared_norm) / row_count
    anisotropy = squared_norm - feature_count * mean_variance**2
    shrinkage = sampling_error / anisotropy if anisotropy > max(sampling_error, 0) else 1.0
    shrinkage = max(shrinkage, CONFIG.min_shrinkage)
    return basis, 1 / np.sqrt(1 + (1 / shrinkage - 1) * variances / mean_variance) - 1
