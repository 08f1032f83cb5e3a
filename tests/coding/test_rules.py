import numpy as np
import pytest
from numpy.testing import assert_allclose

from sparseface.coding.class_statistics import compute_class_statistics
from sparseface.coding.dictionary import LabeledDictionary
from sparseface.coding.rules import RULES, compute_class_scores


def predict_class(rule, views, coef, dtype=np.float64):
    """Classify one set over three classes whose atoms are the coordinate axes."""
    dictionary = LabeledDictionary.from_atoms(np.eye(3, dtype=dtype), np.arange(3))
    views, coef = np.array(views, dtype), np.array(coef, dtype)
    statistics = compute_class_statistics(dictionary, views, coef)
    return compute_class_scores(
        rule, statistics, dictionary, views, np.array([0, len(views)])
    ).argmax()


@pytest.mark.parametrize("density", [0.02, 1])
def test_class_statistics_match_definition(density):
    rng = np.random.default_rng(0)
    atoms, views = rng.normal(size=(200, 7)), rng.normal(size=(40, 7))
    classes = rng.choice([0, 1, 2, 4], 200)
    coef = rng.normal(size=(40, 200)) * (rng.random((40, 200)) < density)
    statistics = compute_class_statistics(LabeledDictionary.from_atoms(atoms, classes), views, coef)
    class_codes = np.array([coef * (classes == c) for c in range(5)])
    assert_allclose(
        statistics.squared_residuals.T, np.sum((views - class_codes @ atoms) ** 2, axis=2)
    )
    assert_allclose(statistics.coefficient_sums.T, class_codes.sum(axis=2))
    assert_allclose(statistics.energies.T, np.sum(class_codes**2, axis=2))


def test_exact_view_dominates_residual_rule_but_not_vote():
    views = [[0, 0.8, 0.6], [0, 0.8, 0.6], [0, 0, 1]]
    assert [predict_class(rule, views, views) for rule in RULES] == [2, 1, 2]


def test_set_residual_breaks_tied_vote():
    views = [[0, 0.8, 0.6], [0, 0, 1]]
    assert predict_class("vote", views, views) == 2


def test_sum_rule_uses_signed_coefficients():
    views = [[0, 0.6, -0.8]]
    assert [predict_class(rule, views, views) for rule in RULES] == [2, 2, 1]


@pytest.mark.parametrize("rule", RULES)
def test_unused_leading_class_triggers_nearest_atom_fallback(rule):
    assert predict_class(rule, [[0, 0.8, 0.6]], [[0, 0, -1]]) == 1


def test_tiny_coefficient_affects_float32_residual():
    assert predict_class("residual", [[0, 0.8, 0.6]], [[0, 0, 1e-10]], np.float32) == 2
