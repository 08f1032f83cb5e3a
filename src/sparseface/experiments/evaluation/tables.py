"""Closed-set tables: accuracy, time, per-class accuracy, confusions and predictions."""

from collections import Counter

import numpy as np

from sparseface.experiments.config import EVALUATION_CONFIG
from sparseface.experiments.evaluation.results import EvaluationResults
from sparseface.experiments.report import Figure, LinePlot, Table, TableCell


def build_accuracy_table(results: EvaluationResults) -> Table:
    rows: list[list[TableCell]] = [
        [method, *(results.summarize_accuracy(method, batch) for batch in results.batch_names)]
        for method in results.measurements
    ]
    return Table("accuracy", "Accuracy, %", ["method", *results.batch_names], rows)


def build_time_table(results: EvaluationResults) -> Table:
    """Tabulate the median over trials, which is robust to a slow first trial."""
    rows: list[list[TableCell]] = []
    for method, measurements in results.measurements.items():
        seconds_by_column = [[measurement.fit_seconds for measurement in measurements]] + [
            [
                predictions.elapsed_seconds / len(true_labels)
                for _, true_labels, predictions in results.iter_predictions(method, batch)
            ]
            for batch in results.batch_names
        ]
        milliseconds = [float(f"{1000 * np.median(seconds):.3g}") for seconds in seconds_by_column]
        rows.append([method, *milliseconds])
    title = "Milliseconds per fit and per query"
    return Table("time", title, ["method", "fit", *results.batch_names], rows)


def build_class_table(results: EvaluationResults) -> Table:
    batch, class_count = results.batch_names[0], len(results.dataset.classes)
    correct_counts = []
    for method in results.measurements:
        true_labels, predicted_labels = results.pool_labels(method, batch)
        correct_labels = true_labels[true_labels == predicted_labels]
        correct_counts.append(np.bincount(correct_labels, minlength=class_count))
    query_counts = np.bincount(true_labels, minlength=class_count)
    accuracies = 100 * np.transpose(correct_counts) / np.maximum(query_counts, 1)[:, None]
    accuracies = np.round(accuracies, 1)
    rows = [
        [results.dataset.classes[label], int(query_counts[label]), *accuracies[label].tolist()]
        for label in np.argsort(accuracies.mean(axis=1), kind="stable")
        if query_counts[label]
    ]
    title = f"Accuracy by class, %, lowest first ({batch})"
    columns = ["class", "queries", *results.measurements]
    return Table(
        "classes", title, columns, rows, EVALUATION_CONFIG.max_displayed_rows, has_class_names=True
    )


def build_confusion_table(results: EvaluationResults) -> Table:
    batch, class_names = results.batch_names[0], results.dataset.classes
    error_counters = []
    for method in results.measurements:
        label_pairs = np.column_stack(results.pool_labels(method, batch))
        error_pairs = label_pairs[label_pairs[:, 0] != label_pairs[:, 1]]
        error_counters.append(Counter(map(tuple, error_pairs.tolist())))
    rows: list[list[TableCell]] = [
        [class_names[pair[0]], class_names[pair[1]], *(counter[pair] for counter in error_counters)]
        for pair, _ in sum(error_counters, Counter()).most_common()
    ]
    title = f"Most frequent confusions, over all splits ({batch})"
    columns = ["class", "taken for", *results.measurements]
    return Table(
        "confusions",
        title,
        columns,
        rows,
        EVALUATION_CONFIG.max_displayed_rows,
        has_class_names=True,
    )


def build_prediction_table(results: EvaluationResults) -> Table:
    dataset = results.dataset
    class_names, sample_ids = np.array(dataset.classes, dtype=object), dataset.ids.astype(str)
    rows: list[list[TableCell]] = []
    for trial_index, trial in enumerate(results.trials):
        for batch, sets in trial.queries.items():
            predicted_labels = [
                measurements[trial_index].predictions[batch].labels
                for measurements in results.measurements.values()
            ]
            labels = np.column_stack([dataset.labels[sets.first_rows], *predicted_labels])
            ids_by_query = np.split(sample_ids[sets.rows], sets.offsets[1:-1])
            rows += [
                [trial_index + 1, batch, "|".join(query_ids.tolist()), *names]
                for query_ids, names in zip(ids_by_query, class_names[labels].tolist(), strict=True)
            ]
    columns = ["split", "query", "samples", "class", *results.measurements]
    return Table(
        "predictions", "Predictions", columns, rows, max_displayed_rows=0, has_class_names=True
    )


def build_accuracy_figure(results: EvaluationResults) -> Figure:
    lines = {
        method: [results.summarize_accuracy(method, batch).mean for batch in results.batch_names]
        for method in results.measurements
    }
    panel = LinePlot("Accuracy by view count", "query", "accuracy, %", results.batch_names, lines)
    return Figure("accuracy", [panel])
