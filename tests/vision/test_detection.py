import numpy as np
import pytest
from PIL import Image

from sparseface.vision.config import DETECTION
from sparseface.vision.detection import locate_faces, scan_image
from sparseface.vision.extraction import extract_faces
from tests.support.media_files import encode_image
from tests.support.scenes import compose_scene


def compose_large_photo(size, portraits, side, positions):
    photo = Image.new("L", size, 50)
    for portrait, position in zip(portraits, positions, strict=False):
        photo.paste(portrait.convert("L").resize((side, side)), position)
    return photo


def identify_faces(photo, networks, reference_faces):
    templates = np.array([face.embedding for face in reference_faces])
    faces = extract_faces(encode_image(photo, "JPEG", quality=90), networks).faces
    return sorted(int(np.argmax(templates @ face.embedding)) for face in faces)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_every_face_of_a_rotated_12_megapixel_photo_is_detected(
    networks, portraits, reference_faces, degrees
):
    positions = [(200 + 450 * index, 1000 + 300 * index) for index in range(6)]
    photo = compose_large_photo((3000, 4000), portraits, 360, positions)
    photo = photo.rotate(degrees, expand=True)
    assert identify_faces(photo, networks, reference_faces) == list(range(6))


@pytest.mark.parametrize("size", [(6000, 4000), (13000, 1200)], ids=["24 megapixels", "panorama"])
def test_45_pixel_faces_are_detected_in_a_large_photo(networks, portraits, reference_faces, size):
    positions = [(size[0] * index // 5, size[1] // 2) for index in range(1, 5)]
    photo = compose_large_photo(size, portraits, 110, positions)
    assert identify_faces(photo, networks, reference_faces) == list(range(4))


def test_face_on_a_tile_boundary_is_detected_once(networks, portraits):
    width = 2 * DETECTION.max_tile_side - DETECTION.tile_overlap
    pixels = np.asarray(compose_scene((width, 170), [(portraits[0], (width / 2 - 85, 0))]))
    widths = []

    def detect(tile):
        widths.append(tile.shape[1])
        return networks.detect(tile)

    (face,) = locate_faces(pixels, detect, scale=4)
    assert face.center.real == pytest.approx(width / 2, abs=10)
    assert widths.count(DETECTION.max_tile_side) == 2
    assert max(widths) == DETECTION.max_tile_side


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_rotated_scan_returns_image_coordinates(networks, portraits, quarter_turns):
    upright = np.asarray(compose_scene((400, 200), [(portraits[0], (200, 10))]))
    (expected,) = scan_image(upright, networks.detect, 400)
    marker = np.zeros((200, 400))
    marker[round(expected.landmarks[2].imag), round(expected.landmarks[2].real)] = 1
    ((row, column),) = np.argwhere(np.rot90(marker, -quarter_turns))

    (actual,) = scan_image(np.rot90(upright, -quarter_turns), networks.detect, 400, quarter_turns)
    assert abs(actual.landmarks[2] - complex(column, row)) < 1
    assert actual.quarter_turns == quarter_turns


def test_upright_12_megapixel_photo_needs_one_fine_scan(networks, portraits, monkeypatch):
    pixel_counts, detect = [], networks.detect
    monkeypatch.setattr(
        networks, "detect", lambda pixels: pixel_counts.append(pixels.size // 3) or detect(pixels)
    )
    photo = compose_large_photo((4032, 3024), portraits, 1000, [(1500, 900)])
    assert len(extract_faces(encode_image(photo, "JPEG"), networks).faces) == 1
    assert sum(pixel_counts) < 1.2 * 1024 * 768
