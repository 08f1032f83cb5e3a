"""Face regions, and their coordinates in XMP: fractions of the stored, unrotated image."""

import math
from dataclasses import dataclass
from xml.dom.minidom import Element

from sparseface.io.xmp.rdf import get_field
from sparseface.utils.boxes import Box


@dataclass(frozen=True)
class FaceRegion:
    """A named face in an image.

    Attributes
    ----------
    name : str
    box : (left, top, width, height)
        In pixels of the upright image.
    is_automatic : bool
        Whether sparseface assigned the name, and no user has confirmed or edited it.
    """

    name: str
    box: Box
    is_automatic: bool = False


@dataclass(frozen=True)
class ImageGeometry:
    """An image's upright size, and the EXIF orientation that makes its stored pixels upright."""

    width: int
    height: int
    orientation: int = 1

    @property
    def stored_size(self) -> tuple[int, int]:
        return (self.height, self.width) if self.orientation > 4 else (self.width, self.height)

    def convert_to_box(self, area: Box) -> Box:
        """Convert an area (center x, center y, width, height) to a box in the upright image."""
        x, y, width, height = area
        if self.orientation > 4:
            x, y, width, height = y, x, height, width
        x, y = self._flip_point(x, y)
        width, height = width * self.width, height * self.height
        return x * self.width - width / 2, y * self.height - height / 2, width, height

    def convert_to_area(self, box: Box) -> Box:
        """Invert `convert_to_box`."""
        width, height = box[2] / self.width, box[3] / self.height
        x, y = self._flip_point(box[0] / self.width + width / 2, box[1] / self.height + height / 2)
        return (y, x, height, width) if self.orientation > 4 else (x, y, width, height)

    def _flip_point(self, x: float, y: float) -> tuple[float, float]:
        return (
            1 - x if self.orientation in (2, 3, 6, 7) else x,
            1 - y if self.orientation in (3, 4, 7, 8) else y,
        )


def parse_mwg_region(item: Element, geometry: ImageGeometry) -> FaceRegion | None:
    """Parse an item of an MWG region list. Returns None unless it is a named face with an area."""
    name = get_field(item, "mwg-rs:Name")
    area = _parse_numbers([get_field(item, f"stArea:{field}") for field in "xywh"])
    if not name or not area or get_field(item, "mwg-rs:Type") not in ("Face", ""):
        return None
    is_automatic = is_exported_region(item) and get_field(item, "sparseface:Automatic") == "True"
    return FaceRegion(name, geometry.convert_to_box(area), is_automatic)


def parse_microsoft_region(item: Element, geometry: ImageGeometry) -> FaceRegion | None:
    """Parse an item of a Microsoft region list. Returns None without a name and a rectangle."""
    name = get_field(item, "MPReg:PersonDisplayName")
    if not name or not (rectangle := _parse_numbers(get_field(item, "MPReg:Rectangle").split(","))):
        return None
    left, top, width, height = rectangle
    area = left + width / 2, top + height / 2, width, height
    return FaceRegion(name, geometry.convert_to_box(area))


def is_exported_region(item: Element) -> bool:
    """Return whether sparseface wrote this MWG region, and its name was not edited since."""
    return get_field(item, "sparseface:ExportedName") == get_field(item, "mwg-rs:Name") != ""


def _parse_numbers(texts: list[str]) -> Box | None:
    try:
        x, y, width, height = map(float, texts)
    except ValueError:
        return None
    is_valid = math.isfinite(x + y + width + height) and min(width, height) > 0
    return (x, y, width, height) if is_valid else None
