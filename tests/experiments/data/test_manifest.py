import unicodedata

import numpy as np
import pytest
from PIL import Image

from sparseface.errors import InputError
from sparseface.experiments import LoadOptions, load_dataset
from tests.experiments.datasets import write_image_directory

PLAIN_CSV = """\
file,person,pose
a/0.png,José O'Neil,0
a/1.png,José O'Neil,45
b/0.png,007,0
b/1.png,007,-45
"""
LINES = PLAIN_CSV.splitlines(keepends=True)
CSV_VARIANTS = {
    "byte-order mark": PLAIN_CSV.encode("utf-8-sig"),
    "unicode text": PLAIN_CSV.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "semicolons": ("sep=;\n" + PLAIN_CSV.replace(",", ";")).encode(),
    "title and empty rows": ("My faces,,\n,,\n" + PLAIN_CSV.replace("\n", ",\n,,\n")).encode(),
    "padded": PLAIN_CSV.replace(",", "\xa0, ").replace("file", " File").encode(),
    "windows paths": PLAIN_CSV.replace("/", "\\").encode(),
    "decomposed": unicodedata.normalize("NFD", PLAIN_CSV).encode(),
    "autocorrected": PLAIN_CSV.replace("'", "’", 1).encode(),
    "reversed rows": "".join([LINES[0], *LINES[:0:-1]]).encode(),
    "repeated header": "".join([*LINES[:3], LINES[0], *LINES[3:]]).encode(),
}


@pytest.fixture
def load_manifest(tmp_path):
    write_image_directory(tmp_path, ["a", "b"], images_per_identity=2)

    def load_manifest(content, **options):
        (tmp_path / "m.csv").write_bytes(content)
        return load_dataset(tmp_path / "m.csv", LoadOptions(**options))

    return load_manifest


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_spreadsheet_variants_match_plain_csv(load_manifest, tmp_path, variant):
    dataset = load_manifest(CSV_VARIANTS[variant])
    assert dataset.classes == ("007", "José O'Neil")
    assert dataset.ids.tolist() == ["b/0.png", "b/1.png", "a/0.png", "a/1.png"]
    assert dataset.labels.tolist() == [0, 0, 1, 1]
    assert dataset.get_column("pose").tolist() == ["0", "-45", "0", "45"]
    np.testing.assert_array_equal(dataset.samples[3], Image.open(tmp_path / "a/1.png"))


def test_legacy_encoding_must_be_specified(load_manifest):
    with pytest.raises(InputError, match="encoding=cp1252"):
        load_manifest(PLAIN_CSV.encode("cp1252"))
    assert "José O'Neil" in load_manifest(PLAIN_CSV.encode("cp1252"), encoding="cp1252").classes


def test_columns_are_selected_by_name(load_manifest):
    content = PLAIN_CSV.replace("file,person", "Foto,Wer").encode()
    assert len(load_manifest(content, features="Foto", labels="wer").classes) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN_CSV + "c/0.png,Cy,0\n", r"line 6: there is no file .*0\.png"),
        (PLAIN_CSV + "Total,,\n", "line 6: the person is missing"),
        (PLAIN_CSV + "a/0.png,Doe, Jo,0\n", "line 6: more cells"),
        (PLAIN_CSV.replace("pose", "Person"), "same name"),
        (LINES[0], "no rows"),
        ("".join(LINES[1:]), "no header"),
    ],
)
def test_invalid_manifest_error_names_line_and_reason(load_manifest, content, message):
    with pytest.raises(InputError, match=rf"m\.csv.*{message}"):
        load_manifest(content.encode())


def test_missing_value_is_an_error_only_in_a_used_column(load_manifest):
    dataset = load_manifest(PLAIN_CSV.replace("-45", "").encode())
    with pytest.raises(InputError, match=r"b/1\.png has no pose"):
        dataset.get_column("pose")


@pytest.mark.parametrize(("manifest_form", "file_system_form"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_file_is_resolved_in_either_unicode_normal_form(
    load_manifest, tmp_path, manifest_form, file_system_form
):
    (tmp_path / "a").rename(tmp_path / unicodedata.normalize(file_system_form, "é"))
    dataset = load_manifest(
        unicodedata.normalize(manifest_form, PLAIN_CSV.replace("a/", "é/")).encode()
    )
    assert dataset.labels.tolist() == [0, 0, 1, 1]


def test_label_column_is_not_a_metadata_column(tmp_path):
    rows = [("file", "group"), *write_image_directory(tmp_path, ["Ada", "Bo"])]
    (tmp_path / "m.csv").write_text("\n".join(map(",".join, rows)))
    dataset = load_dataset(tmp_path / "m.csv", LoadOptions(labels="group"))
    assert (dataset.classes, dataset.columns) == (("Ada", "Bo"), {})
