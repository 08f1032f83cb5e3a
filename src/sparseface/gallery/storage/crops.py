"""Encoding and hashing of face crops."""

import hashlib
import io

import numpy as np
from PIL import Image

from sparseface.utils.typing import UInt8Array


def encode_png(crop: UInt8Array) -> bytes:
    """Encode a grayscale or RGB crop as a PNG file."""
    buffer = io.BytesIO()
    Image.fromarray(crop).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def decode_png(png: bytes) -> UInt8Array:
    """Decode the output of `encode_png`."""
    return np.asarray(Image.open(io.BytesIO(png), formats=["PNG"]))


def compute_pixel_digest(crop: UInt8Array) -> bytes:
    """Hash the size and pixels of a crop into 16 bytes. The hash is part of the file format."""
    size_prefix = "{}x{}:".format(*crop.shape[:2]).encode()
    return hashlib.sha256(size_prefix + crop.tobytes()).digest()[:16]


def decode_verified_png(png: bytes | None, pixel_digest: bytes) -> UInt8Array | None:
    """Decode a stored crop. Returns None unless its pixels match `pixel_digest`."""
    try:
        crop = decode_png(png or b"")
    except OSError, SyntaxError, ValueError:  # What Pillow raises for a damaged PNG file.
        return None
    return crop if compute_pixel_digest(crop) == pixel_digest else None
