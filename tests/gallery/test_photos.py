"""Identification in photos with several faces, or with none that is usable."""

import numpy as np
import pytest
from PIL import Image, ImageFilter

from sparseface.reasons import Reason
from tests.support.media_files import IMAGE_ENCODERS
from tests.support.orl_faces import compose_people, make_group_photo


def sort_left_to_right(answers):
    return sorted(answers, key=lambda answer: answer.box[0])


def test_each_face_in_group_photo_gets_an_answer(photo_gallery):
    photo = compose_people(("Ada", 5), ("Eve", 5), ("Ben", 5), ("Cy", 5))
    answer = photo_gallery.identify(photo)
    assert (answer.status, answer.name) == ("mixed", None)
    assert [face.name for face in sort_left_to_right(answer.faces)] == ["Ada", None, "Ben", "Cy"]
    assert photo_gallery.identify_each(photo) == list(answer.faces)


def test_duplicate_identity_keeps_only_best_match(photo_gallery):
    weaker, stronger = sort_left_to_right(
        photo_gallery.identify_each(compose_people(("Ada", 6), ("Ada", 1)))
    )
    assert stronger.name == "Ada"
    assert (weaker.status, weaker.name, weaker.candidates[0].name) == ("ambiguous", None, "Ada")


def test_faces_are_clustered_across_group_photos(photo_gallery):
    answer = photo_gallery.identify(
        [
            compose_people(("Ada", 5), ("Ben", 5)),
            compose_people(("Eve", 5), ("Ada", 6)),
            compose_people(("Ada", 7), ("Ben", 6)),
        ]
    )
    assert answer.name == "Ada"
    assert [view.box[0] < 130 for view in answer.views] == [True, False, True]
    assert {face.name: len(face.views) for face in answer.faces} == {"Ada": 3, "Ben": 2, None: 1}


def test_two_people_in_every_photo_give_mixed_answer(photo_gallery):
    photos = [compose_people(("Ada", 5), ("Ben", 5)), compose_people(("Ben", 6), ("Ada", 6))]
    answer = photo_gallery.identify(photos)
    assert answer.status == "mixed"
    assert {face.name: len(face.views) for face in answer.faces} == {"Ada": 2, "Ben": 2}


def test_phone_encodings_give_same_answers(photo_gallery, tmp_path):
    clean = Image.fromarray(compose_people(("Ada", 5))).convert("RGB")
    (directory := tmp_path / "写真 фото").mkdir()
    encodings = {"é.HEIC": "HEIF", "6.JPG": "exif 6", "c.jpeg": "CMYK", "deep.PNG": "16-bit"}
    for file, encoding in encodings.items():
        (directory / file).write_bytes(IMAGE_ENCODERS[encoding](clean))
    for metadata_file in ("._6.JPG", "Thumbs.db"):
        (directory / metadata_file).write_text("metadata")
    expected = photo_gallery.identify(np.asarray(clean), channels="rgb")
    answers = photo_gallery.identify_each(directory)
    assert [answer.name for answer in answers] == ["Ada"] * len(encodings)
    assert all(answer.box == pytest.approx(expected.box, abs=4) for answer in answers)


def test_blurred_face_is_reported_and_not_named(photo_gallery):
    blurred = Image.fromarray(compose_people(("Ada", 1))).filter(ImageFilter.GaussianBlur(5))
    answer = photo_gallery.identify(blurred)
    assert (answer.status, answer.reason) == ("no_face", Reason.FACE_BLURRED)
    assert photo_gallery.enroll("Ada", blurred).refused[0].reason == Reason.FACE_BLURRED


def test_photo_without_face_is_not_named(photo_gallery):
    empty_photo = make_group_photo(None)
    assert photo_gallery.identify(empty_photo).status == "no_face"
    assert photo_gallery.enroll("Eve", empty_photo).refused[0].reason == Reason.NO_FACE


def test_face_index_selects_face_in_group_photo(photo_gallery):
    photo = compose_people(("Eve", 1), ("Flo", 1))
    for name, answer in zip(
        ["Eve", "Flo"], sort_left_to_right(photo_gallery.identify_each(photo)), strict=True
    ):
        photo_gallery.enroll(name, photo, face=answer.face)
    assert [answer.name for answer in sort_left_to_right(photo_gallery.identify_each(photo))] == [
        "Eve",
        "Flo",
    ]
    (refusal,) = photo_gallery.enroll("Gus", photo, face=2).refused
    assert refusal.reason == Reason.FACE_INDEX_OUT_OF_RANGE


def test_truncated_face_is_reported_and_not_named(photo_gallery, shared_directory):
    photo = Image.open(shared_directory / "data/lfw/known/Adrien_Brody/Adrien_Brody_0001.jpg")
    photo_gallery.enroll("Adrien", photo)
    answer = photo_gallery.identify(photo.crop((40, 40, 210, 135)))
    assert answer.status == "no_face"
    assert answer.reason == Reason.FACE_TRUNCATED
