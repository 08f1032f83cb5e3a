import http.server
import threading

import numpy as np
import pytest

from sparseface.errors import InputError
from sparseface.io.streams import get_frame_source_name, open_frame_source
from tests.support.media_files import encode_video

RED_FRAME = np.full((48, 64, 3), (200, 30, 30), np.uint8)
VIDEO = encode_video([RED_FRAME] * 30, container_format="matroska")


class MockCamera:
    """Replaces `cv2.VideoCapture`. Camera 1 delivers three frames."""

    def __init__(self, index):
        self.frames = [RED_FRAME[..., ::-1]] * 3 if index == 1 else None
        self.is_released = False

    def isOpened(self):
        return self.frames is not None

    def read(self):
        return (True, self.frames.pop()) if self.frames else (False, None)

    def release(self):
        self.is_released = True


@pytest.fixture
def cameras(monkeypatch):
    cameras = []
    monkeypatch.setattr(
        "cv2.VideoCapture", lambda index: cameras.append(MockCamera(index)) or cameras[-1]
    )
    return cameras


@pytest.fixture(scope="module")
def server_address(tmp_path_factory):
    """Serves a video, a playlist that names a local file, and a stalled stream."""
    private_path = tmp_path_factory.mktemp("private") / "private.ts"
    private_path.write_bytes(encode_video([RED_FRAME] * 30, container_format="mpegts"))
    playlist = (
        f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nfile:{private_path}\n#EXT-X-ENDLIST\n"
    )
    content_by_path = {"/video": VIDEO, "/list.m3u8": playlist.encode()}
    is_stopping = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/stalled":
                is_stopping.wait()
                return
            content = content_by_path.get(self.path, b"")
            self.send_response(200 if content else 404)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"127.0.0.1:{server.server_port}"
        is_stopping.set()
        server.shutdown()


@pytest.fixture(autouse=True)
def direct_connections(monkeypatch):
    monkeypatch.delenv("http_proxy", raising=False)


def test_camera_frames_are_rgb_and_closing_releases_the_camera(cameras):
    frames = open_frame_source("1")
    first, second = next(frames), next(frames)
    assert 0 <= first.time <= second.time < 10
    np.testing.assert_array_equal(first.get_image().pixels, RED_FRAME)
    frames.close()
    assert cameras[0].is_released


@pytest.mark.parametrize(("index", "cause"), [(0, "cannot be opened"), (1, "stopped delivering")])
def test_missing_or_disconnected_camera_is_an_error(cameras, index, cause):
    with pytest.raises(InputError, match=f"camera {index}: {cause}"):
        list(open_frame_source(index))


def test_existing_file_takes_precedence_over_a_camera_index(cameras, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1").write_bytes(VIDEO)
    assert len(list(open_frame_source("1"))) == 30
    assert not cameras


def test_url_is_streamed(server_address):
    frames = list(open_frame_source(f"http://{server_address}/video"))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(30) / 10)
    assert np.abs(frames[-1].get_image().pixels.astype(int) - RED_FRAME).max() < 5


def test_stream_error_has_the_cause_but_no_credentials(server_address):
    with pytest.raises(InputError, match=f"^http://{server_address}: .*404") as raised:
        list(open_frame_source(f"http://admin:secret@{server_address}/missing?key=secret"))
    assert "secret" not in str(raised.value)


def test_stalled_stream_times_out(server_address, monkeypatch):
    monkeypatch.setattr("sparseface.io.streams.STREAM_TIMEOUT_SECONDS", 0.2)
    with pytest.raises(InputError, match=r"no data for 0\.2 s"):
        list(open_frame_source(f"http://{server_address}/stalled"))


def test_stream_cannot_name_a_local_file(server_address):
    with pytest.raises(InputError, match="cannot read the stream"):
        list(open_frame_source(f"http://{server_address}/list.m3u8"))
    with pytest.raises(InputError, match="scheme must be one of"):
        list(open_frame_source("file://private.ts"))


@pytest.mark.parametrize(
    ("url", "expected_name"),
    [
        ("rtsp://admin:top@secret@camera:554/live", "rtsp://camera:554"),
        ("rtsp://admin:top/secret@camera/live", "rtsp stream"),
        ("rtsp://camera/live?password=top@secret", "rtsp stream"),
    ],
)
def test_source_name_has_no_part_of_a_password(url, expected_name):
    assert get_frame_source_name(url) == expected_name
