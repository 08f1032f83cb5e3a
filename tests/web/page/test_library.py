"""The Library views and the viewer."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from sparseface.gallery.library.library import Library
from tests.web.page.actions import (
    NARROW_VIEWPORT,
    get_button,
    get_dialog,
    has_horizontal_overflow,
    poll_status,
    submit_name,
)
from tests.web.photo_library import (
    IDENTITY_IMAGES,
    find_cluster,
    get_true_identity,
    list_identity_faces,
    write_photo_library,
)

IDENTITY_COUNT = 20


def get_cluster_card(page, cluster_id):
    return page.locator(".cluster", has=page.locator(f'[data-focus-key="cluster {cluster_id}"]'))


def get_tile_identity(library, tile):
    """Stand in for the user's eyes: return whom the first face image of `tile` shows."""
    image_path = tile.locator("img").first.get_attribute("data-path")
    return get_true_identity(library.get_face(int(re.search(r"\d+", image_path)[0])))


def get_names(library, identity):
    return {face.name for face in list_identity_faces(library, identity)}


def start_indexing(page, directory):
    page.get_by_label("Directory on the server's machine").fill(str(directory))
    get_button(page, "Add and index").click()


def test_unlabeled_library_is_named_and_searchable(page, open_page, empty_gallery, tmp_path):
    directory = write_photo_library(tmp_path / "photos", IDENTITY_COUNT, sample_count=10)
    library, action_counts = empty_gallery.library, Counter()
    open_page(empty_gallery)
    start_indexing(page, directory)
    expect(page.locator(".cluster").first).to_be_visible(timeout=300_000)
    expect(page.locator(".progress")).to_be_hidden()
    while clusters := library.list_clusters(limit=1):
        card = get_cluster_card(page, clusters[0].id)
        identity = get_tile_identity(library, card)
        submit_name(card, f"Person {identity}")
        expect(card).to_have_count(0)
        action_counts[identity] += 1
    expect(page.get_by_text("No clusters left to name")).to_be_visible()
    page.get_by_role("link", name="Suggestions").click()
    while suggestions := library.list_suggestions(limit=1):
        heading = page.get_by_role("heading", name=f"Is this {suggestions[0].suggested_name}?")
        expect(heading).to_be_visible()
        page.get_by_role("button", name=re.compile("^Yes")).click()
        expect(heading).to_have_count(0)
        action_counts[get_true_identity(library.get_face(suggestions[0].detections[0]))] += 1

    faces = library.search()
    named_counts = Counter(get_true_identity(face) for face in faces if face.name)
    print(f"{action_counts.total()} actions named {named_counts.total()} of {len(faces)} faces")
    assert all(face.name in (None, f"Person {get_true_identity(face)}") for face in faces)
    assert len(action_counts) == IDENTITY_COUNT
    assert max(action_counts.values()) <= 3
    assert all(named_counts[index] >= 0.9 * len(IDENTITY_IMAGES[index]) for index in action_counts)

    page.get_by_role("link", name="Photos").click()
    for name, expected_count in ("person 2", named_counts[2]), ("Person_3", 5):
        page.get_by_label("Person", exact=True).fill(name)
        get_button(page, "Filter").click()
        expect(page.locator(".photo-tile")).to_have_count(expected_count)
    expect(page.locator(".photo-tile").first).to_contain_text(re.compile("Person [23], Person"))


def test_indexing_shows_progress_and_can_be_canceled_and_resumed(
    page, open_page, empty_gallery, tmp_path, paused_jobs
):
    directory = write_photo_library(tmp_path / "photos", identity_count=2, sample_count=4)
    (directory / "damaged.jpg").write_bytes(b"text")
    open_page(empty_gallery)
    start_indexing(page, tmp_path / "missing")
    expect(page.get_by_role("alert")).to_contain_text("is not a directory")
    start_indexing(page, directory)
    expect(page.locator(".progress")).to_contain_text(re.compile("Indexing [1-6] of 7 files"))
    get_button(page, "Cancel").click()
    expect(page.get_by_role("alert")).to_contain_text("Indexing was canceled")
    paused_jobs.set()
    page.get_by_role("link", name="Directories").click()
    get_button(page, "Scan for changes").click()
    page.get_by_text("1 file skipped").click()
    expect(page.locator("details")).to_contain_text("damaged.jpg: not an image")
    expect(page.locator(".library-heading")).to_contain_text("0 of 8 faces named")
    get_button(page, "Remove").click()
    get_button(get_dialog(page), "Remove").click()
    expect(page.locator(".library-heading")).to_contain_text("0 of 0 faces named")


def test_clusters_are_split_merged_ignored_and_undone(page, open_page, library_gallery):
    library = library_gallery.library
    open_page(library_gallery)
    cards = page.locator(".cluster")
    expect(cards).to_have_count(4)
    expect(cards.first).to_contain_text("6 faces")
    get_button(cards.first, "Review").click()
    toggles = get_dialog(page).locator(".toggle")
    toggles.first.click()
    toggles.nth(1).click(modifiers=["Shift"])
    get_button(page, "Split off").click()
    expect(cards).to_have_count(5)
    page.keyboard.press("Escape")
    for face_count in 4, 2:
        page.get_by_label(f"{face_count} faces").check()
    get_button(page, "Merge").click()
    expect(cards).to_have_count(4)
    expect(cards.first).to_contain_text("6 faces")

    get_button(cards.first, "Ignore").dblclick(delay=120)  # The next card takes its position.
    expect(page.locator("#toast")).to_contain_text("Ignored 6 faces")
    expect(cards).to_have_count(3)
    get_button(page.locator("#toast"), "Undo").click()
    expect(cards).to_have_count(4)
    assert library.get_summary().face_count == 21


def test_names_are_typed_in_sequence_and_survive_other_changes(page, open_page, library_gallery):
    library = library_gallery.library
    open_page(library_gallery)
    cards = page.locator(".cluster")
    identities = [get_tile_identity(library, cards.nth(index)) for index in range(4)]
    submit_name(cards.first, "Ada")
    expect(cards.first.get_by_label("Name")).to_be_focused()
    expect(cards).to_have_count(3)
    page.keyboard.type("Be")
    library.label("Dee", clusters=[find_cluster(library, identities[3]).id])
    poll_status(page)
    expect(cards).to_have_count(2)
    page.keyboard.type("n\n")
    expect(cards).to_have_count(1)
    assert [get_names(library, identity) for identity in identities] == [
        {"Ada"},
        {"Ben"},
        {None},
        {"Dee"},
    ]
    expect(cards.first.get_by_label("Name")).to_be_focused()
    page.keyboard.press("Control+z")
    expect(cards).to_have_count(2)
    assert get_names(library, identities[1]) == {None}


@pytest.fixture
def suggested_gallery(library_gallery, monkeypatch):
    """Identity 0 is named Ada, and every unnamed cluster is offered as Ada until it is rejected."""
    library, rejected_ids = library_gallery.library, set()
    library.label("Ada", clusters=[find_cluster(library, 0).id])
    reject = Library.reject

    def list_suggestions(self, name=None, **page_options):
        page = self.list_clusters(**page_options)
        page[:] = [
            replace(item, suggested_name="Ada") for item in page if item.id not in rejected_ids
        ]
        return page

    def record_rejection(self, name, *, clusters, **options):
        rejected_ids.update(clusters)
        return reject(self, name, clusters=clusters, **options)

    monkeypatch.setattr(Library, "list_suggestions", list_suggestions)
    monkeypatch.setattr(Library, "reject", record_rejection)
    return library_gallery


def test_suggestions_are_decided_by_keyboard_and_in_bulk(page, open_page, suggested_gallery):
    library = suggested_gallery.library
    open_page(suggested_gallery, "suggestions")
    expect(page.get_by_role("heading", name="Is this Ada?")).to_be_visible()
    tiles = page.locator(".face-tile")
    expect(get_button(page, "Yes to all 3")).to_be_visible()
    first, second, third = (get_tile_identity(library, tiles.nth(index)) for index in range(3))
    page.keyboard.press("ArrowRight")
    page.keyboard.press("n")
    expect(page.locator("#toast")).to_contain_text("Marked 5 faces as not Ada")
    expect(tiles.nth(1).locator(".toggle")).to_be_focused()
    page.keyboard.press("a")
    expect(get_button(page, "Yes to 2")).to_be_visible()
    page.keyboard.press("y")
    expect(page.get_by_text("No suggestions")).to_be_visible()
    assert [get_names(library, identity) for identity in (first, second, third)] == [
        {"Ada"},
        {None},
        {"Ada"},
    ]


def test_double_click_decides_only_the_selected_suggestions(page, open_page, suggested_gallery):
    open_page(suggested_gallery, "suggestions")
    request_urls = []
    page.on("request", lambda request: request_urls.append(request.url))
    page.locator(".face-tile .toggle").first.click()
    get_button(page, "Yes to 1").click()
    get_button(page, "Yes to all 2").hover()
    page.mouse.down(click_count=2)  # The second click arrives after the list has been updated.
    page.mouse.up(click_count=2)
    poll_status(page)
    assert sum(url.endswith("/library/label") for url in request_urls) == 1


def test_viewer_corrects_a_name_and_adds_a_missed_face(page, open_page, library_gallery):
    library = library_gallery.library
    library.label("Ada", clusters=[find_cluster(library, 0).id])
    (file,) = [file for file in library.list_files() if file.path.endswith("1_0_1.jpg")]
    open_page(library_gallery, "photos")
    page.get_by_title("1_0_1.jpg").click()
    viewer = get_dialog(page)
    viewer.locator(".box.named").click()
    page.keyboard.type("Grace\n")
    expect(viewer.locator(".box.named")).to_contain_text("Grace")
    viewer.locator(".box.unknown").click()
    get_button(viewer, "Ignore").click()
    expect(viewer.locator(".box")).to_have_count(1)

    get_button(viewer, "Add a missed face").click()
    frame = viewer.locator(".frame").bounding_box()
    scale = frame["width"] / file.width
    page.mouse.move(frame["x"] + 215 * scale, frame["y"] + 40 * scale)
    page.mouse.down()
    page.mouse.move(frame["x"] + 295 * scale, frame["y"] + 140 * scale)
    page.mouse.up()
    page.keyboard.type("Ben\n")
    expect(viewer.locator(".box.named")).to_have_count(2)
    faces = {face.name: face for face in library.get_file(file.id).faces}
    assert set(faces) == {"Grace", "Ben"}
    assert np.allclose(faces["Ben"].box, (215, 40, 80, 100), atol=15)
    get_button(viewer.locator("#toast"), "Undo").click()
    expect(viewer.locator(".box")).to_have_count(1)
    get_button(viewer, "Next").click()
    expect(viewer.locator("h2")).not_to_have_text("1_0_1.jpg")


def test_every_view_fits_a_narrow_viewport(page, open_page, library_gallery):
    library = library_gallery.library
    library.label("A" * 200, clusters=[find_cluster(library, 0).id])
    page.set_viewport_size(NARROW_VIEWPORT)
    open_page(library_gallery)
    views = {"Unnamed": ".cluster", "Directories": ".directory-list li", "Photos": ".photo-tile"}
    for link_name, selector in views.items():
        page.get_by_role("link", name=link_name).click()
        expect(page.locator(selector).first).to_be_visible()
        assert not has_horizontal_overflow(page)
    page.get_by_title("5_0.mp4").click()
    expect(get_dialog(page).locator(".box.named")).to_be_visible()
    expect(get_dialog(page).locator(".face-row")).to_contain_text("0:00.0–0:01.")
    expect(get_dialog(page).locator(".frame img")).to_have_js_property("naturalWidth", 170)
    assert not has_horizontal_overflow(page)
