"""Accuracy on ORL when each probe is occluded, or one view of five is an outlier."""

from functools import partial

import numpy as np
from scipy import ndimage

from benchmarks.datasets.aligned import (
    FaceDataset,
    build_parser,
    format_mean_std,
    load_orl_sizes,
    print_table,
)
from sparseface import FaceClassifier
from tests.support.degradations import occlude_faces

IMAGES_PER_IDENTITY = 5
OCCLUSIONS = {
    "No occlusion": lambda images, rng: images,
    "Block of a photo, 40%": partial(occlude_faces, area_fraction=0.4),
    "Block of noise, 40%": partial(occlude_faces, area_fraction=0.4, noise=True),
    "Disc of a photo, 30%": partial(occlude_faces, area_fraction=0.3, oval=True),
}


def build_probes(sets: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Build each kind of probe: (identity_count, probe_count, view_count, height, width)."""
    identity_count, _, *shape = sets.shape
    probes = {
        name: occlude(sets.reshape(-1, *shape), rng=rng).reshape(identity_count, -1, 1, *shape)
        for name, occlude in OCCLUSIONS.items()
    }
    swapped, blurred = sets.copy(), sets.copy()
    swapped[:, 0] = sets[
        (np.arange(identity_count) + rng.integers(1, identity_count, identity_count))
        % identity_count,
        0,
    ]
    blurred[:, 0] = ndimage.gaussian_filter(sets[:, 0], shape[1] / 16, axes=(1, 2))
    return probes | {
        "Five views": sets[:, None],
        "Five views, one of another identity": swapped[:, None],
        "Five views, one blurred": blurred[:, None],
    }


def measure_split(faces: FaceDataset, seed: int) -> dict[str, tuple[float, float, float]]:
    """Return rank-1 accuracy, TPIR and the misidentification rate of each kind of probe."""
    rng = np.random.default_rng(seed)
    gallery_rows, probe_rows = faces.split_rows(IMAGES_PER_IDENTITY, rng)
    model = FaceClassifier(false_accept_rate=0.01).fit(
        faces.images[gallery_rows], faces.identities[gallery_rows]
    )
    sets = faces.images[probe_rows].reshape(faces.identity_count, -1, *faces.images.shape[1:])
    rates = {}
    for name, views in build_probes(rng.permutation(sets, axis=1), rng).items():
        expected = np.arange(faces.identity_count).repeat(views.shape[1])
        groups = np.arange(len(expected)).repeat(views.shape[2])
        decisions = model.decide(views.reshape(-1, *views.shape[3:]), groups)
        is_rank1 = np.array([decision.candidates[0].person for decision in decisions]) == expected
        is_named = np.array([decision.person is not None for decision in decisions])
        rates[name] = is_rank1.mean(), (is_named & is_rank1).mean(), (is_named & ~is_rank1).mean()
    return rates


def main() -> None:
    options = build_parser(__doc__).parse_args()
    for size, faces in load_orl_sizes(options.data).items():
        splits = [measure_split(faces, seed) for seed in range(options.splits)]
        rows = [
            [
                name,
                *map(format_mean_std, np.transpose([split_rates[name] for split_rates in splits])),
            ]
            for name in splits[0]
        ]
        print_table([f"{size}, %", "Rank-1", "TPIR", "Misidentified"], rows)


if __name__ == "__main__":
    main()
