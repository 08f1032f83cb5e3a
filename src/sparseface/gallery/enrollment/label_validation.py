"""Detection of mislabeled faces. Inputs and outputs have one array per identity."""

from collections.abc import Sequence

import numpy as np

from sparseface.coding.dictionary import normalize_rows
from sparseface.gallery.acquisition.clustering import compute_log_fmr
from sparseface.gallery.enrollment.parameters import ENROLLMENT
from sparseface.utils.typing import Array, BoolArray, Float32Array, IndexArray
lazy from sparseface.recognition.backend import FeatureBackend


def sample_indices(count: int, max_count: int) -> IndexArray:
    """Return up to `max_count` evenly spaced indices from 0 to `count - 1`."""
    return np.linspace(0, count - 1, min(count, max_count)).astype(np.intp)


def find_mislabeled_by_pairs(people: Sequence[Array], backend: FeatureBackend) -> list[BoolArray]:
    """Flag faces by pairwise comparison, for a backend whose scores need no fit."""
    masks = []
    for descriptors in people:
        vectors = backend.compute_vectors(descriptors)
        references = sample_indices(len(vectors), ENROLLMENT.max_validation_reference_count)
        log_fmrs = compute_log_fmr(backend, vectors, vectors[references])
        log_fmrs[references, np.arange(len(references))] = np.inf
        # A correctly labeled face only has to match some of the others.
        lower_quartile = np.sort(log_fmrs)[:, max(0, len(references) - 2) // 4]
        masks.append((lower_quartile > np.log(ENROLLMENT.mislabel_fmr)) & (len(vectors) > 1))
    return masks


def find_mislabeled_by_holdout(people: Sequence[Array], backend: FeatureBackend) -> list[BoolArray]:
    """Flag faces for a backend that is fitted to the gallery, and so accepts its training faces.

    The atypical faces of each identity are held out, and scored by a fit of the others.
    """
    face_counts = [len(descriptors) for descriptors in people]
    faces, labels = np.concatenate(people), np.repeat(np.arange(len(people)), face_counts)
    is_mislabeled = np.zeros(len(faces), bool)
    held_out = _find_atypical_rows(backend.compute_vectors(faces), labels)
    if len(held_out):
        recognizer = backend.fit_recognizer(
            np.delete(faces, held_out, 0), np.delete(labels, held_out)
        )
        fpir = 1 - (1 - ENROLLMENT.holdout_fmr) ** len(people)
        matches = recognizer.find_matches(faces[held_out], fpir)
        mismatched = held_out[~matches[np.arange(len(held_out)), labels[held_out]]]
        if len(mismatched) > 2 + ENROLLMENT.max_mismatch_fraction * len(faces):
            matches = recognizer.find_matches(faces[mismatched], ENROLLMENT.cross_match_fpir)
            mismatched = mismatched[matches.any(axis=1)]
        is_mislabeled[mismatched] = True
    return np.split(is_mislabeled, np.cumsum(face_counts)[:-1])


def _find_atypical_rows(vectors: Float32Array, labels: IndexArray) -> IndexArray:
    """Find the half of each identity's faces least similar to its others, given three or more."""
    centered = vectors - vectors.mean(axis=0)
    eigenvalues, eigenvectors = np.linalg.eigh(centered @ centered.T)
    scales = np.maximum(eigenvalues, 0) ** ENROLLMENT.whitening_exponent
    whitened = normalize_rows(eigenvectors * scales)
    similarities = (whitened @ whitened.T).sum(axis=1, where=labels[:, None] == labels)
    rankings = np.split(np.lexsort((similarities, labels)), np.bincount(labels).cumsum()[:-1])
    return np.concatenate([rows[: len(rows) // 2 if len(rows) > 2 else 0] for rows in rankings])
