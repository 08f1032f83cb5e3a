import json

import numpy as np
import pytest

import sparseface
from sparseface.cli import main
from sparseface.errors import InputError
from sparseface.gallery import Upload
from sparseface.gallery.identification import cohort_cache
from tests.support.media_files import encode_video
from tests.support.orl_faces import compose_people, create_people_directory, get_image_paths


@pytest.fixture(autouse=True)
def cache_directory(models_directory, monkeypatch, tmp_path):
    monkeypatch.setenv("SPARSEFACE_MODELS", str(models_directory))
    directory = tmp_path / "cache"
    monkeypatch.setattr(cohort_cache, "user_cache_path", lambda _: directory)
    return directory


def test_mated_pair_matches_and_impostor_pair_does_not():
    first, second = get_image_paths("Ada", 1, 5)
    mated = sparseface.verify(first, second)
    assert mated.is_match
    assert mated.score == pytest.approx(sparseface.verify(second, first).score)
    assert not sparseface.verify(first, get_image_paths("Ben", 1)).is_match
    assert sparseface.verify(first, second, 1e-5).threshold > mated.threshold


def test_video_and_directory_are_inputs(tmp_path):
    frame = np.dstack([compose_people(("Ada", 5))] * 3)
    video = Upload("video.mp4", encode_video([frame] * 8))
    directory = create_people_directory(tmp_path, ["Ada", "Ben"], [1, 2])
    assert sparseface.verify(video, directory / "Ada").is_match
    assert not sparseface.verify(video, directory / "Ben").is_match


@pytest.mark.parametrize(
    ("pixels", "message"),
    [
        (compose_people(("Ada", 5), ("Ben", 5)), "input.png: several people"),
        (np.zeros((100, 100), np.uint8), "input.png: no face"),
    ],
)
def test_input_without_one_subject_raises(pixels, message):
    with pytest.raises(InputError, match=message):
        sparseface.verify(get_image_paths("Ada", 1), Upload("input.png", pixels))


def test_somewhat_more_prominent_face_is_the_subject_only_if_it_matches():
    # The margin moves Ada toward the center, though not enough to dominate Ben.
    pixels = np.pad(compose_people(("Ada", 5), ("Ben", 5)), ((0, 0), (80, 0)), constant_values=60)
    assert sparseface.verify(get_image_paths("Ada", 1), pixels).is_match
    with pytest.raises(InputError, match="several people"):
        sparseface.verify(get_image_paths("Ben", 1), pixels)


@pytest.mark.parametrize("rate", [0, 1, float("nan"), "0.01"])
def test_invalid_false_match_rate_raises(rate):
    with pytest.raises(InputError, match="false_match_rate"):
        sparseface.verify(*get_image_paths("Ada", 1, 2), rate)


def test_command_prints_library_result(capsys):
    paths = get_image_paths("Ada", 1, 5)
    with pytest.raises(SystemExit, match="0"):
        main(["verify", *map(str, paths), "--json"])
    assert json.loads(capsys.readouterr().out) == vars(sparseface.verify(*paths))


def test_cohort_cache_is_reused_and_rebuilt_when_damaged(cache_directory):
    paths = get_image_paths("Ada", 1, 5)
    expected = sparseface.verify(*paths)
    (cache_path,) = cache_directory.iterdir()
    content, inode = cache_path.read_bytes(), cache_path.stat().st_ino
    assert (sparseface.verify(*paths), cache_path.stat().st_ino) == (expected, inode)
    cache_path.write_bytes(content[:100] + bytes(400) + content[500:])
    assert (sparseface.verify(*paths), cache_path.read_bytes()) == (expected, content)
