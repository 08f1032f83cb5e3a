import pytest

MALFORMED_UPLOAD = {
    "content": b"--b\r\nnonsense",
    "headers": {"content-type": "multipart/form-data"},
}
SURROGATE_NAME = {
    "content": b'{"name": "\\ud800"}',
    "headers": {"content-type": "application/json"},
}


@pytest.mark.parametrize(
    ("method", "path", "options", "status_code", "message"),
    [
        ("POST", "/api/identify", {}, 400, "multipart/form-data"),
        ("POST", "/api/identify", MALFORMED_UPLOAD, 400, "boundary"),
        ("POST", "/api/identify", {"files": [("files", ("a.jpg", b""))]}, 400, "a.jpg"),
        ("POST", "/api/identify", {"files": [("files", ("a", b""))] * 1001}, 400, "1000"),
        ("POST", "/api/identify?rate=0.1", {}, 400, "rate"),
        ("POST", "/api/identify?false_accept_rate=nan", {"files": {"files": b"1"}}, 400, "rate"),
        ("GET", "/api/people/Adda", {}, 404, "did you mean Ada"),
        ("GET", f"/api/faces/{10**30}", {}, 404, "no face"),
        ("GET", "/api/names?name=%E2%80%8B", {}, 400, "invisible"),
        ("GET", "/api/profiles?limit=501", {}, 400, "limit"),
        ("DELETE", "/api/jobs/missing", {}, 404, "missing"),
        ("PATCH", "/api/people/Ada", {"json": {"name": "Ben"}}, 409, "already"),
        ("PATCH", "/api/people/Ada", {"json": {"name": " "}}, 400, "empty"),
        ("PATCH", "/api/people/Ada", SURROGATE_NAME, 400, "name"),
        ("PATCH", "/api/gallery", {"json": {"aligned": False}}, 409, "aligned"),
    ],
)
def test_invalid_request_returns_its_cause_and_changes_nothing(
    client, gallery, method, path, options, status_code, message
):
    initial_faces = gallery.faces()
    response = client.request(method, path, **options)
    assert (response.status_code, gallery.faces()) == (status_code, initial_faces)
    assert message in response.json()["detail"]
