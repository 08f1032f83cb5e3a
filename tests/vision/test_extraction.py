import cv2
import numpy as np
import pytest
from PIL import Image, ImageFilter

from sparseface.errors import TooLargeError
from sparseface.reasons import Reason
from sparseface.vision.extraction import extract_faces
from sparseface.vision.faces import extract_grayscale_crop, find_dominant_face
from tests.support.media_files import IMAGE_ENCODERS, encode_image
from tests.support.scenes import compose_scene


def assert_same_face(face, expected, reference_faces):
    """Assert that `face` is much closer to `expected` than any other identity is."""
    min_impostor_distance = min(
        np.linalg.norm(other.embedding - expected.embedding)
        for other in reference_faces
        if other is not expected
    )
    assert np.linalg.norm(face.embedding - expected.embedding) < 0.45 * min_impostor_distance


def get_corners(box):
    left, top, width, height = box
    return np.array([left, top, left + width, top + height])


@pytest.mark.parametrize("encoding", IMAGE_ENCODERS)
def test_every_encoding_gives_the_same_face(networks, portraits, reference_faces, encoding):
    (face,) = extract_faces(IMAGE_ENCODERS[encoding](portraits[0]), networks).faces
    assert_same_face(face, reference_faces[0], reference_faces)
    np.testing.assert_allclose(face.box, reference_faces[0].box, atol=6)


@pytest.mark.parametrize("degrees", [25, -45, 70, -90, 180])
def test_rolled_face_is_aligned_upright(networks, portraits, reference_faces, degrees):
    for image, expected in zip(portraits[:2], reference_faces, strict=False):
        (face,) = extract_faces(image.rotate(degrees, Image.Resampling.BICUBIC), networks).faces
        assert_same_face(face, expected, reference_faces)


def test_sideways_subject_is_detected_beside_a_bystander(networks, shared_directory):
    image = Image.open(shared_directory / "data/lfw/known/Hans_Blix/Hans_Blix_0012.jpg")
    upright, sideways = (extract_faces(image.rotate(angle), networks).faces[0] for angle in (0, 90))
    assert upright.embedding @ sideways.embedding > 0.95


def test_tight_and_aligned_crops_are_detected(networks, portraits, reference_faces):
    for image, expected in zip(portraits, reference_faces, strict=True):
        for crop in image.crop(tuple(get_corners(expected.box))), Image.fromarray(expected.crop):
            (face,) = extract_faces(crop, networks).faces
            assert_same_face(face, expected, reference_faces)


def test_face_that_fills_48_megapixels_is_detected(networks, portraits, reference_faces):
    box = tuple(get_corners(reference_faces[0].box))
    image = portraits[0].convert("L").resize((6000, 8000), Image.Resampling.BILINEAR, box)
    result = extract_faces(encode_image(image, "JPEG"), networks)
    (face,) = result.faces
    assert result.image_size == (6000, 8000)
    assert face.box[2] > 5000
    assert_same_face(face, reference_faces[0], reference_faces)


def test_large_group_photo_gives_full_resolution_faces(networks, portraits, reference_faces):
    positions = [(300 + 900 * index, 200 + 250 * index) for index in range(len(portraits))]
    image = compose_scene((5400, 2000), zip(portraits, positions, strict=True))
    result = extract_faces(encode_image(image, "JPEG", quality=95), networks)
    faces = sorted(result.faces, key=lambda face: face.box)
    for face, expected, position in zip(faces, reference_faces, positions, strict=True):
        assert_same_face(face, expected, reference_faces)
        expected_corners = get_corners(expected.box) + position * 2
        np.testing.assert_allclose(get_corners(face.box), expected_corners, atol=12)
    assert find_dominant_face(result.faces, result.image_size) is None


def test_subject_ranks_before_a_bystander(networks, portraits, reference_faces):
    placements = (portraits[1].resize((110, 110)), (0, 0)), (portraits[0], (110, 20))
    result = extract_faces(compose_scene((380, 200), placements), networks)
    assert len(result.faces) == 2
    assert find_dominant_face(result.faces, result.image_size) is result.faces[0]
    assert_same_face(result.faces[0], reference_faces[0], reference_faces)


def test_quality_failures_are_reported_without_an_embedding(networks, portraits, reference_faces):
    assert [face.quality_failure for face in reference_faces] == [None] * len(reference_faces)
    for image, expected in zip(portraits, reference_faces, strict=True):
        degraded_images = {
            Reason.FACE_TOO_SMALL: image.resize((36, 36)),
            Reason.FACE_BLURRED: image.filter(ImageFilter.GaussianBlur(4)),
        }
        for reason, degraded in degraded_images.items():
            (face,) = extract_faces(degraded, networks).faces
            assert (face.quality_failure, face.embedding) == (reason, None)
            assert face.quality < expected.quality / 2


def test_profiles_are_detected_and_usable(networks, shared_directory):
    paths = sorted(shared_directory.glob("data/cfp/*/profile/01.jpg"))[:25]
    results = [extract_faces(path, networks, embed=False) for path in paths]
    assert [[face.quality_failure for face in result.faces] for result in results] == [[None]] * 25


def test_images_without_a_face_give_no_detection(networks):
    noise = np.random.default_rng(0).integers(256, size=(200, 300))
    fractal = Image.effect_mandelbrot((400, 300), (-2, -1.2, 1, 1.2), 60)
    for source in fractal, noise, np.zeros((1, 1)), np.zeros((3, 5000)):
        assert extract_faces(source, networks).faces == ()


def test_grayscale_crop_accepts_a_stack(reference_faces):
    stack = extract_grayscale_crop(np.array([face.crop for face in reference_faces]))
    assert (stack.shape, stack.dtype) == ((6, 96, 88), np.uint8)
    np.testing.assert_array_equal(stack[2], extract_grayscale_crop(reference_faces[2].crop))


def test_allocation_failure_in_the_detector_is_an_error_of_one_file(networks, monkeypatch):
    def exhaust_memory(pixels):
        raise cv2.error("(-4:Insufficient memory) Failed to allocate 37748736 bytes")

    monkeypatch.setattr(networks, "detect", exhaust_memory)
    with pytest.raises(TooLargeError, match="upload: not enough memory"):
        extract_faces(np.zeros((64, 64)), networks, name="upload")
