import numpy as np
import pytest

from sparseface.gallery import Upload
from sparseface.gallery.identification.identifier import Identifier
from sparseface.reasons import Reason
from tests.support.media_files import encode_video
from tests.support.orl_faces import get_image_paths, make_group_photo


def make_video_upload(*frames):
    return Upload("video.mp4", encode_video([np.dstack([frame] * 3) for frame in frames]))


@pytest.fixture(scope="module")
def two_shot_video():
    first, second = get_image_paths("Eve", 1, 2)
    shots = make_group_photo(first, None, None), make_group_photo(None, None, second)
    return make_video_upload(*np.repeat(shots, 5, axis=0))


@pytest.fixture
def one_person_video(shared_directory):
    return shared_directory / "data/video/head-pose-face-detection-female.mp4"


def test_video_enrolls_and_each_track_gets_one_answer(photo_gallery, one_person_video):
    two_person_video = one_person_video.with_name("head-pose-face-detection-female-and-male.mp4")
    assert photo_gallery.enroll("Max", two_person_video).failed
    upload = Upload("lea.MP4", one_person_video.read_bytes())
    assert len(photo_gallery.enroll("Lea", upload).added) > 1

    answer = photo_gallery.identify(two_person_video)
    assert answer.status == "mixed"
    left_track, right_track = sorted(answer.faces, key=lambda face: face.box[0])
    assert (left_track.name, right_track.name) == ("Lea", None)
    assert left_track.start < 0.5 < 4 < left_track.end
    calls = []
    answer = photo_gallery.identify(one_person_video, progress=lambda *args: calls.append(args))
    assert answer.name == "Lea"
    assert list(dict.fromkeys(calls)) == [(0, 2), (1, 2), (1, 1)]


def test_faces_in_one_frame_do_not_share_a_name(photo_gallery):
    video = make_video_upload(make_group_photo(*get_image_paths("Ada", 1, 2)))
    statuses = sorted(answer.status for answer in photo_gallery.identify_each(video))
    assert statuses == ["ambiguous", "named"]


def test_tracks_in_different_shots_form_one_cluster(photo_gallery, two_shot_video, tmp_path):
    (archive := tmp_path / "archive").mkdir()
    (archive / two_shot_video.name).write_bytes(two_shot_video.data)
    assert len(list(photo_gallery.find(archive, unknown=tmp_path / "unknown"))) == 2
    assert [path.name for path in (tmp_path / "unknown").iterdir()] == ["unknown-001"]
    assert photo_gallery.enroll("Eve", two_shot_video).added


def test_video_with_two_concurrent_matches_is_refused(photo_gallery):
    video = make_video_upload(*[make_group_photo(*get_image_paths("Ada", 5, 5))] * 4)
    assert photo_gallery.enroll("Ada", video).refused[0].reason is Reason.MULTIPLE_MATCHING_FACES


def test_again_restores_removed_view_of_video(photo_gallery, one_person_video):
    photo_gallery.remove_faces([photo_gallery.enroll("Lea", one_person_video).added[0].id])
    assert not photo_gallery.enroll("Lea", one_person_video).added
    result = photo_gallery.enroll("Lea", one_person_video, again=True)
    assert (len(result.added), len(result.skipped)) == (1, 1)


def test_identification_retains_no_crops(photo_gallery, two_shot_video, monkeypatch):
    recorded_probes, identify_probes = [], Identifier.identify_probes

    def record_probes(identifier, probe_sets):
        recorded_probes.extend(probe_sets)
        return identify_probes(identifier, probe_sets)

    monkeypatch.setattr(Identifier, "identify_probes", record_probes)
    photo_gallery.identify_each([two_shot_video, *get_image_paths("Ada", 5)])
    assert [face.crops for (face,) in recorded_probes] == [()] * 3
