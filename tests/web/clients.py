"""HTTP clients and request builders."""

import time
from urllib.parse import quote

import httpx2
from fastapi.testclient import TestClient

from sparseface.web import create_app
from tests.support.orl_faces import get_image_paths


def create_client(gallery, peer="127.0.0.1", **options):
    app = create_app(gallery, **options)
    return TestClient(app, base_url="http://localhost:8000", client=(peer, 50000))


def make_upload_fields(paths):
    return [("files", (path.name, path.read_bytes())) for path in paths]


def post_images(client, url, name, *numbers):
    """Upload ORL images of one person."""
    return client.post(url, files=make_upload_fields(get_image_paths(name, *numbers)))


def get_person_path(name):
    return f"/api/people/{quote(name, safe='')}"


def connect_to(server):
    """Return a client of a running server, with its token."""
    headers = {"authorization": f"Bearer {server.token}"}
    return httpx2.Client(base_url=server.url, headers=headers, timeout=90, trust_env=False)


def wait_until(predicate, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := predicate()):
        assert time.monotonic() < deadline, f"{predicate} is still false after {timeout} s"
        time.sleep(0.02)
    return result


def get_face_counts(gallery):
    return {person.name: person.n_faces for person in gallery.people()}
