"""Changes to people and faces apply to the photo library."""

import shutil

import pytest

from sparseface import Gallery
from sparseface.gallery.storage.store import GalleryStore
from tests.support.libraries import create_photo_directory, write_photo
from tests.support.onnx_embedders import write_embedder


@pytest.fixture(scope="module")
def library_gallery_path(tmp_path_factory, models_directory):
    directory = tmp_path_factory.mktemp("library")
    gallery = Gallery(directory / "gallery", models=models_directory)
    gallery.library.index(create_photo_directory(directory / "photos"))
    for name, file_name in ("Ada", "ada-4.png"), ("Cy", "cy-1.png"):
        gallery.library.label(name, detections=[find_face(gallery, file_name).id])
    gallery.library.ignore(detections=[find_face(gallery, "eve.png").id])
    return gallery.path


@pytest.fixture
def gallery(library_gallery_path, models_directory, tmp_path):
    return Gallery(shutil.copy(library_gallery_path, tmp_path), models=models_directory)


def find_face(gallery, file_name):
    return next((face for face in gallery.library.search() if face.file.endswith(file_name)), None)


def list_labels(gallery):
    return {
        (face.file, face.name) for face in gallery.library.search() if face.label_source == "user"
    }


def test_remove_erases_indexed_faces_and_index_does_not_restore_them(gallery, tmp_path):
    face_ids = [face.id for face in gallery.library.list_faces(name="Ada")]
    assert len(face_ids) == 5
    other_count = len(gallery.library.search()) - len(face_ids)
    with GalleryStore(gallery.path).begin_read() as repository:
        query = (
            "SELECT jpeg, data FROM scan_crops JOIN scan_descriptors USING (face) WHERE face = ?"
        )
        rows = [repository.connection.execute(query, [face_id]).fetchone() for face_id in face_ids]
    byte_patterns = [pattern for jpeg, data in rows for pattern in (jpeg[-100:-84], data[40:56])]
    assert sum(pattern in gallery.path.read_bytes() for pattern in byte_patterns) >= 9

    gallery.remove("Ada")
    assert not [pattern for pattern in byte_patterns if pattern in gallery.path.read_bytes()]
    # A new embedder forces a rescan, and the copy has another path.
    gallery.rebuild(embedder=write_embedder(tmp_path / "other.onnx", 64))
    gallery.library.index()
    gallery.library.index(write_photo(tmp_path / "copies" / "copy.png", ("Ada", 5)).parent)
    assert len(gallery.library.search()) == other_count
    assert gallery.find_name("Ada") is None


def test_decisions_survive_rebuild_with_another_embedder(gallery, tmp_path):
    labels, face_count = list_labels(gallery), len(gallery.library.search())
    gallery.rebuild(embedder=write_embedder(tmp_path / "wide.onnx", 512))
    assert list_labels(gallery) == labels
    assert gallery.library.index().scanned_count == 8
    assert list_labels(gallery) == labels
    assert len(gallery.library.search()) == face_count
    assert find_face(gallery, "eve.png") is None


def test_removed_face_stays_out_of_library_after_merge(gallery):
    gallery.library.label("Cy", detections=[find_face(gallery, "cy-2.png").id])
    gallery.remove_faces([gallery.faces("Cy")[0].id])
    gallery.rename("Cy", "Ada", merge=True)
    gallery.library.index()
    assert find_face(gallery, "cy-1.png") is None
    assert find_face(gallery, "cy-2.png").name == "Ada"


def test_moved_face_changes_its_library_label(gallery):
    gallery.move_faces([face.id for face in gallery.faces("Cy")], "Zoe")
    assert find_face(gallery, "cy-1.png").name == "Zoe"
    assert [person.name for person in gallery.people()] == ["Ada", "Zoe"]
