import numpy as np
import pytest
from PIL import Image

from sparseface import Gallery
from sparseface.reasons import Reason
from tests.support.orl_faces import IMPOSTOR_SUBJECTS, compose_people, get_image_paths


def list_inputs_by_name(answer):
    return [(face.name, [view.input for view in face.views]) for face in answer.faces]


@pytest.mark.parametrize("fixture_name", ["gallery", "photo_gallery"])
def test_excluded_view_gets_its_own_answer(request, fixture_name):
    paths = get_image_paths("Ada", 5, 6) + get_image_paths("Ben", 5)
    answer = request.getfixturevalue(fixture_name).identify(paths)
    assert answer.name == "Ada"
    assert list_inputs_by_name(answer) == [("Ada", [0, 1]), ("Ben", [2])]


@pytest.mark.parametrize("is_empty", [False, True])
def test_different_impostors_get_separate_answers(
    photo_gallery, models_directory, tmp_path, is_empty
):
    gallery = Gallery(tmp_path / "empty", models=models_directory) if is_empty else photo_gallery
    answer = gallery.identify([get_image_paths(name, 5)[0] for name in IMPOSTOR_SUBJECTS])
    assert answer.status == "unknown"
    assert list_inputs_by_name(answer) == [(None, [0]), (None, [1]), (None, [2])]
    same_person = gallery.identify(get_image_paths("Eve", 5, 6, 7))
    assert list_inputs_by_name(same_person) == [(None, [0, 1, 2])]


def test_group_photo_reports_named_people(photo_gallery):
    answer = photo_gallery.identify(compose_people(("Ada", 5), ("Ben", 5), ("Eve", 5), ("Flo", 5)))
    assert (answer.status, answer.reason) == ("mixed", Reason.PEOPLE_FOUND)
    assert sorted(answer.details["names"].split(", ")) == ["Ada", "Ben"]


def test_unknown_subject_does_not_hide_named_bystander(photo_gallery):
    canvas = Image.new("L", (520, 400), 60)
    canvas.paste(Image.open(*get_image_paths("Flo", 5)).resize((230, 280)), (120, 60))
    canvas.paste(Image.open(*get_image_paths("Ben", 5)), (400, 140))
    answer = photo_gallery.identify(np.asarray(canvas))
    assert [face.name for face in answer.faces] == [None, "Ben"]
    assert (answer.status, answer.name, answer.details["names"]) == ("mixed", None, "Ben")
