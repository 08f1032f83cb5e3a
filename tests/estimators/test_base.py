import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sparseface import CRC, JDSRC, JSRC, LLC, MSRC, SRC, TSRC, NearestSubspace
from sparseface.errors import NotConvergedWarning
from sparseface.utils import chunks
from tests.support.estimators import PLAIN_ESTIMATORS, make_clusters, normalize_rows

X, y, QUERIES, QUERY_LABELS = make_clusters(noise=2)


@pytest.mark.parametrize(
    "model", [m for m in PLAIN_ESTIMATORS if not getattr(m, "robust", 0)], ids=repr
)
def test_residuals_and_scores_match_code(model):
    model = clone(model).set_params(affine=False).fit(X, y)
    code, views = model.encode(QUERIES[:5], [0] * 5), normalize_rows(QUERIES[:5])
    class_codes = [code * (y == c) for c in range(5)]
    squares = np.array(
        [
            np.sum((views - class_code @ normalize_rows(X)) ** 2, axis=1)
            for class_code in class_codes
        ]
    )
    assert_allclose(model.class_residuals(QUERIES[:5], [0] * 5)[0], np.sqrt(squares.sum(axis=1)))

    energies = (
        np.array([np.sum(class_code**2) for class_code in class_codes])
        if isinstance(model, CRC)
        else 1
    )
    scores = model.decision_function(QUERIES[:5], [0] * 5)[0]
    assert_allclose(scores, -np.sqrt(squares.sum(axis=1) / energies))
    sums = model.set_params(rule="sum").decision_function(QUERIES[:5], [0] * 5)[0]
    assert_allclose(sums, [class_code.sum() for class_code in class_codes], atol=1e-12)


@pytest.mark.parametrize("rule", ["residual", "vote", "sum"])
@pytest.mark.parametrize("method", [MSRC, TSRC, SRC, JSRC])
def test_zero_code_falls_back_to_nearest_atom(method, rule):
    model = method(alpha=1e4, affine=False, rule=rule).fit(X, y)
    assert not model.encode(QUERIES).any()
    assert_array_equal(model.predict(QUERIES), y[np.argmax(QUERIES @ normalize_rows(X).T, axis=1)])


@pytest.mark.parametrize("rule", ["residual", "vote", "sum"])
@pytest.mark.parametrize("method", [MSRC, TSRC, SRC, JSRC, JDSRC, CRC, NearestSubspace])
def test_zero_query_gets_class_of_smallest_training_row(method, rule):
    gallery = X * np.where(y == 3, 0.1, 1)[:, None]
    assert method(affine=False, rule=rule).fit(gallery, y).predict(np.zeros((1, 24))) == [3]


@pytest.mark.parametrize("method", [MSRC, TSRC, SRC, JSRC])
def test_iteration_limit_warns_once_at_call_site(method, monkeypatch):
    monkeypatch.setattr(chunks, "CONFIG", chunks.ChunkConfig(max_rows=3))
    model = method(max_iter=1, tol=1e-6).fit(X, y)
    with pytest.warns(NotConvergedWarning, match="Increase max_iter") as warning_records:
        certificate = model.certify(QUERIES, QUERY_LABELS)
    assert [warning.filename for warning in warning_records] == [__file__]
    assert not certificate.converged.any()


def test_verbose_writes_progress_to_stderr(capsys):
    model = CRC().fit(X, y)
    expected = model.predict(QUERIES)
    assert capsys.readouterr() == ("", "")
    assert_array_equal(model.set_params(verbose=True).predict(QUERIES), expected)
    output = capsys.readouterr()
    assert not output.out
    assert "100%" in output.err


@pytest.mark.parametrize(
    "model", [SRC(alpha=0.5), CRC(), LLC(), JDSRC(), NearestSubspace()], ids=repr
)
def test_peak_memory_is_less_than_dense_code_matrix(model, monkeypatch):
    monkeypatch.setattr(chunks, "CONFIG", chunks.ChunkConfig(max_bytes=2**22))
    gallery, labels, queries, _ = make_clusters(
        class_count=4000, atoms_per_class=5, queries_per_class=1, dimension=8
    )
    clone(model).fit(gallery, labels).predict(queries[:1])  # Compiling takes memory too.
    tracemalloc.start()
    try:
        clone(model).fit(gallery, labels).predict(queries[:400])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 400 * len(gallery) * 8 / 3


def test_integer_input_matches_float_input():
    gallery, queries = (np.clip(128 + 30 * rows, 0, 255).astype(np.uint8) for rows in (X, QUERIES))
    expected = CRC().fit(gallery / 1, y).encode(queries / 1)
    assert_allclose(CRC().fit(gallery, y).encode(queries), expected)


def test_missing_label_is_rejected():
    with pytest.raises(ValueError, match="a string or an integer for every row"):
        MSRC().fit(np.eye(3), ["a", None, "b"])


def test_sparsity_concentration_matches_definition():
    model = MSRC().fit(X, y)
    magnitudes = np.abs(model.encode(QUERIES[:3], [0, 0, 0])).sum(axis=0)
    expected = (5 * np.bincount(y, magnitudes).max() / magnitudes.sum() - 1) / 4
    assert_allclose(model.compute_sparsity_concentration(QUERIES[:3], [0, 0, 0]), [expected] * 3)


def test_sparsity_concentration_is_one_for_atom_and_zero_for_zero_code():
    assert_allclose(SRC(alpha=0.1).fit(X, y).compute_sparsity_concentration(X), 1, atol=1e-3)
    assert not SRC(alpha=2).fit(X, y).compute_sparsity_concentration(X).any()
