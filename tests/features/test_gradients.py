import numpy as np

from sparseface.features.gradients import compute_gradient_maps, mirror_maps, symmetrize_maps
from sparseface.features.sharpness import compute_thumbnail_sharpness
from tests.support.synthetic_faces import add_noise_block, make_faces

FACES = make_faces(0, range(3))


def test_mirrored_maps_equal_maps_of_flipped_face():
    maps, flipped = compute_gradient_maps(FACES), compute_gradient_maps(FACES[..., ::-1])
    np.testing.assert_allclose(mirror_maps(maps), flipped, atol=1e-3)
    np.testing.assert_allclose(symmetrize_maps(maps), symmetrize_maps(flipped), atol=1e-3)
    assert np.abs(maps - flipped).max() > 0.1


def test_maps_are_invariant_to_exposure():
    np.testing.assert_allclose(
        compute_gradient_maps(FACES / 7), compute_gradient_maps(FACES), atol=1e-3
    )


def test_occlusion_affects_mostly_occluded_cells():
    difference = np.abs(
        compute_gradient_maps(add_noise_block(FACES, 0, 0, 10)) - compute_gradient_maps(FACES)
    )
    assert difference[:, :4, :4].mean() > 10 * difference[:, 7:, 7:].mean()


def test_constant_images_have_finite_maps_and_zero_sharpness():
    constant_images = np.array([np.zeros((32, 32)), np.full((32, 32), 255)], np.uint8)
    assert np.isfinite(compute_gradient_maps(constant_images)).all()
    assert not compute_thumbnail_sharpness(constant_images).any()
