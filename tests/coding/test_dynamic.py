import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sparseface.coding.dictionary import LabeledDictionary, normalize_rows
from sparseface.coding.dynamic import DynamicCoder


@pytest.mark.parametrize("seed", range(20))
def test_recovers_planted_dynamic_supports(seed):
    rng = np.random.default_rng(seed)
    classes = rng.permutation(np.arange(20).repeat(8))
    atoms = normalize_rows(rng.normal(size=(160, 64)))
    planted = np.zeros((4, 160))
    for c, count in zip(rng.choice(20, 3, replace=False), [2, 2, 1], strict=True):
        for code in planted:
            support = rng.choice(np.flatnonzero(classes == c), count, replace=False)
            code[support] = rng.uniform(0.5, 1, count) * rng.choice([-1, 1], count)
    views = planted @ atoms + 0.005 * rng.normal(size=(4, 64))
    coef = DynamicCoder(LabeledDictionary.from_atoms(atoms, classes), 5, 0.05, 15)(
        views, np.array([0, 4])
    ).coef
    assert_array_equal(coef != 0, planted != 0)
    support_atoms = atoms[planted[0] != 0]
    ridge = np.linalg.solve(
        support_atoms @ support_atoms.T + 0.05 * np.eye(5), support_atoms @ views[0]
    )
    assert_allclose(coef[0, planted[0] != 0], ridge)


def test_views_select_jointly_best_class():
    dictionary = LabeledDictionary.from_atoms(np.eye(4), np.array([0, 0, 1, 1]))
    views = np.array([[0.8, 0, 0.6, 0], [0, 0.1, 0, 0.9]])
    coef = DynamicCoder(dictionary, 1, 1e-9, 15)(views, np.array([0, 2])).coef
    assert_allclose(coef, [[0, 0, 0.6, 0], [0, 0, 0, 0.9]])
