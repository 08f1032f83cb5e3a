import numpy as np
import pytest

from sparseface.errors import InputError
from sparseface.experiments import LoadOptions, load_dataset

PLAIN_CSV = "width,mass,label\n0.5,1234.5,a\n-1.25,20,b\n2e-3,-7,a\n"
SAMPLES = [[0.5, 1234.5], [-1.25, 20], [0.002, -7]]
CSV_VARIANTS = {
    "plain": PLAIN_CSV,
    "decimal commas": PLAIN_CSV.replace(",", ";").replace(".", ","),
    "grouping points": PLAIN_CSV.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "grouping commas": PLAIN_CSV.replace("1234.5", '"1,234.50"'),
    "display formats": PLAIN_CSV.replace("-1.25", "(1.25)")
    .replace("-7", "−7")
    .replace("0.5", "50%"),
    "title and empty rows": "Measurements,,\n\n" + PLAIN_CSV.replace("\n", ",\r\n,,\r\n"),
    "index column": ",width,mass,label\n0,0.5,1234.5,a\n1,-1.25,20,b\n2,2e-3,-7,a\n",
    "id and text": "ID,width,mass,site,Label\n1,0.5,1234.5,x,a\n2,-1.25,20,,b\n3,2e-3,-7,z,a",
}


@pytest.fixture
def load_csv(tmp_path):
    def load_csv(text, **options):
        (tmp_path / "table.csv").write_text(text, "utf-8-sig", newline="")
        return load_dataset(tmp_path / "table.csv", LoadOptions(**options))

    return load_csv


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_spreadsheet_variants_match_plain_csv(load_csv, variant):
    dataset = load_csv(CSV_VARIANTS[variant])
    assert dataset.samples.tolist() == SAMPLES
    assert (dataset.classes, dataset.labels.tolist()) == (("a", "b"), [0, 1, 0])


def test_ambiguous_separator_must_be_specified(load_csv):
    text = "mass;class\n1,234;a\n5;b\n"
    with pytest.raises(InputError, match="line 2: '1,234' is ambiguous"):
        load_csv(text)
    assert [load_csv(text, decimal=decimal).samples[0, 0] for decimal in ".,"] == [1234, 1.234]


def test_feature_columns_are_selected_by_pattern(load_csv):
    text = "file,p1,p2,age,kind\na.jpg,1,2,30,a\nb.jpg,3,4,40,b\n"
    dataset = load_csv(text, features="P*", labels="Kind", size=(1, 2))
    assert dataset.samples.tolist() == [[[1, 2]], [[3, 4]]]
    assert dataset.get_column("age").tolist() == ["30", "40"]


def test_row_longer_than_csv_field_limit_is_read(load_csv):
    header = "\t".join(f"gene{index}" for index in range(20_000))
    rows = ["\t".join([value] * 20_000) for value in ("0.12345", "2")]
    dataset = load_csv(f"class\t{header}\na\t{rows[0]}\nb\t{rows[1]}\n")
    np.testing.assert_array_equal(dataset.samples, np.full((2, 20_000), [[0.12345], [2]]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN_CSV.replace("20", "#DIV/0!"), "line 3: '#DIV/0!' in the column 'mass'"),
        (PLAIN_CSV.replace("20", ""), "line 3: '' in the column 'mass'"),
        (PLAIN_CSV.replace("0.5", "NaN"), "line 2: 'NaN' in the column 'width'"),
        (PLAIN_CSV.replace("20", '"20,5"'), "line 3: '20,5'"),
        (PLAIN_CSV + "1,2,\n", "line 5: the label is missing"),
        (PLAIN_CSV + "-0.748,1247.5,Total\n", "line 5: the row 'Total' is the sum"),
        ("x,y,activity\n1,2,a\n3,4,b\n", "labels=NAME"),
        ("foto,pose,person\na.jpg,0,a\nb.jpg,45,b\n", "features=foto"),
    ],
)
def test_invalid_table_error_names_the_cell(load_csv, text, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        load_csv(text)
