"""Image file headers: format identification, limits, orientation and the memory of decoding."""

import math
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import BinaryIO

from PIL import ExifTags, Image, UnidentifiedImageError
lazy import pillow_heif
lazy from PIL import JpegImagePlugin, PngImagePlugin

from sparseface.errors import InputError, SparsefaceError, TooLargeError

MAX_PIXELS = 210_000_000  # The largest phone sensors have 200 megapixels.
MAX_SIDE = 100_000

CAMERA_RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".gpr", ".iiq"}
    | {".k25", ".kdc", ".mef", ".mos", ".mrw", ".nef", ".nrw", ".orf", ".ori", ".pef", ".raf"}
    | {".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"}
)

# These are tried first, because importing Pillow's other plugins slows startup.
_COMMON_FORMATS = ("JPEG", "PNG", "PPM", "GIF", "BMP")
# Pillow passes the first three to external programs, and has no decoder for the others.
_EXCLUDED_FORMATS = frozenset({"EPS", "IPTC", "WMF", "BUFR", "GRIB", "HDF5", "MPEG"})
# Peak bytes per pixel, measured on RGB files. Other formats are assumed to need the maximum.
_DECODER_BYTES_PER_PIXEL = {
    "GIF": 4,
    "PNG": 4,
    "BMP": 4,
    "PPM": 4,
    "HEIF": 4.3,
    "TIFF": 7,
    "AVIF": 8,
    "WEBP": 12,
}
_MAX_DECODER_BYTES_PER_PIXEL = 20


class _PillowLimitOverride:
    """Raises Pillow's size limits to ours while any thread is inside, and then restores them.

    Pillow has no per-call option for them, and they protect the host program's own decoding.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._depth:
                self._host_limits = Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK
                max_pixels, max_text_bytes = self._host_limits
                if max_pixels is not None:  # The AVIF plugin allows half of the limit.
                    Image.MAX_IMAGE_PIXELS = max(max_pixels, 2 * MAX_PIXELS)
                PngImagePlugin.MAX_TEXT_CHUNK = max(max_text_bytes, PngImagePlugin.MAX_TEXT_MEMORY)
            self._depth += 1

    def __exit__(self, *exception_info: object) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = self._host_limits


pillow_limit_override = _PillowLimitOverride()


def open_image(file: BinaryIO, name: str) -> Image.Image:
    """Parse the header of an image file, identifying the format by content.

    Raises `TooLargeError` above the pixel limit, and `InputError` for a camera raw file.
    """
    has_raw_suffix = PurePath(name).suffix.lower() in CAMERA_RAW_SUFFIXES
    raw_error = InputError(f"{name}: camera raw files are not supported; export it as JPEG or TIFF")
    try:
        with pillow_limit_override:
            image = _identify_image(file)
    except UnidentifiedImageError:
        if has_raw_suffix:
            raise raw_error from None
        raise
    # Most raw formats are TIFF files whose first image is marked as a reduced-resolution copy.
    if image.format == "TIFF" and (
        has_raw_suffix or image.getexif().get(ExifTags.Base.NewSubfileType) == 1
    ):
        raise raw_error
    check_pixel_limit(*image.size, name)
    return image


def check_pixel_limit(width: int, height: int, name: str) -> None:
    """Raise `TooLargeError` if an image exceeds `MAX_PIXELS` or `MAX_SIDE`."""
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise _make_limit_error(name)


def get_exif_orientation(image: Image.Image) -> int:
    """Return the EXIF orientation that remains to be applied to `image`, from 1 to 8."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    except SyntaxError, ValueError, struct.error:  # Viewers ignore unparsable EXIF data too.
        return 1
    return int(orientation) if orientation in range(1, 9) else 1


def estimate_decoder_bytes(image: Image.Image, stored_size: tuple[int, int]) -> int:
    """Estimate the peak memory of decoding `image`, whose size before `draft` is `stored_size`."""
    pixel_count = math.prod(stored_size)
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        # A progressive decoder buffers two bytes per stored sample, at any output scale.
        samplings = [horizontal * vertical for _, horizontal, vertical, _ in image.layer]
        buffer_bytes = 2 * pixel_count * sum(samplings) // max(samplings)
        return 4 * image.width * image.height + buffer_bytes * ("progressive" in image.info)
    bytes_per_pixel = _DECODER_BYTES_PER_PIXEL.get(image.format or "", _MAX_DECODER_BYTES_PER_PIXEL)
    if has_wide_samples(image):
        bytes_per_pixel = max(bytes_per_pixel, 12)
    return int(bytes_per_pixel * pixel_count)


def has_wide_samples(image: Image.Image) -> bool:
    """Return whether an image that is not yet loaded stores more than 8 bits per sample."""
    decoder_arguments = str([tile.args for tile in getattr(image, "tile", [])[:1]])
    return (
        image.mode.startswith(("I", "F"))
        or image.info.get("bit_depth", 8) > 8
        or ";16" in decoder_arguments
        or (image.format == "PPM" and "65535" in decoder_arguments)
    )


@contextmanager
def translate_image_errors(name: str) -> Iterator[None]:
    """Convert any failure to decode an image into an `InputError` that starts with `name`."""
    try:
        yield
    except SparsefaceError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise _make_limit_error(name) from error
    except MemoryError as error:
        raise TooLargeError(f"{name}: not enough memory to decode the image") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{name}: not an image in a known format, or a damaged one") from error
    except Exception as error:  # Pillow's decoders share no exception type.
        cause = getattr(error, "strerror", None) or f"the image is damaged ({error})"
        raise InputError(f"{name}: {cause}") from error


def _identify_image(file: BinaryIO) -> Image.Image:
    Image.preinit()
    try:
        return Image.open(file, formats=_COMMON_FORMATS)
    except UnidentifiedImageError:
        pass
    file.seek(0)
    if pillow_heif.get_file_mimetype(file).startswith("image/hei"):
        # Registering the plugin would affect the host program.
        return pillow_heif.HeifImageFile(file)  # type: ignore[no-untyped-call]
    Image.init()
    return Image.open(file, formats=[name for name in Image.ID if name not in _EXCLUDED_FORMATS])


def _make_limit_error(name: str) -> TooLargeError:
    return TooLargeError(
        f"{name}: larger than the limit of {MAX_PIXELS // 10**6} megapixels "
        f"or {MAX_SIDE:,} pixels per side"
    )
