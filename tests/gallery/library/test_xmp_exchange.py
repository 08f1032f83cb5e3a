import re
import shutil
from dataclasses import replace

from sparseface import Gallery
from sparseface.io.xmp import FaceRegion, list_sidecars, read_face_regions, write_face_regions
from sparseface.reasons import Reason
from tests.support.libraries import find_face, get_names


def write_names(face, name):
    write_face_regions(face.file, [FaceRegion(name, face.box)])


def test_imported_name_spreads_and_yields_to_the_user(indexed_gallery, library):
    write_names(find_face(library, "ada-4"), "Ada")
    assert library.index().imported_label_count == 1
    sources = [find_face(library, name).label_source for name in ("ada-4", "ada-5")]
    assert sources == ["xmp", "automatic"]

    write_names(find_face(library, "ada-4"), "Ada King")
    library.index()
    assert [person.name for person in indexed_gallery.people()] == ["Ada King"]
    library.label("Countess", detections=find_face(library, "ada-4").id)
    write_names(find_face(library, "ada-4"), "Augusta")
    assert library.index().imported_label_count == 0
    assert get_names(library)["ada-5"] == ["Countess"]


def test_renamed_or_removed_person_is_not_imported_again(indexed_gallery, library, photos):
    write_names(find_face(library, "ada-4"), "Ada")
    write_names(find_face(library, "eve"), "Eve")
    library.index()
    indexed_gallery.rename("Ada", "Eva")
    indexed_gallery.remove("Eve")
    library.index(photos.rename(photos.with_name("moved")))
    assert [person.name for person in indexed_gallery.people()] == ["Eva"]


def test_exported_automatic_name_does_not_become_a_label(library, photos):
    originals = {path: path.read_bytes() for path in photos.rglob("*.png")}
    library.label("Ada", detections=find_face(library, "ada-4").id)
    assert len(library.export_xmp().written) == 5
    assert library.export_xmp().written == ()
    face = find_face(library, "ada-5")
    (region,) = read_face_regions(face.file)
    assert (region.name, region.is_automatic) == ("Ada", True)
    # Another program rewrites the region without the marker.
    write_face_regions(face.file, [replace(region, is_automatic=False)])
    assert library.index().imported_label_count == 0
    assert find_face(library, "ada-5").label_source == "automatic"
    library.label("Eva", detections=find_face(library, "ada-4").id)
    sidecar = list_sidecars(face.file)[0]
    marker = "<mwg-rs:Extensions.*?</mwg-rs:Extensions>"
    sidecar.write_text(re.sub(marker, "", sidecar.read_text(), flags=re.DOTALL))
    library.index()
    library.export_xmp()
    assert [region.name for region in read_face_regions(face.file)] == ["Eva"]
    write_names(face, "Ada")
    assert library.index().imported_label_count == 0
    assert originals == {path: path.read_bytes() for path in originals}


def test_export_withdraws_a_rejected_name_and_skips_a_changed_file(library, photos):
    library.label("Ada", detections=find_face(library, "ada-4").id)
    library.export_xmp()
    library.reject("Ada", detections=(face := find_face(library, "ada-ben-1")).id)
    shutil.copy(photos / "2021/eve.png", photos / "2021/ada-4.png")
    assert [file.reason for file in library.export_xmp().skipped] == [Reason.FILE_CHANGED]
    assert read_face_regions(face.file) == []


def test_region_without_a_detection_becomes_a_face(library):
    write_names(replace(find_face(library, "eve"), box=(0, 0, 25, 25)), "Cat")
    library.index()
    assert get_names(library)["eve"] == ["Cat", None]


def test_damaged_sidecar_is_a_warning(library):
    write_names(face := find_face(library, "eve"), "Eve")
    list_sidecars(face.file)[0].write_text("<x:xmpmeta")
    assert [warning.reason for warning in library.index().warnings] == [Reason.XMP_UNREADABLE]


def test_regions_of_rotated_photos_label_their_faces(shared_directory, models_directory, tmp_path):
    library = Gallery(tmp_path / "gallery", models=models_directory).library
    library.index(shared_directory / "data/xmp/orientation")
    files = library.list_files()
    assert len(files) >= 3
    for file in files:
        labels = sorted((face.name, face.label_source) for face in file.faces)
        assert labels == [("Marie Curie", "xmp"), ("Pierre Curie", "xmp")]


def test_sidecar_of_a_replaced_file_is_not_imported(library, photos):
    library.label("Eve", detections=find_face(library, "eve").id)
    library.export_xmp()
    shutil.move(photos / "2021/cy-1.png", photos / "2021/eve.png")
    assert library.index().imported_label_count == 0
    assert library.index(photos.rename(photos.with_name("moved"))).imported_label_count == 0
    assert get_names(library)["eve"] == [None]
