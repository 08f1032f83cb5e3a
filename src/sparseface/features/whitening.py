"""Within-class whitening: attenuate the directions in which images of one identity vary."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sparseface.features.config import FEATURE_CONFIG
from sparseface.utils.typing import Float32Array, FloatArray, IndexArray


def estimate_leading_axes(rows: Float32Array, rank: int) -> tuple[Float32Array, Float32Array]:
    """Estimate uncentered principal axes by a seeded sketch and one power iteration.

    Parameters
    ----------
    rows : ndarray of shape (row_count, feature_count)
    rank : int
        Maximum number of axes.

    Returns
    -------
    axes : ndarray of shape (axis_count, feature_count)
        Orthonormal rows, in order of increasing variance.
    variances : ndarray of shape (axis_count,)
    """
    if len(rows) > rank:
        sketch = np.random.default_rng(0).standard_normal((rank, len(rows)), np.float32) @ rows
        basis = _orthonormalize_rows((_orthonormalize_rows(sketch) @ rows.T) @ rows)
    else:
        basis = _orthonormalize_rows(rows)
    coordinates = rows @ basis.T
    variances, rotation = np.linalg.eigh(coordinates.T @ coordinates / len(rows))
    return np.asarray(rotation.T @ basis), variances.clip(0)


def _orthonormalize_rows(rows: Float32Array) -> Float32Array:
    """Compute a basis of the row space from the Gram matrix, which is faster than a QR."""
    matrix = rows.astype(np.float64)
    eigenvalues, eigenvectors = np.linalg.eigh(matrix @ matrix.T)
    is_nonzero = eigenvalues > 1e-11 * eigenvalues.max(initial=1e-9)
    inverse_factor = eigenvectors[:, is_nonzero] / np.sqrt(eigenvalues[is_nonzero])
    return np.asarray(inverse_factor.T @ matrix, np.float32)


def compute_identity_means(rows: FloatArray, identities: IndexArray) -> Float32Array:
    """Average the rows of each identity.

    Parameters
    ----------
    rows : ndarray of shape (row_count, feature_count)
    identities : ndarray of shape (row_count,)
        Identity of each row, numbered consecutively from 0.

    Returns
    -------
    ndarray of shape (identity_count, feature_count)
    """
    counts = np.bincount(identities)
    sums = np.add.reduceat(rows[np.argsort(identities, kind="stable")], np.cumsum(counts) - counts)
    return np.asarray(sums / counts[:, None], np.float32)


@dataclass(frozen=True)
class Whitening:
    """The inverse square root of the within-class covariance, as identity minus a low rank."""

    offset: float  # the mean feature value, subtracted first
    axes: Float32Array  # scaled by the square root of the fraction removed along each

    @classmethod
    def fit(cls, copies: Float32Array, identities: IndexArray) -> Self:
        """Fit the whitening.

        Parameters
        ----------
        copies : ndarray of shape (copy_count, face_count, feature_count)
            Features of augmented copies, which make one image per identity sufficient.
        identities : ndarray of shape (face_count,)
            Identity of each face, numbered consecutively from 0.

        Returns
        -------
        Whitening
        """
        feature_count = copies.shape[-1]
        means = compute_identity_means(copies.mean(axis=0), identities)
        deviations = (copies - means[identities]).reshape(-1, feature_count)
        axes, variances = estimate_leading_axes(deviations, FEATURE_CONFIG.whitening_rank)
        total_variance = np.vecdot(deviations, deviations).mean()
        variance_floor = FEATURE_CONFIG.whitening_shrinkage * total_variance / feature_count + 1e-12
        attenuation = 1 - 1 / np.sqrt(1 + variances / variance_floor)
        return cls(float(means.mean()), axes * np.sqrt(attenuation)[:, None])

    def transform(self, features: Float32Array) -> Float32Array:
        """Whiten features.

        Parameters
        ----------
        features : ndarray of shape (..., feature_count)

        Returns
        -------
        ndarray of the same shape
        """
        rows = (features - self.offset).reshape(-1, features.shape[-1])
        rows -= (rows @ self.axes.T) @ self.axes
        return rows.reshape(features.shape)
