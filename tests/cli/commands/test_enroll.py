import pytest

from sparseface import Gallery
from tests.support.onnx_embedders import write_embedder
from tests.support.orl_faces import create_people_directory, get_image_paths


@pytest.mark.parametrize(
    "options",
    [[], ["--name", "Ada"], ["--name", "\u200b"], ["--name", "Ada", "--embedder", "missing.onnx"]],
)
def test_failed_first_enrollment_leaves_no_file(run_command, tmp_path, options):
    (image_path := tmp_path / "broken.jpg").write_text("text")
    result = run_command("enroll", tmp_path / "new", image_path, "--aligned", *options)
    assert result.exit_code == 1
    assert list(tmp_path.iterdir()) == [image_path]


def test_failed_enrollment_preserves_existing_empty_gallery(run_command, tmp_path):
    path = Gallery(tmp_path / "empty", aligned=True).path
    assert run_command("enroll", path, path, "--name", "Ada").exit_code == 1
    assert path.exists()


def test_enroll_ends_with_file_count_by_reason(run_command, gallery_path, tmp_path):
    directory = create_people_directory(tmp_path / "people", ["Ada"], [3, 4, 5])
    for file_name in "notes.txt", "broken.jpg":
        (directory / "Ada" / file_name).write_text("text")
    stderr = run_command("enroll", gallery_path, directory).stderr
    assert "4 files (2 already enrolled, 1 unsupported file type, 1 unreadable)" in stderr


def test_embedder_is_set_by_enroll_and_changed_by_rebuild(
    run_command, models_directory, tmp_path, monkeypatch
):
    monkeypatch.setenv("SPARSEFACE_MODELS", str(models_directory))
    path, (image_path,) = tmp_path / "g", get_image_paths("Ada", 1)
    options = [
        "--embedder",
        write_embedder(tmp_path / "wide.onnx", 512, input_gain=8),
        "--input-scaling",
        "unit",
    ]
    (face,) = run_command("enroll", path, image_path, "--name", "Ada", *options, "--json").json[
        "added"
    ]
    assert face["file"] == str(image_path.resolve())
    assert f"{round(face['box'][2])}x" in run_command("people", path, "Ada").stdout
    assert "wide.onnx" in run_command("people", path).stdout
    narrow_path = write_embedder(tmp_path / "narrow.onnx", 64)
    summary = run_command("rebuild", path, "--embedder", narrow_path, "--json").json
    assert summary["network"].startswith("narrow.onnx")
    assert run_command("rebuild", path, "--input-scaling", "raw").exit_code == 2
