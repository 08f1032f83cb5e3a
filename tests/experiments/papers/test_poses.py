import numpy as np
import pytest

from sparseface.errors import InputError
from sparseface.experiments import Dataset
from sparseface.experiments.papers.designs import DESIGNS
from sparseface.experiments.papers.poses import IncompatibleDatasetError, PoseDataset
from tests.experiments.datasets import make_images

PIE_POSES = ["0", "22,5", "−22.5", "+45", "-45°", "67.5", "67.5-", "90", "(90)", *"abcd"]


def make_pose_dataset(poses=PIE_POSES, images_per_pose=6, **columns):
    images, labels = make_images(4, images_per_pose * len(poses), side=4)
    columns = {
        name: np.resize(values, len(labels)) for name, values in {"pose": poses, **columns}.items()
    }
    return PoseDataset.from_dataset(Dataset.of(images, labels, columns=columns))


def draw_trials(name, dataset):
    (design,) = [design for design in DESIGNS if design.name == name]
    return [trial for trial, _ in design.draw_trials(dataset, np.random.default_rng(0))]


@pytest.mark.parametrize("name", [design.name for design in DESIGNS])
def test_query_has_one_enrolled_identity_and_no_gallery_rows(name):
    dataset = make_pose_dataset()
    for trial in draw_trials(name, dataset):
        for sets in trial.queries.values():
            assert not set(sets.rows) & set(trial.train_rows)
            assert set(dataset.labels[sets.rows]) <= set(dataset.labels[trial.train_rows])
            for rows in np.split(sets.rows, sets.offsets[1:-1]):
                assert len(set(dataset.labels[rows])) == 1
                assert len(set(rows)) == len(rows)


def test_gallery_has_nine_pans_and_views_have_distinct_poses():
    dataset = make_pose_dataset()
    (trial,) = draw_trials("msrc-views", dataset)
    assert sorted(dataset.pans[dataset.poses[trial.train_rows[:9]]]) == list(
        np.arange(-90, 91, 22.5)
    )
    poses = dataset.poses[trial.queries["7"].rows].reshape(-1, 7)
    assert {len(set(row)) for row in poses} == {7}


def test_unseen_poses_are_absent_from_gallery():
    dataset = make_pose_dataset()
    (trial,) = draw_trials("msrc-unseen-pose", dataset)
    gallery_poses = set(dataset.poses[trial.train_rows])
    query_poses = {name: set(dataset.poses[sets.rows]) for name, sets in trial.queries.items()}
    assert len(gallery_poses) == 9
    assert query_poses == {
        "unseen": set(range(13)) - gallery_poses,
        "mixed": set(range(13)),
        "same": gallery_poses,
    }


def test_pose_difference_queries_frontal_and_symmetric_pans():
    dataset = make_pose_dataset()
    (trial,) = draw_trials("msrc-pose-difference", dataset)
    assert list(trial.queries) == ["±22.5°", "±45°", "±67.5°", "±90°"]
    assert sorted(dataset.pans[dataset.poses[trial.queries["±45°"].rows[:3]]]) == [-45, 0, 45]


def test_camera_ids_are_not_parsed_as_angles():
    with pytest.raises(IncompatibleDatasetError, match="degrees"):
        draw_trials("msrc-pose-difference", make_pose_dataset([5, 7, 9, 27, 29]))


def test_first_series_is_enrolled_and_large_tilts_are_dropped():
    dataset = make_pose_dataset(
        [-45, 0, 45], images_per_pose=20, series=[1, 2], tilt=[0, 15, -15, 0, 60]
    )
    (trial,) = draw_trials("msrc-views", dataset)
    assert len(dataset.labels) == 4 * 48
    assert dataset.gallery_mask[trial.train_rows].all()
    assert not dataset.gallery_mask[trial.queries["3"].rows].any()


def test_dataset_with_too_few_images_is_rejected():
    with pytest.raises(IncompatibleDatasetError, match="too few images"):
        draw_trials("msrc-people-m5", make_pose_dataset(images_per_pose=1))


def test_mistyped_pose_error_names_sample():
    with pytest.raises(InputError, match="'#DIV/0!', in sample 8"):
        make_pose_dataset(
            [0, 45], images_per_pose=4, pan=[0, 45] * 3 + [0, "#DIV/0!"] + [0, 45] * 12
        )
