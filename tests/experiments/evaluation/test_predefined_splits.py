import pytest

from sparseface.errors import InputError
from sparseface.experiments.evaluation.predefined_splits import read_predefined_splits
from tests.experiments.datasets import make_dataset


def read_split_rows(values):
    dataset = make_dataset({"split": values}, identity_count=2, images_per_identity=2)
    splits = read_predefined_splits(dataset, "split")
    return [(split.train.tolist(), split.test.tolist()) for split in splits]


def test_role_column_defines_one_split():
    assert read_split_rows(["Train", "TEST", "gallery", "val"]) == [([0, 2], [1])]


def test_fold_column_tests_every_fold_except_minus_one():
    assert read_split_rows([10, 2, -1, 2]) == [([0, 2], [1, 3]), ([1, 2, 3], [0])]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["train", "tset"] * 2, "tset"),
        (["train"] * 4, "as test"),
        ([1] * 4, "one value"),
        ([True, False] * 2, "not true or false"),
    ],
)
def test_invalid_split_column_is_rejected(values, message):
    with pytest.raises(InputError, match=message):
        read_split_rows(values)
