"""Damaged derived data is recomputed, and damaged primary data is reported."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sparseface import Gallery
from sparseface.errors import StoreError
from sparseface.gallery.library.repair import verify_library
from sparseface.gallery.storage.database import DamagedDataError, Database, FileFormat
from sparseface.gallery.storage.store import GalleryStore
from sparseface.gallery.storage.tables import ROW_COUNT_SCHEMA, ChecksummedTable
from tests.support.byte_flips import PAGE_SIZE, Outcome, make_gallery_operations, run_byte_flips
from tests.support.orl_faces import create_people_directory, get_image_paths

PROBES = [*get_image_paths("Ada", 5), *get_image_paths("Cy", 5), *get_image_paths("Eve", 5)]
ITEMS = ChecksummedTable(
    "items",
    {"id": "INTEGER PRIMARY KEY", "name": "TEXT", "score": "REAL", "data": "BLOB"},
    is_counted=True,
)


def replace_bytes(path, old, new):
    contents = path.read_bytes()
    assert old in contents
    path.write_bytes(contents.replace(old, new))


def corrupt_blob(path, query):
    with closing(sqlite3.connect(path)) as connection:
        (blob,) = connection.execute(query).fetchone()
    replace_bytes(path, blob[200:232], bytes(byte ^ 0x40 for byte in blob[200:232]))


def drop_last_entry(path, name):
    """Decrement the cell count of a table or an index that fits in one page."""
    with closing(sqlite3.connect(path)) as connection:
        query = "SELECT rootpage FROM sqlite_schema WHERE name = ?"
        (page_number,) = connection.execute(query, [name]).fetchone()
    contents = bytearray(path.read_bytes())
    contents[(page_number - 1) * PAGE_SIZE + 4] -= 1
    path.write_bytes(contents)


@pytest.fixture
def database(tmp_path):
    database = Database(
        tmp_path / "items", FileFormat("list", 7, 1, ROW_COUNT_SCHEMA + ITEMS.schema)
    )
    database.create()
    with database.begin_write() as connection:
        connection.execute("INSERT INTO items VALUES (NULL, 'first', 0.5, CAST('pixels' AS BLOB))")
        connection.execute("INSERT INTO items VALUES (NULL, NULL, 1, NULL)")
        connection.execute("UPDATE items SET data = x'' WHERE id = 2")
        ITEMS.verify_rows(connection)
    return database


@pytest.mark.parametrize(
    ("old", "new"),
    [(b"first", b"fir\xfft"), (b"pixels", b"pixelz"), (b"\x3f\xe0\0", b"\x3f\xe1\0")],
)
def test_damaged_row_cannot_be_read_or_updated(database, old, new):
    replace_bytes(database.path, old, new)
    for statement in f"SELECT id FROM {ITEMS.verified}", "UPDATE items SET score = 2":
        with pytest.raises(DamagedDataError) as caught, database.begin_write() as connection:
            connection.execute(statement).fetchall()
        assert caught.value.table == "items"
    with database.begin_write() as connection:
        assert ITEMS.delete_damaged_rows(connection) == 1
        ITEMS.verify_rows(connection)


def test_filter_without_index_reports_no_damage(database):
    with database.begin_read() as connection:
        query = f"SELECT id FROM {ITEMS.verified} WHERE name = 'first'"
        assert connection.execute(query).fetchall() == [(1,)]


def test_lost_row_is_detected(database):
    drop_last_entry(database.path, "items")
    with pytest.raises(DamagedDataError), database.begin_read() as connection:
        ITEMS.verify_rows(connection)


def test_only_file_with_application_id_is_reported_as_damaged(database):
    replace_bytes(database.path, b"SQLite format", b"SQLite formal")
    with pytest.raises(DamagedDataError), database.begin_read():
        pass
    database.recreate()
    with database.begin_read() as connection:
        assert ITEMS.get_row_count(connection) == 0
    database.path.write_text("notes " * 100)
    with pytest.raises(StoreError, match="not a sparseface list"), database.begin_read():
        pass


@pytest.mark.parametrize(
    "queries",
    [
        ["SELECT bytes FROM fit_chunks ORDER BY length(bytes) DESC"],
        [
            "SELECT vector FROM descriptors",
            "SELECT bytes FROM fit_chunks WHERE length(bytes) > 999",
        ],
    ],
)
def test_damaged_derived_data_is_recomputed_and_stored(gallery, queries):
    expected = gallery.identify_each(PROBES)
    for query in queries:
        corrupt_blob(gallery.path, query)
    assert Gallery(gallery.path).identify_each(PROBES) == expected
    repaired = gallery.path.read_bytes()
    assert Gallery(gallery.path).identify_each(PROBES) == expected
    assert gallery.path.read_bytes() == repaired


def test_damaged_name_is_reported(gallery):
    gallery.rename("Ada", "Adelaide")
    replace_bytes(gallery.path, b"Adelaide", b"Adelaida")
    reopened = Gallery(gallery.path)
    for operation in reopened.people, reopened.faces, lambda: reopened.identify(PROBES[0]):
        with pytest.raises(StoreError, match=r"crops\.gallery.*damaged.*people"):
            operation()


def test_damaged_label_is_reported(gallery):
    # In the record of a face, the person's id directly precedes the source.
    replace_bytes(gallery.path, b"\x031.pgm", b"\x021.pgm")
    with pytest.raises(StoreError, match=r"damaged.*faces"):
        Gallery(gallery.path).identify(PROBES[1])


def test_damaged_crop_is_reported_and_removable(gallery):
    corrupt_blob(gallery.path, "SELECT png FROM crops WHERE face = 2")
    for operation in lambda: gallery.crop(2), gallery.rebuild:
        with pytest.raises(StoreError, match="face 2 must be removed"):
            operation()
    gallery.remove_faces([2])
    gallery.rebuild()


def test_byte_flips_give_no_wrong_result_or_unhandled_exception(gallery):
    operations = make_gallery_operations(lambda: Gallery(gallery.path, create=False), PROBES)
    counts, failures = run_byte_flips(gallery.path, operations, count=12)
    assert not failures
    assert counts[Outcome.REPORTED]
    assert counts[Outcome.UNCHANGED]


def test_remove_reports_index_that_lost_a_face(gallery):
    drop_last_entry(gallery.path, "faces_by_person")
    with pytest.raises(StoreError, match="damaged"):
        gallery.remove("Dee")


def test_byte_flips_in_scan_cache_change_no_result(gallery, tmp_path):
    directory = create_people_directory(tmp_path / "photos", ["Ada", "Eve"], [5])

    def find_names():
        return [answer.name for answer in gallery.find(directory, cache=tmp_path / "cache")]

    find_names()
    counts, failures = run_byte_flips(tmp_path / "cache", [find_names], count=24)
    assert not failures
    assert counts[Outcome.UNCHANGED] >= 20  # A flip in the format's identifiers is reported.


@pytest.mark.parametrize("name", ["library_decisions", "people", "scan_faces"])
def test_lost_library_row_is_reported(tmp_path, name):
    path = Path(shutil.copy(Path(__file__).with_name("format-2-library.sqlite"), tmp_path))
    drop_last_entry(path, name)
    with pytest.raises(StoreError, match="damaged"), GalleryStore(path).begin_read() as repository:
        verify_library(repository.connection)
