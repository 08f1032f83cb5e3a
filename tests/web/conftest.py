import shutil
import threading

import pytest

from sparseface import Gallery
from sparseface.web.jobs import Job
from sparseface.web.server import Server
from tests.web.clients import create_client
from tests.web.photo_library import write_photo_library


@pytest.fixture
def client(gallery):
    return create_client(gallery)


@pytest.fixture
def start_server():
    """A function that starts a server on a free loopback port, until the test ends."""
    servers = []

    def start_server(gallery, **options):
        server = Server(gallery, "127.0.0.1", 0, **options)
        thread = threading.Thread(target=server.run)
        thread.start()
        servers.append((server, thread))
        return server

    yield start_server
    for server, thread in servers:
        server.stop()
        thread.join()


@pytest.fixture
def paused_jobs(monkeypatch):
    """Pause each job after its first unit of work, until it is canceled or this event is set."""
    resume_event, report_progress = threading.Event(), Job.report_progress

    def report_and_pause(job, completed, total):
        report_progress(job, completed, total)
        while completed and not (resume_event.is_set() or job.cancel_event.wait(0.02)):
            pass
        job.raise_if_canceled()

    monkeypatch.setattr(Job, "report_progress", report_and_pause)
    yield resume_event
    resume_event.set()


@pytest.fixture
def empty_gallery(tmp_path, models_directory):
    return Gallery(tmp_path / "new.gallery", models=models_directory)


@pytest.fixture(scope="session")
def indexed_gallery_path(tmp_path_factory, models_directory):
    directory = tmp_path_factory.mktemp("library")
    write_photo_library(directory / "photos", identity_count=4, sample_count=5, has_video=True)
    gallery = Gallery(directory / "library.gallery", models=models_directory)
    gallery.library.index(directory / "photos")
    return gallery.path


@pytest.fixture
def library_gallery(indexed_gallery_path, models_directory, tmp_path):
    """A gallery with an indexed, unlabeled library of four people."""
    return Gallery(shutil.copy(indexed_gallery_path, tmp_path), models=models_directory)
