import numpy as np
import pytest

from sparseface.errors import InputError
from sparseface.features.resize import make_thumbnails
from tests.support.synthetic_faces import make_faces


@pytest.mark.parametrize("factor", [1 / 255, 257, 1e300])
def test_thumbnails_are_invariant_to_pixel_range(factor):
    faces = make_faces(0, range(2), (112, 92))
    difference = make_thumbnails(faces * float(factor)).astype(int) - make_thumbnails(faces)
    assert np.abs(difference).max() <= 1


@pytest.mark.parametrize(
    ("face", "message"),
    [
        (np.zeros((8, 8, 3)), "Face 1 must be a numeric grayscale"),
        (np.zeros((0, 8)), "Face 1 must be a numeric grayscale"),
        (np.full((8, 8), "a"), "Face 1 must be a numeric grayscale"),
        (np.full((8, 8), np.nan), "Face 1 contains NaN"),
    ],
)
def test_error_names_the_invalid_face(face, message):
    with pytest.raises(InputError, match=message):
        make_thumbnails([np.ones((8, 8)), face])
