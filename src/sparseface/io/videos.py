"""Video decoding to a stream of upright frames, tolerating damaged packets."""

import io
import os
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast
lazy from concurrent.futures import CancelledError

lazy import av

from sparseface.errors import InputError, TooLargeError
from sparseface.io.images import DecodedImage
from sparseface.io.memory import reserve_memory
from sparseface.io.video_frames import FrameConverter
from sparseface.reasons import Reason, ReasonDetails
from sparseface.utils.typing import StrPath

type VideoSource = StrPath | bytes | BinaryIO
type WarningCallback = Callable[[Reason, ReasonDetails], None]

MAX_FRAME_PIXELS = 8192 * 4352  # The highest level of H.264 and HEVC.
# Without the allowlist FFmpeg follows playlists, under any suffix, to other files or to URLs.
CONTAINER_FORMATS = "mov,matroska,avi,asf,flv,ogg,mpeg,mpegts,mpegvideo,mxf,dv,gif"
# It allows for the padding that decoders add to the width.
DECODER_OPTIONS = {"max_pixels": str(MAX_FRAME_PIXELS + 2**20)}

# Above this size, reference frames count against the decoding memory limit.
_LARGE_FRAME_PIXELS = 4096 * 2304
_DECODER_BYTES_PER_PIXEL = 24
_TRUNCATION_TOLERANCE_SECONDS = 0.5


@dataclass(frozen=True)
class Frame:
    """A video frame whose conversion to RGB is deferred.

    Attributes
    ----------
    time : float
        Presentation time in seconds.
    get_image : callable
        Returns the frame as a `DecodedImage`.
    """

    time: float
    get_image: Callable[[], DecodedImage]


def read_video(
    video: VideoSource,
    *,
    name: str | None = None,
    on_warning: WarningCallback | None = None,
    cancel: threading.Event | None = None,
) -> Generator[Frame]:
    """Decode a video as a player displays it.

    Parameters
    ----------
    video : path-like, bytes or binary file
        The video.
    name : str, optional
        Name of the video in error messages. Defaults to its path.
    on_warning : callable, optional
        Called after the last frame with `Reason.VIDEO_TRUNCATED` or
        `Reason.VIDEO_PACKETS_SKIPPED`, and the details, if part of the video was unreadable.
    cancel : threading.Event, optional
        When it is set, `concurrent.futures.CancelledError` is raised at the next frame.

    Returns
    -------
    generator of Frame
    """
    with _open_video(video, name) as decoder:
        for frame in decoder.decode_frames(on_warning):
            if cancel and cancel.is_set():
                raise CancelledError
            yield frame


def read_video_frame(video: VideoSource, time: float, *, name: str | None = None) -> DecodedImage:
    """Return the first frame of `read_video` at or after `time` seconds, or else the last one."""
    with _open_video(video, name) as decoder:
        decoder.seek_keyframe(time)
        for frame in decoder.decode_frames():
            if frame.time >= time - 1e-3:
                break
        return frame.get_image()


def read_video_duration(video: VideoSource, *, name: str | None = None) -> float | None:
    """Return the duration in seconds, or None if the container does not declare it."""
    with _open_video(video, name) as decoder:
        return decoder.declared_duration or None


class VideoDecoder:
    """Decodes the main video stream of an open container."""

    def __init__(self, container: av.container.InputContainer, name: str) -> None:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.cctx is None:
            raise InputError(f"{name}: not a video: it has no video stream, or is truncated")
        self._container, self._stream, self._name = container, stream, name
        self._check_frame_size()
        self.pixel_count = stream.cctx.width * stream.cctx.height
        stream.cctx.options = {**DECODER_OPTIONS}
        # Frame threading allocates frames per thread.
        stream.cctx.thread_type = "SLICE" if self.pixel_count > _LARGE_FRAME_PIXELS else "AUTO"
        self._converter = FrameConverter(stream, name)
        self._start_time = (container.start_time or 0) / av.time_base
        self._frame_interval = 1 / float(stream.guessed_rate or 30)
        self._demuxed_seconds = 0.0
        self._skipped_packet_count = 0

    @property
    def declared_duration(self) -> float:
        """Seconds according to the header, or 0."""
        stream = self._stream
        if self._container.format.name == "avi" and stream.frames and stream.time_base:
            # FFmpeg scales the duration of a truncated AVI file by its size.
            return float(stream.frames * stream.time_base)
        return (self._container.duration or 0) / av.time_base

    def seek_keyframe(self, time: float) -> None:
        """Move to a keyframe at or before `time` seconds."""
        # MPEG streams have no index, so a seek lands between keyframes.
        margin = 10 if self._container.format.name.startswith("mpeg") else 0
        time = min(time, self.declared_duration)
        if time > margin:
            self._container.seek(int((self._start_time + time - margin) * av.time_base))

    def decode_frames(self, on_warning: WarningCallback | None = None) -> Iterator[Frame]:
        """Yield every decodable frame. Raises `InputError` if there is none."""
        time = None
        for frame in self._decode_packets():
            self._converter.read_display_matrix(frame)
            if frame.time is not None:
                time = max(0.0, frame.time - self._start_time)
            else:
                time = 0.0 if time is None else time + self._frame_interval
            yield Frame(time, partial(self._converter.convert_frame, frame))
        if time is None:
            raise InputError(f"{self._name}: not a video with a decodable frame")
        if on_warning:
            self._report_damage(on_warning, time + self._frame_interval)

    def _decode_packets(self) -> Iterator[av.VideoFrame]:
        for packet in self._demux_packets():
            try:
                yield from self._stream.decode(packet)
            except av.FFmpegError:
                self._check_frame_size()
                self._skipped_packet_count += 1

    def _demux_packets(self) -> Iterator[av.Packet[av.VideoStream] | None]:
        """Yield the video packets, and finally None to flush the decoder."""
        try:
            for packet in self._container.demux():
                # The declared duration is that of the longest stream, which may be the audio.
                if (timestamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    end_time = float((timestamp + (packet.duration or 0)) * packet.time_base)
                    self._demuxed_seconds = max(self._demuxed_seconds, end_time - self._start_time)
                # Theora repeats a frame with an empty packet, which FFmpeg rejects.
                if packet.stream is self._stream and packet.size:
                    yield cast("av.Packet[av.VideoStream]", packet)
        except av.InvalidDataError, EOFError:
            self._skipped_packet_count += 1
        yield None

    def _report_damage(self, on_warning: WarningCallback, decoded_seconds: float) -> None:
        expected_seconds = self.declared_duration
        # Some containers declare the end time instead of the duration.
        end_time = self._demuxed_seconds + max(0, self._start_time)
        if end_time < expected_seconds - _TRUNCATION_TOLERANCE_SECONDS:
            seconds = {"decoded_seconds": decoded_seconds, "expected_seconds": expected_seconds}
            on_warning(
                Reason.VIDEO_TRUNCATED, {key: round(value, 2) for key, value in seconds.items()}
            )
        elif self._skipped_packet_count:
            on_warning(Reason.VIDEO_PACKETS_SKIPPED, {"packet_count": self._skipped_packet_count})

    def _check_frame_size(self) -> None:
        if self._stream.cctx.width * self._stream.cctx.height > MAX_FRAME_PIXELS:
            raise TooLargeError(
                f"{self._name}: its frames are larger than the limit of "
                f"{MAX_FRAME_PIXELS // 10**6} megapixels"
            )


@contextmanager
def _open_video(video: VideoSource, name: str | None) -> Iterator[VideoDecoder]:
    name = name or (os.fspath(video) if isinstance(video, str | os.PathLike) else "video")
    options = {"format_whitelist": CONTAINER_FORMATS, "protocol_whitelist": "none"}
    try:
        with ExitStack() as stack:
            if isinstance(video, bytes):
                video = io.BytesIO(video)
            elif isinstance(video, str | os.PathLike):  # FFmpeg would parse "12:30.mp4" as a URL.
                video = stack.enter_context(Path(video).open("rb"))
            container = stack.enter_context(av.open(video, "r", options=options | DECODER_OPTIONS))
            decoder = VideoDecoder(container, name)
            if decoder.pixel_count > _LARGE_FRAME_PIXELS:
                stack.enter_context(reserve_memory(_DECODER_BYTES_PER_PIXEL * decoder.pixel_count))
            yield decoder
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{name}: {error.strerror}") from error
    except MemoryError as error:
        raise TooLargeError(f"{name}: not enough memory to decode the video") from error
    except (av.FFmpegError, OSError, EOFError, ValueError, IndexError) as error:
        raise InputError(f"{name}: not a video in a known format, or a damaged one") from error
