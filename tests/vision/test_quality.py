import numpy as np
from PIL import ImageFilter

from sparseface.reasons import Reason
from sparseface.vision.extraction import extract_faces


def add_noise(image, deviation, gain=1.0):
    pixels = np.asarray(image.convert("L")) * gain
    pixels += np.random.default_rng(0).normal(0, deviation, pixels.shape)
    return np.uint8(pixels.clip(0, 255))


def test_noise_does_not_make_a_blurred_face_usable(networks, portraits):
    for portrait in portraits:
        noisy = add_noise(portrait.filter(ImageFilter.GaussianBlur(4)), 5)
        (face,) = extract_faces(noisy, networks).faces
        assert face.quality_failure == Reason.FACE_BLURRED


def test_dark_noisy_face_is_usable_with_lower_quality(networks, portraits):
    quality_ratios = []
    for portrait in portraits:
        dark, noisy = (
            extract_faces(add_noise(portrait, deviation, 0.4), networks, embed=False).faces[0]
            for deviation in (0, 7)
        )
        assert noisy.quality_failure is None
        quality_ratios.append(noisy.quality / dark.quality)
    assert max(quality_ratios) < 1
    assert np.mean(quality_ratios) < 0.85
