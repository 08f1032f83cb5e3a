"""Closed-set accuracy of `FaceClassifier` and its baselines."""

from collections.abc import Callable

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.datasets.aligned import (
    FaceDataset,
    build_parser,
    draw_probe_sets,
    format_mean_std,
    load_arrays,
    load_dataset,
    print_table,
)
from sparseface import MSRC, MSRCCV, FaceClassifier, predict_sets
from sparseface.estimators.face_features import FaceFeatures

IMAGE_COUNTS = {"yale": (4, 5, 6, 7), "orl": (2, 3, 4, 5)}  # enrolled per identity
ENROLLED_PANS = (0, 15, 45, 75, 90)
MSRC_PAPER = "The MSRC paper's pipeline"


def make_nearest_neighbor() -> KNeighborsClassifier:
    return KNeighborsClassifier(1, algorithm="brute")


def fit_predictors(gallery, identities, probes, *, tuned: bool) -> dict[str, Callable]:
    """Return, per method, a function from sets of indices into `probes` to identities."""

    def extract_features(*args, **options):
        model = FaceFeatures(*args, **options).fit(gallery, identities)
        return model.transform(gallery), model.transform(probes)

    def fit_predictor(rows, model):
        model.fit(rows[0], identities)
        return lambda sets: predict_sets(model, rows[1][sets])

    def center_features(rows):
        return [part - rows[0].mean(axis=0) for part in rows]

    identity_count = identities.max() + 1
    gradients, pixels = extract_features("gradients"), center_features(extract_features("pixels"))
    axes = np.linalg.svd(pixels[0], full_matrices=False)[2]
    # Half as many axes as the within-person scatter has rank keep that scatter well conditioned.
    projected = [part @ axes[: (len(identities) - identity_count) // 2].T for part in pixels]
    fisher = LinearDiscriminantAnalysis().fit(projected[0], identities)
    methods = {
        "`FaceClassifier()`": fit_predictor((gallery, probes), FaceClassifier()),
        "Its features, `MSRC()`": fit_predictor(gradients, MSRC()),
        "Its features, nearest neighbor": fit_predictor(gradients, make_nearest_neighbor()),
        "Eigenfaces": fit_predictor(
            [part @ axes[:50].T for part in pixels], make_nearest_neighbor()
        ),
        "Fisherfaces": fit_predictor(
            [fisher.transform(part) for part in projected], make_nearest_neighbor()
        ),
        "Local binary patterns": fit_predictor(extract_features("lbp"), make_nearest_neighbor()),
    }
    if tuned:
        methods[MSRC_PAPER] = fit_predictor(extract_features("msrc"), MSRCCV(affine=False))
    return methods


def evaluate_random_splits(
    faces: FaceDataset, image_count: int, split_count: int
) -> dict[str, list[float]]:
    scores = {}
    for seed in range(split_count):
        gallery_rows, probe_rows = faces.split_rows(image_count, np.random.default_rng(seed))
        methods = fit_predictors(
            faces.images[gallery_rows],
            faces.identities[gallery_rows],
            faces.images[probe_rows],
            tuned=False,
        )
        for name, predict in methods.items():
            is_correct = (
                predict(np.arange(len(probe_rows))[:, None]) == faces.identities[probe_rows]
            )
            scores.setdefault(name, []).append(is_correct.mean())
    return scores


def evaluate_across_sessions(
    archive, enrolled_series: int, split_count: int
) -> dict[str, dict[str, list[float]]]:
    """Enroll nine level pans of one series, and probe with three random views of the other."""
    faces = FaceDataset.from_labels(archive["images"], archive["labels"])
    tilts, is_enrolled_series = np.abs(archive["tilt"]), archive["series"] == enrolled_series
    is_enrolled = is_enrolled_series & (tilts == 0) & np.isin(np.abs(archive["pan"]), ENROLLED_PANS)
    columns = {}
    for title, tilt in ("level", 0), ("tilted", 30):
        is_probe = ~is_enrolled_series & (tilts == tilt)
        identities = faces.identities[is_probe]
        methods = fit_predictors(
            faces.images[is_enrolled],
            faces.identities[is_enrolled],
            faces.images[is_probe],
            tuned=True,
        )
        column = columns[f"Series {enrolled_series} enrolled, {title}"] = {}
        for seed in range(split_count):
            sets = draw_probe_sets(identities, 3, np.random.default_rng(seed))
            for name, predict in methods.items():
                column.setdefault(name, []).append(np.mean(predict(sets) == identities[sets[:, 0]]))
    return columns


def print_columns(columns: dict[str, dict[str, list[float]]]) -> None:
    names = next(iter(columns.values()))
    rows = [
        [name, *(format_mean_std(column[name]) for column in columns.values())] for name in names
    ]
    print_table(["%", *columns], rows)


def main() -> None:
    parser, names = build_parser(__doc__), [*IMAGE_COUNTS, "pointing04"]
    parser.add_argument("--datasets", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    for name in options.datasets:
        if name == "pointing04":
            archive = load_arrays(options.data, name)
            columns = evaluate_across_sessions(archive, 1, options.splits)
            columns |= evaluate_across_sessions(archive, 2, options.splits)
        else:
            faces = load_dataset(options.data, name)
            columns = {
                f"{name} t={count}": evaluate_random_splits(faces, count, options.splits)
                for count in IMAGE_COUNTS[name]
            }
        print_columns(columns)


if __name__ == "__main__":
    main()
