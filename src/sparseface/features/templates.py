"""Compare whitened views with each identity's template, in the best-matching pose."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sparseface.features.config import FEATURE_CONFIG
from sparseface.features.pair_bias import (
    compute_anomaly_term,
    compute_cell_anomalies,
    compute_outlier_term,
    compute_partial_match_term,
    convert_terms_to_biases,
)
from sparseface.features.whitening import Whitening, compute_identity_means
from sparseface.utils.typing import Float32Array, IndexArray

# Some views, and the identities that they are compared with in every pose.
type _Shortlist = tuple[slice, IndexArray | slice]


@dataclass(frozen=True)
class PoseComparison:
    """The result of `GradientTemplates.compare_poses`."""

    similarities: Float32Array  # (view_count, identity_count), in the best pose, less the bias
    biases: Float32Array  # what was subtracted for a shared degradation
    views: Float32Array  # each view in the pose with the highest similarity to any template
    directions: Float32Array  # unit vectors from the gallery's center to the unwarped views


@dataclass(frozen=True)
class GradientTemplates:
    """The means of each identity's whitened features, features and cell anomalies."""

    means: Float32Array
    unwhitened_means: NDArray[np.float16]
    anomalies: Float32Array

    @classmethod
    def fit(cls, whitening: Whitening, features: Float32Array, identities: IndexArray) -> Self:
        """Build the templates.

        Parameters
        ----------
        whitening : Whitening
            Applied to the means.
        features : ndarray of shape (face_count, FEATURE_COUNT)
            Features before whitening.
        identities : ndarray of shape (face_count,)
            Identity of each face, numbered consecutively from 0.

        Returns
        -------
        GradientTemplates
        """
        means = compute_identity_means(features, identities)
        anomalies = compute_identity_means(compute_cell_anomalies(features), identities)
        return cls(whitening.transform(means), means.astype(np.float16), anomalies)

    @cached_property
    def center(self) -> Float32Array:
        """The mean template."""
        return np.asarray(self.means.mean(axis=0))

    @cached_property
    def _template_statistics(self) -> Float32Array:
        """Each template's norm, dot product with the center, and distance from the center."""
        squared_norms = np.vecdot(self.means, self.means) + 1e-12
        products = self.means @ self.center
        # The factor above 1 makes the centered cosine 0 for a template that equals the center.
        squared_distances = 1.0001 * squared_norms - 2 * products + self.center @ self.center
        return np.array([np.sqrt(squared_norms), products, np.sqrt(squared_distances)])

    @cached_property
    def outlier_terms(self) -> Float32Array:
        """The part of each template's bias that is due to its distance from the center."""
        return compute_outlier_term(self._template_statistics[2])

    def find_best_matches(self, poses: Float32Array) -> tuple[Float32Array, IndexArray]:
        """Return each view's highest similarity before any bias, and the identity that has it."""
        similarities = self._search_poses(poses, FEATURE_CONFIG.max_pose_search_count)[0]
        return similarities.max(axis=1), similarities.argmax(axis=1)

    def compare_poses(
        self,
        poses: Float32Array,
        features: Float32Array,
        max_search_count: int = FEATURE_CONFIG.max_pose_search_count,
    ) -> PoseComparison:
        """Compare views with every template.

        Parameters
        ----------
        poses : ndarray of shape (pose_count, view_count, FEATURE_COUNT)
            Whitened views. The first pose is unwarped.
        features : ndarray of shape (view_count, FEATURE_COUNT)
            The unwarped views before whitening.
        max_search_count : int
            The warped poses are compared only with this many nearest templates of each view.

        Returns
        -------
        PoseComparison
        """
        terms = compute_anomaly_term(compute_cell_anomalies(features), self.anomalies)
        terms += self.outlier_terms
        similarities, pose_indices, shortlists = self._search_poses(poses, max_search_count, terms)
        for rows, identities in shortlists:
            templates = self.unwhitened_means[identities].astype(np.float32)
            terms[rows, identities] += compute_partial_match_term(features[rows], templates)
        biases, views = convert_terms_to_biases(terms), np.arange(len(features))
        similarities -= biases
        best_poses = poses[pose_indices[views, similarities.argmax(axis=1)], views]
        centered = poses[0] - self.center
        return PoseComparison(similarities, biases, best_poses, centered / _compute_norms(centered))

    def _search_poses(
        self, poses: Float32Array, max_search_count: int, terms: Float32Array | None = None
    ) -> tuple[Float32Array, NDArray[np.uint8], list[_Shortlist]]:
        """Return each pair's best similarity and pose, and the pairs that were searched."""
        shape = poses.shape[1], len(self.means)
        shortlists: list[_Shortlist] = [(slice(None), slice(None))]
        if len(self.means) <= max_search_count:
            similarities = np.empty(shape, np.float32)
        else:
            similarities = self._compute_similarities(poses[0], slice(None))
            ranked = similarities - (0 if terms is None else convert_terms_to_biases(terms))
            nearest = np.argpartition(ranked, -max_search_count)[:, -max_search_count:]
            shortlists = [(slice(row, row + 1), columns) for row, columns in enumerate(nearest)]
        pose_indices = np.zeros(shape, np.uint8)
        for rows, identities in shortlists:
            by_pose = self._compute_similarities(poses[:, rows], identities)
            by_pose[1:] -= FEATURE_CONFIG.warped_pose_penalty
            similarities[rows, identities] = by_pose.max(axis=0)
            pose_indices[rows, identities] = by_pose.argmax(axis=0)
        return similarities, pose_indices, shortlists

    def _compute_similarities(
        self, views: Float32Array, identities: IndexArray | slice
    ) -> Float32Array:
        """Add the negative log chord distance and the cosine about the gallery's center.

        The first discriminates best in a small gallery, and the second in a large one.
        """
        rows = views.reshape(-1, views.shape[-1])
        norms, center_products, center_distances = self._template_statistics[:, identities]
        products, centered = rows @ self.means[identities].T, rows - self.center
        cosines = products / norms / _compute_norms(rows)
        centered_products = products - center_products - (centered @ self.center)[:, None]
        chords = np.sqrt(np.maximum(2 - 2 * cosines, 1e-4))
        centered_cosines = centered_products / center_distances / _compute_norms(centered)
        return np.asarray((centered_cosines - np.log(chords)).reshape(*views.shape[:-1], -1))


def _compute_norms(rows: Float32Array) -> Float32Array:
    return np.asarray(np.sqrt(np.vecdot(rows, rows) + 1e-12)[:, None])
