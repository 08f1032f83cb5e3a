"""Refit the numbers in `sparseface/recognition/gradient_prior.py`, on development sets alone."""

from itertools import product

import numpy as np
from scipy.special import ndtr

from benchmarks.datasets.aligned import FaceDataset, build_parser, load_development_sets
from sparseface.calibration.holdout import ImpostorFold
from sparseface.calibration.parametric import fit_upper_tail
from sparseface.features.gradients import symmetrize_maps
from sparseface.features.resize import make_thumbnails
from sparseface.features.warps import compute_warped_maps
from sparseface.recognition.gradient_backend import (
    GradientBackend,
    extract_thumbnails,
    make_impostor_scorer,
)
from sparseface.recognition.gradient_prior import compute_prior_terms

GALLERY_COUNT_BY_SIZE = {1: 16, 2: 10, 4: 5, 12: 2}
IMAGES_PER_IDENTITY = (1, 2, 5)


def collect_impostor_scores(
    faces: FaceDataset, score_fold, identity_count: int, image_count: int
) -> np.ndarray:
    """Score impostors against every template, pooled over random galleries."""
    scores = []
    for seed in range(GALLERY_COUNT_BY_SIZE[identity_count]):
        rng = np.random.default_rng(seed)
        is_enrolled = rng.permutation(faces.identity_count)[faces.identities] < identity_count
        rows = faces.split_rows(image_count, rng)[0]
        rows = rows[is_enrolled[rows]]
        identities = np.unique(faces.identities[rows], return_inverse=True)[1]
        impostor_rows = rng.permutation(np.flatnonzero(~is_enrolled))[:80]
        scores.append(score_fold(ImpostorFold(rows, identities, impostor_rows))[0].ravel())
    return np.concatenate(scores)


def main() -> None:
    terms, locations, scales, cosines = [], [], [], []
    for faces in load_development_sets(
        build_parser(__doc__, splits=False).parse_args().data
    ).values():
        thumbnails = make_thumbnails(faces.images)
        score_fold = make_impostor_scorer(
            *(
                symmetrize_maps(compute_warped_maps(thumbnails, warp_set))
                for warp_set in ("jitters", "poses")
            )
        )
        vectors = GradientBackend().compute_vectors(extract_thumbnails(faces.images))
        products = (vectors @ vectors.T)[faces.identities[:, None] != faces.identities]
        cosines.append((products.mean(), np.quantile(products, ndtr(3))))
        for identity_count, image_count in product(GALLERY_COUNT_BY_SIZE, IMAGES_PER_IDENTITY):
            scores = collect_impostor_scores(faces, score_fold, identity_count, image_count)
            terms.append(compute_prior_terms(identity_count, identity_count * image_count))
            locations.append(scores.mean())
            # The scale that fits the top 2%, which is where a threshold falls.
            scale, curvature = fit_upper_tail(scores, pair_count=200)
            scales.append(scale + 2.4 * curvature)

    observed = np.column_stack([locations, np.log(scales)])
    weights = np.linalg.lstsq(terms, observed)[0]
    location_std, log_scale_std = (observed - terms @ weights).std(axis=0)
    # A small gallery cannot estimate its image type, so the prior assumes a wide distribution.
    weights[0, 1] += log_scale_std
    mean, three_sigma_quantile = np.mean(cosines, axis=0)
    print(f"impostor_cosine = ({mean:.2f}, {(three_sigma_quantile - mean) / 3:.2f})")
    print(f"location_weights = {tuple(weights[:, 0].round(3).tolist())}")
    print(f"log_scale_weights = {tuple(weights[:, 1].round(3).tolist())}")
    print(f"location_std = {location_std:.3f}")


if __name__ == "__main__":
    main()
