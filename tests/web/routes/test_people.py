import pytest

from sparseface import Gallery
from tests.support.orl_faces import get_image_paths
from tests.web.clients import (
    create_client,
    get_face_counts,
    get_person_path,
    make_upload_fields,
    post_images,
)


@pytest.mark.parametrize("name", ["<b>&amp;/../?#", "a/b", "/", "Zoë 李", "a\\b", "' OR 1=1 --"])
def test_any_name_can_be_enrolled_read_renamed_and_removed(client, gallery, name):
    assert post_images(client, get_person_path(name), "Eve", 1).status_code == 200
    (face,) = client.get(get_person_path(name)).json()["faces"]
    assert face["name"] == name
    profile = client.get(get_person_path(name).replace("people", "profiles")).json()
    assert client.get(f"/api/{profile['portrait']}").content == gallery.crop(face["id"])
    response = client.patch(get_person_path(name), json={"name": name + "/"})
    assert response.json() == {"name": name + "/", "n_faces": 1}
    assert client.delete(get_person_path(name + "/")).json()["removed"] == [
        face | {"name": name + "/"}
    ]
    assert len(client.get("/api/people").json()) == 4


def test_names_are_not_reflected_in_headers(client):
    name = "Bo\r\nset-cookie: a=b"
    for response in client.get(get_person_path(name)), client.get("/api/faces/Bo/"):
        assert response.is_client_error
        assert "Bo" not in str(response.headers)


def test_partial_enrollment_lists_refused_files(client):
    invalid_fields = [("files", ("invalid.jpg", b"text"))]
    valid_fields = make_upload_fields(get_image_paths("Eve", 1))
    response = client.post(get_person_path("Eve"), files=valid_fields + invalid_fields)
    assert (response.status_code, len(response.json()["added"])) == (200, 1)
    response = client.post(get_person_path("Flo"), files=invalid_fields)
    assert response.status_code == 422
    (remark,) = response.json()["refused"]
    assert (remark["file"], remark["reason_code"]) == ("invalid.jpg", "unreadable")


def test_truncated_upload_enrolls_nothing(client, gallery):
    fields = make_upload_fields(get_image_paths("Eve", 1, 2))
    request = client.build_request("POST", get_person_path("Eve"), files=fields)
    headers = {"content-type": request.headers["content-type"]}
    response = client.post(get_person_path("Eve"), content=request.read()[:-500], headers=headers)
    assert (response.status_code, len(gallery.people())) == (400, 4)


def test_missing_networks_return_503(tmp_path):
    client = create_client(Gallery(tmp_path / "g", models=tmp_path))
    response = post_images(client, get_person_path("Ada"), "Ada", 1)
    assert response.status_code == 503
    assert "SPARSEFACE_MODELS" in response.json()["detail"]


def test_move_uses_the_existing_spelling(client, gallery):
    assert client.patch("/api/faces/1", json={"name": " BEN"}).json()["name"] == "Ben"
    assert get_face_counts(gallery) == {"Ada": 3, "Ben": 5, "Cy": 4, "Dee": 4}


def test_people_and_faces_are_paged(client):
    first_page = client.get("/api/profiles?limit=2").json()
    last_page = client.get(f"/api/profiles?limit=2&after={first_page['next_cursor']}").json()
    names = [profile["name"] for profile in first_page["items"] + last_page["items"]]
    assert (names, last_page["next_cursor"]) == (["Ada", "Ben", "Cy", "Dee"], None)
    person = client.get("/api/people/Ada?limit=2&after=1").json()
    assert (person["n_faces"], [face["id"] for face in person["faces"]]) == (4, [2, 3])
