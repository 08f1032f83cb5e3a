"""One training set with its queries: the unit that every experiment fits and scores."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from sparseface.estimators.sets import predict_groups
from sparseface.features.baselines import compute_principal_axes
from sparseface.utils.groups import RowGroups
from sparseface.utils.typing import Array, BoolArray, IndexArray


@dataclass(frozen=True, eq=False)
class Trial:
    """The training rows of a data set, and batches of query sets keyed by batch name."""

    train_rows: IndexArray
    queries: Mapping[str, RowGroups]


@dataclass(frozen=True, eq=False)
class PreparedTrial:
    """A trial with its samples. Every fit uses the training rows only."""

    trial: Trial
    samples: Array
    labels: IndexArray

    def project_samples(self, dimension: int) -> Self:
        """Project on the principal axes of the training rows, uncentered as SRC requires."""
        vectors = self.samples.reshape(len(self.samples), -1)
        axes = compute_principal_axes(vectors[self.trial.train_rows], dimension)
        return self._map_samples(lambda rows: vectors[rows] @ axes.T)

    def transform_samples(self, transformer: Any) -> Self:
        """Fit a clone of `transformer` on the training rows and apply it."""
        fitted_transformer = self.fit_estimator(transformer)
        return self._map_samples(lambda rows: fitted_transformer.transform(self.samples[rows]))

    def truncate_features(self, dimension: int) -> Self:
        """Keep the first `dimension` features. After a projection, this lowers its dimension."""
        return replace(self, samples=self.samples[:, :dimension])

    def fit_estimator(self, estimator: Any, **metadata: Array | None) -> Any:
        """Fit a clone of `estimator`, with the per-sample `metadata` that its `fit` accepts."""
        train_rows = self.trial.train_rows
        accepted_names = inspect.signature(estimator.fit).parameters
        fit_parameters = {
            name: values[train_rows]
            for name, values in metadata.items()
            if name in accepted_names and values is not None
        }
        samples, labels = self.samples[train_rows], self.labels[train_rows]
        return clone(estimator).fit(samples, labels, **fit_parameters)

    def get_views(self, sets: RowGroups) -> tuple[Array, IndexArray]:
        """Return the samples of `sets` and the set index of each sample."""
        return self.samples[sets.rows], np.arange(len(sets)).repeat(sets.sizes)

    def predict_labels(self, model: Any, sets: RowGroups) -> IndexArray:
        """Return one predicted label per set."""
        return predict_groups(model, *self.get_views(sets))[sets.offsets[:-1]]

    def compute_accuracy(self, model: Any, sets: RowGroups) -> float:
        """Return the percentage of `sets` that `model` classifies correctly."""
        return compute_percentage(self.predict_labels(model, sets) == self.labels[sets.first_rows])

    def _map_samples(self, compute_features: Callable[[IndexArray], Array]) -> Self:
        """Compute features for the rows of the trial only, preserving row indices."""
        query_rows = [sets.rows for sets in self.trial.queries.values()]
        rows = np.unique(np.concatenate([self.trial.train_rows, *query_rows]))
        features = compute_features(rows)
        samples = np.zeros((len(self.samples), features.shape[1]), features.dtype)
        samples[rows] = features
        return replace(self, samples=samples)


def compute_percentage(mask: BoolArray) -> float:
    """Return the percentage of true values in `mask`."""
    return 100 * float(np.mean(mask))
