"""The open-set identification curve: TPIR as a function of FPIR."""

import math
from collections.abc import Sequence

import numpy as np

from sparseface.experiments.evaluation.results import EvaluationResults
from sparseface.experiments.report import Figure, LinePlot, Report, Table, TableCell
from sparseface.experiments.trial import compute_percentage
from sparseface.utils.typing import BoolArray, Float64Array

CURVE_FPIR_PERCENTAGES = (0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0)
DISPLAYED_FPIR_PERCENTAGES = (0.1, 1.0, 5.0, 10.0, 100.0)


def compute_tpir_at_fpir(
    impostor_scores: Float64Array,
    mated_scores: Float64Array,
    is_correct: BoolArray,
    fpir_percent: float,
) -> float | None:
    """Return the TPIR in percent at the lowest threshold whose FPIR is at most `fpir_percent`.

    `is_correct` marks the mated probes with a correct rank-1 identity. The result is None if
    there are too few impostor scores to measure this FPIR.
    """
    max_false_positives = math.floor(fpir_percent * len(impostor_scores) / 100 + 1e-9)
    if max_false_positives == 0 or len(mated_scores) == 0:
        return None
    threshold = -np.inf
    if max_false_positives < len(impostor_scores):
        threshold = np.sort(impostor_scores)[-1 - max_false_positives]
    return round(compute_percentage(is_correct & (mated_scores > threshold)), 1)


def build_open_set_report(results: EvaluationResults) -> Report:
    curves = {
        (batch, method): _compute_curve(results, method, batch)
        for batch in results.batch_names
        for method in results.measurements
    }

    def build_table(name: str, fpirs: Sequence[float], max_displayed_rows: int | None) -> Table:
        rows: list[list[TableCell]] = [
            [batch, method, *(curve[fpir] for fpir in fpirs)]
            for (batch, method), curve in curves.items()
        ]
        columns = ["query", "method", *(f"{fpir:g}%" for fpir in fpirs)]
        title = "Correctly identified (TPIR), %, by impostors accepted (FPIR)"
        return Table(name, title, columns, rows, max_displayed_rows)

    panels = []
    for batch in results.batch_names:
        lines = {
            method: [math.nan if tpir is None else tpir for tpir in curves[batch, method].values()]
            for method in results.measurements
        }
        panels.append(
            LinePlot(batch, "FPIR, %", "TPIR, %", CURVE_FPIR_PERCENTAGES, lines, log_x=True)
        )
    tables = [
        build_table("open-set", DISPLAYED_FPIR_PERCENTAGES, None),
        build_table("open-set-curve", CURVE_FPIR_PERCENTAGES, 0),
    ]
    note = "Open set: a third of the classes are impostors, and the threshold is swept."
    return Report(tables, [Figure("open-set", panels)], [note])


def _compute_curve(
    results: EvaluationResults, method: str, batch: str
) -> dict[float, float | None]:
    """Pool the scores of all splits, so that there are enough impostors for a low FPIR."""
    score_parts, mated_parts, correct_parts = [], [], []
    for trial, true_labels, predictions in results.iter_predictions(method, batch):
        assert predictions.similarity_scores is not None
        score_parts.append(predictions.similarity_scores)
        mated_parts.append(np.isin(true_labels, results.dataset.labels[trial.train_rows]))
        correct_parts.append(predictions.labels == true_labels)
    scores, is_mated = np.concatenate(score_parts), np.concatenate(mated_parts)
    is_correct = np.concatenate(correct_parts)[is_mated]
    return {
        fpir: compute_tpir_at_fpir(scores[~is_mated], scores[is_mated], is_correct, fpir)
        for fpir in CURVE_FPIR_PERCENTAGES
    }
