from dataclasses import dataclass, replace
from itertools import count, islice
from types import SimpleNamespace

import pytest

from sparseface import Gallery
from sparseface.errors import InputError
from sparseface.gallery import Answer, Candidate, View
from sparseface.gallery.identification.streaming import identify_tracks
from sparseface.reasons import Reason
from sparseface.recognition.recognizer import Recognizer
from tests.support.orl_faces import get_image_paths, make_group_photo

NAMED_ANSWER = Answer(
    "named",
    "Ada",
    0.999,
    candidates=(Candidate("Ada", 1.0, 0.5),),
    views=(View("video", 0, True),),
    start=0.0,
    end=1.0,
)


@dataclass
class StubIdentifier:
    """Returns its input, so that a test can pass an answer as the observation."""

    fpir_fraction: float = 1.0

    def identify_probes(self, probe_sets):
        return probe_sets[0]


def run_stream(*updates):
    """Return the stream's answers for (track_id, is_final, answer) updates."""
    options = {"fpir_fraction": 0.25, "box": None}
    tracks = [
        (SimpleNamespace(id=track_id, is_final=is_final, end=answer.end, **options), answer)
        for track_id, is_final, answer in updates
    ]
    return list(identify_tracks(tracks, StubIdentifier))


def test_decisions_on_one_track_sum_to_false_accept_rate(photo_gallery, monkeypatch):
    rates, identify_probes = [], Recognizer.identify_probes

    def record_rate(recognizer, views, offsets, false_accept_rate, **options):
        rates.append(false_accept_rate)
        return identify_probes(recognizer, views, offsets, false_accept_rate, **options)

    monkeypatch.setattr(Recognizer, "identify_probes", record_rate)
    frames = [make_group_photo(*get_image_paths("Ada", 5))] * 20
    answers = list(photo_gallery.watch(frames, fps=2, false_accept_rate=0.04))
    assert {answer.face for answer in answers} == {0}
    assert len(rates) > 1
    assert sum(rates) <= 0.04 + 1e-12


def test_name_persists_while_identity_is_best_candidate():
    rejected = replace(NAMED_ANSWER, status="unknown", name=None, end=2.0)
    other = replace(rejected, candidates=(Candidate("Ben", 1.0, 0.9),))
    answers = run_stream((0, False, NAMED_ANSWER), (0, False, rejected), (0, True, other))
    assert [(answer.name, answer.end, answer.final) for answer in answers] == [
        ("Ada", 1.0, False),
        ("Ada", 2.0, False),
        (None, 2.0, True),
    ]


def test_weaker_track_does_not_get_name_of_active_track():
    weaker = replace(NAMED_ANSWER, confidence=0.995, start=5.0, end=6.0)
    _, duplicate = run_stream((0, False, NAMED_ANSWER), (1, False, weaker))
    assert (duplicate.status, duplicate.details) == ("ambiguous", {"name": "Ada"})
    assert run_stream((0, True, NAMED_ANSWER), (1, False, weaker))[1].name == "Ada"


def test_name_is_retracted_before_stronger_track_gets_it():
    stronger = replace(NAMED_ANSWER, confidence=0.9999, start=5.0, end=6.0, face=1)
    answers = run_stream((0, False, replace(NAMED_ANSWER, face=0)), (1, False, stronger))
    assert [(answer.face, answer.name, answer.end) for answer in answers] == [
        (0, "Ada", 1.0),
        (0, None, 1.0),
        (1, "Ada", 6.0),
    ]


def test_infinite_stream_gets_interim_answer(photo_gallery, monkeypatch):
    monkeypatch.setattr(
        "sparseface.vision.networks.extract_cohort_crops",
        lambda _: pytest.fail("the stored cohort was recomputed"),
    )
    frame = make_group_photo(*get_image_paths("Ada", 5), None)
    (first,) = islice(photo_gallery.watch((frame for _ in count()), fps=10), 1)
    assert (first.name, first.final, first.start) == ("Ada", False, 0.0)
    *_, last = photo_gallery.watch([frame] * 3, false_accept_rate=0.04)
    assert last.threshold == pytest.approx(photo_gallery.identify(frame).threshold, rel=0.01)


def test_stream_names_person_enrolled_after_it_started(tmp_path, models_directory):
    gallery = Gallery(tmp_path / "gallery", models=models_directory)
    answers = gallery.watch([make_group_photo(*get_image_paths("Ada", 5))] * 12, fps=10)
    assert next(answers).reason is Reason.EMPTY_GALLERY
    gallery.enroll("Ada", get_image_paths("Ada", 1, 2, 5))
    assert [answer.name for answer in answers] == ["Ada"]


def test_aligned_gallery_rejects_video(gallery):
    with pytest.raises(InputError, match="aligned crops"):
        next(gallery.watch([make_group_photo(None)]))


def test_rate_is_validated_for_interim_answers_before_first_frame(photo_gallery):
    with pytest.raises(InputError, match=r"minimum of 0\.004"):
        photo_gallery.watch([], false_accept_rate=0.001)


@pytest.mark.parametrize("time", [None, float("nan"), "noon"])
def test_frame_time_must_be_a_number(photo_gallery, time):
    with pytest.raises(InputError, match=r"frame 0: .*time"):
        list(photo_gallery.watch([(time, make_group_photo(None))] * 2))
