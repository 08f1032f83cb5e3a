import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sparseface.utils.selection import select_largest


@pytest.mark.parametrize("count", [0, 3, 40, 50])
def test_selection_matches_a_full_sort(count):
    values = np.random.default_rng(0).normal(size=(4, 50))
    columns, largest = select_largest(values.copy(), count)
    assert_array_equal(columns, np.argsort(-values)[:, :count])
    assert_array_equal(largest, -np.sort(-values)[:, :count])
