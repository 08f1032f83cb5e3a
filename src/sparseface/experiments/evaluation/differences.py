"""Paired confidence intervals for the difference in accuracy between two methods."""

import math
from itertools import combinations

import numpy as np
from scipy.special import ndtri, stdtrit

from sparseface.experiments.evaluation.results import EvaluationResults
from sparseface.experiments.report import Table, TableCell
from sparseface.utils.typing import BoolArray, Float64Array

CONFIDENCE_LEVEL = 0.95
UPPER_QUANTILE = (1 + CONFIDENCE_LEVEL) / 2


def compute_resampled_margin(differences: Float64Array, test_train_ratio: float) -> float:
    """Return the half-width of Nadeau and Bengio's corrected t interval, from per-split means.

    The splits share samples, so the variance of the mean does not vanish as splits are added.
    """
    variance = differences.var(ddof=1) * (1 / len(differences) + test_train_ratio)
    return float(stdtrit(len(differences) - 1, UPPER_QUANTILE) * math.sqrt(variance))


def compute_matched_pairs_margin(is_correct: BoolArray, is_baseline_correct: BoolArray) -> float:
    """Return the half-width of a Wald interval for paired proportions, from one test set.

    Adding 1/2 to each cell of the 2 x 2 table (Agresti and Min) keeps it from being zero.
    """
    query_count = len(is_correct) + 2
    win_count = np.sum(is_correct & ~is_baseline_correct) + 0.5
    loss_count = np.sum(~is_correct & is_baseline_correct) + 0.5
    variance = win_count + loss_count - (win_count - loss_count) ** 2 / query_count
    return float(ndtri(UPPER_QUANTILE) * math.sqrt(variance) / query_count)


def build_difference_table(results: EvaluationResults) -> Table:
    """Tabulate every pair of methods. The rows of each batch's best method come first."""
    best_rows: list[list[TableCell]] = []
    other_rows: list[list[TableCell]] = []
    for batch in results.batch_names:
        accuracies = {
            method: results.summarize_accuracy(method, batch).mean
            for method in results.measurements
        }
        ranking = sorted(accuracies, key=accuracies.__getitem__, reverse=True)
        for method, baseline in combinations(ranking, 2):
            difference = accuracies[method] - accuracies[baseline]
            margin = 100 * _compute_margin(results, batch, method, baseline)
            bounds = max(-100.0, difference - margin), min(100.0, difference + margin)
            values = [round(value, 1) + 0.0 for value in (difference, *bounds)]
            rows = best_rows if method == ranking[0] else other_rows
            rows.append([batch, method, baseline, *values])
    title = f"Accuracy differences, points, with paired {CONFIDENCE_LEVEL:.0%} confidence intervals"
    columns = ["query", "method", "baseline", "difference", "lower", "upper"]
    return Table("differences", title, columns, best_rows + other_rows, len(best_rows) or None)


def _compute_margin(results: EvaluationResults, batch: str, method: str, baseline: str) -> float:
    is_correct, is_baseline_correct = (
        [
            predictions.labels == true_labels
            for _, true_labels, predictions in results.iter_predictions(name, batch)
        ]
        for name in (method, baseline)
    )
    if len(is_correct) == 1:
        return compute_matched_pairs_margin(is_correct[0], is_baseline_correct[0])
    differences = np.array(list(map(np.mean, is_correct))) - list(map(np.mean, is_baseline_correct))
    train_count = float(np.mean([len(trial.train_rows) for trial in results.trials]))
    test_count = len(results.dataset.labels) - train_count
    return compute_resampled_margin(differences, test_count / train_count)
