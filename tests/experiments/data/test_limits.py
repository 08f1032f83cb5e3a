import tracemalloc
import zipfile

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

from sparseface.errors import TooLargeError
from sparseface.experiments import load_dataset

MAX_VALUE_COUNT = 4_000_000
SAMPLES = np.zeros((2, MAX_VALUE_COUNT), np.uint8)
SPARSE_SAMPLES = sparse.csc_array((MAX_VALUE_COUNT, 2))
FILE_WRITERS = {
    "bytes.npz": lambda path: np.savez_compressed(path, X=SAMPLES, y=[1, 2]),
    "strings.npz": lambda path: np.savez_compressed(path, y=np.zeros(2, f"S{5 * MAX_VALUE_COUNT}")),
    "array.mat": lambda path: savemat(path, {"X": SAMPLES}),
    "level4.mat": lambda path: savemat(path, {"X": SAMPLES}, format="4"),
    "struct.mat": lambda path: savemat(path, {"data": {"X": SAMPLES}}, do_compression=True),
    "sparse.mat": lambda path: savemat(path, {"data": {"X": SPARSE_SAMPLES}}),
}


@pytest.mark.parametrize("name", FILE_WRITERS)
def test_oversized_file_is_rejected_before_loading(tmp_path, monkeypatch, name):
    monkeypatch.setattr("sparseface.experiments.data.dataset.MAX_VALUE_COUNT", MAX_VALUE_COUNT)
    FILE_WRITERS[name](tmp_path / name)
    tracemalloc.start()
    try:
        with pytest.raises(TooLargeError, match=f"{name}.*exceed the limit"):
            load_dataset(tmp_path / name)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < SAMPLES.nbytes / 4


def test_npz_header_with_huge_shape_is_rejected(tmp_path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**8, 10**8)}
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("X.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(TooLargeError, match="exceed the limit"):
        load_dataset(tmp_path / "a.npz")


def test_memory_error_names_the_file(tmp_path, monkeypatch):
    np.savez(tmp_path / "a.npz", X=np.eye(2), y=[1, 2])
    monkeypatch.setattr(np, "load", lambda _: np.empty(2**60, np.uint8))
    with pytest.raises(TooLargeError, match=r"a\.npz: not enough memory"):
        load_dataset(tmp_path / "a.npz")
