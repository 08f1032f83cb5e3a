from dataclasses import replace

import numpy as np
import pytest
from scipy.io import savemat

from sparseface.errors import InputError, NotFoundError
from sparseface.experiments import Run, reproduce
from sparseface.experiments.config import REPRODUCTION_CONFIG
from sparseface.experiments.papers import poses, published, tuning
from sparseface.experiments.papers.sources import find_dataset_paths
from tests.experiments.datasets import make_images, write_pose_dataset


@pytest.fixture(autouse=True)
def reduced_query_counts(monkeypatch):
    config = replace(REPRODUCTION_CONFIG, min_test_query_count=8, min_validation_query_count=4)
    for module in (poses, tuning):
        monkeypatch.setattr(module, "REPRODUCTION_CONFIG", config)


@pytest.fixture(scope="module")
def pose_dataset_path(tmp_path_factory):
    return write_pose_dataset(tmp_path_factory.mktemp("poses") / "custom.npz")


def index_rows_by_method(table):
    return {row[0]: row[1:] for row in table.rows}


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("msrc-views", list("1234567")),
        ("msrc-dimension", ["8", "16", "32"]),
        ("msrc-unseen-pose", ["unseen", "mixed", "same"]),
        ("msrc-pose-difference", ["±15°", "±30°", "±45°", "±60°", "±90°"]),
        ("msrc-people", ["2", "3", "4"]),
    ],
)
def test_each_design_evaluates_six_methods(pose_dataset_path, name, columns):
    report = reproduce(name, pose_dataset_path, Run(1))
    assert "custom: 4 people in 11 poses, not the paper's set." in report.notes
    for table in report.tables:
        rows = index_rows_by_method(table)
        assert list(table.columns) == ["method", *columns]
        assert list(rows) == ["PCA", "LDA", "SRC", "JSRC", "JDSRC", "MSRC"]
        assert rows["MSRC"][-1].mean >= 75


def test_dataset_with_paper_shape_gets_published_rows(tmp_path):
    yale_b = write_pose_dataset(
        tmp_path / "custom.npz", pans=range(9), identity_count=10, images_per_pose=3
    )
    (table,) = reproduce("msrc-unseen-pose", yale_b, Run(1)).tables
    assert index_rows_by_method(table)["MSRC, published"] == [90, 93, 94.5]


def test_rule_ablation_is_complete_and_deterministic(pose_dataset_path):
    (table,) = reproduce("penalty-or-rule", pose_dataset_path, Run(2, n_jobs=1)).tables
    assert [len(row) for row in table.rows] == [len(table.columns)] * 6
    assert table.columns[5:] == ["mixed residual", "mixed vote", "mixed sum"]
    assert reproduce("penalty-or-rule", pose_dataset_path, Run(2, n_jobs=2)).tables == [table]


def test_time_is_measured_for_each_view_count(pose_dataset_path):
    (table,) = reproduce("msrc-time", pose_dataset_path, Run(1)).tables
    assert np.array(list(index_rows_by_method(table).values())).shape == (4, 4)
    assert min(index_rows_by_method(table)["MSRC"]) > 0


def test_joint_sparsity_shares_atoms_across_views(pose_dataset_path):
    rows = {
        row["method"]: row
        for row in reproduce("msrc-patterns", pose_dataset_path, Run(3)).tables[0].to_records()
    }
    coefficients_per_atom = {
        name: row["coefficients used"]["mean"] / row["atoms used"]["mean"]
        for name, row in rows.items()
    }
    assert coefficients_per_atom["JSRC"] > coefficients_per_atom["JDSRC"]
    assert rows["MSRC"]["weight on A, %"]["mean"] > 50


def test_duality_gap_bounds_suboptimality_and_decreases(pose_dataset_path):
    rows = reproduce("msrc-convergence", pose_dataset_path, Run(1)).tables[0].to_records()
    assert all(row["over the optimum"] <= row["proven gap"] for row in rows)
    assert rows[-1]["proven gap"] < 0.1 < rows[0]["proven gap"]


def test_tsrc_table_includes_published_accuracies(tmp_path):
    images, labels = make_images(15, 11, side=4, noise_std=8)
    savemat(tmp_path / "Yale_32x32.mat", {"fea": images.reshape(165, -1), "gnd": labels})
    rows, curves = (table.to_records() for table in reproduce("tsrc-yale", tmp_path, Run(1)).tables)
    assert len(rows) == 8 * 4
    assert [row["published"] for row in rows if row["method"] == "CRC"] == [
        *published.TSRC_YALE["CRC"]
    ]
    for row in rows:
        max_accuracy = max(point[row["method"]] for point in curves if point["t"] == row["t"])
        assert max_accuracy == round(row["best"]["mean"], 1)
        assert 20 < row["chosen"]["mean"] <= row["best"]["mean"]
        assert row["difference"] == pytest.approx(row["best"]["mean"] - row["published"], abs=0.06)


def test_other_dataset_gets_no_published_accuracies(tmp_path):
    images, labels = make_images(3, 6, side=4)
    np.savez(tmp_path / "custom.npz", images=images, labels=labels)
    assert (
        "published" not in reproduce("tsrc-orl", tmp_path / "custom.npz", Run(1)).tables[0].columns
    )
    with pytest.raises(InputError, match="requires more than 7 images"):
        reproduce("tsrc-yale", tmp_path / "custom.npz")
    with pytest.raises(InputError, match="no column 'pose'"):
        reproduce("msrc-views", tmp_path / "custom.npz")


def test_datasets_are_found_by_name(tmp_path):
    for name in ("b/YaleB_32x32.mat", "y/Yale_32x32.mat", "y/yale_32x32.npz"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_dataset_paths(tmp_path, ["yale_32x32", "orl"]) == [tmp_path / "y/yale_32x32.npz"]
    with pytest.raises(NotFoundError, match="named orl"):
        find_dataset_paths(tmp_path, ["orl"])
