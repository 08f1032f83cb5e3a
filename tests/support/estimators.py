"""The estimators under test, and synthetic data for them."""

import numpy as np

from sparseface import CRC, JDSRC, JSRC, LLC, MSRC, MSRCCV, SRC, TSRC, TSRCCV, NearestSubspace

CERTIFIED_ESTIMATORS = [MSRC(), TSRC(), SRC(), SRC(robust=True), JSRC()]
PLAIN_ESTIMATORS = [*CERTIFIED_ESTIMATORS, JDSRC(), CRC(), LLC(), NearestSubspace()]
ALL_ESTIMATORS = [
    *PLAIN_ESTIMATORS,
    MSRCCV(alphas=(0.1, 1.0), l1_ratios=(0.0, 0.5), cv=2),
    TSRCCV(alphas=(0.1, 1), etas=0, cv=2),
]


def make_clusters(
    class_count=5, atoms_per_class=4, queries_per_class=3, dimension=24, noise=0.6, seed=0
):
    """Return shuffled training rows, labels, queries and labels, one Gaussian cluster per class."""
    rng = np.random.default_rng(seed)
    centers = rng.normal(size=(class_count, dimension))

    def draw_samples(count):
        labels = rng.permutation(np.arange(class_count).repeat(count))
        return centers[labels] + noise * rng.normal(size=(len(labels), dimension)), labels

    return *draw_samples(atoms_per_class), *draw_samples(queries_per_class)


def normalize_rows(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
