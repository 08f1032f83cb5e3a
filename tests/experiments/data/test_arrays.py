import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

from sparseface.errors import InputError, NotFoundError
from sparseface.experiments import Dataset, LoadOptions, load_dataset

ROWS = np.arange(24.0).reshape(4, 6)
LABELS = np.array([10, 2, 10, 2])


@pytest.mark.parametrize("samples", [ROWS, ROWS.T, sparse.csc_array(ROWS)])
def test_mat_samples_load_from_rows_or_columns(tmp_path, samples):
    savemat(tmp_path / "a.mat", {"fea": samples, "gnd": LABELS[:, None].astype(float)})
    dataset = load_dataset(tmp_path / "a.mat")
    np.testing.assert_array_equal(dataset.samples, ROWS)
    assert [dataset.classes[label] for label in dataset.labels] == ["10", "2", "10", "2"]


@pytest.mark.parametrize("dtype", [object, str], ids=["cells", "padded characters"])
def test_mat_variables_are_selected_by_name(tmp_path, dtype):
    names = np.array(["Ada", "Bo", "Ada", "Bo"], dtype=dtype)
    savemat(
        tmp_path / "a.mat", {"A": ROWS, "names": names, "Session": [1, 1, 2, 2], "about": {"a": 1}}
    )
    dataset = load_dataset(tmp_path / "a.mat", LoadOptions(features="A", labels="names"))
    assert dataset.classes == ("Ada", "Bo")
    assert dataset.get_column("session").tolist() == [1, 1, 2, 2]
    with pytest.raises(InputError, match=r"features=NAME.*A \(4, 6\)"):
        load_dataset(tmp_path / "a.mat")


def test_square_mat_matrix_requires_samples_in(tmp_path):
    savemat(tmp_path / "a.mat", {"fea": ROWS[:, :4], "gnd": LABELS})
    with pytest.raises(InputError, match="samples_in="):
        load_dataset(tmp_path / "a.mat")
    dataset = load_dataset(tmp_path / "a.mat", LoadOptions(samples_in="columns"))
    np.testing.assert_array_equal(dataset.samples, ROWS[:, :4].T)


def test_vectors_reshape_in_the_native_order_of_the_format(tmp_path):
    images = ROWS.reshape(4, 2, 3)
    savemat(tmp_path / "a.mat", {"fea": [image.ravel("F") for image in images], "gnd": LABELS})
    np.savez(tmp_path / "a.npz", X=ROWS, y=LABELS)
    for name in ("a.mat", "a.npz"):
        dataset = load_dataset(tmp_path / name, LoadOptions(size=(2, 3)))
        np.testing.assert_array_equal(dataset.samples, images)


def test_color_images_are_converted_to_grayscale(tmp_path):
    np.savez(tmp_path / "a.npz", images=np.full((4, 2, 2, 3), [0, 30, 240], np.uint8), y=LABELS)
    assert load_dataset(tmp_path / "a.npz").samples.tolist() == [[[90, 90], [90, 90]]] * 4


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"X": np.where(ROWS == 13, np.nan, ROWS), "y": LABELS}, "sample 3 contains NaN"),
        ({"X": ROWS, "y": [1, np.nan, 2, 2]}, "sample 2 has no label"),
        ({"X": ROWS, "y": [1, 2, 3]}, "3 labels"),
        ({"X": ROWS, "y": [7, 7, 7, 7]}, "one class"),
        ({"X": ROWS, "y": np.eye(4)}, "must be a vector"),
        ({"X": ROWS.astype(str), "y": LABELS}, "real numbers"),
        ({"X": ROWS, "y": LABELS.astype(object)}, "pickled"),
    ],
)
def test_invalid_content_error_names_file_and_reason(tmp_path, variables, message):
    np.savez(tmp_path / "a.npz", **variables)
    with pytest.raises(InputError, match=rf"a\.npz.*{message}"):
        load_dataset(tmp_path / "a.npz")


@pytest.mark.parametrize("name", ["a.npz", "a.mat", "a.xlsx"])
@pytest.mark.parametrize("content", [b"", b"not data" * 40])
def test_unreadable_file_error_names_file(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        load_dataset(tmp_path / name)


def test_missing_file_error_names_file(tmp_path):
    with pytest.raises(NotFoundError, match=r"missing\.npz"):
        load_dataset(tmp_path / "missing.npz")


def test_mat_struct_fields_are_variables(tmp_path):
    savemat(tmp_path / "a.mat", {"set": {"fea": ROWS, "gnd": LABELS}})
    dataset = load_dataset(tmp_path / "a.mat", LoadOptions(features="set.fea", labels="set.gnd"))
    np.testing.assert_array_equal(dataset.samples, ROWS)


def test_label_variable_is_not_a_metadata_column(tmp_path):
    savemat(tmp_path / "a.mat", {"fea": ROWS, "group": LABELS})
    assert not load_dataset(tmp_path / "a.mat", LoadOptions(labels="group")).columns


def test_image_arrays_are_resized(tmp_path):
    np.savez(tmp_path / "a.npz", images=np.full((4, 8, 8), 7, np.uint8), y=LABELS)
    dataset = load_dataset(tmp_path / "a.npz", LoadOptions(size=(2, 3)))
    np.testing.assert_allclose(dataset.samples, np.full((4, 2, 3), 7), rtol=1e-6)


@pytest.mark.parametrize("missing", [None, np.nan])
def test_missing_label_is_rejected(missing):
    with pytest.raises(InputError, match="sample 2 has no label"):
        Dataset.of(ROWS, np.array(["Ada", missing, "Bo", "Bo"], object))
