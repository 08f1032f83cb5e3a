import pytest

from sparseface.experiments.papers.catalog import EXPERIMENTS
from tests.experiments.datasets import write_pose_dataset


def test_reproduce_lists_experiments(run_command):
    assert run_command("reproduce", "--json").json == EXPERIMENTS


def test_reproduce_finds_dataset_and_writes_table_and_plot(run_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_pose_dataset(tmp_path / "pointing04.npz")
    result = run_command("reproduce", "msrc-patterns", "--data", ".", "--splits", 2)
    assert result.exit_code == 0
    assert "not the paper's set" in result.stdout
    file_names = {path.name for path in (tmp_path / "sparseface-results").glob("[!.]*")}
    assert file_names == {"msrc-patterns.csv", "msrc-patterns.png"}


def test_reproduce_does_not_overwrite_foreign_file(run_command, tmp_path):
    dataset_path = write_pose_dataset(tmp_path / "faces.npz")
    (tmp_path / "msrc-time-faces.csv").write_text("user data")
    result = run_command(
        "reproduce", "msrc-time", "--data", dataset_path, "--splits", 1, "-o", tmp_path
    )
    assert (result.exit_code, (tmp_path / "msrc-time-faces.csv").read_text()) == (1, "user data")


@pytest.mark.parametrize(
    ("arguments", "message"), [(["table-9", "--data", "."], "tsrc-yale"), (["tsrc-orl"], "--data")]
)
def test_invalid_arguments_are_reported(run_command, arguments, message):
    result = run_command("reproduce", *arguments)
    assert (result.exit_code != 0, result.stdout) == (True, "")
    assert message in result.stderr
