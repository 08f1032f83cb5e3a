"""The measurements of all methods on all trials, joined with the true labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sparseface.experiments.data.dataset import Dataset
from sparseface.experiments.evaluation.measurement import BatchPredictions, Measurement
from sparseface.experiments.report import SummaryStatistics
from sparseface.experiments.trial import Trial, compute_percentage
from sparseface.utils.typing import IndexArray


@dataclass(frozen=True, eq=False)
class EvaluationResults:
    dataset: Dataset
    trials: Sequence[Trial]
    batch_names: Sequence[str]
    measurements: Mapping[str, Sequence[Measurement]]  # By method name, then by trial index.

    def iter_predictions(
        self, method_name: str, batch_name: str
    ) -> Iterator[tuple[Trial, IndexArray, BatchPredictions]]:
        """Yield each trial that has this batch, with its true labels and the predictions."""
        for trial, measurement in zip(self.trials, self.measurements[method_name], strict=True):
            if batch_name in trial.queries:
                true_labels = self.dataset.labels[trial.queries[batch_name].first_rows]
                yield trial, true_labels, measurement.predictions[batch_name]

    def pool_labels(self, method_name: str, batch_name: str) -> tuple[IndexArray, IndexArray]:
        """Return the true and the predicted labels, concatenated over trials."""
        label_pairs = [
            (true_labels, predictions.labels)
            for _, true_labels, predictions in self.iter_predictions(method_name, batch_name)
        ]
        true_labels, predicted_labels = np.concatenate(label_pairs, axis=1)
        return true_labels, predicted_labels

    def compute_accuracies(self, method_name: str, batch_name: str) -> list[float]:
        """Return the accuracy in percent on each trial that has this batch."""
        return [
            compute_percentage(predictions.labels == true_labels)
            for _, true_labels, predictions in self.iter_predictions(method_name, batch_name)
        ]

    def summarize_accuracy(self, method_name: str, batch_name: str) -> SummaryStatistics:
        return SummaryStatistics.from_values(self.compute_accuracies(method_name, batch_name))
