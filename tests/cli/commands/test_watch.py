import numpy as np
import pytest

from tests.support.media_files import encode_video
from tests.support.orl_faces import compose_people

pytestmark = pytest.mark.usefixtures("models_environment")


@pytest.fixture
def video_path(tmp_path):
    frame = np.dstack([compose_people(("Ada", 5), ("Flo", 5))] * 3)
    (path := tmp_path / "video.mp4").write_bytes(encode_video([frame] * 25))
    return path


def test_watch_prints_each_track_once(run_command, photo_gallery, video_path):
    lines = run_command("watch", photo_gallery.path, video_path).stdout.splitlines()
    assert [line.split(": ")[1].split()[0] for line in lines] == ["Ada", "unknown"]


def test_watch_json_has_interim_and_final_answers(run_command, photo_gallery, video_path):
    answers = run_command("watch", photo_gallery.path, video_path, "--json").json
    is_final = [answer["final"] for answer in answers if answer["name"] == "Ada"]
    assert (is_final[0], is_final[-1]) == (False, True)


def test_watch_reports_missing_source(run_command, photo_gallery, tmp_path):
    result = run_command("watch", photo_gallery.path, tmp_path / "missing.mp4")
    assert (result.exit_code, "missing.mp4" in result.stderr) == (1, True)


@pytest.mark.parametrize("command", ["watch", "identify", "find"])
def test_truncated_video_is_reported(run_command, photo_gallery, tmp_path, command):
    frames = [np.roll(compose_people(("Ada", 5)), shift, axis=1) for shift in range(30)]
    content = encode_video(frames, codec="ffv1", container_format="matroska")
    (directory := tmp_path / "videos").mkdir()
    (path := directory / "video.mkv").write_bytes(content[: len(content) // 2])
    (directory / "notes.txt").write_text("text")
    result = run_command(command, photo_gallery.path, path if command == "watch" else directory)
    assert "Ada" in result.stdout
    assert f"Warning: {path}: " in result.stderr
    assert ("Skipped 1 file" in result.stderr) == (command != "watch")
