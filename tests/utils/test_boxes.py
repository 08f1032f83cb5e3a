import pytest

from sparseface.utils.boxes import compute_iou, match_boxes


def test_iou_of_shifted_disjoint_and_empty_boxes():
    overlaps = compute_iou([(0, 0, 2, 2)], [(1, 0, 2, 2), (5, 5, 1, 1), (0, 0, 0, 0)])
    assert overlaps.tolist() == [[pytest.approx(1 / 3), 0, 0]]
    assert compute_iou([], [(0, 0, 1, 1)]).shape == (0, 1)


def test_matching_maximizes_total_overlap():
    first = [(3, 0, 10, 10), (0, 0, 10, 10), (50, 50, 5, 5)]
    assert match_boxes(first, [(2, 0, 10, 10), (7, 0, 10, 10)]) == {0: 1, 1: 0}
