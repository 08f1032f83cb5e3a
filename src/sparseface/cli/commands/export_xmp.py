"""`sparseface export-xmp`."""

from sparseface.cli.options import GalleryArgument, JsonOption
from sparseface.cli.output import format_count, print_json, print_result
from sparseface.cli.progress import show_progress
lazy from sparseface.cli.skipped_files import print_skipped_files
lazy from sparseface.gallery import Gallery


def export_xmp(gallery_path: GalleryArgument, as_json: JsonOption = False) -> None:
    """Write the indexed faces' names and boxes to XMP sidecars."""
    library = Gallery(gallery_path, create=False).library
    with show_progress("Exporting") as update_progress:
        report = library.export_xmp(progress=update_progress)
    print_skipped_files(report.skipped)
    if as_json:
        print_json(report.to_dict())
    else:
        sidecars = format_count(len(report.written), "sidecar")
        print_result(f"Wrote {sidecars}; {report.unchanged_count:,} needed no change.")
