import numpy as np
from numpy.testing import assert_allclose

from sparseface.model_selection.path_evaluation import compute_relative_margins
from sparseface.model_selection.successive_halving import (
    run_exhaustive_search,
    run_successive_halving,
)

WEIGHTS = np.full(400, 1 / 400)


def make_margin_function(margins):
    return lambda candidates, sets: margins[np.ix_(candidates, sets)]


def test_halving_finds_best_candidate_with_fewer_evaluations():
    rng = np.random.default_rng(0)
    set_effects = rng.normal(0.3, 0.3, 400)
    candidate_effects = np.where(np.arange(25) == 20, 0.1, rng.uniform(-0.1, 0.02, 25))
    compute_margins = make_margin_function(
        set_effects + candidate_effects[:, None] + rng.normal(0, 0.03, (25, 400))
    )
    results = run_successive_halving(compute_margins, 25, WEIGHTS, baseline=12)
    assert (
        results.best_index == run_exhaustive_search(compute_margins, 25, WEIGHTS).best_index == 20
    )
    assert np.isfinite(results.margins).mean() < 0.3


def test_halving_stops_when_baseline_has_no_errors():
    results = run_successive_halving(
        make_margin_function(np.ones((25, 400))), 25, WEIGHTS, baseline=12
    )
    assert results.best_index == 12
    assert np.isfinite(results.margins).sum() == 400


def test_candidate_better_only_on_low_margin_sets_is_not_selected():
    baseline = np.linspace(-0.05, 1, 400)
    assert (
        run_successive_halving(
            make_margin_function(np.array([baseline, 0.6 - baseline])), 2, WEIGHTS, baseline=0
        ).best_index
        == 0
    )


def test_margins_are_relative_to_score_range():
    scores = np.array([[4.0, 3, 0], [4, 3, 0], [1, 1, 1]])
    assert_allclose(compute_relative_margins(scores, np.array([0, 2, 0])), [0.25, -1, 0])
