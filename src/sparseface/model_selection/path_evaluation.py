"""Evaluate a path of candidate coders on validation sets, with warm starts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from sparseface.coding.coder import CodedSets, Coder, FeatureMap
from sparseface.coding.dictionary import LabeledDictionary
from sparseface.coding.rules import Rule
from sparseface.model_selection.config import CONFIG
from sparseface.model_selection.folds import Fold
from sparseface.utils.chunks import map_chunks, split_into_chunks
from sparseface.utils.groups import RowGroups
from sparseface.utils.typing import Array, FloatArray, IndexArray


@dataclass(frozen=True)
class GridPoint:
    """A candidate. Consecutive points with the same `fit_feature_map` object form a path."""

    fit_feature_map: Callable[[Array, IndexArray], FeatureMap]
    build_coder: Callable[[LabeledDictionary], Coder]


@dataclass(frozen=True)
class PathEvaluator:
    """Computes classification margins. Validation sets are indexed consecutively across folds."""

    rows: Array
    classes: IndexArray
    folds: list[Fold]
    grid: Sequence[GridPoint]
    rule: Rule
    class_weights: FloatArray | None
    n_jobs: int
    unconverged_duality_gaps: list[float] = field(default_factory=list)
    # By path and fold. Every halving stage would otherwise factor the same kernel matrices again.
    _feature_maps: dict[object, FeatureMap] = field(default_factory=dict)

    @property
    def weights(self) -> FloatArray:
        """The weight of every validation set in the mean of the per-fold accuracies."""
        class_weights = self.class_weights
        if class_weights is None:
            class_weights = np.ones(self.classes.max() + 1)
        weights = [
            class_weights[self.classes[fold.validation_sets.first_rows]] for fold in self.folds
        ]
        return np.concatenate([values / (len(weights) * (values.sum() or 1)) for values in weights])

    def compute_margins(self, candidates: Sequence[int], set_indices: IndexArray) -> FloatArray:
        """Return margins of shape (len(candidates), len(set_indices)). Positive is correct."""
        margins = np.empty((len(candidates), len(set_indices)))
        points = [self.grid[candidate] for candidate in candidates]
        paths = [list(path) for _, path in groupby(points, lambda point: point.fit_feature_map)]
        start = 0
        for fold in self.folds:
            stop = start + len(fold.validation_sets)
            columns = np.flatnonzero((set_indices >= start) & (set_indices < stop))
            if len(columns):
                sets = fold.validation_sets.take(set_indices[columns] - start)
                margins[:, columns] = np.vstack(
                    [self._evaluate_fold(path, fold.train, sets) for path in paths]
                )
            start = stop
        return margins

    def _evaluate_fold(
        self, path: list[GridPoint], train: IndexArray, sets: RowGroups
    ) -> FloatArray:
        # One fold's dictionary is in memory at a time, and the candidates share its factorizations.
        train_classes, classes = np.unique(self.classes[train], return_inverse=True)
        key = path[0].fit_feature_map, id(train)
        if (feature_map := self._feature_maps.get(key)) is None:
            feature_map = path[0].fit_feature_map(self.rows[train], classes)
            if len(self._feature_maps) < CONFIG.max_cached_map_count:
                self._feature_maps[key] = feature_map
        dictionary = feature_map.build_dictionary(self.rows[train], classes)
        coders = [point.build_coder(dictionary) for point in path]

        def evaluate_path(chunk: RowGroups) -> FloatArray:
            views = feature_map.transform(self.rows[chunk.rows])
            labels = self.classes[chunk.first_rows]
            columns = np.minimum(train_classes.searchsorted(labels), len(train_classes) - 1)
            margins, warm_start = [], None
            for coder in coders:
                code = coder(views, chunk.offsets, warm_start)
                warm_start = code.solution
                self.unconverged_duality_gaps.extend(code.unconverged_duality_gaps)
                scores = CodedSets(dictionary, chunk, views, code).compute_scores(self.rule)
                margins.append(compute_relative_margins(scores, columns))
            return np.where(train_classes[columns] == labels, margins, -1.0)

        chunks = split_into_chunks(sets, dictionary.bytes_per_view, self.n_jobs)
        return np.hstack(list(map_chunks(evaluate_path, chunks, self.n_jobs)))


def compute_relative_margins(scores: FloatArray, true_classes: IndexArray) -> FloatArray:
    """Return the true class's score minus the best other score, divided by the score range.

    The division makes margins comparable across penalties, which change the scale of the scores.
    """
    rows = np.arange(len(scores))
    other_scores = scores.copy()
    other_scores[rows, true_classes] = -np.inf
    differences = scores[rows, true_classes] - other_scores.max(axis=1)
    score_ranges = np.maximum(np.ptp(scores, axis=1), 1e-300)
    margins: FloatArray = np.minimum(differences, score_ranges) / score_ranges
    return margins
