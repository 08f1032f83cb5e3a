import json

import numpy as np
import pytest

from sparseface import Gallery
from sparseface.errors import InputError, TooLargeError
from sparseface.gallery import Upload
from sparseface.reasons import Reason
from tests.support.orl_faces import (
    ENROLLED_SUBJECTS,
    IMPOSTOR_SUBJECTS,
    create_people_directory,
    get_image_paths,
)


def test_mated_probes_are_named_and_impostors_are_rejected(gallery):
    for name in ENROLLED_SUBJECTS:
        answer = gallery.identify(get_image_paths(name, 5, 6, 7))
        assert (answer.status, answer.name, answer.candidates[0].name) == ("named", name, name)
        assert answer.confidence >= 0.99
        assert answer.candidates[0].residual <= answer.threshold
    for name in IMPOSTOR_SUBJECTS:
        answer = gallery.identify(get_image_paths(name, 5, 6, 7))
        assert (answer.status, answer.name) == ("unknown", None)


def test_threshold_increases_with_false_accept_rate(gallery):
    def get_threshold(rate):
        return gallery.identify(get_image_paths("Ada", 5), false_accept_rate=rate).threshold

    assert get_threshold(0.001) < get_threshold(0.01) < get_threshold(0.2)
    for rate in (0, 1, 5, float("nan"), 1e-9):
        with pytest.raises(InputError, match="false_accept_rate"):
            get_threshold(rate)


def test_view_of_other_identity_is_excluded(gallery):
    paths = get_image_paths("Ada", 5, 6) + get_image_paths("Ben", 5) + get_image_paths("Ada", 7)
    answer = gallery.identify(paths)
    assert answer.name == "Ada"
    assert [view.used for view in answer.views] == [True, True, False, True]
    assert answer.views[2].closest == "Ben"


def test_views_of_several_identities_are_mixed(gallery):
    answer = gallery.identify(get_image_paths("Ada", 5, 6) + get_image_paths("Ben", 5, 6))
    assert (answer.status, answer.name) == ("mixed", None)
    assert {face.name for face in answer.faces} == {"Ada", "Ben"}


def test_every_input_has_a_view(gallery, tmp_path):
    blank, invalid = np.zeros((30, 30), np.uint8), Upload("invalid.png", b"invalid")
    inputs = [tmp_path / "missing.png", *get_image_paths("Cy", 5, 6), invalid, blank]
    answer = gallery.identify(inputs)
    assert answer.name == "Cy"
    assert [view.input for view in answer.views if view.used] == [1, 2]
    assert [view.input for view in answer.views if view.unreadable] == [0, 3]
    assert all(view.used or view.reason for view in answer.views)
    assert "No such file" in answer.views[0].details["error"]
    faces = gallery.identify_each(inputs)
    assert [face.status for face in faces] == ["no_face", "named", "named", "no_face", "no_face"]
    assert [face.file for face in faces] == [view.file for view in answer.views]
    assert json.loads(json.dumps(answer.to_dict(), allow_nan=False))["faces"][0]["name"] == "Cy"


def test_request_without_readable_files_raises(gallery, tmp_path):
    with pytest.raises(InputError, match=r"missing\.png: No such file"):
        gallery.identify(tmp_path / "missing.png")
    with pytest.raises(InputError, match="no images"):
        gallery.identify([])


def test_request_over_file_limit_raises(gallery):
    with pytest.raises(TooLargeError, match="at most 1,000 files"):
        gallery.identify(get_image_paths("Ada", 5) * 1001)


def test_directory_expands_to_its_files(gallery, tmp_path):
    directory = create_people_directory(tmp_path / "probe", ["Dee"], [5, 6])
    assert [view.used for view in gallery.identify(directory).views] == [True, True]


def test_empty_gallery_answers_unknown(tmp_path):
    gallery = Gallery(tmp_path / "gallery", aligned=True)
    answer = gallery.identify(get_image_paths("Ada", 1), explain=True)
    assert (answer.status, answer.reason) == ("unknown", Reason.EMPTY_GALLERY)
