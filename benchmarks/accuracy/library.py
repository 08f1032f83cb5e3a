"""Clustering and naming in a photo library, beside the usual methods at their best settings.

The network is that of SPARSEFACE_MODELS. A photo without a detected face counts as a missed face.
"""

import argparse
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import DBSCAN, HDBSCAN

from benchmarks.datasets.library import Photo, find_subjects, index_photos, list_library_photos
from sparseface import Gallery
from sparseface.coding.dictionary import normalize_rows
from sparseface.gallery.library.working_set import load_vectors

MIN_PRECISION = 0.99
MAX_FALSE_NAME_RATE = 0.002


def compute_bcubed(labels: np.ndarray, identities: np.ndarray) -> tuple[float, float]:
    """Return the BCubed precision and recall. A negative label is a singleton."""
    labels = np.where(labels < 0, -1 - np.arange(len(labels)), labels)
    is_together, is_same = labels[:, None] == labels, identities[:, None] == identities
    overlaps = (is_together & is_same).sum(axis=1)
    return (overlaps / is_together.sum(axis=1)).mean(), (overlaps / is_same.sum(axis=1)).mean()


def iterate_baseline_clusterings(vectors: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the labels of each peer at each of its settings, on cosine distances."""
    distances = pdist(vectors, "cosine")
    matrix, tree = squareform(distances), linkage(distances, "average")
    radii = np.quantile(distances, np.geomspace(0.001, 0.03, 40))
    for radius in radii:
        yield "Average linkage", fcluster(tree, radius, "distance")
        for min_samples in 1, 3:
            model = DBSCAN(radius, min_samples=min_samples, metric="precomputed")
            yield "DBSCAN", model.fit_predict(matrix)
    for min_size in 2, 3, 5:
        for min_samples in 1, 2, 3, 5:
            for method in "eom", "leaf":
                options = {
                    "metric": "precomputed",
                    "cluster_selection_method": method,
                    "copy": True,
                }
                yield "HDBSCAN", HDBSCAN(min_size, min_samples, **options).fit_predict(matrix)


def compare_clusterings(labels: np.ndarray, vectors: np.ndarray, identities: np.ndarray) -> None:
    """Print each method's best recall at the target precision, or else its best precision."""
    results = defaultdict(list, {"sparseface": [compute_bcubed(labels, identities)]})
    is_usable = vectors.any(axis=1)
    for method, usable_labels in iterate_baseline_clusterings(vectors[is_usable]):
        labels = np.full(len(identities), -1)
        labels[is_usable] = usable_labels
        results[method].append(compute_bcubed(labels, identities))
    print("| Clustering | Precision, % | Recall, % |\n|---|---|---|")
    for method, pairs in results.items():
        precision, recall = max(pairs, key=lambda pair: (min(pair[0], MIN_PRECISION), pair[1]))
        print(f"| {method} | {100 * precision:.1f} | {100 * recall:.1f} |")


def name_by_oracle(scores: np.ndarray, names: np.ndarray, is_other: np.ndarray) -> np.ndarray:
    """Name each face above the lowest threshold that meets the target on the other faces."""
    best_scores = scores.max(axis=1)
    threshold = np.sort(best_scores[is_other])[-1 - int(MAX_FALSE_NAME_RATE * is_other.sum())]
    return np.where(best_scores > threshold, names[scores.argmax(axis=1)], "")


def run_naming_split(
    path: Path, photos: list[Photo], vectors: np.ndarray, labels_per_person: int, seed: int
) -> Iterator[tuple[str, list[float]]]:
    """Enroll frontal photos of half of the recurring people, and yield each method's rates."""
    rng, identities = np.random.default_rng(seed), np.array([photo.identity for photo in photos])
    is_profile = np.array([photo.is_profile for photo in photos])
    people = rng.permutation(np.unique(identities[is_profile]))
    people = people[: len(people) // 2]
    is_eligible = ~is_profile & vectors.any(axis=1)
    rows = np.array(
        [
            rng.choice(np.flatnonzero(is_eligible & (identities == name)), labels_per_person, False)
            for name in people
        ]
    )
    with tempfile.TemporaryDirectory() as directory:
        gallery = Gallery(shutil.copy(path, directory))
        paths = [[photos[row].path for row in person_rows] for person_rows in rows]
        gallery.enroll_people(dict(zip(people.tolist(), paths, strict=True)))
        subjects = find_subjects(gallery, photos)
    is_other = ~np.isin(identities, people)
    is_mated = ~is_other & ~np.isin(np.arange(len(photos)), rows)
    templates = normalize_rows(vectors[rows].mean(axis=1))
    for method, names in {
        "sparseface": np.array([(face and face.name) or "" for face in subjects]),
        "Nearest neighbor": name_by_oracle(
            vectors @ vectors[rows.ravel()].T, identities[rows.ravel()], is_other
        ),
        "Mean embedding": name_by_oracle(vectors @ templates.T, people, is_other),
    }.items():
        is_right, is_named = names == identities, names != ""
        selections = is_right[is_mated], is_right[is_mated & is_profile], is_named[is_other]
        yield (
            method,
            [100 * rate.mean() for rate in (*selections, (is_named & ~is_right)[is_mated])],
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="has lfw/ and cfp_library/")
    parser.add_argument("--half", choices=["development", "report"], default="report")
    parser.add_argument("--cache", type=Path, help="a directory in which to keep the index")
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--labels", type=int, default=1, help="labeled photos of each person")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        photos = list_library_photos(arguments.data, arguments.half)
        gallery, photos = index_photos(photos, arguments.cache or Path(directory))
        subjects, backend = find_subjects(gallery, photos), gallery._context.create_reader()
        backend = backend.configuration.create_backend()
        with gallery._context.store.database.begin_read() as connection:
            usable_ids = {
                row[0] for row in connection.execute("SELECT id FROM library_faces WHERE is_usable")
            }
            rows = [row for row, face in enumerate(subjects) if face and face.id in usable_ids]
            usable_vectors = load_vectors(connection, [subjects[row].id for row in rows], backend)
        vectors = np.zeros((len(photos), usable_vectors.shape[1]), np.float32)
        vectors[rows] = usable_vectors
        identities = np.array([photo.identity for photo in photos])
        print(f"{len(photos)} photos of {len(set(identities))} people; {len(rows)} usable faces\n")
        labels = np.array([(face and face.cluster) or -1 for face in subjects])
        compare_clusterings(labels, vectors, identities)

        rates = defaultdict(list)
        for seed in range(arguments.splits):
            for method, row in run_naming_split(
                gallery.path, photos, vectors, arguments.labels, seed
            ):
                rates[method].append(row)
    print("\n| Named, % | Their faces | Their profiles | Other faces | Their faces, wrongly |")
    print("|---|---|---|---|---|")
    for method, rows in rates.items():
        pairs = zip(np.mean(rows, axis=0), np.std(rows, axis=0), (1, 1, 2, 2), strict=True)
        cells = [f"{mean:.{digits}f} ± {std:.{digits}f}" for mean, std, digits in pairs]
        print(f"| {method} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
