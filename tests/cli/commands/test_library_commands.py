import csv
import io
import shutil
from pathlib import Path

import pytest

from tests.support.libraries import write_photo

pytestmark = pytest.mark.usefixtures("models_environment")


@pytest.fixture
def library_path(run_command, tmp_path):
    """An index of three photos of one person, two of another, and one of both."""
    for index, people in enumerate([["Ada"]] * 3 + [["Ben"]] * 2 + [["Ada", "Ben"]], 1):
        write_photo(tmp_path / "photos" / str(index) / "a.png", *[(name, index) for name in people])
    (tmp_path / "photos" / "notes.txt").write_text("text")
    result = run_command("index", tmp_path / "library.gallery", tmp_path / "photos")
    assert "0 of 7 faces are named" in result.stdout
    assert "Skipped 1 file" in result.stderr
    return tmp_path / "library.gallery"


def test_clusters_are_labeled_searched_and_exported(run_command, library_path, tmp_path):
    first, second = run_command("clusters", library_path, "--json").json
    assert (first["face_count"], second["face_count"], first["suggested_name"]) == (4, 3, None)
    assert run_command("clusters", library_path, "--min-size", 5, "--json").json == []
    labeled = run_command("label", library_path, "=Ada", "--cluster", first["id"])
    assert labeled.stdout == "Labeled 4 faces as =Ada.\n"
    run_command("label", library_path, "Ben", "--cluster", second["id"])

    faces = run_command(
        "search", library_path, "--person", "=Ada", "--person", "Ben", "--json"
    ).json
    assert sorted(face["name"] for face in faces) == ["=Ada", "Ben"]
    assert {(Path(face["file"]).parent.name, face["label_source"]) for face in faces} == {
        ("6", "user")
    }
    text = run_command("search", library_path, "--csv").stdout
    assert {row["name"] for row in csv.DictReader(io.StringIO(text))} == {"'=Ada", "Ben"}
    run_command("search", library_path, "--person", "Ben", "--copy-to", tmp_path / "copies")
    assert len(list((tmp_path / "copies").iterdir())) == 3

    assert len(run_command("export-xmp", library_path, "--json").json["written"]) == 6
    report = run_command("index", tmp_path / "other.gallery", tmp_path / "photos", "--json").json
    assert report["imported_label_count"] == 7
    assert (
        "and their 3 faces in the library"
        in run_command("remove", library_path, "Ben", "-y").stdout
    )


def test_rejected_and_ignored_faces_persist_across_index(run_command, library_path, tmp_path):
    first, second = run_command("clusters", library_path, "--json").json
    labeled_id, rejected_id, *_ = first["detections"]
    run_command("label", library_path, "Ada", "--detection", labeled_id)
    run_command("label", library_path, "Ada", "--detection", rejected_id, "--reject")
    assert run_command("ignore", library_path, "--cluster", second["id"], "--json").json == {
        "face_count": 3
    }
    shutil.move(tmp_path / "photos/1", tmp_path / "photos/moved")
    assert run_command("index", library_path, "--json").json["scanned_count"] == 0
    names = {
        face["id"]: face["name"] for face in run_command("search", library_path, "--json").json
    }
    assert (len(names), names[labeled_id], names[rejected_id]) == (4, "Ada", None)

    run_command("index", library_path, tmp_path / "photos", "--forget")
    assert run_command("search", library_path, "--json").json == []


def test_label_without_selection_is_usage_error(run_command, tmp_path):
    assert run_command("label", tmp_path / "gallery", "Ada").exit_code == 2


def test_failed_first_index_leaves_no_gallery(run_command, tmp_path):
    result = run_command("index", tmp_path / "new.gallery", tmp_path / "missing")
    assert (result.exit_code, "missing" in result.stderr) == (1, True)
    assert not list(tmp_path.iterdir())
