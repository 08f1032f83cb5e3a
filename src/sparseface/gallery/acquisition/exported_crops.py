"""Aligned crops that `find` exports, marked so that enrollment needs no second detection."""

import io
import os

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from sparseface.gallery.acquisition.inputs import Upload
from sparseface.utils.typing import UInt8Array
from sparseface.vision.faces import CROP_SIZE

MARKER_KEY, MARKER_VALUE = "sparseface", "aligned crop"


def encode_exported_crop(crop: UInt8Array) -> bytes:
    """Encode an aligned crop as a marked PNG file."""
    buffer, metadata = io.BytesIO(), PngInfo()
    metadata.add_text(MARKER_KEY, MARKER_VALUE)
    Image.fromarray(crop).save(buffer, "PNG", compress_level=1, pnginfo=metadata)
    return buffer.getvalue()


def read_exported_crop(upload: Upload) -> UInt8Array | None:
    """Return the pixels if `upload` is a marked crop of the network's size, otherwise None."""
    data = upload.data
    if not upload.name.lower().endswith(".png") or not isinstance(data, str | bytes | os.PathLike):
        return None
    try:
        with Image.open(
            io.BytesIO(data) if isinstance(data, bytes) else data, formats=["PNG"]
        ) as png:
            is_crop = (png.mode, png.size) == ("RGB", (CROP_SIZE, CROP_SIZE))
            return np.asarray(png) if is_crop and png.info.get(MARKER_KEY) == MARKER_VALUE else None
    except Exception:  # The ordinary decoder reports the cause.
        return None
