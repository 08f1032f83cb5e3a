import io
import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.support.orl_faces import create_people_directory, get_image_paths


def test_enroll_creates_then_extends_and_names_refused_files(run_command, tmp_path):
    gallery_path, people_directory = (
        tmp_path / "g",
        create_people_directory(tmp_path / "people", ["Ada", "Ben"], [1, 2]),
    )
    (people_directory / "Ada" / "bad.png").write_text("invalid")
    first = run_command("enroll", gallery_path, people_directory, "--aligned")
    assert (first.exit_code, "Added 4 faces of 2 people" in first.stdout) == (0, True)
    assert "bad.png: not an image" in first.stderr
    added = run_command(
        "enroll", gallery_path, "--name", "Cy", *get_image_paths("Cy", 1, 2), "--json"
    ).json["added"]
    assert added[0].items() >= {"id": 5, "name": "Cy", "source": "1.pgm"}.items()
    assert (
        run_command(
            "enroll", gallery_path, "--name", "Cy", people_directory / "Ada" / "bad.png"
        ).exit_code
        == 1
    )


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_goes_to_stderr_and_json_to_stdout(run_command, tmp_path, monkeypatch, terminal):
    monkeypatch.setattr("sparseface.cli.progress.LOG_INTERVAL_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    people_directory = create_people_directory(tmp_path / "people", ["Ada"], [1, 2])
    result = run_command("enroll", tmp_path / "g", people_directory, "--aligned", "--json")
    assert len(result.json["added"]) == 2
    assert "Enrolling" in result.stderr
    assert "Fitting" in result.stderr


def test_identify_prints_one_answer_or_one_per_file(run_command, gallery_path):
    views = get_image_paths("Ada", 5, 6, 7)
    answer = run_command("identify", gallery_path, *views, "--json").json
    assert (answer["status"], answer["name"]) == ("named", "Ada")
    assert answer["candidates"][0]["name"] == "Ada"
    assert [view["used"] for view in answer["views"]] == [True] * 3
    assert run_command("identify", gallery_path, *views).stdout.startswith(
        "Ada (good match, margin"
    )

    files = get_image_paths("Ben", 5) + get_image_paths("Eve", 5)
    answers = run_command("identify", gallery_path, *files, "--each", "--json").json
    assert [(a["file"], a["name"]) for a in answers] == [
        (str(files[0]), "Ben"),
        (str(files[1]), None),
    ]
    text = run_command("identify", gallery_path, *files, "--each")
    assert (text.exit_code, f"{files[1]}: unknown" in text.stdout) == (0, True)
    assert "aligned face crops" not in text.stderr
    assert "aligned face crops" in run_command("identify", gallery_path, files[1]).stderr


def test_find_lists_names_by_file(run_command, gallery_path, tmp_path):
    archive = create_people_directory(tmp_path / "archive", ["Ada", "Eve"], [1])
    assert (
        run_command("find", gallery_path, archive).stdout == f"{archive / 'Ada' / '1.pgm'}: Ada\n"
    )
    assert [
        answer["name"] for answer in run_command("find", gallery_path, archive, "--json").json
    ] == ["Ada", None]
    (empty := tmp_path / "empty").mkdir()
    assert run_command("find", gallery_path, empty, "--json").json == []


def test_editing_commands_update_gallery(run_command, gallery_path):
    assert run_command("rename", gallery_path, "Ada", "Ben").exit_code == 1
    assert (
        run_command("rename", gallery_path, "Ada", "Ben", "--merge", "--json").json["n_faces"] == 8
    )
    assert (
        run_command("move", gallery_path, "Zoe", "--face", 1, "--face", 2).stdout
        == "Moved 2 faces to Zoe.\n"
    )
    assert (
        run_command("remove", gallery_path, "--face", 2, "--yes").stdout
        == "Deleted 1 face of Zoe.\n"
    )
    assert len(run_command("remove", gallery_path, "Cy", "--yes", "--json").json["removed"]) == 4
    (face,) = run_command("people", gallery_path, "Zoe", "--json").json
    assert face.items() >= {"id": 1, "name": "Zoe", "source": "1.pgm"}.items()
    people = {
        person["name"]: person["n_faces"]
        for person in run_command("people", gallery_path, "--json").json
    }
    assert people == {"Ben": 6, "Dee": 4, "Zoe": 1}
    assert run_command("rebuild", gallery_path, "--json").json["n_faces"] == 11


@pytest.mark.parametrize(
    ("response", "expected_count"), [("y\n", 3), ("n\n", 4), ("\n", 4), ("", 4)]
)
def test_remove_requires_confirmation(
    run_command, gallery_path, monkeypatch, response, expected_count
):
    monkeypatch.setattr("sys.stdin", io.StringIO(response))
    result = run_command("remove", gallery_path, "Ada", "--json")
    assert "Delete 4 faces of Ada" in result.stderr
    assert len(run_command("people", gallery_path, "--json").json) == expected_count
    assert result.json["removed"] if expected_count == 3 else result.exit_code == 1


def test_names_and_file_names_stay_text(run_command, gallery_path, tmp_path):
    run_command("rename", gallery_path, "Ada", "[/bold][red]:smile:")
    assert "[/bold][red]:smile:" in run_command("people", gallery_path).stdout
    file = shutil.copy(get_image_paths("Ada", 5)[0], tmp_path / "a\x1b[2J\udcff.pgm")
    assert (
        "a\\x1b[2J\\udcff.pgm: [/bold]"
        in run_command("identify", gallery_path, file, "--each").stdout
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["people", "typo"], "typo: there is no such gallery"),
        (["identify", "crops.gallery", "typo.png", "--json"], "typo.png: No such file"),
        (["enroll", "new.gallery", "typo"], "typo: no such file or directory"),
        (["find", "crops.gallery", "typo", "--json"], "typo: no such directory"),
        (["remove", "crops.gallery", "Adam", "--yes"], "did you mean Ada?"),
        (["people", "."], "not a sparseface gallery"),
    ],
)
def test_error_is_one_line_on_stderr(
    run_command, gallery_path, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    result = run_command(*arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr
    assert [file.name for file in tmp_path.iterdir()] == ["crops.gallery"]


def test_demo_tpir_increases_with_view_count(run_command, tmp_path, monkeypatch):
    monkeypatch.setattr("sparseface.gallery.demo.VIEW_COUNTS", (1, 5))
    result = run_command("demo", "--keep", tmp_path / "demo", "--json").json
    single_view, multi_view = result["trials"]
    assert (
        multi_view["named_rightly"] / multi_view["queries"]
        > single_view["named_rightly"] / single_view["queries"]
    )
    assert [result["answers"][name]["name"] for name in result["strangers"]] == [None] * 3
    assert len(run_command("people", tmp_path / "demo" / "demo.gallery", "--json").json) == 10
    assert run_command("demo", "--keep", tmp_path / "demo").exit_code == 1


def list_loaded_modules(*arguments):
    program = (
        "import atexit, sys; from sparseface.cli import main\n"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())


def test_help_and_aligned_identify_import_no_unused_library(gallery_path):
    assert not list_loaded_modules("--help") & {"numpy", "PIL", "sqlite3"}
    loaded = list_loaded_modules("identify", gallery_path, *get_image_paths("Ada", 5))
    assert not loaded & {"sklearn", "cv2", "av", "matplotlib", "fastapi", "scipy.stats"}


def test_orl_rank1_accuracy_with_five_enrolled_images(run_command, shared_directory, tmp_path):
    people = sorted((shared_directory / "data" / "orl").glob("s*"))
    for person in people:
        unused = shutil.ignore_patterns("[6-9].pgm", "10.pgm")
        shutil.copytree(person, tmp_path / "people" / person.name, ignore=unused)
    assert (
        len(
            run_command("enroll", tmp_path / "g", tmp_path / "people", "--aligned", "--json").json[
                "added"
            ]
        )
        == 200
    )
    answers = [
        run_command("identify", tmp_path / "g", *p.glob("[678].pgm"), "--json").json for p in people
    ]
    rank1_names = [answer["candidates"][0]["name"] for answer in answers]
    assert sum(name == person.name for name, person in zip(rank1_names, people, strict=True)) >= 39


def test_version_option_prints_package_version(run_command):
    assert run_command("--version").stdout == f"sparseface {version('sparseface')}\n"


def test_library_parameter_in_error_is_printed_as_flag(run_command, gallery_path):
    assert "--merge" in run_command("rename", gallery_path, "Ada", "Ben").stderr
    probe = get_image_paths("Ada", 5)[0]
    result = run_command("identify", gallery_path, probe, "--false-accept-rate", "1e-9")
    assert "--false-accept-rate 1e-09" in result.stderr


def test_json_has_reason_text_and_reason_code(run_command, gallery_path):
    answer = run_command("identify", gallery_path, *get_image_paths("Eve", 5), "--json").json
    assert answer["reason_code"] == "below_threshold"
    assert answer["reason"] == "no enrolled person is similar enough"
