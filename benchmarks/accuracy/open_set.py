"""FPIR and TPIR on ORL at the default `false_accept_rate`."""

import numpy as np

from benchmarks.datasets.aligned import (
    FaceDataset,
    build_parser,
    draw_probe_sets,
    load_orl_sizes,
    print_table,
)
from sparseface import FaceClassifier
from sparseface.recognition.decision import DEFAULT_FPIR

# Small galleries vary more and have fewer mated probes, so they get more splits.
SPLIT_MULTIPLIERS = {1: 3, 2: 2, 3: 2, 10: 1, 30: 1}
MAX_PROBE_COUNTS = {1: 50, 3: 15}  # per split, by view count


def measure_split(
    faces: FaceDataset, identity_count: int, image_count: int, seed: int
) -> list[np.ndarray]:
    """Return the false positives for 1 and 3 views, then the true positives for 1 and 3."""
    rng = np.random.default_rng(seed)
    is_enrolled = rng.permutation(faces.identity_count)[faces.identities] < identity_count
    gallery_rows, probe_rows = (
        rows[is_enrolled[rows]] for rows in faces.split_rows(image_count, rng)
    )
    model = FaceClassifier(false_accept_rate=DEFAULT_FPIR)
    model.fit(faces.images[gallery_rows], faces.identities[gallery_rows])

    def predict_probes(rows: np.ndarray, view_count: int):
        sets = rows[
            rng.permutation(draw_probe_sets(faces.identities[rows], view_count, rng))[
                : MAX_PROBE_COUNTS[view_count]
            ]
        ]
        groups = np.arange(len(sets)).repeat(view_count)
        return model.predict(faces.images[sets.ravel()], groups)[::view_count], faces.identities[
            sets[:, 0]
        ]

    impostor_rows = np.flatnonzero(~is_enrolled)
    return [
        *(predict_probes(impostor_rows, n)[0] >= 0 for n in (1, 3)),
        *(np.equal(*predict_probes(probe_rows, n)) for n in (1, 3)),
    ]


def main() -> None:
    options = build_parser(__doc__).parse_args()
    header = ["FPIR, 1 view", "3 views", "TPIR, 1 view", "3 views"]
    for size, faces in load_orl_sizes(options.data).items():
        rows = []
        for image_count in (5, 1):
            for identity_count, factor in SPLIT_MULTIPLIERS.items():
                seeds = range(factor * options.splits)
                splits = [measure_split(faces, identity_count, image_count, seed) for seed in seeds]
                pooled = [np.concatenate(column).mean() for column in zip(*splits, strict=True)]
                rows.append(
                    [f"{identity_count} x {image_count}", *(f"{100 * rate:.1f}" for rate in pooled)]
                )
        print_table([f"Identities x images, {size}, %", *header], rows)


if __name__ == "__main__":
    main()
