"""Classification problems for the estimators' benchmarks."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

IMAGE_DATASETS = {
    "PIE": "cmu_pie_5pose/pie_32x32.npz",
    "Yale B": "extended_yale_b/extended_yale_b_32x32.npz",
    "UMIST": "umist/umist.npz",
    "COIL-20": "coil20/coil20_32x32.npz",
}
ATOMS_PER_CLASS = {"PIE": 9, "Yale B": 8, "UMIST": 4, "COIL-20": 6}
DIMENSION = 64
TOY_LOADERS = {
    "iris": datasets.load_iris,
    "wine": datasets.load_wine,
    "digits": datasets.load_digits,
    "cancer": datasets.load_breast_cancer,
}
# The file and the training fraction. Japanese Vowels has its own split.
TABLE_DATASETS = {
    "Japanese Vowels": ("japanese_vowels.npz", None),
    "Indian Pines": ("indian_pines.npz", 0.1),
    "Isolet": ("isolet.npz", 0.25),
    "Prostate": ("prostate_genes.npz", 0.7),
}


@dataclass(frozen=True)
class ClassificationProblem:
    """Training rows and queries. Rows with equal set ids are views of one query."""

    gallery: np.ndarray
    labels: np.ndarray
    queries: np.ndarray
    query_labels: np.ndarray
    gallery_set_ids: np.ndarray | None = None
    query_set_ids: np.ndarray | None = None


def _draw_split(labels, atoms_per_class, queries_per_class, seed, class_count=None):
    """Return the row indices of a gallery and of queries, for `class_count` random classes."""
    rng = np.random.default_rng(seed)
    classes = rng.permutation(np.unique(labels))[:class_count]
    class_rows = [rng.permutation(np.flatnonzero(labels == label)) for label in classes]
    slices = slice(atoms_per_class), slice(atoms_per_class, atoms_per_class + queries_per_class)
    return [np.concatenate([rows[selection] for rows in class_rows]) for selection in slices]


@cache
def _load_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as archive:
        return dict(archive)


def load_image_problem(
    data_directory: Path, name: str, seed: int, queries_per_class: int, class_count: int = 30
) -> ClassificationProblem:
    """Project pixels onto the gallery's leading singular vectors, without centering."""
    arrays = _load_arrays(data_directory / IMAGE_DATASETS[name])
    labels = arrays["labels"]
    pixels = arrays["images"].reshape(len(labels), -1)
    train, test = _draw_split(labels, ATOMS_PER_CLASS[name], queries_per_class, seed, class_count)
    gallery, queries = (pixels[rows].astype(np.float32) for rows in (train, test))
    basis = np.linalg.svd(gallery, full_matrices=False).Vh[:DIMENSION].T
    return ClassificationProblem(gallery @ basis, labels[train], queries @ basis, labels[test])


def load_toy_problem(name: str, seed: int, *, standardize: bool = False) -> ClassificationProblem:
    """Draw 20 training rows and 10 queries per class from a data set of scikit-learn."""
    rows, labels = TOY_LOADERS[name](return_X_y=True)
    train, test = _draw_split(labels, 20, 10, seed)
    if standardize:
        rows = StandardScaler().fit(rows[train]).transform(rows)
    return ClassificationProblem(rows[train], labels[train], rows[test], labels[test])


def load_table_problem(
    data_directory: Path, name: str, seed: int, max_query_count: int
) -> ClassificationProblem:
    """Split one of `TABLE_DATASETS`. The queries of Japanese Vowels are all test utterances."""
    file_name, train_fraction = TABLE_DATASETS[name]
    arrays = _load_arrays(data_directory / "tables" / file_name)
    if "is_test" in arrays:
        rows, labels, set_ids, test = (arrays[key] for key in ("X", "y", "set_id", "is_test"))
        return ClassificationProblem(
            rows[~test], labels[~test], rows[test], labels[test], set_ids[~test], set_ids[test]
        )
    if "cube" in arrays:
        is_labeled = arrays["labels"] > 0
        rows, labels = arrays["cube"][is_labeled].astype(np.float32), arrays["labels"][is_labeled]
    else:
        rows, labels = arrays["X"], arrays["y"].ravel()
    train, test = train_test_split(
        np.arange(len(rows)), train_size=train_fraction, stratify=labels, random_state=seed
    )
    test = test[:max_query_count]
    return ClassificationProblem(rows[train], labels[train], rows[test], labels[test])


def make_imbalanced_problem(seed: int) -> ClassificationProblem:
    """Generate 600 training rows in classes of 95 to 5, and 50 queries per class."""
    rows, labels = datasets.make_classification(
        2400, 20, n_informative=8, weights=[0.95], flip_y=0, class_sep=1.5, random_state=seed
    )
    test = np.concatenate([600 + np.flatnonzero(labels[600:] == label)[:50] for label in (0, 1)])
    return ClassificationProblem(rows[:600], labels[:600], rows[test], labels[test])
