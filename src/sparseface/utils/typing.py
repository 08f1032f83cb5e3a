"""Array and path type aliases, defined once for every package."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type FloatArray = NDArray[np.floating[Any]]
type Float32Array = NDArray[np.float32]
type Float64Array = NDArray[np.float64]
type IndexArray = NDArray[np.intp]
type BoolArray = NDArray[np.bool_]
type UInt8Array = NDArray[np.uint8]
type NamedArrays = dict[str, Array]

type StrPath = str | os.PathLike[str]
# Called with the number of completed items and the total number of items.
type ProgressCallback = Callable[[int, int], None]
