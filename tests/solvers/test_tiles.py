import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from sparseface.solvers.batch import ObjectiveParameters
from sparseface.solvers.certificate import screen_quantized_atoms
from sparseface.solvers.quantization import quantize_atoms
from sparseface.solvers.rows import add_rows, dot_rows
from sparseface.solvers.tiles import TILE_WIDTH, combine_atoms, correlate_atoms, pack_tiles


@numba.njit
def compute_products(views, codes, tiles):
    products, sums = np.empty_like(codes), np.empty_like(views)
    correlate_atoms(products, views, tiles)
    combine_atoms(sums, codes, tiles)
    return products, sums


@numba.njit
def compute_row_products(views, codes, atoms, indices):
    products, sums = np.empty_like(codes), views.copy()
    dot_rows(products, views, atoms, indices, len(indices), atoms.shape[1])
    add_rows(sums, codes, atoms, indices, len(indices), atoms.shape[1])
    return products, sums


def check_row_products(dtype):
    rng = np.random.default_rng(0)
    for m, d, count in [(1, 1, 1), (2, 3, 4), (3, 17, 9), (4, 64, 15), (9, 2051, 6)]:
        atoms, indices = rng.standard_normal((20, d)).astype(dtype), rng.permutation(20)[:count]
        views, codes = rng.standard_normal((m, d)), rng.standard_normal((m, count))
        products, sums = compute_row_products(views, codes, atoms, indices)
        assert products == pytest.approx(views @ atoms[indices].T)
        assert sums == pytest.approx(views + codes @ atoms[indices])


def check_products(dtype):
    random = np.random.default_rng(0)
    for m, d, n in [(1, 1, 1), (2, 3, 64), (3, 17, 65), (4, 64, 130), (5, 70, 9), (13, 6, 200)]:
        atoms, views = random.standard_normal((n, d)), random.standard_normal((m, d))
        tiles = pack_tiles(atoms, 2.0, np.empty(0, dtype))
        codes = random.standard_normal((m, len(tiles) * TILE_WIDTH))
        products, sums = compute_products(views.astype(dtype), codes.astype(dtype), tiles)
        tolerance = 200 * float(np.finfo(dtype).eps)
        assert products[:, :n] == pytest.approx(views @ atoms.T / 2, abs=tolerance)
        assert not products[:, n:].any()
        assert sums == pytest.approx(codes[:, :n] @ atoms / 2, abs=tolerance)


def check_quantized_products():
    rng, parameters = np.random.default_rng(0), ObjectiveParameters(0.0, 0.5, 0.0, 1.0, -1.0)
    for m, d, n in [(1, 1, 1), (2, 3, 64), (5, 17, 65), (7, 600, 300)]:
        atoms, U = rng.standard_normal((n, d)), 1e5 * rng.standard_normal((m, d))
        atoms[0], atoms[-1] = U[0], np.eye(d)[0]  # The largest product and the largest coordinate.
        atoms *= 1.01 / np.linalg.norm(atoms, axis=1, keepdims=True)
        tiles = quantize_atoms(atoms, 1.0)
        gauges = np.empty(len(tiles) * TILE_WIDTH, np.float32)
        error = screen_quantized_atoms(tiles, U, parameters, gauges)
        expected = np.linalg.norm(U @ atoms.T, axis=0) / 0.5
        assert np.abs(gauges[:n] - expected).max() <= error < 0.01 * expected.max()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_products_match_numpy(dtype):
    check_products(dtype)
    check_row_products(dtype)
    check_quantized_products()


def test_products_match_numpy_on_generic_cpu(tmp_path):
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    script = f"import runpy; runpy.run_path({__file__!r})['test_products_match_numpy']('float32')"
    assert subprocess.run([sys.executable, "-c", script], env=environment).returncode == 0
