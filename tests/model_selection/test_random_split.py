import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import default_rng

from sparseface.model_selection.splitting import (
    draw_disjoint_view_sets,
    make_random_split,
    merge_groups,
)


@pytest.mark.parametrize(("train_size", "expected"), [(3, [3, 3, 1, 1]), (0.2, [2, 1, 1, 1])])
def test_split_is_stratified_and_reserves_a_test_sample(train_size, expected):
    labels = np.repeat([0, 1, 2, 3], [10, 5, 2, 1])
    split = make_random_split(labels, train_size, default_rng(0))
    assert np.bincount(labels[split.train]).tolist() == expected


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), min_size=2), st.integers(0, 9))
def test_split_preserves_groups_and_trains_every_tested_class(samples, seed):
    labels, groups = np.transpose(samples)
    split = make_random_split(labels, 0.5, default_rng(seed), groups)
    is_trained = np.isin(labels, labels[split.train])
    assert sorted([*split.train, *split.test]) == np.flatnonzero(is_trained).tolist()
    assert not set(groups[split.train]) & set(groups[split.test])
    assert is_trained.all() or len(set(groups) - set(groups[split.train])) == 1
    assert bool(len(split.test)) == any(len(set(groups[labels == label])) > 1 for label in labels)


def test_one_of_two_sessions_is_tested_for_any_train_fraction():
    labels, sessions = np.repeat([0, 1, 2], 8), np.tile([0, 1], 12)
    splits = [make_random_split(labels, 0.9, default_rng(seed), sessions) for seed in range(9)]
    assert {tuple(set(sessions[split.test])) for split in splits} == {(0,), (1,)}


def test_merge_groups_is_transitive():
    merged_ids = merge_groups(np.array(["a", "a", "b", "c"]), np.array([1, 2, 2, 3]))
    assert merged_ids[0] == merged_ids[1] == merged_ids[2] != merged_ids[3]


def test_view_sets_are_complete_disjoint_and_single_identity():
    identities = np.repeat([0, 1, 2], [8, 3, 2])
    sets = draw_disjoint_view_sets(np.arange(1, 13), identities, 3, default_rng(0))
    assert identities[sets.rows].reshape(-1, 3).tolist() == [[0] * 3, [0] * 3, [1] * 3]
    assert len(set(sets.rows) - {0}) == 9
