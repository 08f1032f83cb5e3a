"""Parse the pose of each sample from the metadata columns of a data set."""

import numpy as np

from sparseface.errors import InputError
from sparseface.experiments.config import REPRODUCTION_CONFIG
from sparseface.experiments.data.dataset import Dataset
from sparseface.experiments.data.numbers import parse_number
from sparseface.utils.groups import list_group_indices
from sparseface.utils.typing import Array, Float64Array, IndexArray


def read_poses(dataset: Dataset, dataset_name: str) -> tuple[IndexArray, Float64Array]:
    """Return each sample's pose index, and each pose's pan in degrees or NaN if unknown."""
    column = dataset.find_column_name("pan", "pose")
    if column is None and "umist" in dataset_name.lower():
        # UMIST has no angles, but the frames of each identity turn from profile to frontal.
        pose_count = REPRODUCTION_CONFIG.sequence_pose_count
        frame_poses = np.empty(len(dataset.labels), np.intp)
        for rows in list_group_indices(dataset.labels):
            frame_poses[rows] = np.arange(len(rows)) * pose_count // len(rows)
        return frame_poses, np.full(pose_count, np.nan)
    values = dataset.get_column(column or "pose")
    angles = parse_angles(values)
    pose_keys = np.strings.lower(np.where(np.isnan(angles), values.astype(str), angles.astype(str)))
    _, first_rows, poses = np.unique(pose_keys, return_index=True, return_inverse=True)
    for rows in list_group_indices(poses):
        if len(np.unique(dataset.labels[rows])) == 1:
            raise InputError(
                f"{dataset.source}: only one person has the pose '{values[rows[0]]}', "
                f"in sample {dataset.ids[rows[0]]}. Check it for a typing error."
            )
    pans = angles[first_rows]
    # Numbers that all have the same sign are camera ids.
    has_both_signs = (pans < 0).any() and (pans > 0).any()
    return poses, pans if has_both_signs else np.full(len(pans), np.nan)


def parse_angles(values: Array) -> Float64Array:
    """Parse angles in spreadsheet formats (`−22,5°`, `(45)`). Other text gives NaN."""
    texts = np.strings.replace(np.strings.replace(values.astype(str), "°", ""), ",", ".")
    return np.array([parse_number(text, ".") + 0.0 for text in texts.tolist()])
