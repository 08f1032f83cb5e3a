"""Conversion of decoded images and arrays to upright 8-bit pixels, in bounded memory."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from PIL import Image

from sparseface.errors import InputError
from sparseface.utils.typing import Array, UInt8Array

type ChannelOrder = Literal["rgb", "bgr"]

_PIXELS_PER_STRIP = 2**17  # Small enough to stay in the CPU cache.
# Pillow's `exif_transpose` also rewrites every other tag, and fails on mistyped ones.
_TRANSPOSE_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class Raster:
    """Decoded samples, which are converted in strips so that no full-size copy is made.

    Attributes
    ----------
    size : tuple of int
        Stored width and height.
    read_rows : callable
        Returns the rows from `top` to `bottom` as an image with 8 bits per sample.
    orientation : int
        The EXIF orientation to apply.
    """

    size: tuple[int, int]
    read_rows: Callable[[int, int], Image.Image]
    orientation: int = 1

    @classmethod
    def from_image(cls, image: Image.Image, name: str, orientation: int = 1) -> Self:
        """Wrap a Pillow image of any mode."""
        if image.mode.startswith(("I", "F")):  # Image.convert would saturate these at 255.
            return cls.from_array(np.asarray(image), None, name, orientation)

        def read_rows(top: int, bottom: int) -> Image.Image:
            is_whole = bottom - top == image.height
            return image if is_whole else image.crop((0, top, image.width, bottom))

        return cls(image.size, read_rows, orientation)

    @classmethod
    def from_array(
        cls, array: Array, channels: ChannelOrder | None, name: str, orientation: int = 1
    ) -> Self:
        """Wrap an array of shape (height, width) or (height, width, 1, 3 or 4)."""
        if array.ndim == 3 and array.shape[2] == 1:
            array = array[..., 0]
        if not array.size or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
            raise InputError(
                f"{name}: expected an array of shape (height, width) or (height, width, 3 or 4), "
                f"not {array.shape}"
            )
        if array.ndim == 3 and channels not in ("rgb", "bgr"):
            raise InputError(
                f'{name}: a color array requires channels="rgb", or channels="bgr" if from OpenCV'
            )
        mode = {(): "L", (3,): "RGB", (4,): "RGBA"}[array.shape[2:]]
        raw_mode = mode.replace("RGB", "BGR") if channels == "bgr" else mode
        gain = np.float32(255 / _infer_white_level(array, name))

        def read_rows(top: int, bottom: int) -> Image.Image:
            rows = array[top:bottom]
            if rows.dtype != np.uint8:
                rows = np.rint(rows * gain).clip(0, 255).astype(np.uint8)
            buffer = np.ascontiguousarray(rows).data
            return Image.frombytes(mode, (rows.shape[1], len(rows)), buffer, "raw", raw_mode)

        return cls((array.shape[1], array.shape[0]), read_rows, orientation)

    def convert_pixels(self, mode: Literal["L", "RGB"], reduction: int) -> UInt8Array:
        """Return the upright pixels in `mode`, averaged over squares of side `reduction`."""
        width, height = (math.ceil(side / reduction) for side in self.size)
        swaps_axes, reverses_rows = self.orientation > 4, self.orientation in (3, 4, 6, 7)
        shape = (width, height) if swaps_axes else (height, width)
        pixels = np.empty(shape if mode == "L" else (*shape, 3), np.uint8)
        strip_height = max(1, _PIXELS_PER_STRIP // (self.size[0] * reduction))
        for top in range(0, height, strip_height):
            bottom = min(top + strip_height, height)
            strip = self.read_rows(top * reduction, min(bottom * reduction, self.size[1]))
            strip = _remove_alpha(strip)
            if reduction > 1:
                strip = strip.reduce(reduction)
            if self.orientation > 1:
                strip = strip.transpose(_TRANSPOSE_BY_ORIENTATION[self.orientation])
            span = slice(height - bottom, height - top) if reverses_rows else slice(top, bottom)
            destination = pixels[:, span] if swaps_axes else pixels[span]
            destination[...] = np.asarray(strip if strip.mode == mode else strip.convert(mode))
        return pixels


def _infer_white_level(array: Array, name: str) -> int:
    """Cameras and converters store 8, 10 or 12 bits in wider samples without declaring it."""
    if array.dtype == np.uint8:
        return 255
    colors = array if array.ndim == 2 else array[..., :3]
    if array.dtype.kind not in "buif" or not 0 <= array.min() <= (peak := colors.max()) < 2**16:
        raise InputError(f"{name}: pixel values must be numbers from 0 to 1, 255 or 65535")
    return next(level for level in (1, 255, 1023, 4095, 2**16) if peak <= level * 1.001)


def _remove_alpha(image: Image.Image) -> Image.Image:
    """Return `image` in mode L or RGB."""
    if image.has_transparency_data:
        # Fully transparent pixels have arbitrary values; the others retain their contrast.
        image = image.convert("RGBA")
        opaque = Image.new("RGB", image.size, "white")
        opaque.paste(image, mask=image.getchannel("A").point([0] + [255] * 255))
        return opaque
    return image if image.mode in ("L", "RGB") else image.convert("RGB")
