import csv

import pytest

from sparseface.cli.commands.evaluate import METHODS_HELP
from sparseface.experiments import Protocol
from sparseface.experiments.evaluation.comparison import list_report_files
from sparseface.experiments.evaluation.methods import METHOD_FACTORIES
from tests.experiments.datasets import write_image_directory


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_evaluate_prints_tables_and_writes_files(run_command, tmp_path):
    write_image_directory(tmp_path / "faces", ["[red]Ada", "=Bo", "Cy"], images_per_identity=6)
    result = run_command("evaluate", "faces", "-m", "src,nn", "--splits", 2, "-o", "out")
    assert result.exit_code == 0
    assert "[red]Ada" in result.stdout
    assert "100.0 ± 0.0" in result.stdout
    assert (tmp_path / "out" / "accuracy.png").exists()
    with (tmp_path / "out" / "predictions.csv").open(encoding="utf-8-sig") as file:
        assert {row["src"] for row in csv.DictReader(file)} == {"[red]Ada", "'=Bo", "Cy"}


def test_evaluate_prints_only_json_and_writes_no_file_by_default(run_command, tmp_path):
    write_image_directory(tmp_path / "faces", ["Ada", "Bo", "Cy"])
    arguments = ["faces", "-m", "nn", "--open-set", "--size", "8x6", "--json"]
    report = run_command("evaluate", *arguments).json
    assert report["tables"]["accuracy"] == [{"method": "nn", "1 view": {"mean": 100, "sd": 0}}]
    assert report["tables"]["open-set"][0]["100%"] == 100
    assert "8 x 6 pixels" in report["notes"][0]
    assert [path.name for path in tmp_path.iterdir()] == ["faces"]


def test_output_does_not_overwrite_manifest(run_command, tmp_path):
    rows = write_image_directory(tmp_path, ["Ada", "Bo"])
    manifest = "file,person\n" + "".join(f"{file},{person}\n" for file, person in rows)
    (tmp_path / "classes.csv").write_text(manifest)
    result = run_command("evaluate", "classes.csv", "-m", "nn", "-o", ".")
    assert (result.exit_code, (tmp_path / "classes.csv").read_text()) == (1, manifest)
    assert "classes.csv" in result.stderr


@pytest.mark.parametrize("name", ["classes.csv", "accuracy.png"])
def test_foreign_output_file_is_reported_before_the_computation(run_command, tmp_path, name):
    write_image_directory(tmp_path / "faces", ["Ada", "Bo"])
    (tmp_path / name).write_text("user data")
    result = run_command("evaluate", "faces", "-m", "nn", "-o", ".")
    assert (result.exit_code, result.stdout, (tmp_path / name).read_text()) == (1, "", "user data")
    assert name in result.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"faces", name}


def test_rerun_replaces_earlier_output_and_names_are_private(run_command, tmp_path):
    write_image_directory(tmp_path / "faces", ["Ada", "Bo", "Cy"])
    for methods in ("nn", "nn,svm"):
        result = run_command("evaluate", "faces", "-m", methods, "--open-set", "-o", "out")
        assert result.exit_code == 0, result.stderr
    paths = list((tmp_path / "out").glob("[!.]*"))
    assert {path.name for path in paths} == set(list_report_files(Protocol(open_set=True)))
    assert "svm" in (tmp_path / "out" / "classes.csv").read_text()
    assert {path.stat().st_mode & 0o777 for path in paths if b"Ada" in path.read_bytes()} == {0o600}


def test_group_column_of_feature_table_is_not_a_feature(run_command, tmp_path):
    rows = [f"{index % 2}{index},5;{index // 4};{'ab'[index % 2]}" for index in range(16)]
    (tmp_path / "features.csv").write_text("\n".join(["size;day;class", *rows]))
    report = run_command(
        "evaluate", "features.csv", "-m", "nn,svm", "--groups", "day", "--json"
    ).json
    assert report["notes"][0].startswith("16 samples of 1 features")
    assert {"difference", "lower", "upper"} <= report["tables"]["differences"][0].keys()


def test_help_lists_every_method():
    assert METHOD_FACTORIES.keys() <= set(METHODS_HELP.replace(",", " ").replace(".", " ").split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.npz"], "missing.npz"),
        ([".", "--views", "some"], "--views"),
        ([".", "--size", "32"], "--size"),
        ([".", "--train", "2.5"], "--train 2.5"),
        ([".", "--output", "results"], "--output"),
    ],
)
def test_invalid_arguments_are_reported(run_command, arguments, message):
    result = run_command("evaluate", *arguments)
    assert (result.exit_code != 0, result.stdout) == (True, "")
    assert message in result.stderr
