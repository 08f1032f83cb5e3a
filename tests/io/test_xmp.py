import json
import shutil
import subprocess

import numpy as np
import pytest
from PIL import ExifTags, Image

from sparseface.errors import InputError
from sparseface.io.images import read_image
from sparseface.io.xmp import FaceRegion, read_face_regions, write_face_regions

STORED_AREA = "{X=0.25,Y=0.2,W=0.2,H=0.2,Unit=normalized}"
BOX = (10.0, 20.0, 30.0, 40.0)
OTHER_BOX = (100.0, 20.0, 30.0, 40.0)


@pytest.fixture
def run_exiftool():
    if not shutil.which("exiftool"):
        pytest.skip("needs ExifTool on the path")
    return lambda *arguments: subprocess.check_output(["exiftool", "-q", *map(str, arguments)])


def save_marked_image(path, orientation=1):
    """Save a black image whose stored pixels are white in `STORED_AREA`."""
    pixels = np.zeros((100, 200), np.uint8)
    pixels[10:30, 30:70] = 255
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(pixels).save(path, exif=exif)
    return path


def find_marked_box(path):
    rows, columns = np.nonzero(read_image(path).pixels[..., 0] > 128)
    return columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1


def format_mwg_option(name, area=STORED_AREA):
    return f"-RegionInfo={{RegionList=[{{Name={name},Type=Face,Area={area}}}]}}"


def read_names(path):
    return [(region.name, region.is_automatic) for region in read_face_regions(path)]


@pytest.fixture
def image_path(tmp_path):
    return save_marked_image(tmp_path / "photo.jpg")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_regions_round_trip_through_exiftool_in_each_orientation(
    tmp_path, run_exiftool, orientation
):
    path = save_marked_image(tmp_path / "photo.jpg", orientation)
    box = find_marked_box(path)
    sidecar = write_face_regions(path, [FaceRegion("Ada", box)])
    (metadata,) = json.loads(run_exiftool("-j", "-struct", "-RegionInfo", sidecar))
    assert metadata["RegionInfo"]["AppliedToDimensions"] == {"W": 200, "H": 100, "Unit": "pixel"}
    area = metadata["RegionInfo"]["RegionList"][0]["Area"]
    assert [float(area[key]) for key in "XYWH"] == pytest.approx([0.25, 0.2, 0.2, 0.2])

    sidecar.unlink()
    run_exiftool("-overwrite_original", format_mwg_option("Ben"), path)
    (region,) = read_face_regions(path)
    assert (region.name, region.box) == ("Ben", pytest.approx(box))


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp"])
def test_embedded_regions_are_read_from_other_formats(tmp_path, run_exiftool, suffix):
    path = save_marked_image(tmp_path / f"photo{suffix}", 6)
    run_exiftool("-overwrite_original", format_mwg_option("Ada"), path)
    assert read_face_regions(path)[0].box == pytest.approx(find_marked_box(path), abs=1)


@pytest.mark.parametrize("rectangle", ["0.15|,0.1|,0.2|,0.2", "0.7|,0.15|,0.2|,0.2"])
def test_microsoft_regions_are_read_in_stored_or_upright_frame(tmp_path, run_exiftool, rectangle):
    path = save_marked_image(tmp_path / "photo.jpg", 6)
    option = f"-RegionInfoMP={{Regions=[{{PersonDisplayName=Ada,Rectangle={rectangle}}}]}}"
    run_exiftool("-overwrite_original", option, path)
    (region,) = read_face_regions(path, [find_marked_box(path)])
    assert region.box == pytest.approx(find_marked_box(path))


@pytest.mark.parametrize("sidecar_name", ["photo.jpg.xmp", "photo.xmp"])
def test_export_keeps_other_metadata_and_original(image_path, run_exiftool, sidecar_name):
    sidecar, original_bytes = image_path.with_name(sidecar_name), image_path.read_bytes()
    run_exiftool(format_mwg_option("Ben"), "-Rating=4", "-Subject=sea", sidecar)
    assert write_face_regions(image_path, [FaceRegion("Ada", OTHER_BOX)]) == sidecar
    (tags,) = json.loads(run_exiftool("-j", sidecar))
    assert (tags["Rating"], tags["Subject"], tags["RegionName"]) == (4, "sea", ["Ben", "Ada"])
    assert image_path.read_bytes() == original_bytes
    write_face_regions(image_path, [])
    assert read_names(image_path) == [("Ben", False)]


def test_images_with_same_stem_get_separate_sidecars(image_path, run_exiftool):
    other_path = save_marked_image(image_path.with_suffix(".PNG"))
    run_exiftool("-Rating=4", image_path.with_suffix(".xmp"))
    write_face_regions(image_path, [FaceRegion("Ada", BOX)])
    write_face_regions(other_path, [FaceRegion("Ben", BOX)])
    assert (read_names(image_path), read_names(other_path)) == ([("Ada", False)], [("Ben", False)])


def test_new_sidecar_does_not_hide_embedded_regions(image_path, run_exiftool):
    run_exiftool("-overwrite_original", format_mwg_option("Ben"), image_path)
    write_face_regions(image_path, [FaceRegion("Ada", OTHER_BOX)])
    assert read_names(image_path) == [("Ben", False), ("Ada", False)]


@pytest.mark.parametrize(("is_automatic", "expected"), [(True, "Ben"), (False, "Ada")])
def test_only_user_label_replaces_foreign_name(image_path, run_exiftool, is_automatic, expected):
    run_exiftool(format_mwg_option("Ben"), f"{image_path}.xmp")
    write_face_regions(image_path, [FaceRegion("Ada", find_marked_box(image_path), is_automatic)])
    assert read_names(image_path) == [(expected, False)]


def test_automatic_name_stays_automatic_until_edited(image_path):
    sidecar = write_face_regions(image_path, [FaceRegion("Ada", BOX, is_automatic=True)])
    assert read_names(image_path) == [("Ada", True)]
    sidecar.write_text(sidecar.read_text().replace("Name>Ada</mwg-rs", "Name>Ben</mwg-rs"))
    assert read_names(image_path) == [("Ben", False)]


def test_unchanged_export_writes_nothing(image_path):
    assert write_face_regions(image_path, []) is None
    assert write_face_regions(image_path, [FaceRegion("Ada", BOX)])
    assert write_face_regions(image_path, [FaceRegion("Ada", BOX)]) is None


def test_name_with_markup_stays_text(image_path):
    name = '</mwg-rs:Name><rdf:li>&amp; {0} "李" ]]>'
    write_face_regions(image_path, [FaceRegion(name, BOX)])
    assert read_names(image_path) == [(name, False)]


@pytest.mark.parametrize("content", [b"<x:xmpmeta", b"<notes/>"])
def test_damaged_sidecar_is_reported_and_not_overwritten(image_path, content):
    (sidecar := image_path.with_suffix(".xmp")).write_bytes(content)
    with pytest.raises(InputError, match=r"photo\.xmp"):
        write_face_regions(image_path, [FaceRegion("Ada", BOX)])
    assert sidecar.read_bytes() == content


def test_orientation_samples_give_same_upright_boxes(shared_directory):
    paths = sorted((shared_directory / "data/xmp/orientation").glob("*.embedded*.jpg"))
    centers = [
        {name: (left + width / 2, top + height / 2) for name, (left, top, width, height) in boxes}
        for boxes in ([(r.name, r.box) for r in read_face_regions(path)] for path in paths)
    ]
    expected = {
        "Marie Curie": pytest.approx((309.5, 215.5), abs=1),
        "Pierre Curie": pytest.approx((577.5, 167.5), abs=1),
    }
    assert centers == [expected] * 6


@pytest.mark.parametrize(
    ("file_name", "first_name", "region_count"),
    [
        ("Chars.jpg", "æÆøØåÅéÉüÜäÄöÖïÏñÑ", 3),
        ("digikam.jpg", "Æske Øllegård", 1),
        ("flatxmp.jpg", "Person1", 2),
        ("special_names.jpg", '"quoted "@#$ name" !@#$%^&*()_+', 1),
        ("test_png.png", "raspberry", 2),
    ],
)
def test_application_samples_are_read(shared_directory, file_name, first_name, region_count):
    regions = read_face_regions(shared_directory / "data/xmp/applications" / file_name)
    assert (regions[0].name, len(regions)) == (first_name, region_count)
