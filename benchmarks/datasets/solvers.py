"""Real face features for timing the solvers: CMU PIE, projected by PCA, at unit length."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

DEFAULT_FILE = "cmu_pie_5pose/pie_32x32.npz"
SIZES = (40, 200), (64, 612), (128, 2000)
VIEW_COUNT = 5
TOLERANCE = 1e-3
SEED = 2027  # The solvers' constants were chosen on other splits.


@dataclass(frozen=True)
class FaceProblem:
    """`atoms` is (N, d). `sets` is (queries, views, d); no query view is an atom."""

    atoms: np.ndarray
    sets: np.ndarray

    @property
    def rows(self):
        return self.sets.reshape(-1, self.atoms.shape[1])


def _normalize_rows(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


@cache
def load_face_problem(
    data_directory: Path, d: int, n: int, seed: int = SEED, file: str = DEFAULT_FILE
) -> FaceProblem:
    """Atoms beyond the number of images are Gaussian, with the images' mean and covariance."""
    with np.load(data_directory / file) as archive:
        labels = archive["labels"]
        pixels = archive["images"].reshape(len(labels), -1).astype(float)
    random = np.random.default_rng(seed)
    identity_rows = [
        random.permutation(np.flatnonzero(labels == label)) for label in np.unique(labels)
    ]
    queries = np.array([rows[:VIEW_COUNT] for rows in identity_rows])
    sample_ranks = np.concatenate([np.arange(len(rows) - VIEW_COUNT) for rows in identity_rows])
    enrolled = np.concatenate([rows[VIEW_COUNT:] for rows in identity_rows])[
        sample_ranks.argsort(stable=True)[:n]
    ]
    gallery = pixels[enrolled]
    basis = np.linalg.eigh(gallery.T @ gallery).eigenvectors[:, ::-1][:, :d]
    atoms = _normalize_rows(gallery @ basis)
    padding = random.multivariate_normal(atoms.mean(axis=0), np.cov(atoms.T), n - len(atoms))
    return FaceProblem(
        np.vstack([atoms, _normalize_rows(padding)]), _normalize_rows(pixels[queries] @ basis)
    )
