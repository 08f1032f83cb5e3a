"""JPEG files in memory: encoding, decoding and the recovery of a missing end-of-image marker."""

import io
import re

import numpy as np
from PIL import Image, JpegImagePlugin

from sparseface.utils.typing import UInt8Array

_END_OF_IMAGE = b"\xff\xd9"
# Any marker except a stuffed byte, a restart marker or fill.
_MARKER_PATTERN = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
# Huffman tables, start of scan, quantization tables and restart interval.
_MARKERS_BETWEEN_SCANS = b"\xc4\xda\xdb\xdd"


def encode_jpeg(image: Image.Image | UInt8Array, quality: int = 90) -> bytes:
    """Encode a grayscale or RGB image as a JPEG file."""
    buffer = io.BytesIO()
    image = image if isinstance(image, Image.Image) else Image.fromarray(image)
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def decode_jpeg(content: bytes) -> UInt8Array:
    """Decode the output of `encode_jpeg`."""
    return np.asarray(Image.open(io.BytesIO(content), formats=["JPEG"]))


def restore_end_marker(content: bytes) -> bytes | None:
    """Return the JPEG with an end marker in place of any trailer, or None if it is truncated."""
    file = io.BytesIO(content)
    is_progressive = "progressive" in JpegImagePlugin.JpegImageFile(file).info
    position = file.tell()  # Parsing stops at the first scan's data.
    while match := _MARKER_PATTERN.search(content, position):
        if not is_progressive or match[0][1] not in _MARKERS_BETWEEN_SCANS:
            content = content[: match.start()]
            break
        position = match.end() + int.from_bytes(content[match.end() : match.end() + 2])
    # libjpeg decodes truncated data too. Padding changes its result only if data is missing.
    restored, padded = content + _END_OF_IMAGE, content + b"\x55" * 64 + _END_OF_IMAGE
    return restored if _decode_thumbnail(restored) == _decode_thumbnail(padded) else None


def _decode_thumbnail(content: bytes) -> bytes:
    with JpegImagePlugin.JpegImageFile(io.BytesIO(content)) as image:
        image.draft(None, (1, 1))
        return image.tobytes()
