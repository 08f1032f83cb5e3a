"""Frame sources for live identification: a camera, a network stream or a video file."""

import os
import queue
import threading
import time
from collections.abc import Generator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

lazy import av
lazy import cv2

from sparseface.errors import InputError
from sparseface.io.images import read_image
from sparseface.io.video_frames import MAX_FRAME_SIDE
from sparseface.io.videos import (
    CONTAINER_FORMATS,
    DECODER_OPTIONS,
    Frame,
    VideoDecoder,
    WarningCallback,
    read_video,
)
from sparseface.utils.typing import StrPath

URL_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "udp", "tcp", "srt")
STREAM_TIMEOUT_SECONDS = 10

# No `file` protocol, so that a remote playlist cannot name local files.
_STREAM_OPTIONS = {
    "format_whitelist": f"{CONTAINER_FORMATS},rtsp,sdp,rtp,hls,mpjpeg,mjpeg,live_flv,h264,hevc",
    "protocol_whitelist": ",".join([*URL_SCHEMES, "rtp", "tls", "crypto"]),
    "tls_verify": "1",
}
_BUFFERED_FRAME_COUNT = 8


def open_frame_source(
    source: int | StrPath, *, on_warning: WarningCallback | None = None
) -> Generator[Frame]:
    """Open a camera, a network stream or a video file.

    Parameters
    ----------
    source : int, str or path-like
        A camera index, a URL with one of `URL_SCHEMES`, or a path. A string of digits is a camera
        index unless a file has that name.
    on_warning : callable, optional
        As in `read_video`.

    Returns
    -------
    generator of Frame
        Frames timed in seconds from the start. Closing it releases the source.
    """
    if isinstance(source, str) and not Path(source).exists():
        if source.isdecimal():
            return _read_camera(int(source))
        if "://" in source:
            return _buffer_frames(_read_url(source, on_warning))
    if isinstance(source, int):
        return _read_camera(source)
    return read_video(os.fspath(source), on_warning=on_warning)


def get_frame_source_name(source: int | StrPath) -> str:
    """Return a name for messages. That of a URL omits its credentials, path and query."""
    if isinstance(source, str) and "://" in source:
        scheme, _, address = source.partition("://")
        authority = address.partition("/")[0].partition("?")[0]
        # A later "@" ends a password that has a slash, or is inside a secret in the path or query.
        if "@" in address.removeprefix(authority):
            return f"{scheme} stream"
        return f"{scheme}://{authority.rpartition('@')[2]}"
    return f"camera {source}" if isinstance(source, int) else os.fspath(source)


def _read_camera(index: int) -> Generator[Frame]:
    name = get_frame_source_name(index)
    log_level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        # OpenCV encodes a backend in the hundreds of the index.
        capture = cv2.VideoCapture(index) if 0 <= index < 100 else cv2.VideoCapture()
    finally:
        cv2.utils.logging.setLogLevel(log_level)
    try:
        if not capture.isOpened():
            raise InputError(f"{name}: cannot be opened; it is missing, in use or not permitted")
        start_time = time.monotonic()
        while (result := capture.read())[0]:
            yield Frame(
                time.monotonic() - start_time,
                partial(read_image, result[1], channels="bgr", name=name, max_side=MAX_FRAME_SIDE),
            )
        raise InputError(f"{name}: stopped delivering frames")
    finally:
        capture.release()


def _read_url(url: str, on_warning: WarningCallback | None) -> Generator[Frame]:
    name = get_frame_source_name(url)
    if url.partition("://")[0] not in URL_SCHEMES:
        raise InputError(f"{name}: the URL scheme must be one of {', '.join(URL_SCHEMES)}")
    options = _STREAM_OPTIONS | DECODER_OPTIONS
    try:
        with av.open(url, "r", options=options, timeout=STREAM_TIMEOUT_SECONDS) as container:
            yield from VideoDecoder(container, name).decode_frames(on_warning)
    except av.FFmpegError as error:  # Not chained, because its message has the whole URL.
        is_timeout = isinstance(error, av.ExitError)
        cause = f"no data for {STREAM_TIMEOUT_SECONDS} s" if is_timeout else error.strerror
        raise InputError(f"{name}: cannot read the stream: {cause}") from None


def _buffer_frames(frames: Generator[Frame]) -> Generator[Frame]:
    """Read `frames` on a thread, because a blocked network read cannot be interrupted by Ctrl-C."""
    buffer: queue.Queue[Frame | Exception] = queue.Queue(_BUFFERED_FRAME_COUNT)

    def fill_buffer() -> None:
        with suppress(queue.ShutDown), closing(frames):
            try:
                for frame in frames:
                    buffer.put(frame)
            except Exception as error:
                buffer.put(error)
        buffer.shutdown()

    threading.Thread(target=fill_buffer, daemon=True).start()
    try:
        with suppress(queue.ShutDown):
            while not isinstance(item := buffer.get(), Exception):
                yield item
            raise item
    finally:
        buffer.shutdown(immediate=True)
