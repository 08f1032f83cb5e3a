"""The routes that index, list and label the library."""

import io
import os

import pytest
from PIL import Image

from tests.support.scenes import load_portrait
from tests.web.clients import create_client, wait_until
from tests.web.photo_library import find_cluster


@pytest.fixture
def client(library_gallery):
    return create_client(library_gallery)


@pytest.fixture
def token_client(empty_gallery):
    client = create_client(empty_gallery, token="secret")
    client.headers["authorization"] = "Bearer secret"
    return client


def index_directory(client, directory):
    response = client.post("/api/library/index", json={"directories": [str(directory)]})
    assert response.status_code == 202
    wait_until(lambda: client.get("/api/status").json()["indexing"]["state"] != "running")
    return client.get("/api/status").json()["indexing"]


@pytest.mark.parametrize(
    ("path", "expected_count"), [("clusters", 4), ("faces", 21), ("files", 17)]
)
def test_pages_cover_each_list_once(client, path, expected_count):
    ids, parameters = [], {"limit": 3}
    while parameters.get("after", "") is not None:
        page = client.get(f"/api/library/{path}", params=parameters).json()
        assert len(page["items"]) <= 3
        ids += [item["id"] for item in page["items"]]
        parameters["after"] = page["next_cursor"]
    assert len(ids) == len(set(ids)) == expected_count


def test_label_uses_the_existing_spelling_and_is_undone(client, library_gallery):
    first, second = (find_cluster(library_gallery.library, identity).id for identity in (0, 1))
    client.post("/api/library/label", json={"name": "Colin Powell", "clusters": [first]})
    response = client.post(
        "/api/library/label", json={"name": "colin_powell", "clusters": [second]}
    )
    assert response.json() == {"face_count": 5, "name": "Colin Powell"}
    assert client.get("/api/profiles/Colin Powell").json()["library_face_count"] == 11
    assert client.post("/api/library/undo").json()["named_face_count"] == 6


def test_stale_or_invalid_decision_changes_nothing(client, library_gallery):
    cluster_id = find_cluster(library_gallery.library, 0).id
    requests = [
        ("label", {"name": "Ada", "clusters": [cluster_id], "expected_face_count": 2}, 409),
        ("label", {"name": "Ada", "clusters": [cluster_id, 10**9]}, 404),
        ("label", {"name": "Ada", "detections": [10**30]}, 400),
        ("label", {"name": "\u200b", "clusters": [cluster_id]}, 400),
        ("label", {"name": "Ada"}, 400),
        ("merge", {"clusters": []}, 400),
        ("split", {"detections": []}, 400),
        ("files/1/faces", {"name": "Ada", "box": [0, 0, -5, 0]}, 400),
        ("files/1/faces", {"name": "Ada", "box": [1e9, 1e9, 50, 50]}, 400),
        ("undo", None, 404),
    ]
    for path, body, status_code in requests:
        assert client.post(f"/api/library/{path}", json=body).status_code == status_code, body
    assert client.get("/api/library/files?after=invalid").status_code == 400
    assert (library_gallery.people(), library_gallery.library.get_summary().can_undo) == ([], False)


def test_video_has_dimensions_frames_and_range_requests(client, library_gallery):
    (video,) = [file for file in library_gallery.library.list_files() if file.is_video]
    url = f"/api/library/files/{video.id}"
    details = client.get(url).json()
    assert (details["width"], details["height"], details["duration"]) == (170, 170, 1.5)
    assert Image.open(io.BytesIO(client.get(f"{url}/image?time=1&max_side=64").content)).width == 64
    response = client.get(f"{url}/original", headers={"range": "bytes=4-7"})
    assert (response.content, response.headers["content-type"]) == (b"ftyp", "video/mp4")


def test_directories_cannot_be_added_without_a_token(client, tmp_path):
    response = client.post("/api/library/index", json={"directories": [str(tmp_path)]})
    assert response.status_code == 403


def test_only_files_inside_indexed_directories_are_served(token_client, tmp_path):
    def get_status_codes():
        urls = (f"/api/library/files/{file['id']}/{kind}" for kind in ("image", "original"))
        return {token_client.get(url).status_code for url in urls}

    (directory := tmp_path / "photos").mkdir()
    load_portrait(0).save(path := directory / "a.jpg")
    index_directory(token_client, directory)
    (file,) = token_client.get("/api/library/files").json()["items"]
    assert get_status_codes() == {200}
    outside_path = path.rename(tmp_path / "outside.jpg")
    path.symlink_to(outside_path)
    assert get_status_codes() == {404}
    outside_path.replace(path)
    assert get_status_codes() == {200}
    token_client.delete("/api/library/directories", params={"path": str(directory)})
    assert get_status_codes() == {404}


def test_file_names_that_are_not_utf8_are_escaped(token_client, tmp_path):
    (directory := tmp_path / "photos").mkdir()
    load_portrait(0).save(directory / os.fsdecode(b"caf\xe9.jpg"))
    (directory / os.fsdecode(b"\xff.jpg")).write_bytes(b"text")
    assert index_directory(token_client, directory)["report"]["skipped_count"] == 1
    (face,) = token_client.get("/api/library/faces").json()["items"]
    assert face["file"].endswith("caf\\udce9.jpg")
    assert token_client.get(f"/api/library/files/{face['file_id']}/image").status_code == 200
