"""Kills, full disks and concurrent writers, in real processes."""

import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from sparseface import Gallery
from sparseface.errors import StoreError
from sparseface.gallery.storage.connection import open_connection
from tests.support.orl_faces import get_image_paths, make_noise_images
from tests.support.processes import FORK_MARKS, fork_child, limit_file_size, wait_for_exit_code

pytestmark = FORK_MARKS


def assert_consistent(path):
    with open_connection(str(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        tables = ("faces", "crops", "descriptors")
        sizes = {connection.execute(f"SELECT count(*) FROM {t}").fetchone() for t in tables}
        assert len(sizes) == 1


def test_kills_during_enrollment_lose_no_committed_person(tmp_path, monkeypatch):
    monkeypatch.setattr("sparseface.gallery.enrollment.enroller.COMMIT_INTERVAL_SECONDS", 0)
    Gallery(tmp_path / "warm", aligned=True).enroll("Ada", make_noise_images(0, 2))
    rng, hot_journal_count = random.Random(0), 0
    for kill_index in range(100):
        path = tmp_path / f"gallery-{kill_index // 10}"
        if kill_index % 10 == 0:
            committed = set()
        read_descriptor, write_descriptor = os.pipe()

        def enroll_and_report(path=path, kill_index=kill_index, write_descriptor=write_descriptor):
            people = {
                f"{kill_index}-{n}": make_noise_images([kill_index, n], 3) for n in range(100)
            }
            person_indices = count(-2)

            def report_commit(files_read, _):
                # A person is committed when the next one's first file has been read.
                if files_read % 3 == 2 and (person := next(person_indices) + 1) >= 0:
                    os.write(write_descriptor, bytes([person]))

            os.write(write_descriptor, b"\xff")
            Gallery(path, aligned=True).enroll_people(people, progress=report_commit)
            time.sleep(60)

        pid = fork_child(enroll_and_report)
        os.close(write_descriptor)
        with os.fdopen(read_descriptor, "rb", buffering=0) as pipe:
            messages = pipe.read(1)
            if kill_index % 10:  # The first of each ten may be killed as it creates the file.
                messages += pipe.read(1)
            time.sleep(rng.uniform(0, 0.01))
            os.kill(pid, signal.SIGKILL)
            assert wait_for_exit_code(pid) == -signal.SIGKILL
            committed |= {f"{kill_index}-{person}" for person in (messages + pipe.read())[1:]}

        hot_journal_count += path.with_name(f"{path.name}-journal").exists()
        people = Gallery(path, aligned=True).people()
        assert committed <= {person.name for person in people}
        assert all(person.n_faces == 3 for person in people)
        assert_consistent(path)
    assert hot_journal_count >= 5, "the kills must land inside transactions"
    assert Gallery(path).identify(make_noise_images([99, 0], 3)).candidates[0].name == "99-0"


def test_full_disk_loses_no_committed_face(gallery):
    before = gallery.faces()
    with (
        limit_file_size(gallery.path.stat().st_size + 8192),
        pytest.raises(StoreError, match=r"crops\.gallery.*disk"),
    ):
        gallery.enroll("Eve", get_image_paths("Eve", 1, 2, 3, 4, 5))
    assert gallery.faces() == before
    assert_consistent(gallery.path)
    assert len(gallery.enroll("Eve", get_image_paths("Eve", 1, 2, 3, 4, 5)).added) == 5


def test_unwritable_gallery_still_answers(gallery):
    gallery.remove("Ben")
    with limit_file_size(0):
        answer = gallery.identify(get_image_paths("Ada", 5, 6))
    assert answer.name == "Ada"


def test_interrupted_vacuum_is_retried_by_next_write(gallery, monkeypatch):
    def fail_vacuum(database):
        raise StoreError("full")

    with monkeypatch.context() as patch:
        patch.setattr("sparseface.gallery.storage.database.Database.vacuum", fail_vacuum)
        with pytest.raises(StoreError, match="the change is committed"):
            gallery.remove("Ben")
    size = gallery.path.stat().st_size
    gallery.rename("Ada", "Zoe")
    assert gallery.path.stat().st_size < size / 2


def test_concurrent_writers_create_and_fill_one_gallery(tmp_path, monkeypatch):
    monkeypatch.setattr("sparseface.gallery.enrollment.enroller.COMMIT_INTERVAL_SECONDS", 0)

    def make_writer(first):
        people = {f"P{n}": make_noise_images(n, 2) for n in range(first, first + 12)}
        return lambda: Gallery(tmp_path / "g", aligned=True).enroll_people(people)

    assert [
        wait_for_exit_code(pid) for pid in [fork_child(make_writer(0)), fork_child(make_writer(6))]
    ] == [0, 0]
    assert [person.n_faces for person in Gallery(tmp_path / "g").people()] == [2] * 18
    assert_consistent(tmp_path / "g")


def test_threads_get_consistent_answers_during_writes(gallery):
    def identify_repeatedly():
        while not writer_future.done():
            answer = gallery.identify(get_image_paths("Ada", 5, 6), explain=True)
            assert answer.name == "Ada"
            assert answer.explanation.carriers[0].face.name == "Ada"
            time.sleep(0.005)

    def change_gallery():
        other_gallery = Gallery(gallery.path)
        for name in ("Eve", "Flo"):
            other_gallery.enroll(name, get_image_paths(name, 1, 2))
            other_gallery.remove(name)

    with ThreadPoolExecutor(4) as pool:
        writer_future = pool.submit(change_gallery)
        for future in [writer_future, *(pool.submit(identify_repeatedly) for _ in range(3))]:
            future.result()
