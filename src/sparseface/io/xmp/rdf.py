"""Access to the properties of an XMP document, in each of RDF's equivalent serializations."""

from xml.dom import minidom
from xml.dom.minidom import Document, Element, Text
from xml.parsers.expat import ExpatError

from sparseface.errors import InputError

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "MPRI": "http://ns.microsoft.com/photo/1.2/t/RegionInfo#",
    "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
    "sparseface": "urn:sparseface:xmp:1:",
}


def parse_document(content: bytes, source_name: str) -> Document:
    """Parse an XMP packet. The DOM keeps prefixes and comments, and loads no external entity."""
    try:
        document = minidom.parseString(content)
    except (ExpatError, LookupError, ValueError) as error:
        raise InputError(f"{source_name}: the XMP metadata is not valid XML ({error})") from error
    if find_element(document, "rdf:RDF") is None:
        raise InputError(f"{source_name}: the XML is not XMP metadata")
    return document


def find_element(parent: Document | Element, name: str) -> Element | None:
    """Find the first descendant called `name`, a key of `NAMESPACES` and a local name."""
    return next(iter(parent.getElementsByTagNameNS(*_expand_name(name))), None)


def list_items(array: Element) -> list[Element]:
    """List the items of an array property, without those of nested arrays."""
    first_item = find_element(array, "rdf:li")
    siblings = first_item.parentNode.childNodes if first_item and first_item.parentNode else ()
    return [node for node in siblings if isinstance(node, Element)]


def get_field(structure: Element, name: str) -> str:
    """Get a field's text, whether it is an attribute or an element. It is empty if missing."""
    namespace, local_name = _expand_name(name)
    for element in (structure, *structure.getElementsByTagName("*")):
        if element.hasAttributeNS(namespace, local_name):
            return element.getAttributeNS(namespace, local_name).strip()
        if (element.namespaceURI, element.localName) == (namespace, local_name):
            return "".join(n.data for n in element.childNodes if isinstance(n, Text)).strip()
    return ""


def append_fragment(document: Document, parent: Element, xml: str) -> Element:
    """Append one element. It declares its own prefixes, which the document may bind otherwise."""
    declarations = " ".join(
        f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items() if f"<{prefix}:" in xml
    )
    element = minidom.parseString(xml.replace(">", f" {declarations}>", 1)).documentElement
    assert element is not None
    return parent.appendChild(document.importNode(element, deep=True))


def _expand_name(name: str) -> tuple[str, str]:
    prefix, local_name = name.split(":")
    return NAMESPACES[prefix], local_name
