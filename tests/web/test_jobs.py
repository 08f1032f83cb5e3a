from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.support.orl_faces import get_image_paths
from tests.web.clients import connect_to, get_face_counts, post_images, wait_until

ENROLL_URL = "/api/people/Eve?job=first"


def wait_for_progress(client):
    return wait_until(lambda: client.get("/api/jobs/first").json() == {"completed": 1, "total": 2})


@pytest.mark.parametrize("stop_server", [False, True])
def test_canceled_enrollment_stores_nothing(start_server, gallery, paused_jobs, stop_server):
    server = start_server(gallery)
    with connect_to(server) as client, ThreadPoolExecutor(1) as pool:
        request = pool.submit(post_images, client, ENROLL_URL, "Eve", 1, 2)
        wait_for_progress(client)
        assert post_images(client, ENROLL_URL, "Eve", 3).status_code == 409
        if stop_server:
            server.stop()
        else:
            client.delete("/api/jobs/first")
        assert request.result().json() == {"detail": "the request was canceled"}
    assert "Eve" not in get_face_counts(gallery)


def test_disconnect_cancels_an_enrollment(start_server, gallery, paused_jobs):
    server = start_server(gallery)
    with connect_to(server) as client, connect_to(server) as timeout_client:
        timeout_client.timeout = httpx2.Timeout(90, read=1)
        with pytest.raises(httpx2.ReadTimeout):
            post_images(timeout_client, ENROLL_URL, "Eve", 1, 2)
        wait_until(lambda: client.get("/api/jobs/first").status_code == 404)
    assert "Eve" not in get_face_counts(gallery)


def test_upload_waits_until_it_fits_in_memory(start_server, gallery, paused_jobs):
    def post_padded_image(job_id):
        content = get_image_paths("Ada", 5)[0].read_bytes().ljust(900_000, b"\0")
        return client.post(f"/api/identify?job={job_id}", files={"files": ("a.pgm", content)})

    def get_completed_count(job_id):
        return client.get(f"/api/jobs/{job_id}").json().get("completed")

    server = start_server(gallery, upload_megabytes=1)
    with connect_to(server) as client, ThreadPoolExecutor(3) as pool:
        requests = [pool.submit(post_padded_image, "first")]
        wait_until(lambda: get_completed_count("first"))
        requests.append(pool.submit(post_padded_image, "second"))
        wait_until(lambda: get_completed_count("second") == 0)
        requests.append(pool.submit(post_images, client, "/api/identify?job=small", "Ada", 5))
        wait_until(lambda: get_completed_count("small"))
        second_completed_count = get_completed_count("second")
        paused_jobs.set()
        assert [request.result().json()["name"] for request in requests] == ["Ada"] * 3
    assert second_completed_count == 0
