"""Clustering of face observations by identity, without a gallery."""

from collections.abc import Sequence

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from sparseface.gallery.acquisition.observations import (
    FaceObservation,
    FileDetections,
    intervals_overlap,
)
from sparseface.gallery.acquisition.parameters import ACQUISITION
from sparseface.utils.typing import Float32Array, FloatArray
lazy from sparseface.recognition.backend import FeatureBackend


def compute_log_fmr(
    backend: FeatureBackend, first: Float32Array, second: Float32Array
) -> FloatArray:
    """Compute the logarithm of the false match rate at each pair's similarity.

    Parameters
    ----------
    backend : FeatureBackend
        The backend that computed the vectors.
    first, second : arrays of shape (first_count, size) and (second_count, size)
        Feature vectors.

    Returns
    -------
    array of shape (first_count, second_count)
        Lower values indicate more similar faces.
    """
    rates = backend.estimate_false_match_rate(first, second)
    return np.asarray(np.log(np.maximum(rates, ACQUISITION.min_fmr)))


class OnlineFaceClusterer:
    """Assigns faces to clusters file by file. Time and memory grow with the cluster count.

    Parameters
    ----------
    backend : FeatureBackend
        The backend that extracted the descriptors.
    fmr : float
        A face joins a cluster if its geometric mean false match rate against it is lower.
    """

    def __init__(self, backend: FeatureBackend, fmr: float = ACQUISITION.clustering_fmr) -> None:
        self._backend = backend
        self._max_log_fmr = np.log(fmr)
        self._exemplars: Float32Array = np.empty((0, 0), np.float32)
        self._exemplar_labels: list[int] = []
        self._exemplar_counts: list[int] = []

    def assign_clusters(self, observations: Sequence[FaceObservation]) -> list[int]:
        """Assign the usable observations of one file to existing or new clusters.

        Parameters
        ----------
        observations : sequence of FaceObservation
            Those visible at the same time are assigned to different clusters.

        Returns
        -------
        list of int
            The cluster label of each observation.
        """
        labels: list[int] = []
        for batch in _batch_concurrent_faces(observations):
            vectors = [self._backend.compute_vectors(face.descriptors) for face in batch]
            gains = np.array([self._compute_gains(views) for views in vectors])
            for row, face in enumerate(batch):
                for label, other in zip(labels, observations, strict=False):
                    if intervals_overlap(face.interval, other.interval):
                        gains[row, label] = 0
            matches = _solve_assignment(gains)
            for row, views in enumerate(vectors):
                labels.append(matches.get(row, len(self._exemplar_counts)))
                if row not in matches:
                    self._exemplar_counts.append(0)
                self._add_exemplar(views[0], labels[-1])
        return labels

    def _compute_gains(self, views: Float32Array) -> FloatArray:
        """Return by how much the face's log FMR against each cluster is below the limit, or 0."""
        if not self._exemplar_labels:
            return np.empty(0)
        exemplars = self._exemplars[: len(self._exemplar_labels)]
        log_fmrs = compute_log_fmr(self._backend, views, exemplars).mean(axis=0)
        means = np.bincount(self._exemplar_labels, log_fmrs) / self._exemplar_counts
        return np.asarray(np.maximum(self._max_log_fmr - means, 0))

    def _add_exemplar(self, vector: Float32Array, label: int) -> None:
        if self._exemplar_counts[label] == ACQUISITION.max_cluster_exemplars:
            return
        if (count := len(self._exemplar_labels)) == len(self._exemplars):
            self._exemplars = np.resize(self._exemplars, (2 * count + 16, len(vector)))
        self._exemplars[count] = vector
        self._exemplar_labels.append(label)
        self._exemplar_counts[label] += 1


def cluster_observations(
    files: Sequence[FileDetections], backend: FeatureBackend
) -> list[list[FaceObservation]]:
    """Group the observations of `files` by identity.

    Parameters
    ----------
    files : sequence of FileDetections
        The files of one request.
    backend : FeatureBackend
        The backend that extracted the descriptors.

    Returns
    -------
    list of lists of FaceObservation
        The clusters. Each face that failed the quality check is a singleton, at the end.
    """
    clusterer = OnlineFaceClusterer(backend)
    clusters: dict[int, list[FaceObservation]] = {}
    unusable_singletons = []
    for file in files:
        unusable_singletons += [[face] for face in file.observations if face.quality_failure]
        usable_faces = [face for face in file.observations if not face.quality_failure]
        for label, face in zip(clusterer.assign_clusters(usable_faces), usable_faces, strict=True):
            clusters.setdefault(label, []).append(face)
    return [*clusters.values(), *unusable_singletons]


def _batch_concurrent_faces(
    observations: Sequence[FaceObservation],
) -> list[list[FaceObservation]]:
    """Split the observations into consecutive runs whose faces are all visible together."""
    batches: list[list[FaceObservation]] = []
    for face in observations:
        if batches and all(
            intervals_overlap(face.interval, other.interval) for other in batches[-1]
        ):
            batches[-1].append(face)
        else:
            batches.append([face])
    return batches


def _solve_assignment(gains: FloatArray) -> dict[int, int]:
    """Map rows to distinct columns with the largest total gain, omitting pairs without gain."""
    rows, columns = np.nonzero(gains)
    # Importing scipy.optimize is slow, and most photos have no competing matches.
    if len(set(rows.tolist())) < len(rows) or len(set(columns.tolist())) < len(columns):
        rows, columns = linear_sum_assignment(gains, maximize=True)
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return {row: column for row, column in pairs if gains[row, column]}
