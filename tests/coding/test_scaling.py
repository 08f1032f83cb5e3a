import numpy as np
import pytest
from numpy.linalg import norm
from numpy.testing import assert_allclose

from sparseface.coding import scaling
from sparseface.coding.config import CodingConfig
from sparseface.coding.scaling import Scaling

ROWS = np.random.default_rng(0).integers(-9, 10, size=(50, 7))


@pytest.mark.parametrize("dtype", ["i1", "f2", "f4", "f8"])
def test_any_dtype_and_layout_is_normalized(dtype, monkeypatch):
    monkeypatch.setattr(scaling, "CONFIG", CodingConfig(scaling_block_size=64))
    rows = np.asfortranarray(ROWS, dtype)
    scaled = Scaling.fit(rows, affine=False).transform(rows)
    assert_allclose(scaled, ROWS / norm(ROWS, axis=1, keepdims=True), rtol=1e-6)
    assert (rows == ROWS).all()


def test_zero_row_remains_zero():
    assert not Scaling.fit(ROWS, affine=False).transform(np.zeros((1, 7))).any()


def test_mean_offset_is_limited_to_five_rms_radii():
    rows = ROWS + 1e6
    shifted = rows - Scaling.fit(rows, affine=True).origin
    assert norm(shifted.mean(axis=0)) == pytest.approx(5 * np.sqrt(ROWS.var(axis=0).sum()))
    assert Scaling.fit(ROWS + 1, affine=True).origin is None
