"""The first run, the token, other origins and the API reference."""

import http.server
import threading

from playwright.sync_api import expect

from sparseface import Gallery
from sparseface.messages import REASON_TEMPLATES
from tests.support.orl_faces import get_image_paths
from tests.web.clients import get_face_counts
from tests.web.page.actions import (
    choose_files,
    get_button,
    get_dialog,
    get_verdict,
    open_person,
    submit_name,
)


def test_first_run_makes_no_external_requests(page, open_page, tmp_path):
    gallery, request_urls = Gallery(tmp_path / "new.gallery"), []
    page.on("request", lambda request: request_urls.append(request.url))
    server = open_page(gallery)
    page.get_by_label("aligned face crops").check()
    expect(get_button(page, "Add and index")).to_be_hidden()
    for name, button_name in ("Ada", "Add the first person"), ("Ben", "Add a person"):
        get_button(page, button_name).click()
        choose_files(page, get_image_paths(name, 1, 2, 3, 4))
        submit_name(get_dialog(page), name)
        expect(page.locator("#toast")).to_have_text(f"Added 4 faces of {name}")
        page.get_by_role("link", name="People").click()
    page.get_by_role("link", name="Identify").click()
    choose_files(page, get_image_paths("Ben", 5, 6))
    expect(get_verdict(page)).to_have_text("Ben")

    page.get_by_role("link", name="API").click()
    operation = page.locator("#identify_files")
    expect(operation).to_contain_text('"status": "named"')
    expect(operation).to_contain_text("The token is missing or wrong")
    expect(page.locator("#Answer")).to_contain_text("The largest residual that is given a name")
    assert all(url.removeprefix("blob:").startswith((server.url, "data:")) for url in request_urls)


def test_reason_texts_mention_no_command_line_option(page, open_page, gallery):
    open_page(gallery)
    remarks = [
        {"reason": template, "reason_code": reason, "details": {}}
        for reason, template in REASON_TEMPLATES.items()
    ]
    texts = page.evaluate(
        """async (remarks) => {
            const { formatRemark } = await import("/static/js/people/enrollment.js");
            return remarks.map(formatRemark);
        }""",
        remarks,
    )
    assert [text for text in texts if "--" in text] == []


def test_token_is_required_and_leaves_the_url(page, start_server, gallery):
    server = start_server(gallery, token="s3cret+&")
    page.goto(server.url)
    page.get_by_label("Token").fill("wrong")
    get_button(page, "Unlock").click()
    expect(page.get_by_role("alert")).to_contain_text("not this server's token")
    other_tab = page.context.new_page()
    other_tab.goto(server.page_url)
    expect(other_tab.locator("h1")).to_have_text("Who is this?")
    assert "s3cret" not in other_tab.url
    page.bring_to_front()
    open_person(page, "Ada")
    expect(page.locator(".face-tile img").first).to_have_js_property("naturalWidth", 92)


def test_cross_origin_page_cannot_read_or_enroll(page, open_page, gallery):
    class BlankPageHandler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()

    server, initial_counts = open_page(gallery), get_face_counts(gallery)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), BlankPageHandler) as other_server:
        threading.Thread(target=other_server.serve_forever, args=(0.05,), daemon=True).start()
        page.goto(f"http://127.0.0.1:{other_server.server_port}")
        other_server.shutdown()
    is_image_readable = page.evaluate(
        """async ([url, bytes]) => {
            const body = new FormData();
            body.append("files", new File([new Uint8Array(bytes)], "eve.pgm"));
            const request = {method: "POST", body, mode: "no-cors"};
            await fetch(`${url}/api/people/Eve`, request).catch(() => {});
            const image = Object.assign(new Image(), {src: `${url}/api/faces/1`});
            return image.decode().then(() => true, () => false);
        }""",
        [server.url, list(get_image_paths("Eve", 1)[0].read_bytes())],
    )
    assert (is_image_readable, get_face_counts(gallery)) == (False, initial_counts)
