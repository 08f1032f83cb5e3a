import numpy as np

from sparseface.features.gradients import FEATURE_COUNT, compute_gradient_maps, symmetrize_maps
from sparseface.features.pair_bias import (
    compute_anomaly_term,
    compute_cell_anomalies,
    compute_outlier_term,
    compute_partial_match_term,
    convert_terms_to_biases,
)
from tests.support.synthetic_faces import make_labeled_faces


def test_anomaly_bias_requires_the_same_region_in_both_faces():
    faces = make_labeled_faces(range(4), [0])[0]
    faces[:2, 18:], faces[2, :12] = 128, 128
    anomalies = compute_cell_anomalies(symmetrize_maps(compute_gradient_maps(faces)))
    biases = convert_terms_to_biases(compute_anomaly_term(anomalies[:1], anomalies[1:]))
    same_region, other_region, clean = biases[0]
    assert same_region > 0.5
    assert max(other_region, clean) < 0.2


def test_partial_match_term_applies_only_to_a_match_in_one_region():
    template, noise = np.random.default_rng(0).normal(size=(2, 1, FEATURE_COUNT)).astype("f4")
    is_lower_half = np.arange(FEATURE_COUNT) >= FEATURE_COUNT // 2
    views = np.vstack([template, template + 0.3 * noise, np.where(is_lower_half, template, noise)])
    identical, uniform_match, partial_match = compute_partial_match_term(views, template)[:, 0]
    assert identical == uniform_match == 0
    assert partial_match > 1


def test_outlier_term_is_positive_only_for_distant_templates():
    terms = compute_outlier_term(np.array([0.5, 1, 1, 1, 2], np.float32))
    assert (terms > 0).tolist() == [False, False, False, False, True]
