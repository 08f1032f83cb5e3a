import numpy as np
import pytest

from sparseface.calibration.parametric import ImpostorPrior, ImpostorScoreModel

PRIOR = ImpostorPrior(location=0.0, location_std=0.3, scale=1.0)


def fit_model(identity_count, location=0.0, scale=1.0, seed=0, has_duplicate=False):
    """Calibrate a gallery whose impostor scores are normal."""
    rng = np.random.default_rng(seed)
    identities = np.arange(identity_count).repeat(5)
    scores = rng.normal(location, scale, (len(identities), identity_count))
    if has_duplicate:
        scores[identities == 0, 1] = scores[identities == 1, 0] = 12

    def score_fold(fold):
        return scores[fold.impostor_rows][:, np.unique(identities[fold.gallery_rows])], None

    return ImpostorScoreModel.fit(identities, score_fold, PRIOR, identity_count)


@pytest.mark.parametrize(("size", "location", "scale"), [(2, 0, 1), (10, 0, 1), (60, 3, 2)])
def test_fpir_is_near_nominal_despite_a_wrong_prior(size, location, scale):
    scores = np.random.default_rng(99).normal(location, scale, (20_000, size))
    models = [fit_model(size, location, scale, seed) for seed in range(10)]
    is_accepted = [
        (scores - model.compute_view_offsets(scores)).max(axis=1) > model.compute_threshold(0.05)
        for model in models
    ]
    assert 0.02 < np.mean(is_accepted) < 0.075


@pytest.mark.parametrize("fpir", [0.5, 0.05, 0.001])
@pytest.mark.parametrize("fusion_scale", [1.0, 0.8])
def test_confidence_inverts_threshold(fpir, fusion_scale):
    model = fit_model(10)
    threshold = model.compute_threshold(fpir, fusion_scale)
    assert model.compute_confidence(threshold, fusion_scale) == pytest.approx(1 - fpir)


def test_duplicate_identity_does_not_raise_threshold():
    expected = fit_model(12).compute_threshold(0.01)
    actual = fit_model(12, has_duplicate=True).compute_threshold(0.01)
    assert actual == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize(("group_size", "identity_count"), [(2, 4), (3, 6), (4, 10)])
def test_similar_group_does_not_lower_threshold(group_size, identity_count):
    """People in one mask resemble each other like duplicates, and are unlike all others."""
    identities = np.arange(identity_count).repeat(5)
    is_in_group = np.arange(identity_count) < group_size
    scores = np.random.default_rng(0).normal(-2, 0.5, (len(identities), identity_count))
    scores[np.ix_(is_in_group[identities], is_in_group)] += 6

    def score_fold(fold):
        return scores[fold.impostor_rows][:, np.unique(identities[fold.gallery_rows])], None

    model = ImpostorScoreModel.fit(identities, score_fold, PRIOR, identity_count)
    assert model.compute_threshold(0.01) > (4 if group_size > 2 else 2.8)


def test_fusion_scale_falls_only_for_diverse_views():
    model = fit_model(10)
    assert model.compute_fusion_scale(np.eye(3)[[0, 0, 0]]) == 1
    assert 0.7 < model.compute_fusion_scale(np.eye(3)) < 0.9
