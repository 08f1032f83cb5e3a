import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from sparseface import Gallery
from sparseface.errors import ConflictError, InputError, NotFoundError, StoreError
from sparseface.gallery import Person, Upload
from sparseface.gallery.storage.store import GalleryStore
from tests.support.orl_faces import get_image_paths, make_noise_images

FORMAT_1_PATH = Path(__file__).with_name("format-1.sqlite")


def test_gallery_is_one_file_with_mode_0600(tmp_path):
    gallery = Gallery(tmp_path / "a?b#c %41.gallery", aligned=True)
    gallery.enroll("Ada", get_image_paths("Ada", 1))
    assert list(tmp_path.iterdir()) == [gallery.path]
    assert stat.S_IMODE(gallery.path.stat().st_mode) == 0o600


def create_other_database(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE people (name)")


def create_newer_gallery(path):
    with closing(sqlite3.connect(Gallery(path).path)) as connection:
        connection.execute("PRAGMA user_version = 3")


@pytest.mark.parametrize(
    ("create_file", "message"),
    [
        (lambda path: path.write_text("my notes " * 100), "not a sparseface gallery"),
        (Path.touch, "not a sparseface gallery"),
        (create_other_database, "not a sparseface gallery"),
        (create_newer_gallery, "format 3.*upgrade"),
        (lambda path: path.write_bytes(FORMAT_1_PATH.read_bytes()[:9000]), "malformed"),
    ],
)
def test_other_files_are_refused_and_unchanged(tmp_path, create_file, message):
    create_file(path := tmp_path / "file")
    before = path.read_bytes()
    with pytest.raises(StoreError, match=message):
        Gallery(path, aligned=True).enroll("Ada", get_image_paths("Ada", 1))
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_missing_gallery_is_created_only_on_request(tmp_path):
    with pytest.raises(NotFoundError, match="no such gallery"):
        Gallery(tmp_path / "typo", create=False)
    with pytest.raises(StoreError, match="cannot be created"):
        Gallery(tmp_path / "no" / "directory")
    assert not list(tmp_path.iterdir())


def test_only_empty_gallery_changes_configuration(tmp_path):
    Gallery(tmp_path / "g")
    Gallery(tmp_path / "g", aligned=True).enroll("Ada", get_image_paths("Ada", 1))
    assert Gallery(tmp_path / "g").summary()["aligned"]
    with pytest.raises(ConflictError, match="aligned crops"):
        Gallery(tmp_path / "g", aligned=False)
    with pytest.raises(InputError, match="whole photos"):
        Gallery(tmp_path / "g", features="network")


def test_remove_erases_all_bytes_of_person(tmp_path):
    gallery = Gallery(tmp_path / "g", aligned=True)
    names = [f"Person-{number * 7919 % 60:02}-" + "x" * 90 for number in range(60)]
    gallery.enroll_people(
        {
            name: [Upload(f"file-of-{name}.png", face) for face in make_noise_images(seed, 2)]
            for seed, name in enumerate(names)
        }
    )
    removed_names = names[::6]
    with GalleryStore(gallery.path).begin_read() as repository:
        version = repository.get_configuration().create_backend().descriptor_version
        byte_patterns = [name.encode() for name in removed_names]
        byte_patterns += [
            repository.get_crop_png(face.id)[80:112]
            for name in removed_names
            for face in repository.list_faces(name)
        ]
        byte_patterns += [
            descriptor.tobytes()[:32]
            for name in removed_names
            for _, descriptor in repository.iterate_descriptors(version, name)
        ]
        chunks = repository.connection.execute(
            "SELECT bytes FROM fit_chunks WHERE length(bytes) > 9e3"
        )
        byte_patterns += [chunk[:64] for (chunk,) in chunks if any(chunk[:64])]
    assert all(pattern in gallery.path.read_bytes() for pattern in byte_patterns)

    for name in removed_names:
        gallery.remove(name)
    contents = gallery.path.read_bytes()
    assert not [pattern for pattern in byte_patterns if pattern in contents]
    assert list(tmp_path.iterdir()) == [gallery.path]
    assert len(gallery.people()) == 50


def test_face_ids_are_stable_and_never_reused(gallery):
    before = gallery.faces()
    gallery.remove("Dee")
    gallery.remove_faces([before[0].id])
    (added,) = gallery.enroll("Eve", get_image_paths("Eve", 1)).added
    assert gallery.faces() == [*before[1:12], added]
    assert added.id > before[-1].id


def test_one_invalid_id_aborts_whole_change(gallery):
    for missing_id in (999, 2**70, -1):
        with pytest.raises(NotFoundError, match=f"no face {missing_id}"):
            gallery.remove_faces([1, missing_id])
    assert len(gallery.faces()) == 16


def test_person_is_deleted_with_last_face(gallery):
    gallery.move_faces([face.id for face in gallery.faces("Ada")], "Zoe")
    gallery.remove_faces([face.id for face in gallery.faces("Ben")])
    assert [person.name for person in gallery.people()] == ["Cy", "Dee", "Zoe"]
    assert gallery.identify(get_image_paths("Ada", 5, 6)).name == "Zoe"


def test_rename_to_existing_name_requires_merge(gallery):
    with pytest.raises(ConflictError, match="merge"):
        gallery.rename("Ada", "Ben")
    with pytest.raises(NotFoundError, match="did you mean Ada"):
        gallery.rename("ada", "Zoe")
    assert gallery.rename("Ada", "Ben", merge=True) == Person("Ben", 8)
    assert gallery.identify(get_image_paths("Ada", 1)).candidates[0].name == "Ben"


@pytest.mark.parametrize("face_id", [1.9, 1.0, True, "1", None, np.float64(2.5)])
def test_non_integer_face_id_is_refused(gallery, face_id):
    for operation in gallery.remove_faces, lambda ids: gallery.move_faces(ids, "Ben"):
        with pytest.raises(InputError, match="not an integer"):
            operation([np.int64(1), face_id])
    assert len(gallery.faces("Ada")) == 4


def test_people_and_faces_are_paged(gallery):
    assert gallery.people(limit=2, after="Ada") == gallery.people()[1:3]
    assert gallery.faces(limit=3, after=2) == gallery.faces()[2:5]
    assert gallery.faces("Ben", limit=3, after=6) == gallery.faces("Ben")[2:]
    with pytest.raises(InputError, match="limit=-1"):
        gallery.people(limit=-1)


def test_status_counts_faces_and_changes_revision_on_write(gallery):
    before = gallery.get_status()
    gallery.identify(get_image_paths("Ada", 5))
    assert gallery.get_status() == before
    gallery.remove("Ada")
    after = gallery.get_status()
    assert (after.person_count, after.face_count) == (3, 12)
    assert after.revision != before.revision
