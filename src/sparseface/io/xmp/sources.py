"""Where an image's XMP metadata is stored: in sidecar files, or in the image itself."""

from pathlib import Path
from xml.dom.minidom import Document

from sparseface.errors import InputError, TooLargeError
from sparseface.io.directories import IMAGE_SUFFIXES
from sparseface.io.image_files import CAMERA_RAW_SUFFIXES
from sparseface.io.images import read_image_header
from sparseface.io.xmp.rdf import parse_document
from sparseface.io.xmp.regions import ImageGeometry
from sparseface.utils.typing import StrPath

MAX_SIDECAR_BYTES = 16 * 2**20


def list_sidecars(image_path: StrPath) -> list[Path]:
    """List an image's existing sidecar files.

    Parameters
    ----------
    image_path : path-like

    Returns
    -------
    list of Path
        `photo.jpg.xmp`, as digiKam and Immich name it, before Lightroom's `photo.xmp`.
    """
    path = Path(image_path)
    candidates = (
        path.with_name(stem + suffix)
        for stem in (path.name, path.stem)
        for suffix in (".xmp", ".XMP")
    )
    return [candidate for candidate in candidates if candidate.is_file()]


def is_shared_sidecar(sidecar_path: Path, image_path: StrPath) -> bool:
    """Return whether the sidecar is also that of another image with the same stem."""
    if sidecar_path.stem == Path(image_path).name:
        return False
    siblings = (
        sidecar_path.with_suffix(spelling)
        for suffix in IMAGE_SUFFIXES | CAMERA_RAW_SUFFIXES
        for spelling in (suffix, suffix.upper())
    )
    return any(path.is_file() and not path.samefile(image_path) for path in siblings)


def read_sidecar(path: Path) -> Document | None:
    """Parse a sidecar file. Returns None if it is empty."""
    try:
        if path.stat().st_size > MAX_SIDECAR_BYTES:
            raise TooLargeError(f"{path}: larger than the limit of {MAX_SIDECAR_BYTES >> 20} MiB")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return parse_document(content, str(path)) if content.strip() else None


def read_embedded_metadata(image_path: StrPath) -> tuple[ImageGeometry, Document | None]:
    """Read an image's geometry, and its XMP packet if that can hold a region."""
    header = read_image_header(image_path)
    geometry = ImageGeometry(*header.size, header.orientation)
    if b"Region" not in header.xmp:
        return geometry, None
    return geometry, parse_document(header.xmp.rstrip(b"\0"), str(image_path))
