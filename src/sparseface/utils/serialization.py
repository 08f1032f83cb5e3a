"""Conversion between dataclasses of arrays and flat dictionaries of named arrays."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from sparseface.utils.typing import Array, NamedArrays


def pack_arrays(prefix: str, state: Any) -> NamedArrays:
    """Flatten a dataclass into named arrays.

    Parameters
    ----------
    prefix : str
        Prefix of every name.
    state : dataclass
        Its fields are arrays, scalars or such dataclasses.

    Returns
    -------
    dict of str to ndarray
        One array per leaf field, named `prefix.field`.
    """
    if not is_dataclass(state):
        return {prefix: np.asarray(state)}
    arrays: NamedArrays = {}
    for field in fields(state):
        arrays |= pack_arrays(f"{prefix}.{field.name}", getattr(state, field.name))
    return arrays


def unpack_arrays[State](
    prefix: str, state_type: type[State], arrays: Mapping[str, Array]
) -> State:
    """Restore a dataclass from the output of `pack_arrays`, without copying any array.

    Parameters
    ----------
    prefix : str
        The prefix that was given to `pack_arrays`.
    state_type : type
        The dataclass to construct.
    arrays : mapping of str to ndarray
        The named arrays.

    Returns
    -------
    dataclass
        An instance of `state_type`.
    """

    def read_field(name: str, field_type: Any) -> Any:
        if name not in arrays:
            return unpack_arrays(name, field_type, arrays)
        return arrays[name] if arrays[name].ndim else arrays[name].item()

    state_fields = fields(state_type)  # type: ignore[arg-type]
    return state_type(*(read_field(f"{prefix}.{field.name}", field.type) for field in state_fields))
