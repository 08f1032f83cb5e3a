"""The base class of the estimators that validate alternative feature maps in `fit`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from sparseface.coding.dictionary import sample_evenly
from sparseface.coding.methods import build_coder, is_automatic
from sparseface.estimators.base import CodingClassifier
from sparseface.estimators.feature_maps import fit_feature_map
from sparseface.estimators.validation import compute_class_weights
from sparseface.model_selection.config import CONFIG
from sparseface.model_selection.folds import Fold
from sparseface.model_selection.path_evaluation import GridPoint, PathEvaluator
from sparseface.utils.groups import RowGroups
from sparseface.utils.typing import Array
from sparseface.utils.validation import check_n_jobs

type Parameters = dict[str, Any]

UNPROJECTED_OPTIONS: Parameters = {"kernel": None, "discriminant": False}


class ValidatingClassifier(CodingClassifier):
    """A `CodingClassifier` that can evaluate other values of its parameters on held-out rows.

    `kernel` and `discriminant` accept "auto", which selects among the unprojected rows, their
    linear discriminant and their RBF discriminant. With `affine=False` or an `outlier_label`,
    "auto" is the unprojected rows. The selection is stored as `kernel_` and `discriminant_`.
    """

    def _get_feature_map_parameters(self, overrides: Parameters) -> Parameters:
        parameters = super()._get_feature_map_parameters(overrides)
        return parameters | {
            name: value
            for name, value in UNPROJECTED_OPTIONS.items()
            if is_automatic(parameters[name])
        }

    def _create_evaluator(
        self,
        rows: Array,
        labels: Array,
        folds: list[Fold],
        options: Sequence[Parameters],
        path: Sequence[Parameters],
    ) -> PathEvaluator:
        """Create the evaluator of every point of `path` under every option."""
        class_labels, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        grid = []
        for option in options:
            fit_map = partial(fit_feature_map, **self._get_feature_map_parameters(option))
            for point in path:
                parameters = self._get_coder_parameters(option | point)
                grid.append(
                    GridPoint(fit_map, partial(build_coder, self._method_name, **parameters))
                )
        class_weights = compute_class_weights(self.class_weight, class_labels, sizes)
        return PathEvaluator(
            rows, classes, folds, grid, self.rule, class_weights, check_n_jobs(self.n_jobs)
        )

    def _list_projections(self) -> list[Parameters]:
        """Return the alternative values of the options that are "auto", starting with none."""
        projections: list[Parameters] = [{}]
        has_kernel = self.kernel is not None and not is_automatic(self.kernel)
        if has_kernel or not self.affine or self.outlier_label is not None:
            return projections
        if is_automatic(self.discriminant):
            projections.append({"discriminant": True})
        # Without the discriminant, a kernel makes every problem as large as the dictionary.
        if is_automatic(self.kernel) and (len(projections) > 1 or self.discriminant is True):
            projections.append(projections[-1] | {"kernel": "rbf"})
        return projections

    def _select_projection(
        self, rows: Array, labels: Array, folds: list[Fold], parameters: Parameters
    ) -> Parameters:
        """Return the most accurate projection under `parameters`, if its gain is significant.

        Rows are classified one by one, because sets have too few errors to rank the projections.
        """
        projections = self._list_projections()
        if not folds or len(projections) == 1:
            return {}
        options = [parameters | projection for projection in projections]
        max_count = -(-CONFIG.max_option_row_count // len(folds))
        folds = [_split_validation_sets(fold, labels, max_count) for fold in folds]
        evaluator = self._create_evaluator(rows, labels, folds, options, [{}])
        weights = evaluator.weights
        is_correct = evaluator.compute_margins(range(len(options)), np.arange(len(weights))) > 0
        differences = weights * (is_correct.astype(float) - is_correct[0])
        gains, standard_errors = differences.sum(axis=1), np.linalg.norm(differences, axis=1)
        is_significant = gains > CONFIG.min_option_gain * standard_errors + 1e-12
        return projections[int(np.where(is_significant, gains, 0).round(12).argmax())]


def _split_validation_sets(fold: Fold, labels: Array, max_count: int) -> Fold:
    """Return `fold` with at most `max_count` of its validation rows, each as a set."""
    rows = np.unique(fold.validation_sets.rows)  # A padded set repeats rows.
    sample = rows[sample_evenly(labels[rows], max_count)]
    return Fold(fold.train, RowGroups(sample, np.arange(len(sample) + 1)))
