import numpy as np
import pytest
from sklearn.datasets import load_wine

from sparseface import CRC, JDSRC, MSRC, TSRC, NearestSubspace
from sparseface.coding.defaults import estimate_class_separation
from sparseface.coding.dictionary import LabeledDictionary
from tests.support.estimators import make_clusters


def test_separation_ignores_duplicates_within_class():
    atoms = np.array([[1, 0], [0.8, 0.6]]).repeat(100, axis=0)
    dictionary = LabeledDictionary.from_atoms(atoms, np.arange(200) // 100)
    assert estimate_class_separation(dictionary) == pytest.approx(np.sqrt(0.4))


@pytest.mark.parametrize("estimator_type", [CRC, JDSRC, TSRC])
def test_alpha_is_positive_for_identical_classes(estimator_type):
    assert estimator_type().fit(np.ones((4, 3)), [0, 0, 1, 1]).alpha_ > 0


@pytest.mark.parametrize(("estimator_type", "fixed_alpha"), [(CRC, 0.001), (TSRC, 0.5)])
def test_automatic_alpha_improves_on_nearly_parallel_rows(estimator_type, fixed_alpha):
    rows, labels = load_wine(return_X_y=True)
    automatic, fixed = (
        estimator_type(alpha=alpha).fit(rows[::2], labels[::2]).score(rows[1::2], labels[1::2])
        for alpha in ("auto", fixed_alpha)
    )
    assert automatic > fixed + 0.05


@pytest.mark.parametrize(("atoms_per_class", "expected"), [(4, 0.5), (30, 1)])
def test_msrc_shares_atoms_unless_classes_span_space(atoms_per_class, expected):
    rows, labels, *_ = make_clusters(atoms_per_class=atoms_per_class)
    assert MSRC().fit(rows, labels).l1_ratio_ == expected
    assert MSRC(l1_ratio=0.3).fit(rows, labels).l1_ratio_ == 0.3


@pytest.mark.parametrize(("sizes", "expected"), [((30, 30), 30), ((3, 45), 15), ((80, 80), 15)])
def test_subspace_dimension_is_limited_for_unequal_or_large_classes(sizes, expected):
    labels = np.repeat([0, 1], sizes)
    rows = np.random.default_rng(0).normal(size=(len(labels), 100))
    assert NearestSubspace(affine=False).fit(rows, labels).n_components_ == expected
