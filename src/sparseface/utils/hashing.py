"""Content hashes of array rows."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from sparseface.utils.typing import Array

type HashArray = NDArray[np.uint64]


def hash_rows(rows: Array) -> HashArray:
    """Hash the bytes of each row.

    Parameters
    ----------
    rows : ndarray of shape (row_count, ...)

    Returns
    -------
    ndarray of shape (row_count,)
        The first 64 bits of each row's SHA-256.
    """
    digests = (hashlib.sha256(row.data).digest()[:8] for row in np.ascontiguousarray(rows))
    return np.frombuffer(b"".join(digests), "<u8")
