"""Enrollment from photos: face selection and label validation."""

import numpy as np
from PIL import Image

from sparseface.gallery import Upload
from sparseface.reasons import Reason
from tests.support.media_files import encode_video
from tests.support.orl_faces import compose_people, get_image_paths


def compose_foreground_and_background(front, back):
    """Compose a photo in which the `front` face is twice as large as the `back` face."""
    photo = Image.new("L", (440, 280), 60)
    photo.paste(Image.open(get_image_paths(*front)[0]).resize((184, 224)), (128, 28))
    photo.paste(Image.open(get_image_paths(*back)[0]), (335, 60))
    return photo


def test_enrollment_selects_matching_face_or_refuses_file(photo_gallery):
    files = [
        Upload("with-her.png", compose_people(("Gus", 1), ("Eve", 2))),
        Upload("without.png", compose_people(("Gus", 2), ("Flo", 2))),
        Upload("alone.png", compose_people(("Eve", 1))),
    ]
    result = photo_gallery.enroll("Eve", files)
    assert [face.source for face in result.added] == ["with-her.png", "alone.png"]
    assert [remark.file for remark in result.refused] == ["without.png"]
    assert [answer.name for answer in photo_gallery.identify_each(get_image_paths("Gus", 1))] == [
        None
    ]


def test_group_photos_enroll_only_person_present_in_all(photo_gallery):
    pair_photos = [compose_people(("Eve", 1), ("Gus", 1)), compose_people(("Gus", 2), ("Eve", 2))]
    assert photo_gallery.enroll("Eve", pair_photos).failed
    assert (
        len(
            photo_gallery.enroll(
                "Eve", [*pair_photos, compose_people(("Flo", 1), ("Eve", 3))]
            ).added
        )
        == 3
    )
    assert photo_gallery.identify(get_image_paths("Eve", 5)).name == "Eve"


def test_mislabeled_photo_and_duplicate_person_are_reported(photo_gallery):
    (mislabeled,) = photo_gallery.enroll(
        "Ada", get_image_paths("Ada", 4) + get_image_paths("Gus", 1)
    ).warnings
    assert mislabeled.file == str(get_image_paths("Gus", 1)[0])
    (duplicate,) = photo_gallery.enroll("Benjamin", get_image_paths("Ben", 5, 6)).warnings
    assert duplicate.details == {"name": "Benjamin", "other_name": "Ben"}


def test_larger_bystander_is_not_enrolled(photo_gallery):
    foreground_photos = [
        compose_foreground_and_background(("Gus", number), ("Eve", number)) for number in (1, 2)
    ]
    pair_photos = [compose_people(("Gus", number), ("Eve", number)) for number in (3, 4)]
    assert photo_gallery.enroll("Eve", [foreground_photos[0], *pair_photos]).failed
    assert (
        len(
            photo_gallery.enroll(
                "Eve", [*foreground_photos, compose_people(("Eve", 3), ("Flo", 1))]
            ).added
        )
        == 3
    )
    answers = photo_gallery.identify_each(get_image_paths("Eve", 5) + get_image_paths("Gus", 5))
    assert [answer.name for answer in answers] == ["Eve", None]


def test_person_dominant_in_every_photo_is_enrolled(photo_gallery):
    photo_gallery.enroll(
        "Gus", [compose_foreground_and_background(("Gus", n), ("Eve", n)) for n in (1, 2)]
    )
    assert photo_gallery.identify(get_image_paths("Gus", 1)).name == "Gus"


def test_enrolled_face_records_its_file_and_box(photo_gallery, tmp_path, monkeypatch):
    Image.fromarray(compose_people(("Eve", 1), ("Ada", 5))).save(tmp_path / "pair.png")
    monkeypatch.chdir(tmp_path)
    (face,) = photo_gallery.enroll("Ada", "pair.png").added
    (answer,) = [answer for answer in photo_gallery.identify_each("pair.png") if answer.name]
    assert (face.file, face.box) == (str(tmp_path / "pair.png"), answer.box)
    assert photo_gallery.face(face.id) == face
    upload = Upload("alone.png", get_image_paths("Ada", 6)[0])
    assert photo_gallery.enroll("Ada", upload).added[0].file is None


def test_truncated_video_is_enrolled_with_a_warning_and_frame_times(photo_gallery):
    frame = np.dstack([compose_people(("Eve", 1))] * 3)
    noise = np.random.default_rng(0).integers(0, 4, (40, *frame.shape), np.uint8)
    video = encode_video(list(frame + noise), container_format="matroska")
    result = photo_gallery.enroll("Eve", Upload("eve.mkv", video[: len(video) // 2]))
    assert [remark.reason for remark in result.warnings] == [Reason.VIDEO_TRUNCATED]
    assert 0 <= result.added[0].time < 4
