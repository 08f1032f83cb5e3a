"""Read the variables of a NumPy `.npz` file."""

import math
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy_format

from sparseface.errors import InputError, TooLargeError
from sparseface.experiments.data.dataset import check_value_count
from sparseface.utils.typing import NamedArrays


def read_npz(path: Path) -> NamedArrays:
    """Load every array, after checking the sizes in their headers."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            check_value_count(sum(_count_values(archive, name) for name in names), path)
        with np.load(path) as arrays:
            return {name.removesuffix(".npy"): arrays[name] for name in names}
    except TooLargeError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        ValueError,
        TokenError,
    ) as error:
        raise InputError(
            f"{path}: not an .npz file of numbers and text ({error}). "
            "Save names with .astype(str): pickled objects are never loaded."
        ) from error


def _count_values(archive: zipfile.ZipFile, name: str) -> int:
    with archive.open(name) as file:
        if npy_format.read_magic(file) == (1, 0):
            shape, _, dtype = npy_format.read_array_header_1_0(file)
        else:
            shape, _, dtype = npy_format.read_array_header_2_0(file)
    # A string or a record counts as one value per 8 bytes.
    return abs(math.prod(shape)) * max(1, math.ceil(dtype.itemsize / 8))
