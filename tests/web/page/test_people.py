"""The People and person views, and enrollment."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.orl_faces import get_image_paths, make_noise_images
from tests.web.clients import get_face_counts
from tests.web.page.actions import (
    NARROW_VIEWPORT,
    choose_files,
    get_button,
    get_dialog,
    get_verdict,
    has_horizontal_overflow,
    make_file_payload,
    open_person,
    poll_status,
    submit_name,
)

MARKUP = '<img src=x onerror="window.ran=1"><b>Bo</b> &amp; %2F/../?#'
INITIAL_COUNTS = {"Ada": 4, "Ben": 4, "Cy": 4, "Dee": 4}


def submit_enrollment(page, name, files):
    get_button(page, "Add a person").click()
    choose_files(page, files)
    submit_name(get_dialog(page), name)


def click_immediately(page, button_name):
    """Click the first button of this name to appear, as the second half of a double tap would."""
    page.evaluate(
        """name => {
            window.clicked = new Promise((resolve) => {
                const observer = new MutationObserver(() => {
                    const buttons = [...document.querySelectorAll("dialog[open] button")];
                    const button = buttons.find((item) => item.textContent === name);
                    if (!button) return;
                    observer.disconnect();
                    setTimeout(() => { button.click(); setTimeout(resolve, 300); }, 50);
                });
                observer.observe(document.body, { subtree: true, childList: true });
            });
        }""",
        button_name,
    )


def test_double_click_confirms_neither_a_merge_nor_a_removal(page, open_page, gallery):
    open_page(gallery)
    open_person(page, "Ada")
    click_immediately(page, "Remove")
    get_button(page, "Remove person").click()
    page.evaluate("window.clicked")
    page.keyboard.press("Enter")  # Cancel has the focus.
    expect(page.locator("dialog")).to_have_count(0)

    get_button(page, "Rename person").click()
    get_dialog(page).get_by_label("Name", exact=True).fill("ben")
    click_immediately(page, "Merge")
    get_button(page, "Rename").dblclick()
    page.evaluate("window.clicked")
    expect(get_dialog(page)).to_contain_text("Merge with Ben?")
    assert get_face_counts(gallery) == INITIAL_COUNTS
    get_button(page, "Merge").click()
    expect(page.locator("h1")).to_have_text("Ben")
    expect(page.locator(".face-tile")).to_have_count(8)


def test_removal_dialog_follows_the_face_count(page, open_page, gallery):
    open_page(gallery)
    open_person(page, "Ada")
    get_button(page, "Remove person").click()
    expect(get_dialog(page)).to_contain_text("4 enrolled faces")
    gallery.remove_faces([1])
    poll_status(page)
    expect(get_dialog(page)).to_contain_text("3 enrolled faces")
    expect(page.locator(".face-tile")).to_have_count(3)

    page.route("**/api/status", lambda route: None)  # The page does not learn of the next change.
    gallery.move_faces([5, 6], "Ada")
    get_button(get_dialog(page), "Remove").click()
    expect(get_dialog(page)).to_contain_text("5 enrolled faces")
    assert get_face_counts(gallery)["Ada"] == 5
    get_button(get_dialog(page), "Remove").click()
    expect(page.locator(".person-tile")).to_have_count(3)


def test_search_and_move_ignore_spelling(page, open_page, gallery):
    gallery.rename("Ada", "Adam_Sandler")
    gallery.rename("Ben", "Bill Gates")
    gallery.rename("Cy", "Colin Powell")
    open_page(gallery, "people")
    for query, name in ("gates bill", "Bill Gates"), ("adam sandler", "Adam_Sandler"):
        page.get_by_label("Search by name").fill(query)
        expect(page.locator(".person-tile strong")).to_have_text([name])
    page.locator(".person-tile").click()
    get_button(page, "Face 1").click()
    get_button(page, "Move").click()
    expect(page.locator("datalist option")).to_have_count(4)
    submit_name(get_dialog(page), "colin powell")
    expect(page.locator("#toast")).to_have_text("Moved 1 face to Colin Powell")
    get_button(page, "Face 2").click()
    get_button(page, "Remove").click()
    get_button(get_dialog(page), "Remove").click()
    expect(page.locator(".face-tile")).to_have_count(2)
    expected_counts = {"Adam_Sandler": 2, "Bill Gates": 4, "Colin Powell": 5, "Dee": 4}
    assert get_face_counts(gallery) == expected_counts
    page.go_back()
    expect(page.get_by_label("Search by name")).to_have_value("adam sandler")


def test_taken_name_requires_confirmation(page, open_page, gallery):
    open_page(gallery, "people")
    submit_enrollment(page, "ada", get_image_paths("Ada", 5))
    expect(get_dialog(page)).to_contain_text("Is this the same Ada?")
    get_button(get_dialog(page), "Cancel").click()
    expect(page.locator("dialog")).to_have_count(1)
    assert get_face_counts(gallery) == INITIAL_COUNTS
    get_button(page, "Add to the gallery").click()
    get_button(page, "Yes, add to this person").click()
    expect(page.locator("#toast")).to_have_text("Added 1 face of Ada")


def test_cancel_enrolls_nothing_and_the_next_person_is_enrolled(
    page, open_page, gallery, paused_jobs
):
    open_page(gallery, "people")
    submit_enrollment(page, "Eve", get_image_paths("Eve", 1, 2))
    expect(page.locator(".progress")).to_contain_text("Finding faces… 50%")
    with page.expect_response(re.compile("/api/people/Eve")) as response:
        get_button(page, "Cancel").click()
    assert response.value.status == 409
    submit_enrollment(page, "Flo", get_image_paths("Flo", 1, 2))
    paused_jobs.set()
    expect(page.locator("#toast")).to_have_text("Added 2 faces of Flo")
    assert get_face_counts(gallery) == INITIAL_COUNTS | {"Flo": 2}


def test_cancel_that_arrives_too_late_is_reverted(page, open_page, gallery, paused_jobs):
    open_page(gallery, "people")
    page.route("**/api/jobs/*", lambda route: route.abort())
    submit_enrollment(page, "Eve", get_image_paths("Eve", 1))
    expect(page.locator(".progress")).to_contain_text("Finding faces")
    get_button(page, "Cancel").click()
    expect(page.locator("dialog")).to_have_count(0)
    with page.expect_response(re.compile(r"/api/faces/\d+")):
        paused_jobs.set()
    assert get_face_counts(gallery) == INITIAL_COUNTS


def test_failed_enrollment_keeps_the_name_and_the_files(page, open_page, gallery):
    open_page(gallery, "people")
    submit_enrollment(page, "\u200b\u3164", make_file_payload("notes.jpg", b"text"))
    expect(page.get_by_role("alert")).to_contain_text("only invisible characters")
    submit_name(get_dialog(page), "Eve")
    expect(page.get_by_role("alert")).to_contain_text("notes.jpg: not an image")
    get_button(page, "Remove notes.jpg").click()
    choose_files(page, get_image_paths("Eve", 1, 2))
    page.route("**/api/people/Eve?*", lambda route: route.abort(), times=1)
    get_button(page, "Add to the gallery").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    get_button(page, "Add to the gallery").click()
    expect(page.locator("#toast")).to_have_text("Added 2 faces of Eve")


def test_back_closes_the_dialog_and_then_leaves_the_view(page, open_page, gallery):
    open_page(gallery)
    open_person(page, "Ada")
    get_button(page, "Add photos").click()
    get_button(page, "Use the camera").click()
    page.go_back()
    expect(page.locator("dialog")).to_have_count(1)
    page.go_back()
    expect(page.locator("dialog")).to_have_count(0)
    expect(page.locator("h1")).to_have_text("Ada")
    get_button(page, "Rename person").click()
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    page.go_back()
    expect(page.locator("h1")).to_have_text("People")


def test_markup_in_names_and_file_names_stays_text(page, open_page, gallery):
    file_name = "<img src=x onerror=window.ran=1><b>.pgm"
    paths = get_image_paths("Eve", 1, 2)
    open_page(gallery)
    choose_files(page, [make_file_payload(file_name, path.read_bytes()) for path in paths])
    page.get_by_label("Know who this is?").fill(MARKUP)
    get_button(page, "Enroll").click()
    expect(get_verdict(page)).to_have_text(MARKUP)
    expect(page.get_by_label("Views", exact=True)).to_contain_text(file_name)
    open_person(page, MARKUP)
    expect(page.get_by_label("Enrolled faces")).to_contain_text(file_name)
    get_button(page, "Remove person").click()
    expect(get_dialog(page).locator("h2")).to_have_text(f"Remove {MARKUP}?")
    assert page.locator("b, img[src=x]").count() == 0
    assert page.evaluate("window.ran") is None
    assert "Bo" not in page.url
    get_button(get_dialog(page), "Remove").click()
    expect(page.locator(".person-tile")).to_have_count(4)


def test_keyboard_navigation_in_a_narrow_viewport(page, open_page, gallery):
    def activate_by_keyboard(label):
        for _ in range(30):
            if page.evaluate("document.activeElement.textContent").startswith(label):
                return page.keyboard.press("Enter")
            page.keyboard.press("Tab")
        pytest.fail(f"Tab never reaches {label}")

    gallery.rename("Ada", long_name := "A" * 200)
    page.set_viewport_size(NARROW_VIEWPORT)
    open_page(gallery)
    with page.expect_file_chooser() as picker:
        activate_by_keyboard("Choose files")
    picker.value.set_files(get_image_paths("Ada", 5, 6))
    expect(get_verdict(page)).to_have_text(long_name)
    expect(get_verdict(page)).to_be_focused()
    assert not has_horizontal_overflow(page)

    activate_by_keyboard("People")
    expect(page.locator(".person-tile")).to_have_count(4)
    assert not has_horizontal_overflow(page)
    activate_by_keyboard(long_name)
    expect(page.locator(".face-tile")).to_have_count(4)
    activate_by_keyboard("Rename person")
    assert not has_horizontal_overflow(page)
    page.keyboard.type("Bo\n")
    expect(page.locator("h1")).to_have_text("Bo")


def test_people_are_loaded_one_page_at_a_time(page, open_page, gallery):
    gallery.enroll_people(
        {f"Person {index:02}": image for index, image in enumerate(make_noise_images(0, 70))}
    )
    page.set_viewport_size(NARROW_VIEWPORT)
    open_page(gallery, "people")
    expect(page.locator(".person-tile")).to_have_count(60)
    page.locator(".person-tile").last.scroll_into_view_if_needed()
    expect(page.locator(".person-tile")).to_have_count(74)
