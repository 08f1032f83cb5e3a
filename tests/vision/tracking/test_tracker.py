import gc
import itertools

import numpy as np
import pytest
from PIL import Image

from sparseface.io.videos import read_video
from sparseface.vision.faces import Face
from sparseface.vision.tracking.tracker import track_faces
from tests.support.media_files import encode_video
from tests.support.scenes import compose_scene, load_head

FPS = 10
BACKGROUND = Image.linear_gradient("L").resize((400, 160)).convert("RGB")
HEADS = [load_head(identity).resize((77, 94)) for identity in range(2, 8)]


def draw_frame(left_by_identity, background=BACKGROUND):
    """Later identities occlude earlier ones."""
    placements = [(HEADS[identity], (left, 30)) for identity, left in left_by_identity.items()]
    return compose_scene(background.size, placements, background)


@pytest.fixture(scope="module")
def track_summarizer(networks, reference_faces):
    """A function from frames to sorted (identities among the views, start, end) per track."""
    templates = np.array([face.embedding for face in reference_faces])

    def summarize_tracks(frames, **options):
        return sorted(
            (
                "".join(
                    sorted({str(np.argmax(templates @ view.embedding)) for view in track.views})
                ),
                track.start,
                track.end,
            )
            for track in track_faces(frames, networks, fps=FPS, **options)
        )

    return summarize_tracks


def approximate_time(seconds):
    return pytest.approx(seconds, abs=0.45)


def test_crossing_faces_keep_their_tracks(track_summarizer):
    frames = (draw_frame({0: 10 + 10 * index, 1: 310 - 10 * index}) for index in range(31))
    assert track_summarizer(frames) == [("0", 0, 3), ("1", 0, 3)]


def test_tracks_start_and_end_independently(track_summarizer):
    layouts = [{0: 20}] * 10 + [{0: 20, 1: 250}] * 10 + [{1: 250}] * 20
    expected = [("0", 0, 1.9), ("1", approximate_time(1), 3.9)]
    assert track_summarizer(map(draw_frame, layouts)) == expected


def test_identity_switch_at_one_position_splits_the_track(track_summarizer):
    frames = (draw_frame({index // 8: 150}) for index in range(48))
    assert track_summarizer(frames) == [
        (str(identity), approximate_time(0.8 * identity), approximate_time(0.8 * identity + 0.7))
        for identity in range(6)
    ]


def test_similar_impostor_does_not_continue_a_track(networks):
    heads = [load_head(0)] * 5 + [load_head(1)] * 5  # In the top 2% of MobileFaceNet's impostors.
    frames = [compose_scene((400, 160), [(head, (150, 30))], BACKGROUND) for head in heads]
    assert [track.start for track in track_faces(frames, networks, fps=FPS)] == [0, 0.5]


def test_dissolve_splits_the_track(track_summarizer):
    before, after = draw_frame({0: 150}), draw_frame({1: 150})
    frames = (Image.blend(before, after, np.clip((index - 20) / 15, 0, 1)) for index in range(60))
    first, second = track_summarizer(frames)
    assert (first[:2], second[::2]) == (("0", 0), ("1", 5.9))
    assert 1.5 < first[2] < second[1] < 5


def test_shot_boundary_ends_a_track_but_brief_occlusion_does_not(track_summarizer):
    first_shot = [draw_frame({} if 8 <= index < 15 else {0: 150}) for index in range(20)]
    second_shot = [draw_frame({0: 150}, BACKGROUND.rotate(180))] * 10
    assert track_summarizer(first_shot + second_shot) == [("0", 0, 1.9), ("0", 2, 2.9)]


def test_dark_frames_are_not_shot_boundaries(networks, monkeypatch):
    widths, detect = [], networks.detect
    monkeypatch.setattr(
        networks, "detect", lambda pixels: widths.append(pixels.shape[1]) or detect(pixels)
    )
    noise = np.random.default_rng(0).integers(2, 7, (30, 160, 400), np.uint8)
    assert not list(track_faces(noise, networks, fps=FPS))
    assert widths.count(400) <= 10


def test_frames_may_be_arrays_with_timestamps(track_summarizer):
    bgr = np.asarray(draw_frame({2: 100}))[..., ::-1]
    assert track_summarizer([(100.0, bgr), (101.0, bgr)], channels="bgr") == [("2", 100, 101)]
    assert track_summarizer([draw_frame({2: 100})]) == [("2", 0, 0)]
    assert track_summarizer([]) == []


def test_face_in_one_long_frame_has_a_track(track_summarizer):
    slides = [(0.0, draw_frame({0: 50})), (3.0, draw_frame({1: 250}, BACKGROUND.rotate(180)))]
    assert track_summarizer(slides) == [("0", 0, 0), ("1", 3, 3)]


def test_rotated_video_gives_upright_boxes(networks):
    stored = np.rot90(np.asarray(draw_frame({3: 300})), -1)
    (track,) = track_faces(read_video(encode_video([stored] * 5, 90)), networks, embed=False)
    assert 295 < track.box[0] < 330
    assert track.views[0].embedding is None


def test_interim_results_of_an_infinite_stream_split_the_fpir(networks):
    def generate_frames():  # The face grows, so that its views keep improving, and then leaves.
        for index in itertools.count():
            zoom = 0.6 + index / 200
            frame = draw_frame({0: 20} if index < 100 else {})
            yield frame.resize((240, 160), box=(0, 0, 144 / zoom, 96 / zoom))

    tracks = []
    for track in track_faces(generate_frames(), networks, fps=FPS, interim=True):
        tracks.append(track)
        if track.is_final:
            break
    assert len(tracks) > 2
    assert tracks[0].end < 1
    assert {track.id for track in tracks} == {0}
    assert sum(track.fpir_fraction for track in tracks) <= 1


def test_memory_does_not_grow_with_duration(networks):
    face_counts = []

    def generate_frames():
        for index in range(100):
            if index in (39, 99):
                face_counts.append(sum(type(item) is Face for item in gc.get_objects()))
            yield draw_frame({0: 100 + index % 20, 1 + index // 20 % 5: 280})

    assert sum(1 for _ in track_faces(generate_frames(), networks, fps=FPS, embed=False)) >= 2
    assert face_counts[1] <= face_counts[0] + 6


# Model-labelled. Per shot: an interval in seconds, and the number of main faces throughout it.
SHOTS_BY_VIDEO = {
    "head-pose-face-detection-female.mp4": [(0.1, 1.8, 1)],
    "head-pose-face-detection-female-and-male.mp4": [(0.1, 4.5, 2)],
    "WolfgangLanger_Pexels.mp4": [(0.1, 19.5, 1)],
    "david.webm": [(3.0, 30.5, 1)],
    "noface_face.mov": [(4.1, 6.2, 1)],
    "short_hamilton_clip.mp4": [(0.9, 1.4, 2), (1.6, 3.4, 1), (3.7, 7.8, 1), (8.0, 9.9, 4)],
}


@pytest.mark.parametrize("name", SHOTS_BY_VIDEO)
def test_real_video_gives_one_track_per_main_face_and_shot(shared_directory, dlib_networks, name):
    shots = SHOTS_BY_VIDEO[name]
    tracks = track_faces(read_video(shared_directory / "data/video" / name), dlib_networks)
    usable_tracks = [track for track in tracks if not track.views[0].quality_failure]
    for start, end, face_count in shots:
        spanning = [track for track in usable_tracks if track.start <= start and end <= track.end]
        assert len(spanning) == face_count
        assert all(track.start > start - 0.7 and track.end < end + 0.3 for track in spanning)
    # The last shot of the stage performance also has background faces.
    assert sum(track.start < 8 for track in usable_tracks) == sum(shot[2] for shot in shots)
