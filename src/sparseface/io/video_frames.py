"""Conversion of decoded video frames to the RGB pixels that a player displays."""

from fractions import Fraction
from functools import cache

import numpy as np
lazy import av
lazy import cv2
lazy from av.filter import Graph

from sparseface.errors import InputError
from sparseface.io.images import DecodedImage
from sparseface.utils.typing import UInt8Array

MAX_FRAME_SIDE = 1920

# Code points of ITU-T H.273.
_TRANSFER_PQ = 16
_PRIMARIES_BT2020 = 9
_MATRIX_BT709 = 1
_SWSCALE_MATRICES = frozenset({0, 1, 2, 4, 5, 6, 7, 9})
# ITU-R BT.2087, which permits applying it to gamma-encoded values.
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
_REFERENCE_WHITE_NITS = 203  # ITU-R BT.2408


class FrameConverter:
    """Deinterlaces, tone-maps, scales and orients the frames of one video stream."""

    def __init__(self, stream: av.VideoStream, name: str) -> None:
        self._name = name
        self._aspect_ratio = float(stream.sample_aspect_ratio or 1)
        self._reformatter = av.video.reformatter.VideoReformatter()
        self._display_matrix: tuple[int, ...] | None = None

    def read_display_matrix(self, frame: av.VideoFrame) -> None:
        """Record the orientation of the first frame, which may be the only one that has it."""
        if self._display_matrix is None:
            matrix = frame.side_data.get("DISPLAYMATRIX")
            values = np.eye(3).ravel() if matrix is None else np.frombuffer(bytes(matrix), np.int32)
            self._display_matrix = tuple(values[[0, 1, 3, 4]].tolist())

    def convert_frame(self, frame: av.VideoFrame) -> DecodedImage:
        """Return `frame` upright, with no side longer than `MAX_FRAME_SIDE`."""
        size = max(1, round(frame.width * self._aspect_ratio)), frame.height
        scale = max(1.0, max(size) / MAX_FRAME_SIDE)
        width, height = (max(1, round(side / scale)) for side in size)
        if frame.colorspace not in _SWSCALE_MATRICES:  # Luma stays correct; hues are approximate.
            frame.colorspace = _MATRIX_BT709
        try:
            progressive = _extract_field(frame) if frame.interlaced_frame else frame
            rgb_frame = self._reformatter.reformat(progressive, width, height, "rgb24")
        except (av.FFmpegError, OSError) as error:
            raise InputError(
                f"{self._name}: cannot convert its {frame.format.name} frames to RGB"
            ) from error
        pixels: cv2.typing.MatLike = rgb_frame.to_ndarray()
        if frame.color_trc == _TRANSFER_PQ:
            pixels = cv2.LUT(pixels, _build_tone_curve())
        if frame.color_primaries == _PRIMARIES_BT2020:
            pixels = cv2.transform(pixels, _BT2020_TO_BT709)
        # The stored point (x, y) is displayed at (x_scale x + x_shear y, y_shear x + y_scale y).
        x_scale, y_shear, x_shear, y_scale = self._display_matrix or (1, 0, 0, 1)
        if abs(y_shear) > abs(x_scale):
            pixels, size = cv2.transpose(pixels), (size[1], size[0])
            x_scale, y_scale = x_shear, y_shear
        for flip_code, direction in (1, x_scale), (0, y_scale):
            if direction < 0:
                pixels = cv2.flip(pixels, flip_code)
        return DecodedImage(np.ascontiguousarray(pixels, np.uint8), size, scale)


def _extract_field(frame: av.VideoFrame) -> av.VideoFrame:
    """Return the top field. The two fields are of different instants, so motion combs a frame."""
    graph = Graph()
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
    )
    graph.link_nodes(source, graph.add("field"), graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull()


@cache
def _build_tone_curve() -> UInt8Array:
    """Map 8-bit PQ values to SDR. swscale's own mapping takes seconds to initialize per video."""
    power = np.linspace(0, 1, 256) ** (1 / 78.84375)  # The EOTF of SMPTE ST 2084.
    nits = 1e4 * ((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (
        1 / 0.1593017578
    )
    linear = nits / _REFERENCE_WHITE_NITS
    compressed = linear / np.hypot(1, linear)  # Rolls highlights off instead of clipping them.
    curve: UInt8Array = np.rint(255 * compressed ** (1 / 2.2)).astype(np.uint8)
    return curve
