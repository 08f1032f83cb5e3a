"""Chromium with a webcam that shows Ada, and pages that fail their test on any script error."""

import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.support.orl_faces import get_image_paths

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--use-fake-ui-for-media-stream",
    "--use-fake-device-for-media-stream",
]
TIMEOUT_MILLISECONDS = 60_000  # The first answer may have to wait for the solver to compile.


def write_webcam_video(path, faces):
    """A 320 x 240 Y4M video, in which each face fills the page's guide for half a second."""
    with path.open("wb") as video:
        video.write(b"YUV4MPEG2 W320 H240 F2:1 Ip A1:1 C420jpeg\n")
        for face in faces:
            frame = Image.new("L", (320, 240), 60)
            frame.paste(Image.open(face).resize((138, 168)), (91, 36))
            luma = (16 + np.asarray(frame) * (219 / 255)).astype(np.uint8)
            video.write(b"FRAME\n" + luma.tobytes() + b"\x80" * (320 * 240 // 2))
    return path


# Not session-scoped: while Playwright is open, its event loop occupies the main thread.
@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    if not (executable := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH")
    webcam = write_webcam_video(
        tmp_path_factory.mktemp("webcam") / "ada.y4m", get_image_paths("Ada", 5, 6, 7)
    )
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    with sync_playwright() as playwright:
        flags = [*CHROMIUM_FLAGS, f"--use-file-for-fake-video-capture={webcam}"]
        yield playwright.chromium.launch(executable_path=executable, args=flags)


@pytest.fixture(scope="package")
def browser_context(browser):
    """One window for all tests, which a blank tab keeps open. A new one takes 0.3 CPU-seconds."""
    with browser.new_context() as context:
        context.set_default_timeout(TIMEOUT_MILLISECONDS)
        context.new_page()
        yield context


@pytest.fixture
def page(browser_context, start_server):
    page, errors = browser_context.new_page(), []
    page.on("pageerror", lambda error: errors.append(error.message))
    yield page
    for tab in browser_context.pages[1:]:
        tab.close()
    browser_context.clear_cookies()
    assert not errors


@pytest.fixture
def open_page(page, start_server):
    """A function that serves a gallery, opens a view of its page, and returns the server."""

    def open_page(gallery, view=None, **options):
        server = start_server(gallery, **options)
        page.goto(server.page_url)
        expect(page.locator("#view > *")).to_be_visible()
        if view:
            page.evaluate("view => { location.hash = view }", view)
        return server

    return open_page
