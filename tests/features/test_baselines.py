import numpy as np
import pytest

from sparseface.features.baselines import (
    compute_lbp_histograms,
    compute_principal_axes,
    equalize_histograms,
)


def test_equalization_maps_pixels_to_ranks():
    equalized = equalize_histograms(np.array([[[9, 200], [9, 30]]]))
    assert equalized.tolist() == [[[0.5, 1.0], [0.5, 0.75]]]


@pytest.mark.parametrize("shape", [(8, 20), (20, 8)])
def test_principal_axes_match_uncentered_svd(shape):
    rows = np.random.default_rng(0).normal(3, size=shape)
    expected = np.linalg.svd(rows)[2][:4]
    np.testing.assert_allclose(
        np.abs(np.vecdot(compute_principal_axes(rows, 4), expected)), 1, atol=1e-5
    )


def test_lbp_is_invariant_to_monotonic_transforms():
    faces = np.random.default_rng(0).random((2, 16, 16))
    histograms = compute_lbp_histograms(faces)
    np.testing.assert_array_equal(histograms, compute_lbp_histograms(faces**3))
    np.testing.assert_allclose(np.linalg.norm(histograms, axis=1), 1, rtol=1e-5)
    assert histograms.shape == (2, 16 * 59)
    assert not np.array_equal(*histograms)
