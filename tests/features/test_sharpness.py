import numpy as np
import pytest
from scipy import ndimage

from sparseface.features.sharpness import compute_thumbnail_sharpness
from tests.support.synthetic_faces import make_faces

FACES = make_faces(0, range(8))


@pytest.mark.parametrize("noise_std", [0, 4, 8])
def test_sharpness_falls_with_blur_despite_noise(noise_std):
    noise = np.random.default_rng(0).normal(0, noise_std, FACES.shape)
    blurred = ndimage.gaussian_filter(FACES, 2, axes=(1, 2))
    original, noisy, noisy_blurred = (
        compute_thumbnail_sharpness(faces.clip(0)).mean()
        for faces in (FACES, FACES + noise, blurred + noise)
    )
    assert noisy == pytest.approx(original, rel=0.1)
    assert noisy_blurred < 0.7 * original
