"""Every released format opens. The committed galleries hold synthetic stripe patterns."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from sparseface import Gallery
from sparseface.errors import StoreError
from sparseface.gallery import Person
from sparseface.gallery.library.repair import verify_library
from sparseface.gallery.storage import database
from sparseface.gallery.storage.crops import decode_png
from sparseface.gallery.storage.migrations import GALLERY_FORMAT, migrate_format_1
from sparseface.gallery.storage.store import GalleryStore
from sparseface.reasons import Reason
from tests.support.processes import FORK_MARKS, fork_child, limit_file_size, wait_for_exit_code

pytestmark = FORK_MARKS

FIXTURE_DIRECTORY = Path(__file__).parent
PEOPLE = [Person("Across", 3), Person("Slanted 斜", 3), Person("Upright", 2)]


@pytest.fixture
def format_1_path(tmp_path):
    return Path(shutil.copy(FIXTURE_DIRECTORY / "format-1.sqlite", tmp_path))


def make_stripes(angle, phase):
    rows, columns = np.mgrid[:32, :32]
    wave = np.sin(0.7 * (rows * np.cos(angle) + columns * np.sin(angle)) + phase)
    return np.rint(128 + 100 * wave).astype(np.uint8)


def execute_query(path, query):
    with closing(sqlite3.connect(path, autocommit=True)) as connection:
        return connection.execute(query).fetchall()


def read_schema(path):
    return execute_query(path, "SELECT name, sql FROM sqlite_schema ORDER BY name")


def assert_contents(gallery):
    assert gallery.people() == PEOPLE
    assert np.array_equal(decode_png(gallery.crop(1)), make_stripes(0, 0))
    assert [face.id for face in gallery.faces()] == list(range(1, 9))
    assert gallery.identify(make_stripes(np.pi / 4, 0.1)).candidates[0].name == "Slanted 斜"


@pytest.mark.parametrize("file_name", ["format-1.sqlite", "format-2.sqlite"])
def test_aligned_gallery_opens_identifies_and_enrolls(tmp_path, file_name):
    gallery = Gallery(shutil.copy(FIXTURE_DIRECTORY / file_name, tmp_path), create=False)
    assert_contents(gallery)
    assert gallery.find_name("ACROSS") == "Across"
    result = gallery.enroll("Upright", [make_stripes(np.pi / 2, phase) for phase in (0, 0.4, 0.6)])
    assert [face.id for face in result.added] == [10]
    reasons = [remark.reason for remark in result.skipped]
    assert reasons == [Reason.ALREADY_ENROLLED, Reason.FACE_REMOVED]
    assert read_schema(gallery.path) == read_schema(Gallery(tmp_path / "new").path)
    gallery.remove("Across")
    assert execute_query(gallery.path, "SELECT count(*) FROM crops") == [(6,)]


def test_format_1_photo_gallery_opens_without_its_embedder(tmp_path):
    path = shutil.copy(FIXTURE_DIRECTORY / "format-1-photos.sqlite", tmp_path)
    gallery = Gallery(path, models=tmp_path / "none", create=False)
    assert gallery.people() == [Person("Across", 2), Person("Upright", 2)]
    gallery.rebuild("gradients")
    assert gallery.summary()["features"] == "gradients"
    assert [face.id for face in gallery.faces()] == [1, 2, 3, 4]
    expected = make_stripes(np.pi / 2, 0)[:28, :28]
    assert np.array_equal(decode_png(gallery.crop(3))[::4, ::4, 0], expected)


def test_format_2_library_opens_with_its_decisions(tmp_path):
    gallery = Gallery(shutil.copy(FIXTURE_DIRECTORY / "format-2-library.sqlite", tmp_path))
    gallery.rename("Across", "Zigzag")
    faces = [(face.name, face.box[0]) for face in gallery.library.search()]
    assert faces == [("Zigzag", 14), ("Upright", 142), (None, 270)]
    with GalleryStore(gallery.path).begin_read() as repository:
        verify_library(repository.connection)


def test_format_1_invisible_name_can_be_renamed(format_1_path):
    execute_query(format_1_path, "UPDATE people SET name = char(8203) WHERE name = 'Across'")
    assert Gallery(format_1_path).rename("\u200b", "Across") == PEOPLE[0]


def test_read_only_format_1_gallery_answers_and_is_unchanged(format_1_path, monkeypatch):
    # File modes do not restrict the root user, so make SQLite open the file as it would then.
    monkeypatch.setattr(database, "_format_uri", lambda path: f"file:{path}?mode=ro")
    before, gallery = format_1_path.read_bytes(), Gallery(format_1_path)
    assert_contents(gallery)
    with pytest.raises(StoreError, match="readonly"):
        gallery.remove("Across")
    assert format_1_path.read_bytes() == before
    execute_query(format_1_path, "UPDATE people SET name = 'Zigzag' WHERE name = 'Across'")
    assert gallery.people()[-1].name == "Zigzag"


def test_format_1_gallery_on_full_disk_answers_and_migrates_later(format_1_path):
    before = format_1_path.read_bytes()
    with limit_file_size(len(before)):
        assert_contents(gallery := Gallery(format_1_path))
    assert format_1_path.read_bytes() == before
    gallery.rename("Across", "Zigzag")
    assert gallery.people()[-1].name == "Zigzag"


def test_kill_at_any_statement_of_migration_loses_nothing(format_1_path, monkeypatch):
    before, hot_journal_count = format_1_path.read_bytes(), 0

    def migrate_and_kill(connection):
        # With a cache of one page, changes reach the file before the commit.
        connection.execute("PRAGMA cache_size = 1")
        indices = count()
        connection.set_trace_callback(
            lambda _: next(indices) == kill_index and os.kill(os.getpid(), signal.SIGKILL)
        )
        migrate_format_1(connection)
        connection.set_trace_callback(None)

    for kill_index in count(0, 13):  # noqa: B007
        format_1_path.write_bytes(before)
        with monkeypatch.context() as patch:
            patch.setitem(GALLERY_FORMAT.migrations, 1, migrate_and_kill)
            exit_code = wait_for_exit_code(fork_child(lambda: Gallery(format_1_path)))
        if exit_code == 0:
            break
        assert exit_code == -signal.SIGKILL
        hot_journal_count += format_1_path.read_bytes() != before
        assert execute_query(format_1_path, "PRAGMA user_version") == [(1,)]
        assert format_1_path.read_bytes() == before
    assert hot_journal_count >= 5
    assert_contents(Gallery(format_1_path))
