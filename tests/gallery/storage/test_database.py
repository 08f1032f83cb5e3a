"""Locks, interrupts, links and temporary files."""

import os
import signal
import sqlite3
import stat
import threading
from contextlib import closing, contextmanager

import pytest

from sparseface import Gallery
from sparseface.errors import NotFoundError, StoreError
from sparseface.gallery.storage import database
from sparseface.gallery.storage.store import GalleryStore


@contextmanager
def hold_lock(path, script):
    with closing(sqlite3.connect(path, autocommit=True, check_same_thread=False)) as connection:
        connection.executescript(script)
        yield connection


@contextmanager
def expect_interrupt():
    (timer := threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT])).start()
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            yield caught
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous_handler)


@pytest.mark.parametrize(
    "script", ["BEGIN EXCLUSIVE", "BEGIN IMMEDIATE", "BEGIN; SELECT 1 FROM faces"]
)
def test_ctrl_c_ends_wait_for_lock(gallery, script):
    with hold_lock(gallery.path, script) as connection:
        # If the interrupt were deferred, this would end the wait.
        (release_timer := threading.Timer(10, connection.execute, ["ROLLBACK"])).start()
        with expect_interrupt():
            gallery.rename("Ada", "Zoe")
        assert connection.in_transaction
        release_timer.cancel()
    assert gallery.find_name("Ada") == "Ada"


def test_ctrl_c_ends_long_statement(gallery):
    query = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1e8) SELECT max(i) FROM n"
    with expect_interrupt() as caught, GalleryStore(gallery.path).begin_read() as repository:
        repository.connection.execute(query)
    assert caught.value.__context__.sqlite_errorname == "SQLITE_INTERRUPT"


def test_writer_waits_for_lock_until_timeout(gallery):
    with hold_lock(gallery.path, "BEGIN IMMEDIATE") as connection:
        store = GalleryStore(gallery.path)
        with pytest.raises(StoreError, match="locked"), store.database.begin_write(timeout=0.2):
            pass
        threading.Timer(0.3, connection.execute, ["ROLLBACK"]).start()
        assert gallery.rename("Ada", "Zoe").name == "Zoe"


def test_remove_copies_gallery_only_to_private_sibling(gallery, monkeypatch):
    modes, copy_database = [], database._copy_database

    def record_modes(source, target):
        modes.extend(stat.S_IMODE(path.stat().st_mode) for path in gallery.path.parent.glob(".*"))
        assert target.execute("PRAGMA temp_store").fetchone() == (2,)  # Memory.
        copy_database(source, target)

    monkeypatch.setattr(database, "_copy_database", record_modes)
    gallery.remove("Ada")
    assert modes == [0o600]
    assert list(gallery.path.parent.iterdir()) == [gallery.path]


def test_broken_link_is_reported_and_not_replaced(tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "unmounted" / "family.gallery")
    with pytest.raises(NotFoundError, match=r"broken link to .*unmounted"):
        Gallery(link)
    assert link.is_symlink()
    assert list(tmp_path.iterdir()) == [link]


def test_remove_through_link_preserves_link(gallery, tmp_path):
    (link := tmp_path / "link").symlink_to(gallery.path)
    Gallery(link).remove("Ada")
    assert link.is_symlink()
    assert len(gallery.people()) == 3
