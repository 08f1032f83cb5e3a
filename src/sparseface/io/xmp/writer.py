"""Writing MWG face regions to sidecar files."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.dom.minidom import Document, Element
from xml.sax.saxutils import escape

from sparseface.io.output import update_file
from sparseface.io.xmp.rdf import (
    NAMESPACES,
    append_fragment,
    find_element,
    get_field,
    list_items,
    parse_document,
)
from sparseface.io.xmp.reader import read_face_regions
from sparseface.io.xmp.regions import (
    FaceRegion,
    ImageGeometry,
    is_exported_region,
    parse_mwg_region,
)
from sparseface.io.xmp.sources import (
    is_shared_sidecar,
    list_sidecars,
    read_embedded_metadata,
    read_sidecar,
)
from sparseface.utils.boxes import match_boxes
from sparseface.utils.typing import StrPath

EMPTY_PACKET = (
    f'<x:xmpmeta xmlns:x="adobe:ns:meta/">\n<rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}">\n'
    "</rdf:RDF>\n</x:xmpmeta>"
).encode()
REGION_LIST_TEMPLATE = """<rdf:Description rdf:about="">
 <mwg-rs:Regions rdf:parseType="Resource">
  <mwg-rs:AppliedToDimensions rdf:parseType="Resource">
   <stDim:w>{}</stDim:w><stDim:h>{}</stDim:h><stDim:unit>pixel</stDim:unit>
  </mwg-rs:AppliedToDimensions>
  <mwg-rs:RegionList><rdf:Bag/></mwg-rs:RegionList>
 </mwg-rs:Regions>
</rdf:Description>"""
REGION_TEMPLATE = """<rdf:li rdf:parseType="Resource">
   <mwg-rs:Name>{name}</mwg-rs:Name><mwg-rs:Type>Face</mwg-rs:Type>
   <mwg-rs:Area rdf:parseType="Resource">
    <stArea:x>{:.6f}</stArea:x><stArea:y>{:.6f}</stArea:y>
    <stArea:w>{:.6f}</stArea:w><stArea:h>{:.6f}</stArea:h><stArea:unit>normalized</stArea:unit>
   </mwg-rs:Area>{marker}
  </rdf:li>"""
MARKER_TEMPLATE = """
   <mwg-rs:Extensions rdf:parseType="Resource">
    <sparseface:ExportedName>{name}</sparseface:ExportedName>
    <sparseface:Automatic>{is_automatic}</sparseface:Automatic>
   </mwg-rs:Extensions>"""
NON_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_face_regions(
    image_path: StrPath, regions: Sequence[FaceRegion], withdrawn_names: Sequence[str] = ()
) -> Path | None:
    """Write face regions to an image's sidecar, atomically. The image is not modified.

    Regions from an earlier export are replaced. Another program's region is replaced only if a
    region that is not automatic gives the same face another name. All other metadata is kept.

    Parameters
    ----------
    image_path : path-like
    regions : sequence of FaceRegion
        Empty to withdraw an earlier export.
    withdrawn_names : sequence of str
        Names from an earlier export, to remove even if another program has dropped their marker.

    Returns
    -------
    Path or None
        The sidecar, or None if it needed no change.
    """
    path, document = _open_sidecar(image_path)
    geometry, _ = read_embedded_metadata(image_path)
    original_content = document.toxml("utf-8")
    if (region_list := find_element(document, "mwg-rs:RegionList")) is None:
        if not regions:
            return None
        # An MWG list in a sidecar hides all other regions from readers, so it takes them over.
        inherited = read_face_regions(image_path, [region.box for region in regions])
        container = _create_region_list(document, geometry)
        for region in inherited:
            _append_region(document, container, region, geometry, region.is_automatic)
    else:
        container = (
            find_element(region_list, "rdf:Bag")
            or find_element(region_list, "rdf:Seq")
            or append_fragment(document, region_list, "<rdf:Bag></rdf:Bag>")
        )
    for item in list_items(container):
        if (stored := parse_mwg_region(item, geometry)) and stored.name in withdrawn_names:
            container.removeChild(item)
    for region in _remove_superseded_items(container, regions, geometry):
        _append_region(document, container, region, geometry, is_exported=True)
    if (content := document.toxml("utf-8")) == original_content:
        return None
    update_file(path, content)
    return path


def _open_sidecar(image_path: StrPath) -> tuple[Path, Document]:
    """Open the sidecar that `read_face_regions` would read, unless it is shared, or a new one."""
    empty = parse_document(EMPTY_PACKET, "")
    sidecars = [
        (path, read_sidecar(path) or empty)
        for path in list_sidecars(image_path)
        if not is_shared_sidecar(path, image_path)
    ]
    sidecars.append((Path(f"{image_path}.xmp"), empty))
    return max(sidecars, key=lambda item: find_element(item[1], "mwg-rs:RegionList") is not None)


def _create_region_list(document: Document, geometry: ImageGeometry) -> Element:
    root = find_element(document, "rdf:RDF")
    assert root is not None
    subject = get_field(root, "rdf:about")  # All descriptions of a packet must share it.
    description = append_fragment(
        document, root, REGION_LIST_TEMPLATE.format(*geometry.stored_size)
    )
    description.setAttributeNS(NAMESPACES["rdf"], "rdf:about", subject)
    container = find_element(description, "rdf:Bag")
    assert container is not None
    return container


def _remove_superseded_items(
    container: Element, regions: Sequence[FaceRegion], geometry: ImageGeometry
) -> list[FaceRegion]:
    """Remove the items that `regions` replace. Returns the regions that remain to be written."""
    foreign_items: list[tuple[Element, FaceRegion]] = []
    for item in list_items(container):
        if is_exported_region(item):
            container.removeChild(item)
        elif foreign_region := parse_mwg_region(item, geometry):
            foreign_items.append((item, foreign_region))
    matches = match_boxes(
        [region.box for region in regions], [region.box for _, region in foreign_items]
    )
    remaining = []
    for index, region in enumerate(regions):
        if index in matches:
            item, foreign_region = foreign_items[matches[index]]
            if region.is_automatic or region.name == foreign_region.name:
                continue
            container.removeChild(item)
        remaining.append(region)
    return remaining


def _append_region(
    document: Document,
    container: Element,
    region: FaceRegion,
    geometry: ImageGeometry,
    is_exported: bool,
) -> None:
    name = escape(NON_XML_CHARACTERS.sub("\ufffd", region.name))
    marker = MARKER_TEMPLATE.format(name=name, is_automatic=region.is_automatic)
    area = geometry.convert_to_area(region.box)
    xml = REGION_TEMPLATE.format(*area, name=name, marker=marker if is_exported else "")
    append_fragment(document, container, xml)
