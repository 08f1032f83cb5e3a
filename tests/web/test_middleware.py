"""Every check of the middleware, with a request that would otherwise succeed."""

import asyncio
import re
import socket
import tempfile
from urllib.parse import urlsplit

import pytest

from sparseface.errors import InputError
from sparseface.web import create_app
from tests.support.orl_faces import get_image_paths
from tests.web.clients import create_client, make_upload_fields

MULTIPART_HEADERS = {"content-type": "multipart/form-data; boundary=b"}


def list_api_requests(client):
    """Yield the method and path of every route in the OpenAPI document."""
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods:
            yield method, re.sub(r"\{\w+\}", "1", path)


@pytest.mark.parametrize(
    "host", ["other.test", "localhost.other.test", "127.0.0.1.other.test:8000", "[", ""]
)
def test_non_loopback_host_header_is_rejected(client, host):
    assert client.get("/api/people", headers={"host": host}).status_code == 403


@pytest.mark.parametrize("host", ["localhost", "LocalHost:9", "127.0.0.1:8000", "[::1]:8000"])
def test_loopback_host_header_is_accepted(client, host):
    headers = {"host": host, "origin": f"http://{host}", "sec-fetch-site": "same-origin"}
    assert client.get("/api/people", headers=headers).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.test"},
        {"origin": "http://localhost:3000"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_cross_origin_request_is_rejected_on_every_route(client, gallery, headers):
    before = gallery.faces()
    statuses = {
        client.request(*item, headers=headers).status_code for item in list_api_requests(client)
    }
    assert (statuses, gallery.faces()) == ({403}, before)


def test_remote_client_is_rejected_without_a_token(gallery):
    # The peer's address is only a label here: the client calls the application directly.
    assert create_client(gallery, peer="192.0.2.1").get("/api/people").status_code == 403


@pytest.mark.parametrize(
    "authorization", [b"", b"Bearer ", b"Bearer secre", b"Basic secret", b"Bearer \xe9"]
)
def test_every_route_requires_the_token(gallery, authorization):
    client = create_client(gallery, token="secret")
    responses = [
        client.request(*r, headers={"authorization": authorization})
        for r in list_api_requests(client)
    ]
    assert {response.status_code for response in responses} == {401}


def test_token_allows_remote_client_but_not_cross_origin_request(gallery):
    client = create_client(gallery, peer="192.0.2.1", token="secret")
    headers = {"authorization": "Bearer secret", "host": "desk.test:8000"}
    assert client.get("/api/people", headers=headers).status_code == 200
    headers["origin"] = "http://other.test"
    assert client.get("/api/people", headers=headers).status_code == 403


@pytest.mark.parametrize("token", ["", " ", "two words", "schlüssel"])
def test_token_with_invalid_header_characters_is_rejected(gallery, token):
    with pytest.raises(InputError, match="token"):
        create_app(gallery, token=token)


@pytest.mark.parametrize("path", ["/", "/api/faces/1", "/api/people/Nobody"])
def test_responses_have_security_headers(client, path):
    headers = client.get(path).headers
    assert headers["cache-control"] == "no-store"
    assert headers["x-content-type-options"] == "nosniff"
    assert headers["cross-origin-resource-policy"] == "same-origin"
    policy = headers["content-security-policy"].split("; ")
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy)


def test_oversized_content_length_is_rejected_before_the_body(start_server, gallery):
    address = urlsplit(start_server(gallery, token="secret").url)
    with socket.create_connection((address.hostname, address.port), timeout=20) as connection:
        connection.sendall(
            b"POST /api/identify HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
            b"Authorization: Bearer secret\r\n"
            b"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 200000001\r\n\r\n"
        )
        response = connection.makefile("rb").read()
    assert response.startswith(b"HTTP/1.1 413")
    assert b"200 MB" in response


def test_chunked_upload_is_aborted_at_the_limit(gallery):
    head = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.jpg"\r\n\r\n'
    chunks, sent = [head] + [bytes(100_000)] * 50, []

    async def receive():
        return {"type": "http.request", "body": chunks.pop(0), "more_body": bool(chunks)}

    async def send(message):
        sent.append(message)

    headers = [
        (b"host", b"localhost"),
        (b"content-type", MULTIPART_HEADERS["content-type"].encode()),
    ]
    scope = {"type": "http", "method": "POST", "path": "/api/identify", "query_string": b""}
    asyncio.run(
        create_app(gallery, upload_megabytes=1)(scope | {"headers": headers}, receive, send)
    )
    assert (sent[0]["status"], len(chunks)) == (413, 40)


def test_oversized_json_body_is_rejected(client):
    assert client.patch("/api/people/Ada", json={"name": "x" * 100_000}).status_code == 413


def test_uploads_are_not_written_to_disk(client, gallery, monkeypatch):
    (path,) = get_image_paths("Ada", 5)
    client.post("/api/identify", files=make_upload_fields([path]))
    before = {item: item.read_bytes() for item in gallery.path.parent.iterdir()}
    monkeypatch.setattr(tempfile, "tempdir", str(gallery.path.parent / "missing"))
    large = [("files", ("large.pgm", path.read_bytes() + bytes(3_000_000)))]
    assert client.post("/api/identify?explain=true", files=large).json()["name"] == "Ada"
    assert {item: item.read_bytes() for item in gallery.path.parent.iterdir()} == before


def test_upload_file_name_is_not_used_as_a_path(client, gallery):
    (existing_path,) = get_image_paths("Eve", 1)
    response = client.post("/api/identify", files=[("files", (str(existing_path), b""))])
    assert (response.status_code, "not an image" in response.text) == (400, True)
    response = client.post(
        "/api/identify",
        data={"files": str(existing_path)},
        files=make_upload_fields([existing_path]),
    )
    assert (response.status_code, "is not a file" in response.text) == (400, True)
    client.post("/api/people/Eve", files=[("files", ("../../eve.pgm", existing_path.read_bytes()))])
    assert [face.source for face in gallery.faces("Eve")] == ["eve.pgm"]


def test_static_route_rejects_path_traversal(client):
    assert client.get("/static/js/main.js").status_code == 200
    assert client.get("/static/%2e%2e/middleware.py").status_code == 404


def test_global_tracer_records_no_spans(gallery, monkeypatch):
    from opentelemetry import trace

    class Provider(trace.TracerProvider):
        def get_tracer(self, *arguments, **options):
            tracer_requests.append(arguments)
            return trace.NoOpTracer()

    tracer_requests = []
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", Provider())
    assert create_client(gallery).get("/api/people/Ada").status_code == 200
    assert not tracer_requests
