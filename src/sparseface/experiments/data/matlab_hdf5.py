"""Read the variables of a MATLAB v7.3 file, which is HDF5 after a 512-byte user block."""

import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyfive
from scipy import sparse

from sparseface.experiments.data.dataset import check_value_count
from sparseface.utils.typing import Array

CONTIGUOUS_LAYOUT = 1


class _FileWithoutDescriptor(io.BufferedReader):
    """Makes pyfive seek and read. Given a descriptor, it ignores the user block's offset."""

    def fileno(self) -> int:
        raise io.UnsupportedOperation


def read_hdf5_variables(path: Path) -> dict[str, Any]:
    """Return the variables by dotted name, squeezed as `loadmat` does. An object is None."""
    with _FileWithoutDescriptor(io.FileIO(path)) as file:
        root = pyfive.File(file)
        nodes = dict(_iter_variables(root))
        cell_elements = _index_cell_elements(root)
        check_value_count(sum(map(_count_values, [*nodes.values(), *cell_elements.values()])), path)
        return {
            name: _read_cell_array(node, cell_elements, file)
            if _get_class(node) == "cell" and not node.attrs.get("MATLAB_empty")
            else _read_array(node)
            for name, node in nodes.items()
        }


def _iter_variables(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name in group:
        if name.startswith("#"):
            continue
        node = group.get_lazy_view(name)
        if isinstance(node, pyfive.Group) and _get_class(node) == "struct":
            yield from _iter_variables(node, f"{prefix}{name}.")
        else:
            yield prefix + name, node


def _index_cell_elements(root: Any) -> dict[int, Any]:
    """Return the cell elements by address. pyfive's own lookup scans the file per reference."""
    group = root.get("#refs#")
    if group is None:
        return {}
    return {address: group.get_lazy_view(name) for name, address in group._links.items()}


def _get_class(node: Any) -> str:
    name = node.attrs.get("MATLAB_class", "")
    return name.decode() if isinstance(name, bytes) else str(name)


def _count_values(node: Any) -> int:
    if isinstance(node, pyfive.Dataset):
        return math.prod(node.shape)
    if "MATLAB_sparse" in node.attrs:
        return sum(_count_values(node.get_lazy_view(name)) for name in node)
    return 0


def _read_array(node: Any) -> Any:
    if "MATLAB_sparse" in node.attrs:
        offsets = node["jc"][:]
        values, rows = (
            node[name][:] if name in node else np.empty(0, int) for name in ("data", "ir")
        )
        shape = int(node.attrs["MATLAB_sparse"]), len(offsets) - 1
        matrix = sparse.csc_array((values, rows, offsets), shape=shape)
        matrix.check_format()
        return matrix
    if node.attrs.get("MATLAB_empty"):
        return "" if _get_class(node) == "char" else np.empty(0)
    is_object = node.attrs.get("MATLAB_object_decode") or isinstance(node, pyfive.Group)
    if is_object or node.dtype.kind == "O":
        return None
    values = node[()].T  # MATLAB is column-major.
    if _get_class(node) == "char":
        rows = np.ascontiguousarray(values, "<u2")
        values = np.array([row.tobytes().decode("utf-16-le", "replace") for row in rows])
    return values.item() if values.size == 1 else values.squeeze()


def _read_cell_array(node: Any, cell_elements: dict[int, Any], file: io.BufferedReader) -> Array:
    if node.id.layout_class == CONTIGUOUS_LAYOUT:  # pyfive reads these only by memory mapping.
        file.seek(node.file.userblock_size + node.id.data_offset)
        addresses = np.frombuffer(file.read(8 * node.size), "<u8").tolist()
    else:
        addresses = [reference.address_of_reference for reference in node[()].flat]
    elements = {address: _read_array(cell_elements[address]) for address in set(addresses)}
    values = np.fromiter(map(elements.get, addresses), object)
    return values.reshape(node.shape).T.squeeze()
