import io
import json
import shutil
import subprocess
import warnings

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image, ImageColor

from sparseface.cli import main
from sparseface.drawing import draw_explanation, save_explanation
from sparseface.drawing.explanation import MARGIN, MAX_ANSWERS
from sparseface.drawing.panels import ACCEPTED_COLOR
from sparseface.drawing.text import draw_text
from sparseface.errors import InputError, SparsefaceError
from sparseface.gallery import Upload
from tests.support.orl_faces import get_image_paths


def test_command_and_library_draw_identical_images(gallery, tmp_path, capsys):
    views, output_path = get_image_paths("Ada", 5, 6), tmp_path / "why.png"
    save_explanation(gallery.identify(get_image_paths("Ben", 5), explain=True), output_path)
    with pytest.raises(SystemExit):
        main(["identify", *map(str, [gallery.path, *views, "--json", "--explain", output_path])])
    assert json.loads(capsys.readouterr().out)["name"] == "Ada"
    assert np.array_equal(
        Image.open(output_path), draw_explanation(gallery.identify(views, explain=True))
    )


@pytest.mark.parametrize("name", ["photo.png", "photo.jpg"])
def test_existing_photo_is_not_overwritten(gallery, tmp_path, name):
    Image.open(*get_image_paths("Ada", 5)).save(photo := tmp_path / name)
    original_bytes = photo.read_bytes()
    with pytest.raises(SparsefaceError, match=name):
        save_explanation(gallery.identify(photo, explain=True), photo)
    assert photo.read_bytes() == original_bytes


def test_long_and_unprintable_names_stay_inside_margin(gallery):
    gallery.rename("Ada", "W" * 100 + " $x^$ 李" * 14)
    view = Upload("two\nlines\udcff" * 50, get_image_paths("Ada", 5)[0].read_bytes())
    pixels = np.asarray(draw_explanation(gallery.identify([view] * 12, explain=True)))
    assert (pixels[:, -MARGIN:] == 255).all()


def test_mixed_probe_set_draws_each_identity(gallery):
    mixed = gallery.identify(
        get_image_paths("Ada", 5, 6) + get_image_paths("Ben", 5, 6), explain=True
    )
    assert mixed.status == "mixed"
    assert draw_explanation(mixed).height > 2 * draw_explanation(mixed.faces[0]).height


def test_image_size_is_bounded_by_max_answers(gallery):
    blank = [gallery.identify(np.zeros((20, 20)), explain=True)]
    small_image, large_image = (
        draw_explanation(blank * count) for count in (MAX_ANSWERS + 1, 5000)
    )
    assert small_image.size == large_image.size


def test_answer_without_explanation_raises(gallery):
    with pytest.raises(InputError, match="explain=True"):
        draw_explanation(gallery.identify(get_image_paths("Ada", 5)))


def test_name_outside_default_font_uses_fallback_font():
    figure = Figure()
    if not shutil.which("fc-list") or not subprocess.check_output(["fc-list", ":lang=zh"]):
        pytest.skip("needs an installed Chinese font")
    text = draw_text(figure.add_subplot(), 0, 0, "Li 李明", max_width=100)
    assert text.get_text() == "Li 李明"
    with warnings.catch_warnings(action="error"):  # Matplotlib warns of a missing glyph.
        figure.savefig(io.BytesIO(), format="png")


def test_impostor_explanation_has_no_accepted_color(gallery):
    def has_accepted_color(name):
        image = draw_explanation(gallery.identify(get_image_paths(name, 5), explain=True))
        return (np.asarray(image) == ImageColor.getrgb(ACCEPTED_COLOR)).all(axis=2).any()

    assert has_accepted_color("Ada")
    assert not has_accepted_color("Eve")
