"""Image decoding to upright 8-bit pixels."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np
from PIL import Image
lazy import cv2
lazy import pillow_heif

from sparseface.errors import InputError, TooLargeError
from sparseface.io.image_files import (
    check_pixel_limit,
    estimate_decoder_bytes,
    get_exif_orientation,
    has_wide_samples,
    open_image,
    pillow_limit_override,
    translate_image_errors,
)
from sparseface.io.memory import MAX_DECODING_BYTES, reserve_memory
from sparseface.io.pixels import ChannelOrder as ChannelOrder
from sparseface.io.pixels import Raster
from sparseface.utils.typing import Array, StrPath, UInt8Array
lazy from sparseface.io.jpeg import restore_end_marker

type ImageSource = StrPath | bytes | Image.Image | Array

# A larger image is halved, whatever `max_side` is.
MAX_DECODED_PIXELS = 64_000_000


@dataclass(frozen=True, eq=False)
class DecodedImage:
    """An upright image, possibly downscaled.

    Attributes
    ----------
    pixels : ndarray of shape (height, width, 3)
        RGB values.
    original_size : tuple of int
        Width and height of the upright image at full resolution.
    scale : float
        Original pixels per decoded pixel, along one axis.
    """

    pixels: UInt8Array
    original_size: tuple[int, int]
    scale: float = 1.0


@dataclass(frozen=True)
class ImageHeader:
    """The metadata of an image file.

    Attributes
    ----------
    size : tuple of int
        Width and height of the upright image.
    orientation : int
        The EXIF orientation, from 1 to 8, that decoding applies to the stored pixels.
    xmp : bytes
        The embedded XMP packet, or b"".
    """

    size: tuple[int, int]
    orientation: int
    xmp: bytes


@dataclass(frozen=True)
class _DecodeOptions:
    name: str
    channels: ChannelOrder | None
    mode: Literal["L", "RGB"]
    max_side: int | None = None
    max_reduction: int | None = None

    def get_reduction(self, size: tuple[int, int]) -> int:
        """Return the power of two by which to divide the sides of an image of `size`."""
        reduction = 1
        while (
            self.max_side
            and max(size) > self.max_side * reduction
            and reduction != self.max_reduction
        ) or math.prod(size) > MAX_DECODED_PIXELS * reduction**2:
            reduction *= 2
        return reduction


def get_source_name(source: object) -> str:
    """Return the name of `source` for error messages."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "image"


def read_grayscale(
    source: ImageSource, *, channels: ChannelOrder | None = None, name: str | None = None
) -> UInt8Array:
    """Decode as `read_image` does, to a grayscale array of shape (height, width)."""
    options = _DecodeOptions(name or get_source_name(source), channels, "L")
    with ExitStack() as reservations:
        return _decode_source(source, options, reservations).pixels


def read_image(
    source: ImageSource,
    *,
    channels: ChannelOrder | None = None,
    name: str | None = None,
    max_side: int | None = None,
) -> DecodedImage:
    """Decode an image to upright RGB pixels.

    Parameters
    ----------
    source : path-like, bytes, PIL image or ndarray
        The image.
    channels : {"rgb", "bgr"}, optional
        Channel order. Required for a color array.
    name : str, optional
        Name of the source in error messages. Defaults to its path.
    max_side : int, optional
        The image is halved until no side is longer than this.

    Returns
    -------
    DecodedImage
    """
    with decode_image(source, channels=channels, name=name, max_side=max_side) as image:
        return image


@contextmanager
def decode_image(
    source: ImageSource,
    *,
    channels: ChannelOrder | None = None,
    name: str | None = None,
    max_side: int | None = None,
    max_reduction: int | None = None,
) -> Iterator[DecodedImage]:
    """Decode as `read_image` does, and count the image against the memory limit until exit.

    `max_reduction`, a power of two, limits the factor by which `max_side` reduces the image.
    """
    name = name or get_source_name(source)
    options = _DecodeOptions(name, channels, "RGB", max_side, max_reduction)
    with ExitStack() as reservations:
        yield _decode_source(source, options, reservations)


def read_image_header(source: StrPath | bytes, *, name: str | None = None) -> ImageHeader:
    """Read the size, orientation and XMP packet of an image file.

    Parameters
    ----------
    source : path-like or bytes
        The file.
    name : str, optional
        Name of the source in error messages. Defaults to its path.

    Returns
    -------
    ImageHeader
    """
    name = name or get_source_name(source)
    with translate_image_errors(name), _open_binary(source) as file:
        image = open_image(file, name)
        if image.format == "PNG":  # Its metadata may follow the pixels.
            with reserve_memory(estimate_decoder_bytes(image, image.size)), pillow_limit_override:
                image.load()
        size, orientation = image.size, get_exif_orientation(image)
        if orientation > 4 and image.format != "TIFF":  # That plugin reports the upright size.
            size = size[1], size[0]
        xmp = image.info.get("xmp") or b""
        return ImageHeader(
            size,
            image.info.get("original_orientation") or orientation,  # libheif applies it itself.
            xmp.encode() if isinstance(xmp, str) else bytes(xmp),
        )


def _open_binary(source: StrPath | bytes) -> BinaryIO:
    if isinstance(source, bytes):
        return io.BytesIO(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"expected a path, bytes, a PIL image or an array, not {type(source).__name__}"
        )
    file = Path(source).open("rb")  # noqa: SIM115
    if file.seekable():
        return file
    with file:  # A pipe.
        return io.BytesIO(file.read())


def _decode_source(
    source: ImageSource, options: _DecodeOptions, reservations: ExitStack
) -> DecodedImage:
    name = options.name
    with translate_image_errors(name):
        if isinstance(source, np.ndarray):
            if source.ndim > 1:
                check_pixel_limit(source.shape[1], source.shape[0], name)
            raster = Raster.from_array(source, options.channels, name)
            size = raster.size
        elif isinstance(source, Image.Image):
            check_pixel_limit(*source.size, name)
            source.load()  # The TIFF plugin applies the orientation here, and removes its tag.
            raster = Raster.from_image(source, name, get_exif_orientation(source))
            size = raster.size
        else:
            with _open_binary(source) as file:
                raster, size = _decode_file(file, options, reservations)
        reduction = max(1, options.get_reduction(size) // round(max(size) / max(raster.size)))
        pixels = raster.convert_pixels(options.mode, reduction)
    upright_size = (size[1], size[0]) if raster.orientation > 4 else size
    return DecodedImage(pixels, upright_size, max(size) / max(pixels.shape[:2]))


def _decode_file(
    file: BinaryIO, options: _DecodeOptions, reservations: ExitStack
) -> tuple[Raster, tuple[int, int]]:
    """Return the samples, which may already be reduced, and the stored size."""
    name = options.name
    image = open_image(file, name)
    size, reduction = image.size, options.get_reduction(image.size)
    draft_size = max(1, size[0] // reduction), max(1, size[1] // reduction)
    is_jpeg = image.format in ("JPEG", "MPO")
    if is_jpeg and reduction > 1:  # libjpeg reduces in the inverse DCT, which is faster.
        image.draft(None, draft_size)
    byte_count = estimate_decoder_bytes(image, size) + 3 * math.prod(draft_size)
    if byte_count > MAX_DECODING_BYTES:
        raise TooLargeError(
            f"{name}: decoding this {size[0]} x {size[1]} {image.format} image needs about "
            f"{byte_count >> 20} MiB, above the limit of {MAX_DECODING_BYTES >> 20} MiB"
        )
    reservations.enter_context(reserve_memory(byte_count))

    if image.format == "HEIF":  # The Pillow plugin would copy the pixels.
        file.seek(0)
        samples = np.asarray(pillow_heif.open_heif(file))
        raster = Raster.from_array(samples[..., :1] if image.mode == "LA" else samples, "rgb", name)
        return raster, raster.size
    has_wide_color = has_wide_samples(image) and image.mode in ("RGB", "RGBA")
    with nullcontext() if is_jpeg else pillow_limit_override:
        try:
            image.load()  # The TIFF plugin applies the orientation here, and removes its tag.
        except OSError:
            file.seek(0)
            with pillow_limit_override:
                if not is_jpeg or not (content := restore_end_marker(file.read())):
                    raise
            image = open_image(io.BytesIO(content), name)
            image.draft(None, draft_size)
            image.load()
    orientation = get_exif_orientation(image)
    # Pillow retains only the high byte of 16-bit color, which is below 16 for 12-bit data.
    if has_wide_color and not any(np.reshape(image.histogram(), (-1, 256))[:3, 16:].flat):
        file.seek(0)
        content = file.read()
        image.close()
        wide_samples = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
        return Raster.from_array(np.asarray(wide_samples), "bgr", name, orientation), size
    return Raster.from_image(image, name, orientation), size
