"""Every algorithm and precomputation of the squared loss, with the gap recomputed from scratch."""

import pickle

import numpy as np
import pytest

from sparseface.solvers import Dictionary, code_lasso, code_multitask_lasso, squared_loss
from sparseface.solvers.cost_model import GRAM_FORM, PLAIN_FORM, QUANTIZED_FORM
from sparseface.solvers.span_reduction import compute_exact_gram
from tests.support import oracles

SHAPES = {"small": (12, 40), "wide": (40, 3000), "square": (400, 300), "tall": (3000, 60)}


def generate_batch(shape, offset, view_count):
    (d, n), rng = SHAPES[shape], np.random.default_rng(0)
    atoms = 7 * (rng.standard_normal((n, d)) + offset)
    atoms[1], atoms[2] = atoms[0], 0
    views = rng.standard_normal((view_count, 10)) @ atoms[:10] + rng.standard_normal(
        (view_count, d)
    )
    return atoms, views, np.abs(views @ atoms.T).max()


def assert_certified(atoms, views, offsets, codes, alpha, positive):
    for query, rows in enumerate(map(slice, offsets[:-1], offsets[1:], strict=True)):
        A, Y, X = atoms.T.astype(float), views[rows].T, codes.coef[rows].T
        objective = oracles.compute_multitask_objective(A, Y, X, alpha)
        bound = oracles.compute_multitask_bound(A, Y, codes.dual[rows].T, alpha, positive)
        assert codes.objective[query] == pytest.approx(objective, rel=1e-9)
        assert 1 - bound / objective <= codes.gap[query] + 1e-9 <= 1e-3 + 1e-9
        assert not positive or X.min() >= 0


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("alpha_fraction", [1e-4, 0.02, 0.7])
@pytest.mark.parametrize("offset", [0, 3], ids=["incoherent", "coherent"])
@pytest.mark.parametrize("shape", SHAPES)
def test_certificate_holds_on_new_and_reused_dictionaries(shape, offset, alpha_fraction, positive):
    atoms, views, alpha_max = generate_batch(shape, offset, 6)
    alpha, offsets = alpha_fraction * alpha_max, [0, 1, 2, 5, 6]
    for query_count in 0, 10**6:
        dictionary = Dictionary(atoms)
        dictionary.query_count = query_count
        codes = code_multitask_lasso(dictionary, views, offsets, alpha=alpha, positive=positive)
        assert_certified(atoms, views, offsets, codes, alpha, positive)


@pytest.mark.parametrize(
    ("shape", "offset"), [("wide", 0), ("wide", 3), ("square", 3), ("tall", 3)]
)
def test_precomputation_changes_active_set_code_only_by_rounding(shape, offset):
    atoms, views, alpha_max = generate_batch(shape, offset, 30)
    atoms, alpha = atoms[3:], 0.01 * alpha_max
    expected = code_lasso(Dictionary(atoms), views[:1], alpha=alpha).coef[0]
    dictionary = Dictionary(atoms)
    dictionary.query_count = 10**6
    assert code_lasso(dictionary, views, alpha=alpha).coef[0] == pytest.approx(expected, abs=1e-8)


def test_gram_matrix_is_built_only_for_enough_queries():
    atoms, views, alpha_max = generate_batch("wide", 3, 2000)
    dictionary = Dictionary(atoms[:1000])
    code_lasso(dictionary, views[:1], alpha=0.05 * alpha_max)
    assert "gram" not in vars(dictionary)
    code_lasso(dictionary, views, alpha=0.05 * alpha_max)
    assert "gram" in vars(dictionary)


def test_tall_dictionary_is_reduced_to_its_span():
    atoms, views, alpha_max = generate_batch("tall", 3, 50)
    dictionary = Dictionary(atoms)
    code_lasso(dictionary, views, alpha=1e-3 * alpha_max)
    assert compute_exact_gram in dictionary._cache
    assert not pickle.loads(pickle.dumps(dictionary))._cache


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_float32_atoms_are_certified_at_extreme_scales(scale):
    atoms, views, alpha_max = generate_batch("wide", 3, 2)
    atoms, alpha = (scale * atoms).astype(np.float32), 0.01 * alpha_max * scale
    codes = code_lasso(Dictionary(atoms), views, alpha=alpha)
    assert_certified(atoms, views, [0, 1, 2], codes, alpha, False)


def generate_irregular_batch(seed):
    """Sizes that fill no vector or tile, with duplicate, dependent or integer atoms."""
    rng = np.random.default_rng(seed)
    d, n = (int(size) for size in np.exp(rng.uniform(0, np.log([150, 400]))))
    atoms = rng.standard_normal((n, d)) + rng.choice([0, 3, 30])
    atoms = [
        atoms,
        atoms[rng.integers(n, size=n)],
        atoms[:, :3] @ rng.standard_normal((min(d, 3), d)),
        atoms.round(),
        atoms * 10 ** rng.uniform(-3, 3, (n, 1)),
    ][seed % 5]
    views = np.vstack([atoms[:1], rng.standard_normal((6, d)) + atoms.mean(axis=0)])
    return atoms, views, 10 ** rng.uniform(-4, 0) * (np.abs(views @ atoms.T).max() or 1)


@pytest.mark.parametrize("form", [PLAIN_FORM, QUANTIZED_FORM, GRAM_FORM])
def test_active_set_alone_certifies_irregular_problems(form, monkeypatch):
    monkeypatch.setattr(squared_loss, "plan_batch", lambda *_: (False, False, form))
    for seed in range(60):
        (atoms, views, alpha), positive = generate_irregular_batch(seed), seed % 3 == 0
        # An iteration limit disables the fallback.
        codes = code_lasso(Dictionary(atoms), views, alpha=alpha, positive=positive, max_iter=5000)
        assert_certified(atoms, views, range(8), codes, alpha, positive)


def test_reduced_dual_point_certifies_the_original_problem():
    atoms, views, alpha_max = generate_batch("tall", 3, 8)
    dictionary, alpha = Dictionary(atoms), 1e-5 * alpha_max
    codes = code_multitask_lasso(dictionary, views, [0, 8], alpha=alpha)
    assert_certified(atoms, views, [0, 8], codes, alpha, False)
    residual_bound = oracles.compute_multitask_bound(
        atoms.T, views.T, (views - codes.coef @ atoms).T, alpha
    )
    assert residual_bound < 0.999 * codes.objective[0]
    assert "tiles" not in vars(dictionary)  # The splitting did not run again on the original atoms.
