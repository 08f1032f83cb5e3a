import numpy as np
import pytest
from scipy import stats

from sparseface.experiments import Protocol, Run, compare
from sparseface.experiments.evaluation.differences import compute_matched_pairs_margin
from tests.experiments.datasets import make_dataset


def test_interval_is_the_corrected_t_interval_of_paired_split_accuracies():
    dataset = make_dataset(noise_std=120, images_per_identity=12)
    report = compare(dataset, ["nn", "crc", "svm"], Protocol(train=4, views=(1,)), Run(6))
    predictions = report.table("predictions").to_records()
    records = report.table("differences").to_records()
    assert len({frozenset([record["method"], record["baseline"]]) for record in records}) == 3
    for record in records:
        query_differences = [
            (row[record["method"]] == row["class"]) - (row[record["baseline"]] == row["class"])
            for row in predictions
        ]
        differences = 100 * np.reshape(query_differences, (6, -1)).mean(axis=1)
        standard_error = differences.std(ddof=1) * np.sqrt(1 / 6 + 8 / 4)
        expected = stats.t.interval(0.95, 5, differences.mean(), standard_error)
        assert (record["lower"], record["upper"]) == pytest.approx(expected, abs=0.051)


@pytest.mark.parametrize("query_count", [50, 500])
def test_single_split_interval_has_nominal_coverage(query_count):
    rng = np.random.default_rng(0)
    outcomes = rng.choice(4, (1000, query_count), p=[0.7, 0.12, 0.04, 0.14])
    is_correct, is_baseline_correct = np.isin(outcomes, [0, 1]), np.isin(outcomes, [0, 2])
    errors = is_correct.mean(axis=1) - is_baseline_correct.mean(axis=1) - 0.08
    margins = list(map(compute_matched_pairs_margin, is_correct, is_baseline_correct, strict=True))
    assert 0.93 < np.mean(np.abs(errors) <= margins) < 0.98


def test_single_split_without_disagreement_has_nonzero_interval():
    report = compare(make_dataset(), ["nn", "crc"], Protocol(views=(1,)), Run(1))
    (record,) = report.table("differences").to_records()
    assert record["lower"] < record["difference"] == 0 < record["upper"]
