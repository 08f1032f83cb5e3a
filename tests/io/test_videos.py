import io
import threading
from concurrent.futures import CancelledError
from pathlib import Path

import av
import numpy as np
import pytest

from sparseface.errors import InputError, TooLargeError
from sparseface.io.directories import list_media
from sparseface.io.videos import DECODER_OPTIONS, read_video, read_video_duration, read_video_frame
from sparseface.reasons import Reason
from tests.support.media_files import encode_video

PATTERN = np.zeros((48, 64, 3), np.uint8)
PATTERN[:16, :32] = 255, 40, 40
NOISE_FRAMES = np.random.default_rng(0).integers(0, 256, (40, 48, 64, 3), np.uint8)


def read_with_warnings(video):
    warnings = {}
    return list(read_video(video, on_warning=warnings.__setitem__)), warnings


def list_packet_spans(content):
    with av.open(io.BytesIO(content)) as container:
        return [
            slice(packet.pos, packet.pos + packet.size)
            for packet in container.demux()
            if packet.size
        ]


@pytest.mark.parametrize("hflip", [False, True])
@pytest.mark.parametrize("quarter_turns", range(4))
def test_display_matrix_is_applied(quarter_turns, hflip):
    stored = np.rot90(PATTERN[:, ::-1] if hflip else PATTERN, -quarter_turns)
    image = next(read_video(encode_video([stored] * 2, 90 * quarter_turns, hflip))).get_image()
    assert image.original_size == (64, 48)
    assert np.abs(image.pixels.astype(int) - PATTERN).mean() < 4


def test_frame_times_and_duration_are_in_seconds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file_name = "день 12:30.MP4"
    (tmp_path / file_name).write_bytes(encode_video([PATTERN] * 5))
    assert [frame.time for frame in read_video(file_name)] == pytest.approx(np.arange(5) / 10)
    assert read_video_duration(file_name) == pytest.approx(0.5)


@pytest.mark.parametrize("content", [b"", b"some text", encode_video([PATTERN] * 5)[:500]], ids=len)
def test_corrupt_video_error_names_the_file(tmp_path, content):
    (tmp_path / "party.mp4").write_bytes(content)
    with pytest.raises(InputError, match=r"party\.mp4: not a video"):
        list(read_video(tmp_path / "party.mp4"))


def test_missing_video_error_names_the_file(tmp_path):
    with pytest.raises(InputError, match=r"party\.mp4: No such file"):
        list(read_video(tmp_path / "party.mp4"))


def test_playlist_is_not_followed_to_other_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.mp4").write_bytes(encode_video([PATTERN] * 5))
    with pytest.raises(InputError, match="not a video"):
        list(read_video(b"ffconcat version 1.0\nfile private.mp4\n"))


@pytest.mark.parametrize(
    ("suffix", "container_format"),
    [
        ("VOB", "vob"),
        ("mod", "vob"),
        ("m2t", "mpegts"),
        ("ts", "mpegts"),
        ("m2v", "mpeg2video"),
        ("mxf", "mxf"),
    ],
)
def test_camcorder_video_is_listed_and_decoded(tmp_path, suffix, container_format):
    path = tmp_path / f"video.{suffix}"
    path.write_bytes(
        encode_video(NOISE_FRAMES, codec="mpeg2video", container_format=container_format, fps=25)
    )
    assert list(list_media(tmp_path)) == [path]
    frames, warnings = read_with_warnings(path)
    assert (len(frames), warnings) == (40, {})


@pytest.mark.parametrize("container_format", ["matroska", "avi", "mp4"])
def test_truncated_video_is_decoded_with_a_warning(tmp_path, container_format):
    path = tmp_path / "video"
    options = {"movflags": "faststart"} if container_format == "mp4" else {}
    with (
        av.open(io.BytesIO(encode_video(NOISE_FRAMES))) as source,
        av.open(path, "w", container_format, options) as output,
    ):
        stream = output.add_stream("mpeg4", rate=10)
        stream.cctx.width, stream.cctx.height = 64, 48
        for frame in [*source.decode(video=0), None]:
            output.mux(stream.encode(frame))
    assert read_with_warnings(path)[1] == {}

    frames, warnings = read_with_warnings(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert 5 < len(frames) < 35
    assert warnings == {
        Reason.VIDEO_TRUNCATED: {
            "decoded_seconds": pytest.approx(len(frames) / 10, abs=0.2),
            "expected_seconds": pytest.approx(4, abs=0.2),
        }
    }


def test_audio_longer_than_the_video_is_not_truncation():
    file = io.BytesIO()
    with av.open(file, "w", "matroska") as container:
        video = container.add_stream("mpeg4", rate=10)
        audio = container.add_stream("pcm_s16le", 8000)
        video.cctx.width, video.cctx.height = 64, 48
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 48_000), np.int16))
        silence.sample_rate, silence.pts = 8000, 0
        for stream, frame in (video, av.VideoFrame.from_ndarray(PATTERN)), (audio, silence):
            container.mux(stream.encode(frame) + stream.encode())
    assert read_video_duration(file.getvalue()) > 2
    assert read_with_warnings(file.getvalue())[1] == {}


def test_corrupt_packet_is_skipped_with_a_warning():
    content = bytearray(encode_video(NOISE_FRAMES, codec="libx264", g="10", bf="0"))
    span = list_packet_spans(content)[25]
    content[span] = bytes(span.stop - span.start)
    frames, warnings = read_with_warnings(bytes(content))
    assert (len(frames), frames[-1].time) == (39, pytest.approx(3.9))
    assert warnings == {Reason.VIDEO_PACKETS_SKIPPED: {"packet_count": 1}}


def test_theora_empty_packets_are_not_errors():
    # Three seconds of two flat colors, in which libtheora repeats frames with empty packets.
    frames, warnings = read_with_warnings(Path(__file__).with_name("static.ogv"))
    assert (frames[-1].time > 1.4, warnings) == (True, {})
    assert (
        frames[0].get_image().pixels[..., 0].mean()
        > 200
        > frames[-1].get_image().pixels[..., 0].mean()
    )


def test_stream_that_grows_past_the_pixel_limit_is_not_decoded(monkeypatch):
    monkeypatch.setattr("sparseface.io.videos.MAX_FRAME_PIXELS", 10_000)
    monkeypatch.setitem(DECODER_OPTIONS, "max_pixels", "10000")
    small, large = (
        encode_video([frame] * count, codec="libx264", container_format="mpegts")
        for frame, count in ((PATTERN, 100), (np.zeros((480, 640, 3), np.uint8), 5))
    )
    with pytest.raises(TooLargeError, match="video: its frames are larger than the limit"):
        list(read_video(large))
    sizes = set()
    with pytest.raises(TooLargeError):
        sizes.update(frame.get_image().original_size for frame in read_video(small + large))
    assert sizes == {(64, 48)}


def test_cancellation_stops_decoding_at_the_next_frame():
    cancel = threading.Event()
    frames = read_video(encode_video(NOISE_FRAMES), cancel=cancel)
    next(frames)
    cancel.set()
    with pytest.raises(CancelledError):
        next(frames)


@pytest.mark.parametrize("container_format", ["mp4", "matroska", "mpegts"])
def test_seeking_returns_the_sequentially_decoded_frame(container_format):
    content = encode_video(
        NOISE_FRAMES, codec="libx264", container_format=container_format, fps=2, g="8"
    )
    frames = list(read_video(content))
    for index, time in (0, 0), (13, frames[13].time), (29, frames[29].time), (39, 99):
        expected = frames[index].get_image().pixels
        np.testing.assert_array_equal(read_video_frame(content, time).pixels, expected)
