"""FPIR on ORL at the default rate, when impostors share a degradation with enrolled identities."""

import numpy as np

from benchmarks.datasets.aligned import (
    FaceDataset,
    build_parser,
    load_orl_sizes,
    print_table,
)
from sparseface import FaceClassifier
from sparseface.recognition.decision import DEFAULT_FPIR
from tests.support.degradations import DEGRADATIONS

IMAGES_PER_IDENTITY = 5
MAX_IMPOSTOR_COUNT = 40  # per split
MAX_MATED_COUNT = 10
# Numbers of degraded and of all enrolled identities. The degraded ones are enrolled last.
GALLERIES = [(1, 10), (10, 10), (10, 20)]


def measure_split(
    faces: FaceDataset, degraded: np.ndarray, degraded_count: int, identity_count: int, seed: int
) -> tuple[float, float]:
    """Return the FPIR and the TPIR of single degraded views."""
    rng = np.random.default_rng([seed, degraded_count, identity_count])
    identities = rng.permutation(faces.identity_count)[faces.identities]
    is_degraded = identities >= identity_count - degraded_count
    images = np.where(is_degraded[:, None, None], degraded, faces.images)
    is_enrolled = identities < identity_count
    gallery_rows, probe_rows = (
        rows[is_enrolled[rows]] for rows in faces.split_rows(IMAGES_PER_IDENTITY, rng)
    )
    gallery_rows = gallery_rows[np.argsort(identities[gallery_rows], kind="stable")]
    model = FaceClassifier(false_accept_rate=DEFAULT_FPIR)
    model.fit(images[gallery_rows], identities[gallery_rows])
    impostor_rows = rng.permutation(np.flatnonzero(~is_enrolled))[:MAX_IMPOSTOR_COUNT]
    mated_rows = rng.permutation(probe_rows[is_degraded[probe_rows]])[:MAX_MATED_COUNT]
    fpir = np.mean(model.predict(images[impostor_rows]) >= 0)
    return fpir, model.score(images[mated_rows], identities[mated_rows])


def main() -> None:
    options = build_parser(__doc__).parse_args()
    faces, rows = load_orl_sizes(options.data)["92 x 112"], []
    for name, degrade in DEGRADATIONS.items():
        rng, cells = np.random.default_rng(0), []
        degraded = np.array([degrade(image, rng) for image in faces.images])
        for counts in GALLERIES:
            rates = [measure_split(faces, degraded, *counts, s) for s in range(options.splits)]
            cells.append("{:.1f} / {:.0f}".format(*100 * np.mean(rates, axis=0)))
        rows.append([name.capitalize(), *cells])
    print_table(["FPIR / TPIR, %", *("{} of {}".format(*counts) for counts in GALLERIES)], rows)


if __name__ == "__main__":
    main()
