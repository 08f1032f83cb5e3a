"""Reading named face regions."""

from collections.abc import Sequence
from dataclasses import replace
from xml.dom.minidom import Document

from sparseface.io.xmp.rdf import find_element, list_items
from sparseface.io.xmp.regions import (
    FaceRegion,
    ImageGeometry,
    parse_microsoft_region,
    parse_mwg_region,
)
from sparseface.io.xmp.sources import list_sidecars, read_embedded_metadata, read_sidecar
from sparseface.utils.boxes import MIN_MATCH_IOU, Box, compute_iou
from sparseface.utils.typing import StrPath


def read_face_regions(image_path: StrPath, detected_boxes: Sequence[Box] = ()) -> list[FaceRegion]:
    """Read an image's named face regions.

    The first sidecar that has a region list takes precedence over the embedded metadata, and MWG
    regions over Microsoft ones.

    Parameters
    ----------
    image_path : path-like
    detected_boxes : sequence of (left, top, width, height)
        The faces in the upright image. Programs disagree on whether regions refer to the stored
        or to the upright pixels, and these decide.

    Returns
    -------
    list of FaceRegion
    """
    geometry, embedded = read_embedded_metadata(image_path)
    for document in filter(None, (*map(read_sidecar, list_sidecars(image_path)), embedded)):
        if (regions := parse_regions(document, geometry, detected_boxes)) is not None:
            return regions
    return []


def parse_regions(
    document: Document, geometry: ImageGeometry, detected_boxes: Sequence[Box] = ()
) -> list[FaceRegion] | None:
    """Parse a document's named face regions. Returns None if it has no region list."""
    mwg_list = find_element(document, "mwg-rs:RegionList")
    if (region_list := mwg_list or find_element(document, "MPRI:Regions")) is None:
        return None
    parse_region = parse_mwg_region if mwg_list else parse_microsoft_region
    as_stored, as_upright = (
        [region for item in list_items(region_list) if (region := parse_region(item, frame))]
        for frame in (geometry, replace(geometry, orientation=1))
    )
    stored_overlap = _sum_overlaps(as_stored, detected_boxes)
    # MWG specifies the stored pixels. Microsoft's schema does not say.
    if mwg_list and stored_overlap:
        return as_stored
    return as_upright if _sum_overlaps(as_upright, detected_boxes) > stored_overlap else as_stored


def _sum_overlaps(regions: list[FaceRegion], boxes: Sequence[Box]) -> float:
    overlaps = compute_iou([region.box for region in regions], boxes).max(axis=1, initial=0)
    return float(overlaps[overlaps >= MIN_MATCH_IOU].sum())
