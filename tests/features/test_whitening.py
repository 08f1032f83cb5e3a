import numpy as np

from sparseface.features.whitening import Whitening, estimate_leading_axes


def test_sketch_matches_exact_svd():
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(200, 60)) * 0.7 ** np.arange(60)).astype(np.float32)
    axes, variances = estimate_leading_axes(rows, 15)
    _, singular_values, expected = np.linalg.svd(rows, full_matrices=False)
    np.testing.assert_allclose(variances[::-1][:5], singular_values[:5] ** 2 / 200, rtol=1e-3)
    np.testing.assert_allclose(np.abs(np.vecdot(axes[::-1][:5], expected[:5])), 1, atol=1e-3)


def test_whitening_attenuates_only_within_class_variation():
    identities = np.arange(2).repeat(10)
    copies = np.zeros((1, 20, 30), np.float32)
    copies[0, :, 0], copies[0, :, 1] = np.tile([-1, 1], 10), identities
    whitening = Whitening.fit(copies, identities)
    origin, within_class, between_class = whitening.transform(np.eye(3, 30, -1, np.float32))
    assert np.linalg.norm(within_class - origin) < 0.1
    assert np.linalg.norm(between_class - origin) > 0.99
