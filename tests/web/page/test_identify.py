"""The Identify view."""

import io
import re
from itertools import combinations

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from sparseface import Gallery
from tests.support.media_files import encode_video
from tests.support.orl_faces import compose_people, create_people_directory, get_image_paths
from tests.web.clients import get_face_counts
from tests.web.page.actions import (
    NARROW_VIEWPORT,
    choose_files,
    drop_paths,
    get_button,
    get_dialog,
    get_verdict,
    has_horizontal_overflow,
    make_file_payload,
    poll_status,
)


def make_group_payload(*images):
    return make_file_payload("group.png", Image.fromarray(compose_people(*images)))


def make_video_payload(frame_count):
    frame = np.dstack([compose_people(("Ben", 5))] * 3)
    return make_file_payload("ben.mp4", encode_video([frame] * frame_count))


def get_meter_color(page):
    script = "meter => getComputedStyle(meter).getPropertyValue('--meter-color')"
    return page.locator(".used .meter").first.evaluate(script)


def test_explanation_matches_the_python_api(page, open_page, gallery):
    paths = get_image_paths("Ada", 5, 6, 7)
    answer = gallery.identify(paths, explain=True)
    open_page(gallery)
    choose_files(page, paths[:2])
    expect(get_verdict(page)).to_have_text("Ada")
    choose_files(page, paths[2:], "Add more views")
    expect(page.get_by_label("Views", exact=True).locator("li")).to_have_count(3)
    top_atom = answer.explanation.carriers[0]
    atom_card = page.get_by_label("Enrolled faces").locator("li").first
    expect(atom_card).to_contain_text(f"{top_atom.weight:.2f} · #{top_atom.face.id}")
    expect(page.locator(".accepted")).to_have_text(f"Ada{answer.candidates[0].residual:.3f}")
    expect(page.locator(".matrix")).to_contain_text(f"{answer.explanation.coefficients.max():.2f}")
    expect(page.locator(".verdict")).to_contain_text(f"{answer.strength} match, margin")
    expect(page.locator("#answer")).not_to_contain_text("99.9%")


def test_impostor_is_not_drawn_like_a_match_and_can_be_enrolled(page, open_page, gallery):
    open_page(gallery)
    drop_paths(page, get_image_paths("Eve", 1, 2))
    expect(get_verdict(page)).to_have_text("Unknown")
    expect(page.get_by_label("Enrolled faces")).to_contain_text("Not a match")
    expect(page.locator(".atoms img").first).to_have_css("opacity", "0.4")
    impostor_color = get_meter_color(page)
    page.get_by_label("Know who this is?").fill("Eve")
    get_button(page, "Enroll").click()
    expect(get_verdict(page)).to_have_text("Eve")
    assert get_meter_color(page) != impostor_color
    assert get_face_counts(gallery)["Eve"] == 2


def test_three_unknown_people_are_enrolled_separately(page, open_page, photo_gallery):
    open_page(photo_gallery)
    choose_files(page, [get_image_paths(name, 1)[0] for name in ("Eve", "Flo", "Gus")])
    expect(get_verdict(page)).to_have_text("3 unknown faces")
    page.locator(".chip").nth(1).click()
    page.get_by_label("Know who this is?").fill("Flo")
    get_button(page, "Enroll").click()
    expect(get_verdict(page)).to_have_text("Flo and 2 unknown faces")
    assert get_face_counts(photo_gallery)["Flo"] == 1
    assert photo_gallery.identify(get_image_paths("Flo", 1)).name == "Flo"


def test_other_persons_photo_does_not_get_the_majority_name(page, open_page, photo_gallery):
    open_page(photo_gallery)
    choose_files(page, get_image_paths("Ada", 5, 6) + get_image_paths("Ben", 5))
    expect(page.locator(".box")).to_have_text([re.compile(name) for name in ("Ada", "Ada", "Ben")])
    expect(page.locator(".verdict").first).to_contain_text("Ben")


def test_group_photo_lists_who_was_found_and_enrolls_one_face(page, open_page, photo_gallery):
    open_page(photo_gallery)
    choose_files(page, make_group_payload(("Ada", 5), ("Gus", 1), ("Ben", 5)))
    expect(get_verdict(page)).to_have_text(re.compile("(Ada, Ben|Ben, Ada) and 1 unknown face"))
    expect(page.locator(".verdict").first).to_contain_class("named")
    page.locator(".box.unknown").click()
    answer_index = int(page.locator(".box.unknown").get_attribute("data-face"))
    with page.expect_request(re.compile("/api/explain")) as request, page.expect_download() as file:
        get_button(page, "Save as an image").click()
    assert f"answer={answer_index}&" in request.value.url
    assert Image.open(file.value.path()).format == "PNG"

    page.get_by_label("Know who this is?").fill("Gus")
    get_button(page, "Enroll").click()
    expect(page.locator(".box.named")).to_have_count(3)
    assert photo_gallery.identify(get_image_paths("Gus", 1)).name == "Gus"
    (face,) = photo_gallery.faces("Gus")
    assert Image.open(io.BytesIO(photo_gallery.crop(face.id))).size == (112, 112)


def test_gallery_change_keeps_the_typed_name_and_the_selection(page, open_page, photo_gallery):
    open_page(photo_gallery)
    choose_files(page, make_group_payload(("Ada", 5), ("Eve", 1), ("Gus", 1)))
    page.locator(".chip.unknown").last.click()
    selected_number = page.locator(".chip[aria-pressed=true] .number").inner_text()
    page.get_by_label("Know who this is?").press_sequentially("Gu")
    photo_gallery.remove("Ada")
    poll_status(page)
    expect(get_verdict(page)).to_have_text("3 unknown faces")
    page.keyboard.type("s")
    expect(page.get_by_label("Know who this is?")).to_have_value("Gus")
    expect(page.locator(".chip[aria-pressed=true] .number")).to_have_text(selected_number)
    expect(page.locator("#answer")).not_to_contain_text("Ada")


def test_removed_faces_leave_the_screen_before_the_next_answer(page, open_page, gallery):
    open_page(gallery)
    choose_files(page, get_image_paths("Ada", 5, 6))
    expect(page.locator(".atoms img").first).to_be_visible()
    page.route("**/api/identify?*", lambda route: None)  # The next answer never arrives.
    Gallery(gallery.path).remove("Ada")
    expect(page.locator(".atoms img")).to_have_count(0)


def test_video_has_progress_cancel_and_a_time_span(page, open_page, photo_gallery, paused_jobs):
    open_page(photo_gallery)
    choose_files(page, make_video_payload(frame_count=40))
    expect(page.locator(".progress")).to_contain_text("25%")
    with page.expect_response(re.compile("/api/identify")) as response:
        get_button(page, "Cancel").click()
    assert response.value.status == 409
    expect(page.get_by_role("alert")).to_have_count(0)
    paused_jobs.set()
    get_button(page, "Try again").click()
    expect(get_verdict(page)).to_have_text("Ben")
    expect(page.locator(".verdict")).to_contain_text(re.compile(r"Seen from 0\.0 s to [34]\.\d s"))
    expect(page.locator(".box")).to_have_text("Ben")


def test_lost_connection_keeps_camera_shots_and_one_can_be_removed(page, open_page, gallery):
    open_page(gallery)
    page.route("**/api/identify?*", lambda route: route.abort(), times=1)
    get_button(page, "Use the camera").click()
    get_button(page, "Take five").click()
    track = page.evaluate_handle("document.querySelector('video').srcObject.getTracks()[0]")
    expect(get_button(page, "Use 5 views")).to_be_visible()
    get_button(get_dialog(page), "Remove camera-2.jpg").click()
    get_button(page, "Use 4 views").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    assert track.evaluate("track => track.readyState") == "ended"
    get_button(page, "Try again").click()
    expect(get_verdict(page)).to_have_text("Ada")
    expect(page.get_by_label("Views", exact=True).locator("li")).to_have_count(4)


def test_invalid_files_are_reported_and_can_be_removed(page, open_page, gallery):
    open_page(gallery, upload_megabytes=1)
    choose_files(page, make_file_payload("notes.jpg", b"text"))
    expect(page.get_by_role("alert")).to_contain_text("notes.jpg: not an image")
    choose_files(page, make_file_payload("large.png", bytes(1_500_000)), "Add more views")
    expect(page.get_by_role("alert")).to_contain_text("the limit is 1 MB")
    choose_files(page, get_image_paths("Ada", 5, 6), "Add more views")
    get_button(page, "Remove large.png").click()
    expect(get_verdict(page)).to_have_text("Ada")
    expect(page.locator(".verdict")).to_contain_text("notes.jpg")


def test_dropped_directory_stands_for_its_images(page, open_page, gallery, tmp_path):
    directory = create_people_directory(tmp_path / "dropped", names=["Ada"], numbers=(5, 6))
    (directory / "notes.txt").write_text("text")
    (empty_directory := tmp_path / "empty").mkdir()
    open_page(gallery)
    drop_paths(page, [empty_directory])
    expect(page.locator("#toast")).to_have_text("That directory has no images or videos.")
    drop_paths(page, [directory])
    expect(get_verdict(page)).to_have_text("Ada")
    expect(page.locator(".file-list li")).to_have_count(2)


def test_labels_do_not_overlap_in_a_narrow_viewport(page, open_page, photo_gallery):
    names = ["Ada", "Ben", "Cy", "Dee"]
    for name in names:
        photo_gallery.rename(name, f"{name} {'Longname' * 20}")
    page.set_viewport_size(NARROW_VIEWPORT)
    open_page(photo_gallery)
    choose_files(page, make_group_payload(*((name, 5) for name in names)))
    expect(page.locator(".box-label")).to_have_count(4)
    boxes = [label.bounding_box() for label in page.locator(".box-label").all()]
    for left, right in combinations(sorted(boxes, key=lambda box: box["x"]), 2):
        assert left["x"] + left["width"] <= right["x"]
    assert not has_horizontal_overflow(page)
