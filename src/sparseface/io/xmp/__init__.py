"""Named face regions in XMP metadata, as digiKam, Lightroom and Immich exchange them."""

lazy from sparseface.io.xmp.reader import read_face_regions
lazy from sparseface.io.xmp.regions import FaceRegion
lazy from sparseface.io.xmp.sources import list_sidecars
lazy from sparseface.io.xmp.writer import write_face_regions

__all__ = ["FaceRegion", "list_sidecars", "read_face_regions", "write_face_regions"]
