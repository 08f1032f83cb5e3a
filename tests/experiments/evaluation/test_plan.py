import numpy as np
import pytest

from sparseface.errors import InputError
from sparseface.experiments import Dataset, Protocol, Run
from sparseface.experiments.evaluation.plan import make_plan
from tests.experiments.datasets import make_dataset, make_images

SPLIT_ROLES = np.tile(["train"] * 4 + ["test"] * 4, 4)


def build_plan(dataset, **options):
    return make_plan(dataset, Protocol(**options), Run())


def test_split_never_divides_identical_samples():
    images, labels = make_images()
    images[1::2] = images[::2]
    for trial in build_plan(Dataset.of(images, labels)).trials:
        assert set(trial.train_rows) == set(trial.train_rows ^ 1)


@pytest.mark.parametrize("name", ["split", "set"])
def test_split_column_is_used_by_default(name):
    (trial,) = build_plan(make_dataset({name: SPLIT_ROLES})).trials
    assert trial.train_rows.tolist() == np.flatnonzero(SPLIT_ROLES == "train").tolist()
    assert len(build_plan(make_dataset({name: SPLIT_ROLES}), split="").trials) == 10


def test_split_that_divides_a_group_is_rejected():
    dataset = make_dataset({"split": SPLIT_ROLES, "video": np.arange(32) // 3})
    with pytest.raises(InputError, match="test sample 5 has the same 'video'"):
        build_plan(dataset, groups="video")


def test_predefined_sets_are_queries_scoped_to_their_class():
    video_ids = np.tile([1, 1, 1, 2, 2, 2, 3, 3], 4)
    dataset = make_dataset({"video": video_ids})
    plan = build_plan(dataset, sets="video")
    assert plan.batch_names == ["given sets", "1 view", "3 views"]
    for trial in plan.trials:
        sets = trial.queries["given sets"]
        assert sorted([*trial.train_rows, *sets.rows]) == list(range(32))
        for rows in np.split(sets.rows, sets.offsets[1:-1]):
            set_mask = (video_ids == video_ids[rows[0]]) & (
                dataset.labels == dataset.labels[rows[0]]
            )
            assert rows.tolist() == np.flatnonzero(set_mask).tolist()


def test_impostors_are_queried_but_not_trained():
    dataset = make_dataset(identity_count=6)
    for trial in build_plan(dataset, open_set=True).open_set_trials:
        assert len(set(dataset.labels[trial.train_rows])) == 4
        assert len(set(dataset.labels[trial.queries["1 view"].rows])) == 6


def test_max_queries_limits_batch_size():
    assert len(build_plan(make_dataset(), max_queries=5).trials[0].queries["1 view"]) == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train": 8}, "no test sample"),
        ({"train": 2.5}, "positive integer"),
        ({"views": (9,)}, "too few test samples"),
        ({"views": (0,)}, "at least 1"),
        ({"groups": "video"}, "no column 'video'.*subject"),
        ({"groups": "subject"}, "test set is empty"),
    ],
)
def test_infeasible_protocol_is_rejected(options, message):
    with pytest.raises(InputError, match=message):
        build_plan(make_dataset({"subject": np.arange(32) // 8}), **options)


def test_class_missing_from_one_session_is_excluded_from_its_split():
    sessions = np.tile([1, 2], 16)
    sessions[:8] = 1
    dataset = make_dataset({"group": sessions})
    plan = build_plan(dataset)
    assert {tuple(set(sessions[trial.train_rows])) for trial in plan.trials} == {(1,), (2,)}
    for trial in plan.trials:
        assert set(dataset.labels[trial.queries["1 view"].rows]) == {1, 2, 3}
    assert any("is excluded" in note for note in plan.notes)
