import gzip
from pathlib import Path

import numpy as np
import pytest
from scipy.io import matlab, savemat

from sparseface.errors import InputError, TooLargeError
from sparseface.experiments import LoadOptions, load_dataset
from sparseface.experiments.data.matlab import read_mat

# Files written by MATLAB, which SciPy installs.
SCIPY_DATA_DIRECTORY = Path(matlab.__file__).parent / "tests" / "data"
SAMPLES = np.arange(24.0).reshape(4, 6)


@pytest.fixture
def string_mat_path(tmp_path):
    path = tmp_path / "a.mat"
    savemat(path, {"fea": SAMPLES, "gnd": [1, 2, 1, 2]})
    string_variables = (SCIPY_DATA_DIRECTORY / "testmatlabstring_7_WIN64.mat").read_bytes()[128:]
    path.write_bytes(path.read_bytes() + string_variables)
    return path


@pytest.fixture
def hdf5_mat_path(tmp_path):
    """A v7.3 file written by hdf5storage. `fea` is chunked and compressed, `sparse_fea` sparse."""
    content = gzip.decompress(Path(__file__).with_name("variables_v73.mat.gz").read_bytes())
    (tmp_path / "a.mat").write_bytes(content)
    return tmp_path / "a.mat"


def test_unused_string_variable_is_ignored_with_a_note(string_mat_path):
    dataset = load_dataset(string_mat_path)
    np.testing.assert_array_equal(dataset.samples, SAMPLES)
    assert "matstring1" in dataset.notes[0]


def test_string_labels_error_suggests_conversion(string_mat_path):
    with pytest.raises(InputError, match=r"matstring1 is a MATLAB object.*cellstr"):
        load_dataset(string_mat_path, LoadOptions(labels="matstring1"))


def test_v73_file_from_matlab_has_correct_values():
    variables = read_mat(SCIPY_DATA_DIRECTORY / "testhdf5_7.4_GLNX86.mat")
    np.testing.assert_allclose(variables["testdouble"], np.linspace(0, 2 * np.pi, 9))


@pytest.mark.parametrize("features", ["fea", "sparse_fea", "set.x"])
@pytest.mark.parametrize(
    ("labels", "classes"),
    [("gnd", ("1", "2")), ("cells", ("Ada", "Zoë")), ("chars", ("Ada", "Bo"))],
)
def test_v73_variables_are_loaded(hdf5_mat_path, features, labels, classes):
    dataset = load_dataset(hdf5_mat_path, LoadOptions(features, labels))
    np.testing.assert_array_equal(dataset.samples, SAMPLES)
    assert (dataset.classes, dataset.labels.tolist()) == (classes, [0, 1, 0, 1])


def test_oversized_v73_file_is_rejected_before_loading(hdf5_mat_path, monkeypatch):
    monkeypatch.setattr("sparseface.experiments.data.dataset.MAX_VALUE_COUNT", 10)
    monkeypatch.delattr("pyfive.Dataset.__getitem__")
    with pytest.raises(TooLargeError, match=r"a\.mat"):
        load_dataset(hdf5_mat_path)


def test_truncated_v73_error_names_file(hdf5_mat_path):
    hdf5_mat_path.write_bytes(hdf5_mat_path.read_bytes()[:2000])
    with pytest.raises(InputError, match=r"a\.mat: not a readable"):
        load_dataset(hdf5_mat_path)
