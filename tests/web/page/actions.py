"""User actions and locators that the browser tests share."""

from playwright.sync_api import expect

from tests.support.media_files import encode_image

NARROW_VIEWPORT = {"width": 340, "height": 700}


def get_button(container, name):
    return container.get_by_role("button", name=name, exact=True)


def get_dialog(page):
    """Return the topmost dialog."""
    return page.locator("dialog[open]").last


def get_verdict(page):
    return page.locator("#answer h2")


def make_file_payload(name, content):
    """`content` is bytes or a PIL image."""
    buffer = content if isinstance(content, bytes) else encode_image(content)
    return {"name": name, "mimeType": "application/octet-stream", "buffer": buffer}


def choose_files(page, files, button_name="Choose files"):
    """Answer the file picker that the topmost button of this name opens."""
    with page.expect_file_chooser() as picker:
        get_button(page, button_name).last.click()
    picker.value.set_files(files)


def drop_paths(page, paths):
    """Drop files or directories from the disk, as a desktop's drag and drop does."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for event_type in "dragEnter", "dragOver", "drop":
        event = {"type": event_type, "x": 300, "y": 300, "data": data}
        session.send("Input.dispatchDragEvent", event)


def open_person(page, name):
    page.get_by_role("link", name="People").click()
    page.locator(".person-tile", has_text=name).click()
    expect(page.locator("h1")).to_have_text(name)


def submit_name(container, name):
    field = container.get_by_label("Name", exact=True)
    field.fill(name)
    field.press("Enter")


def poll_status(page):
    """Make the page fetch the status now, as it does when its window gets the focus."""
    page.evaluate("dispatchEvent(new Event('focus'))")


def has_horizontal_overflow(page):
    return page.evaluate(
        """[document.documentElement, ...document.querySelectorAll("dialog[open]")]
            .some((element) => element.scrollWidth > element.clientWidth)"""
    )
