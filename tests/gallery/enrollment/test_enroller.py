import io
import json
import shutil
from concurrent.futures import CancelledError

import numpy as np
import pytest
from PIL import Image

from sparseface import Gallery
from sparseface.errors import InputError
from sparseface.gallery import Person, Upload
from sparseface.gallery.acquisition.reader import FaceReader
from sparseface.gallery.storage.crops import decode_png
from sparseface.reasons import Reason
from tests.support.orl_faces import create_people_directory, get_image_paths


@pytest.fixture
def people_directory(tmp_path):
    """The files that the `gallery` fixture was enrolled from."""
    return create_people_directory(tmp_path / "people")


def test_reenrollment_decodes_and_adds_only_new_files(gallery, people_directory, monkeypatch):
    create_people_directory(people_directory, ["Ben"], [5])
    decoded, read_file = [], FaceReader.read_file
    monkeypatch.setattr(
        FaceReader, "read_file", lambda *args: decoded.append(args) or read_file(*args)
    )
    result = gallery.enroll_people(people_directory)
    assert [(face.name, face.source) for face in result.added] == [("Ben", "5.pgm")]
    assert (len(decoded), len(result.skipped), result.failed) == (1, 16, False)


def test_reenrollment_preserves_corrections(gallery, people_directory):
    gallery.remove("Ada")
    gallery.remove_faces([gallery.faces("Ben")[0].id])
    gallery.move_faces([gallery.faces("Cy")[0].id], "Ben")
    gallery.rename("Dee", "Deirdre")
    Image.open(people_directory / "Ben" / "1.pgm").save(
        people_directory / "Ben" / "saved-again.png"
    )
    corrected = gallery.faces()
    result = gallery.enroll_people(people_directory)
    assert gallery.faces() == corrected
    assert not result.refused
    assert {(remark.reason, remark.details.get("name")) for remark in result.skipped} == {
        (Reason.ALREADY_ENROLLED, None),
        (Reason.FACE_REMOVED, None),
        (Reason.FACE_MOVED, "Ben"),
    }
    assert len(gallery.enroll_people(people_directory, again=True).added) == 5


def test_directory_of_renamed_person_enrolls_under_new_name(gallery, people_directory):
    gallery.rename("Dee", "Deirdre")
    create_people_directory(people_directory, ["Dee"], [5])
    assert [face.name for face in gallery.enroll_people(people_directory).added] == ["Deirdre"]


def test_removed_face_is_skipped_after_directory_rename(gallery, people_directory):
    gallery.remove_faces([gallery.faces("Dee")[0].id])
    gallery.rename("Dee", "Deirdre")
    (people_directory / "Dee").rename(people_directory / "Deirdre")
    assert not gallery.enroll_people(people_directory).added
    assert [face.source for face in gallery.enroll_people(people_directory, again=True).added] == [
        "1.pgm"
    ]


def test_previous_name_can_be_reused(gallery):
    gallery.rename("Dee", "Deirdre")
    assert [face.name for face in gallery.enroll("Dee", get_image_paths("Eve", 1)).added] == ["Dee"]


def test_explicit_name_restores_removed_person_but_not_removed_face(gallery):
    gallery.remove("Ada")
    gallery.remove_faces([gallery.faces("Ben")[0].id])
    assert len(gallery.enroll("Ada", get_image_paths("Ada", 1, 2)).added) == 2
    assert not gallery.enroll("Ben", get_image_paths("Ben", 1, 2)).added


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_unusable_files_are_reported_and_others_enrolled(tmp_path):
    people_directory = create_people_directory(tmp_path / "people", ["Ada"], [1, 2])
    (people_directory / "Ada" / "broken.JPG").write_bytes(b"\xff\xd8\xff nonsense")
    for file_name in ("notes.txt", "Thumbs.db", ".hidden.png", "clip.mp4"):
        (people_directory / "Ada" / file_name).write_text("text")
    Image.new("L", (40, 40), 7).save(people_directory / "Ada" / "blank.png")
    Image.new("L", (3, 3)).save(people_directory / "Ada" / "dot.png")
    shutil.copy(people_directory / "Ada" / "1.pgm", people_directory / "loose.pgm")
    (people_directory / "Nobody").mkdir()
    (people_directory / "Ada" / "huge.pgm").write_bytes(
        b"P5 20000 20000 255 "
    )  # A header, and no pixels.

    result = Gallery(tmp_path / "g", aligned=True).enroll_people(people_directory)
    assert len(result.added) == 2
    remarks = {
        remark.file.removeprefix(f"{people_directory}/"): remark for remark in result.refused
    }
    expected = {
        "Ada/blank.png": (Reason.BLANK_IMAGE, ""),
        "Ada/broken.JPG": (Reason.UNREADABLE, "damaged"),
        "Ada/clip.mp4": (Reason.UNREADABLE, "aligned"),
        "Ada/dot.png": (Reason.FACE_TOO_SMALL, ""),
        "Ada/huge.pgm": (Reason.UNREADABLE, "megapixels"),
        "loose.pgm": (Reason.OUTSIDE_PERSON_DIRECTORY, ""),
        "Nobody": (Reason.INVALID_PERSON_DIRECTORY, "no images"),
    }
    assert remarks.keys() == expected.keys()
    for file, (reason, error) in expected.items():
        assert remarks[file].reason == reason
        assert error in remarks[file].details.get("error", "")
    assert [remark.file for remark in result.skipped] == [
        str(people_directory / "Ada" / "notes.txt")
    ]
    assert json.loads(json.dumps(result.to_dict()))["added"][0]["name"] == "Ada"


def test_directory_without_subdirectories_requires_name(gallery, people_directory):
    with pytest.raises(InputError, match="name=NAME"):
        gallery.enroll_people(people_directory / "Ada")


def test_all_input_types_and_sizes_are_accepted(tmp_path):
    paths = get_image_paths("Ada", *range(1, 7))
    large = Image.open(paths[5]).resize((920, 1120))
    color = np.asarray(Image.open(paths[3]).convert("RGB"))
    inputs = [str(paths[0]), paths[1].read_bytes(), Image.open(paths[2]), color]
    inputs += [Upload("from/a phone.png", paths[4].read_bytes()), large]
    gallery = Gallery(tmp_path / "g", aligned=True)
    added = gallery.enroll("Ada", inputs, channels="bgr").added
    assert [face.source for face in added][::4] == ["1.pgm", "a phone.png"]
    for face, path in zip(added[:5], paths, strict=False):
        assert np.array_equal(decode_png(gallery.crop(face.id)), Image.open(path))
    assert max(decode_png(gallery.crop(added[5].id)).shape) == 192
    stack = np.array([Image.open(path) for path in get_image_paths("Ben", 1, 2)])
    gallery.enroll("Ben", stack)
    assert gallery.people() == [Person("Ada", 6), Person("Ben", 2)]


def test_same_image_under_second_name_is_refused(gallery):
    result = gallery.enroll("Zoe", get_image_paths("Ada", 1))
    assert result.failed
    assert result.refused[0].reason == Reason.ENROLLED_UNDER_OTHER_NAME
    assert result.refused[0].details == {"face_id": 1, "name": "Ada"}
    assert len(gallery.people()) == 4


def test_duplicate_person_is_reported(gallery):
    assert not gallery.enroll("Eve", get_image_paths("Eve", 1, 2, 3)).warnings
    (warning,) = gallery.enroll("Zoe", get_image_paths("Ben", 5, 6, 7)).warnings
    assert warning.reason == Reason.POSSIBLE_DUPLICATE_PERSON
    assert warning.details == {"name": "Zoe", "other_name": "Ben"}


def test_mislabeled_image_is_reported(gallery):
    (warning,) = gallery.enroll(
        "Ada", get_image_paths("Ada", 5, 6) + get_image_paths("Ben", 7)
    ).warnings
    assert warning.file == str(get_image_paths("Ben", 7)[0])
    assert warning.reason in (Reason.POSSIBLY_MISLABELED, Reason.RESEMBLES_OTHER_PERSON)


def test_new_image_of_removed_person_is_skipped(gallery, people_directory):
    gallery.remove("Ada")
    create_people_directory(people_directory, ["Ada"], [5])
    result = gallery.enroll_people(people_directory)
    assert not result.added
    assert result.skipped[4].reason == Reason.PERSON_REMOVED
    assert len(gallery.enroll_people(people_directory, again=True).added) == 5


@pytest.mark.parametrize("buffer_type", [bytearray, io.BytesIO])
def test_buffer_or_open_file_is_one_input(gallery, buffer_type):
    with pytest.raises(InputError, match=f"not {buffer_type.__name__}$"):
        gallery.identify(buffer_type(get_image_paths("Ada", 5)[0].read_bytes()))


@pytest.mark.parametrize("use_mapping", [False, True])
def test_explicit_name_is_not_overridden_after_rename(gallery, use_mapping):
    gallery.rename("Dee", "Deirdre")
    files = get_image_paths("Dee", 1) + get_image_paths("Eve", 1)
    result = gallery.enroll_people({"Dee": files}) if use_mapping else gallery.enroll("Dee", files)
    assert [face.name for face in result.added] == ["Dee"]
    assert result.skipped[0].details == {"name": "Deirdre"}


@pytest.mark.parametrize("merge_by_moving", [False, True])
def test_removed_face_is_skipped_after_merges(gallery, merge_by_moving, tmp_path):
    gallery.remove_faces([gallery.faces("Ada")[0].id])
    for old, new in ("Ada", "Ben"), ("Ben", "Cy"):
        if merge_by_moving:
            gallery.move_faces([face.id for face in gallery.faces(old)], new)
        else:
            gallery.rename(old, new, merge=True)
    (original,) = get_image_paths("Ada", 1)
    Image.open(original).save(tmp_path / "copy.png")
    result = gallery.enroll("Cy", [original, tmp_path / "copy.png"])
    assert [remark.reason for remark in result.skipped] == [Reason.FACE_REMOVED] * 2
    assert len(gallery.enroll("Dee", original).added) == 1


@pytest.mark.parametrize("cancel_count", [1, 3])
def test_exception_from_progress_cancels_whole_enrollment(gallery, cancel_count):
    def cancel_enrollment(completed_count, _):
        if completed_count == cancel_count:
            raise CancelledError

    before = gallery.path.read_bytes()
    with pytest.raises(CancelledError):
        gallery.enroll("Eve", get_image_paths("Eve", 1, 2, 3), progress=cancel_enrollment)
    assert gallery.path.read_bytes() == before


def test_progress_reports_each_file_once(gallery, people_directory):
    calls = []
    gallery.enroll_people(people_directory, progress=lambda *counts: calls.append(counts))
    assert calls == [(count, 16) for count in range(1, 17)]


def test_links_and_system_directories_are_skipped_and_counted(tmp_path):
    directory = create_people_directory(tmp_path / "people", ["Ada", "Ben"], [1])
    create_people_directory(directory / "Ada" / "#recycle", ["Cy"], [1])
    create_people_directory(directory / "$RECYCLE.BIN", ["Dee"], [1])
    (directory / "Ada" / "parent").symlink_to("..")
    (directory / "Ada" / "sibling").symlink_to("../Ben")
    (directory / "Everyone").symlink_to(".")
    result = Gallery(tmp_path / "g", aligned=True).enroll_people(directory)
    assert [face.name for face in result.added] == ["Ada", "Ben"]
    assert result.skipped_counts == {Reason.SYSTEM_DIRECTORY: 2, Reason.DIRECTORY_LINK_LOOP: 3}
