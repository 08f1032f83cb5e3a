import numpy as np
import pytest

from sparseface.calibration.open_set import apply_outlier_label, validate_false_accept_rate
from sparseface.errors import InputError


@pytest.mark.parametrize("false_accept_rate", [0, 1, -0.1, float("nan"), "0.01", None])
def test_false_accept_rate_must_be_a_probability(false_accept_rate):
    with pytest.raises(InputError, match="between 0 and 1"):
        validate_false_accept_rate(false_accept_rate, 0.001)


@pytest.mark.parametrize(
    ("labels", "outlier_label", "expected"),
    [([3, 4], None, [3, -1]), (["a", "b"], None, ["a", "unknown"]), ([3, 4], "?", [3, "?"])],
)
def test_outlier_label_preserves_label_types(labels, outlier_label, expected):
    is_accepted = np.array([True, False])
    assert apply_outlier_label(np.array(labels), is_accepted, outlier_label).tolist() == expected
