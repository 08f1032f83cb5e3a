"""Accuracy on LFW and CFP, under the embedder that SPARSEFACE_MODELS selects."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.accuracy.photo_protocol import (
    ENROLLED_IMAGE_COUNT,
    Outcomes,
    PhotoSplit,
    compute_tpir_at_fpir,
    drop_unusable_rows,
    find_false_positives,
    get_clean_embeddings,
    identify_probes,
    make_cfp_split,
    make_lfw_split,
    make_split,
)
from benchmarks.accuracy.photos_gallery import evaluate_gallery, evaluate_verification
from benchmarks.datasets.aligned import build_parser, print_table
from benchmarks.datasets.photos import PhotoDataset
from sparseface.coding.dictionary import normalize_rows
from sparseface.features.whitening import compute_identity_means
from sparseface.vision.networks import Networks
from tests.support.degradations import DEGRADATIONS

type Table = Iterator[list[str]]
type Predictor = Callable[[np.ndarray], Outcomes]

DEGRADED_IDENTITY_COUNT = 30
# Numbers of degraded and of clean identities.
DEGRADED_GALLERIES = ((1, 0), (1, 9), (10, 0), (30, 0), (30, 70))


def format_percent(values) -> str:
    return f"{100 * np.concatenate(values).mean():.1f}"


def evaluate_defaults(dataset: PhotoDataset, split_count: int) -> Table:
    """TPIR and FPIR at the default settings."""
    rates = [f"{rate}, {views}" for views in ("1 view", "3 views") for rate in ("TPIR", "FPIR")]
    yield ["%", "Identities", "Photos each", *rates, "Wrong name, 1 view"]
    protocols = [
        ("LFW", count or len(dataset.load_descriptors("mated", for_enrollment=True)), image_count)
        for count in (None, 30, 10, 3, 1)
        for image_count in (ENROLLED_IMAGE_COUNT, 1)
    ]
    for name, count, image_count in [*protocols, ("CFP profiles", None, ENROLLED_IMAGE_COUNT)]:
        make_lfw = partial(make_lfw_split, identity_count=count, image_count=image_count)
        columns = [[] for _ in range(5)]
        # A small gallery has few mated probes, so it is drawn more often.
        for seed in range(split_count * (3 if count and count <= 10 else 1)):
            splits = [(make_lfw if count else make_cfp_split)(dataset, seed, n) for n in (1, 3)]
            if not len(splits[0].faces):
                continue
            recognizer = dataset.backend.fit_recognizer(splits[0].faces, splits[0].identities)
            for column, split in zip((0, 2), splits, strict=True):
                named = identify_probes(recognizer, split.probes).named
                columns[column].append(named == split.expected)
                columns[column + 1].append(find_false_positives(recognizer, split.impostors))
                if column == 0:
                    columns[4].append((named >= 0) & (named != split.expected))
        size = count or recognizer.identity_count
        yield [name, str(size), str(image_count), *map(format_percent, columns)]


def fit_pipeline(dataset: PhotoDataset, split: PhotoSplit, method: str = "msrc") -> Predictor:
    recognizer = dataset.backend.fit_recognizer(split.faces, split.identities)
    return partial(identify_probes, recognizer, method=method)


def fit_cosine_baseline(dataset: PhotoDataset, split: PhotoSplit, *, average: bool) -> Predictor:
    """Compare normalized mean embeddings if `average`, and otherwise the nearest pair of photos."""
    references, labels = get_clean_embeddings(dataset, split.faces), split.identities
    if average:
        references = normalize_rows(compute_identity_means(references, labels))
        labels = np.arange(len(references))

    def predict(probes: np.ndarray) -> Outcomes:
        views = get_clean_embeddings(dataset, probes)
        if average:
            views = normalize_rows(views.sum(axis=1))[:, None]
        cosines = (views @ references.T).max(axis=1)
        rank1 = np.where(probes.any(axis=(1, 2)), labels[cosines.argmax(axis=1)], -1)
        return Outcomes(rank1, rank1, rank1, cosines.max(axis=1))

    return predict


RULES = {
    "Pipeline (MSRC)": fit_pipeline,
    "Mean embedding": partial(fit_cosine_baseline, average=True),
    "Nearest neighbor": partial(fit_cosine_baseline, average=False),
} | {f"Pipeline ({name.upper()})": partial(fit_pipeline, method=name) for name in ("tsrc", "jsrc")}


def insert_outlier_view(split: PhotoSplit) -> PhotoSplit:
    """Replace one view of each mated probe by a view of another enrolled identity."""
    probes = split.probes.copy()
    probes[:, 0] = np.roll(probes[:, 0], len(probes) // 2, axis=0)
    return replace(split, probes=probes)


def compare_rules(dataset: PhotoDataset, split_count: int, rule_names: list[str]) -> Table:
    """Rank-1 accuracy, and TPIR at a measured FPIR of 1%, on the same splits."""
    yield ["Rank-1 / TPIR, %", *rule_names, "Rank-1 without the code"]
    lfw, cfp = partial(make_lfw_split, dataset), partial(make_cfp_split, dataset)
    protocols = {
        "LFW, 1 view": partial(lfw, view_count=1),
        "LFW, 3 views": partial(lfw, view_count=3),
        "LFW, 1 of 3 views wrong": lambda seed: insert_outlier_view(lfw(seed, 3)),
        "CFP profiles, 1 view": partial(cfp, view_count=1),
        "CFP profiles, 3 views": partial(cfp, view_count=3),
        "CFP profiles, 1 of 3 views wrong": lambda seed: insert_outlier_view(cfp(seed, 3)),
    } | {
        f"LFW, {name}": partial(lfw, view_count=1, degradation=name)
        for name in ("mask", "sunglasses", "20 pixels")
    }
    for name, make_protocol_split in protocols.items():
        splits, cells = [make_protocol_split(seed) for seed in range(split_count)], []
        nearest = {}
        for rule_name in rule_names:
            results = []
            for split in splits:
                predict = RULES[rule_name](dataset, split)
                mated, impostors = predict(split.probes), predict(split.impostors)
                nearest.setdefault(rule_name, []).append(mated.nearest == split.expected)
                results.append((mated.rank1 == split.expected, mated.scores, impostors.scores))
            is_rank1, *scores = map(np.concatenate, zip(*results, strict=True))
            tpir = compute_tpir_at_fpir(is_rank1, *scores)
            cells.append(f"{100 * is_rank1.mean():.1f} / {100 * tpir:.1f}")
        yield [name, *cells, format_percent(nearest[rule_names[0]])]


def evaluate_shared_degradations(dataset: PhotoDataset, split_count: int) -> Table:
    """FPIR when the impostors and the last enrolled identities share a degradation."""
    yield ["FPIR, %", *(f"{degraded} + {clean}" for degraded, clean in DEGRADED_GALLERIES)]
    clean_photos = dataset.load_descriptors("mated", for_enrollment=True)[DEGRADED_IDENTITY_COUNT:]
    for name in DEGRADATIONS:
        impostors, cells = dataset.load_descriptors("impostors", name), []
        degraded_photos = dataset.load_descriptors(
            "mated",
            name,
            for_enrollment=True,
            identity_count=DEGRADED_IDENTITY_COUNT,
            image_count=ENROLLED_IMAGE_COUNT,
        )
        for degraded_count, clean_count in DEGRADED_GALLERIES:
            false_positives = []
            for seed in range(split_count):
                rng, image_count = np.random.default_rng(seed), (ENROLLED_IMAGE_COUNT, 1)[seed % 2]
                enrolled = [
                    rng.permutation(drop_unusable_rows(photos[index]))[:image_count]
                    for photos, count in (
                        (clean_photos, clean_count),
                        (degraded_photos, degraded_count),
                    )
                    for index in rng.permutation(len(photos))[:count]
                ]
                split = make_split(enrolled, enrolled, impostors, 1)
                recognizer = dataset.backend.fit_recognizer(split.faces, split.identities)
                false_positives.append(find_false_positives(recognizer, split.impostors))
            cells.append(format_percent(false_positives))
        yield [name.capitalize(), *cells]


def main() -> None:
    names = ["defaults", "rules", "degradations", "verification", "gallery"]
    parser = build_parser(__doc__)
    parser.add_argument("--half", choices=["development", "report"], default="report")
    parser.add_argument("--cache", type=Path, help="a directory in which to keep descriptors")
    parser.add_argument("--rules", nargs="+", choices=RULES, default=list(RULES)[:3])
    parser.add_argument("--tables", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    with TemporaryDirectory() as directory:
        cache_directory, split_count = options.cache or Path(directory), options.splits
        dataset = PhotoDataset(options.data, options.half, Networks(), cache_directory)
        tables = (
            evaluate_defaults(dataset, split_count),
            compare_rules(dataset, split_count, options.rules),
            evaluate_shared_degradations(dataset, split_count),
            evaluate_verification(options.data, options.half),
            evaluate_gallery(options.data, options.half, split_count),
        )
        print(f"The {options.half} half, embedded by {dataset.networks.embedder.name}.\n")
        for name in options.tables:
            header, *rows = tables[names.index(name)]
            print_table(header, rows)


if __name__ == "__main__":
    main()
