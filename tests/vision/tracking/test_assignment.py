from sparseface.vision.tracking.assignment import solve_assignment


def test_total_weight_is_maximized_where_greedy_matching_is_suboptimal():
    weights = {("a", 0): 0.9, ("a", 1): 0.8, ("b", 0): 0.7}
    assert solve_assignment(weights) == [("a", 1), ("b", 0)]


def test_absent_and_non_positive_pairs_are_never_selected():
    weights = {("a", 0): 0.9, ("a", 1): 0.1, ("b", 0): 0.2, ("b", 1): -0.5, ("c", 2): 0}
    assert solve_assignment(weights) == [("a", 0)]
    assert solve_assignment({}) == []
