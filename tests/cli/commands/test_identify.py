import stat
from typing import get_args

import numpy as np
import pytest
from PIL import Image, ImageColor

from sparseface.cli.options import MethodOption
from sparseface.coding.methods import METHOD_NAMES
from sparseface.drawing.panels import ACCEPTED_COLOR, MUTED_COLOR
from tests.support.orl_faces import compose_people, get_image_paths


@pytest.mark.parametrize("options", [[], ["--each"]])
def test_annotate_draws_each_face_in_its_status_color(
    run_command, photo_gallery, models_environment, tmp_path, options
):
    photo, output = tmp_path / "group.png", tmp_path / "annotated.png"
    Image.fromarray(compose_people(("Ada", 5), ("Flo", 5))).save(photo)
    result = run_command("identify", photo_gallery.path, photo, "--annotate", output, *options)
    assert result.exit_code == 0, result.stderr
    pixels = np.asarray(Image.open(output))
    assert pixels.shape[1::-1] == Image.open(photo).size
    left, right = np.array_split(pixels, 2, axis=1)
    for half, color, is_expected in [
        (left, ACCEPTED_COLOR, True),
        (right, ACCEPTED_COLOR, False),
        (right, MUTED_COLOR, True),
    ]:
        assert (half == ImageColor.getrgb(color)).all(axis=2).any() == is_expected


@pytest.mark.parametrize("option", ["--annotate", "--explain"])
def test_output_image_is_private_and_never_replaces_photo(
    run_command, gallery_path, tmp_path, option
):
    Image.open(*get_image_paths("Ada", 5)).save(photo := tmp_path / "photo.png")
    original_bytes = photo.read_bytes()
    assert run_command("identify", gallery_path, photo, option, photo).exit_code == 1
    assert photo.read_bytes() == original_bytes
    output = tmp_path / "output.png"
    for _ in range(2):
        assert run_command("identify", gallery_path, photo, option, output).exit_code == 0
    assert stat.S_IMODE(output.stat().st_mode) == 0o600


def test_annotate_refuses_several_photos(run_command, gallery_path, tmp_path):
    paths = get_image_paths("Ada", 5, 6)
    result = run_command("identify", gallery_path, *paths, "--annotate", tmp_path / "out.png")
    assert (result.exit_code, "exactly one photo" in result.stderr) == (2, True)


def test_method_option_offers_every_method():
    assert get_args(get_args(MethodOption)[0]) == METHOD_NAMES


def test_method_option_selects_coder(run_command, gallery_path):
    paths = get_image_paths("Ada", 5, 6)
    default = run_command("identify", gallery_path, *paths, "--json").json
    crc = run_command("identify", gallery_path, *paths, "--method", "crc", "--json").json
    assert default["name"] == crc["name"] == "Ada"
    assert 0 <= default["duality_gap"] <= 1e-3
    assert crc["duality_gap"] is None
    assert default["candidates"][0]["score"] != crc["candidates"][0]["score"]
