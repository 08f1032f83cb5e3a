import ctypes

import numba
import numpy as np
import pytest
from threadpoolctl import threadpool_info

from sparseface.solvers import blas


def test_bindings_work_with_64_bit_blas_integers(monkeypatch):
    """NumPy's wheel bundles an ILP64 OpenBLAS, which stands in for such a build of SciPy."""
    paths = [info["filepath"] for info in threadpool_info() if "openblas64_" in info["filepath"]]
    if not paths:
        pytest.skip("needs NumPy's bundled OpenBLAS")

    def get_address(_module, name):
        routine = ctypes.CDLL(paths[0])[f"scipy_{name[0]}getrf_64_"]
        return ctypes.cast(routine, ctypes.c_void_p).value

    monkeypatch.setattr(blas, "get_cython_function_address", get_address)
    getrf = blas._bind_fortran("lapack", "getrf")

    def factorize(matrix, pivots, info):
        getrf((2, 2, matrix, 2, pivots, info))

    for function in factorize, numba.njit(factorize):
        matrix, info = np.array([[4.0, 2], [2, 3]]), np.ones(1, np.int64)
        function(matrix, np.zeros(2, np.int64), info)
        assert (matrix.tolist(), info[0]) == ([[4, 0.5], [2, 2]], 0)
