import base64
import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PIL import Image

from sparseface import Gallery
from sparseface.gallery import Upload
from sparseface.messages import add_reason_text
from sparseface.web.routes import identification
from sparseface.web.stills import TYPICAL_STILL_COUNT
from tests.support.media_files import encode_image, encode_with_orientation
from tests.support.orl_faces import compose_people, get_image_paths, make_group_photo
from tests.web.clients import connect_to, create_client, make_upload_fields, post_images


def serialize_answer(answer):
    return json.loads(json.dumps(add_reason_text(answer.to_dict())))


def test_identify_returns_the_python_api_result(client, gallery):
    paths = get_image_paths("Ada", 5, 6) + get_image_paths("Eve", 1)
    uploads = [Upload(path.name, path.read_bytes()) for path in paths]
    response = client.post("/api/identify?false_accept_rate=0.05", files=make_upload_fields(paths))
    assert response.json() == serialize_answer(gallery.identify(uploads, false_accept_rate=0.05))
    response = client.post("/api/identify?each=true", files=make_upload_fields(paths))
    assert response.json() == list(map(serialize_answer, gallery.identify_each(uploads)))


def test_empty_gallery_answers_unknown(tmp_path):
    client = create_client(Gallery(tmp_path / "g", aligned=True))
    answer = post_images(client, "/api/identify?explain=true", "Ada", 1).json()
    assert (answer["status"], answer["explanation"]["panels"]) == ("unknown", None)
    assert post_images(client, "/api/explain", "Ada", 1).content.startswith(b"\x89PNG")


def test_still_and_boxes_follow_exif_orientation(photo_gallery):
    photo = Image.fromarray(make_group_photo(None, *get_image_paths("Ada", 5))).resize((2900, 1800))
    fields = [("files", ("turned.jpg", encode_with_orientation(photo.convert("RGB"), 6)))]
    answer = create_client(photo_gallery).post("/api/identify?explain=true", files=fields).json()
    (still,) = answer["stills"]
    image = Image.open(io.BytesIO(base64.urlsafe_b64decode(still["picture"])))
    left, top, width, height = still["marks"][0]["box"]
    assert image.width > image.height
    assert np.allclose([left + width / 2, top + height / 2], [210 / 290, 0.52], atol=0.06)


def test_every_person_has_a_still_beyond_the_typical_count(photo_gallery):
    paths = get_image_paths("Ada", *range(4, 11)) * 2 + get_image_paths("Ben", 5)
    client = create_client(photo_gallery)
    answer = client.post("/api/identify?explain=true", files=make_upload_fields(paths)).json()
    marks = [mark for still in answer["stills"] for mark in still["marks"] if mark["used"]]
    assert {answer["faces"][mark["answer"]]["name"] for mark in marks} == {"Ada", "Ben"}
    assert len(answer["stills"]) == TYPICAL_STILL_COUNT < len(paths)


def test_saved_image_starts_with_the_selected_face_numbered_from_one(photo_gallery, monkeypatch):
    def record_faces(faces, first_face_number):
        drawn_faces.extend((face.face + first_face_number, face.name) for face in faces)
        return Image.new("RGB", (1, 1))

    drawn_faces, client = [], create_client(photo_gallery)
    monkeypatch.setattr(identification, "draw_explanation", record_faces)
    photo = Image.fromarray(compose_people(("Ada", 5), ("Ben", 5), ("Cy", 5)))
    fields = [("files", ("group.png", encode_image(photo)))]
    names = [face["name"] for face in client.post("/api/identify", files=fields).json()["faces"]]
    assert client.post("/api/explain?answer=2", files=fields).status_code == 200
    assert drawn_faces == [(3, names[2]), (1, names[0]), (2, names[1])]
    assert client.post("/api/explain?answer=3", files=fields).status_code == 404


def test_identify_is_isolated_from_concurrent_writes(start_server, gallery):
    def get_candidates():
        answer = post_images(client, "/api/identify", "Eve", 5, 6).json()
        return tuple((item["name"], round(item["residual"], 3)) for item in answer["candidates"])

    def enroll_and_remove():
        other_gallery = Gallery(gallery.path)
        for _ in range(3):
            other_gallery.enroll("Eve", get_image_paths("Eve", 1, 2, 3))
            consistent_results.add(get_candidates())
            other_gallery.remove("Eve")
            consistent_results.add(get_candidates())

    def identify_until_done(writer):
        return {get_candidates() for _ in iter(writer.done, True)}

    with connect_to(start_server(gallery)) as client, ThreadPoolExecutor(3) as pool:
        consistent_results = {get_candidates()}
        writer = pool.submit(enroll_and_remove)
        observed_results = set().union(*pool.map(identify_until_done, [writer] * 2))
        writer.result()
    assert observed_results <= consistent_results
    assert {len(candidates) for candidates in consistent_results} == {4, 5}
