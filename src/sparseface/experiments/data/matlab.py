"""Read the variables of a MATLAB `.mat` file."""

import math
import struct
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np
from scipy import sparse
from scipy.io import loadmat, matlab, whosmat

from sparseface.errors import InputError, SparsefaceError
from sparseface.experiments.data.dataset import check_value_count
from sparseface.utils.typing import Array
lazy from sparseface.experiments.data.matlab_hdf5 import read_hdf5_variables

# From "MAT-File Format", level 5.
FILE_HEADER_BYTES = 128
COMPRESSED_ELEMENT_TYPE = 15
ARRAY_CLASSES = range(4, 16)  # Character, sparse and numeric arrays.
VARIABLE_HEADER_BYTES = 4096  # An upper bound, compressed or not.


def read_mat(path: Path) -> dict[str, Array | None]:
    """Load every variable, after checking their sizes. An unreadable MATLAB object is None."""
    try:
        major_version, _ = matlab.matfile_version(path)
        if major_version == 2:
            variables = read_hdf5_variables(path)
        else:
            if major_version == 1:
                value_counts = _count_level_5_values(path)
            else:
                value_counts = (math.prod(shape) for _, shape, _ in whosmat(path))
            check_value_count(sum(value_counts), path)
            variables = _flatten_struct(loadmat(path, simplify_cells=True, spmatrix=False))
        # The header of a struct does not give the dense size of a sparse field.
        shapes = [getattr(value, "shape", ()) for value in variables.values()]
        check_value_count(sum(map(math.prod, shapes)), path)
        return {name: _convert_to_array(value) for name, value in variables.items()}
    except SparsefaceError, MemoryError:
        raise
    except Exception as error:  # On corrupt data, both parsers raise arbitrary exception types.
        raise InputError(f"{path}: not a readable MATLAB file ({error}).") from error


def _count_level_5_values(path: Path) -> Iterator[int]:
    """Yield an upper bound on the value count of each variable, from its header.

    SciPy's `whosmat` fails on MATLAB objects such as strings, and omits the size of a struct.
    """
    with path.open("rb") as file:
        byte_order = "<" if file.read(FILE_HEADER_BYTES).endswith(b"IM") else ">"
        while tag := file.read(8):
            element_type, stored_bytes = struct.unpack(f"{byte_order}II", tag)
            end_offset = file.tell() + stored_bytes
            header = tag + file.read(min(stored_bytes, VARIABLE_HEADER_BYTES))
            if element_type == COMPRESSED_ELEMENT_TYPE:
                header = zlib.decompressobj().decompress(header[8:], VARIABLE_HEADER_BYTES)
            byte_count, flags, shape_bytes = struct.unpack_from(f"{byte_order}4xI8xI8xI", header)
            if flags & 0xFF in ARRAY_CLASSES:
                yield math.prod(struct.unpack_from(f"{byte_order}{shape_bytes // 4}I", header, 32))
            else:
                yield byte_count
            file.seek(end_offset)


def _flatten_struct(fields: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Convert nested struct fields to variables with dotted names, such as `data.fea`."""
    variables: dict[str, Any] = {}
    for name, value in fields.items():
        if isinstance(value, dict):
            variables |= _flatten_struct(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            variables[prefix + name] = value
    return variables


def _convert_to_array(value: Any) -> Array | None:
    if value is None or isinstance(value, matlab.MatlabOpaque):
        return None
    if sparse.issparse(value):
        return np.asarray(cast("Any", value).toarray())
    return value if isinstance(value, np.ndarray) else np.array(value, dtype=object)
