"""The base class of the estimators that select their parameters by cross-validation."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from sparseface.coding.methods import is_automatic
from sparseface.errors import InputError
from sparseface.estimators.certified import CertifiedClassifier
from sparseface.estimators.option_selection import UNPROJECTED_OPTIONS, ValidatingClassifier
from sparseface.model_selection.folds import Fold, make_folds
from sparseface.model_selection.successive_halving import (
    SearchResults,
    run_exhaustive_search,
    run_successive_halving,
)
from sparseface.utils.typing import Array, FloatArray, IndexArray
from sparseface.utils.validation import check_count, check_flag, check_grid

_PROGRESS_STEPS = 10
_OPTION_DEFAULTS = UNPROJECTED_OPTIONS | {"gamma": None, "positive": False}


class SearchingClassifier(CertifiedClassifier, ValidatingClassifier, ABC):
    """A `CertifiedClassifier` that selects its parameters on held-out sets of views.

    Parameters
    ----------
    positive, kernel, gamma, discriminant
        One value, or a list of values to search. The first values are the baseline of the search.
        "auto" is resolved before the search: see `ValidatingClassifier`.
    n_views : int
        The size of the validation sets. Match it to the size of the queries.
    cv : int, splitter, iterable of splits or None, default=None
        None is three stratified folds.
    exhaustive : bool, default=False
        Evaluate every grid point on every set, instead of using successive halving.
    random_state : int or None, default=0
        The seed of the folds and the sets.

    Attributes
    ----------
    best_params_ : dict
        The selected values, as parameters of the estimator without cross-validation.
    best_score_ : float
        Their mean validation accuracy over the folds. NaN if no row could be held out.
    cv_results_ : dict of arrays
        Per grid point: its parameters, `mean_test_score` (NaN if it was eliminated) and `n_sets`,
        the number of sets on which it was evaluated.
    """

    alphas: ArrayLike
    positive: Any
    n_views: int
    cv: Any
    exhaustive: bool
    random_state: int | None

    _secondary_parameter: ClassVar[str]
    __metadata_request__fit: ClassVar = {"set_ids": True}

    @abstractmethod
    def _get_secondary_grid(self, folds: list[Fold]) -> list[float]:
        """Return the values of the second parameter to evaluate, in ascending order."""

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        set_ids: ArrayLike | None = None,
    ) -> Self:
        """Select the parameters, then build the dictionary from all of `X`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,) or None
            Rows with equal values, such as a session, stay on one side of every split.
        set_ids : array-like of shape (n_samples,) or None
            Rows with equal values form a validation set. None draws random sets.

        Returns
        -------
        self
        """
        rows, labels = self._validate_training_data(X, y)
        folds = make_folds(
            self.cv,
            rows,
            labels,
            groups=groups,
            set_ids=set_ids,
            view_count=check_count("n_views", self.n_views),
            seed=self.random_state,
        )
        points, baseline = _make_path(
            check_grid("alphas", self.alphas), self._get_secondary_grid(folds)
        )
        names = ("alpha", self._secondary_parameter)
        path = [dict(zip(names, point, strict=True)) for point in points]
        options = self._list_options()
        projection = self._select_projection(rows, labels, folds, options[0] | path[baseline])
        options = [option | projection for option in options]
        candidates = [parameters | option for option in options for parameters in path]
        best_index = baseline
        scores, set_counts = np.full(len(candidates), np.nan), np.zeros(len(candidates), int)
        if folds:
            results = self._run_search(rows, labels, folds, options, path, baseline)
            best_index = results.best_index
            scores = np.where(results.is_complete, 1 - results.error_rates, np.nan)
            set_counts = np.isfinite(results.margins).sum(axis=1)
        self.best_params_ = candidates[best_index]
        self.best_score_ = float(scores[best_index])
        self.cv_results_ = {
            name: np.array([candidate[name] for candidate in candidates]) for name in candidates[0]
        }
        self.cv_results_ |= {"mean_test_score": scores, "n_sets": set_counts}
        for name, value in self.best_params_.items():
            setattr(self, f"{name}_", value)
        return self._fit_dictionary(rows, labels, **self.best_params_)

    def _list_options(self) -> list[dict[str, Any]]:
        """Return the distinct combinations of the options that are not at their defaults."""
        grids = {}
        for name, default in _OPTION_DEFAULTS.items():
            value = getattr(self, name)
            if name in UNPROJECTED_OPTIONS and is_automatic(value):
                continue
            is_list = isinstance(value, list | tuple | np.ndarray)
            values = list(value) if is_list else [value]
            if not values:
                raise InputError(f"{name} is empty. It requires at least one value.")
            if is_list or value is not default:
                grids[name] = values
        options = [dict(zip(grids, values, strict=True)) for values in product(*grids.values())]
        # gamma has no effect without a kernel.
        return [
            option
            for option in options
            if option.get("kernel") is not None or option.get("gamma") is options[0].get("gamma")
        ]

    def _run_search(
        self,
        rows: Array,
        labels: Array,
        folds: list[Fold],
        options: list[dict[str, Any]],
        path: list[dict[str, float]],
        baseline: int,
    ) -> SearchResults:
        evaluator = self._create_evaluator(rows, labels, folds, options, path)
        grid = evaluator.grid

        def compute_margins(indices: Sequence[int], set_indices: IndexArray) -> FloatArray:
            batch_count = min(len(set_indices), _PROGRESS_STEPS) if self.verbose else 1
            batches = self._track_progress(
                np.array_split(set_indices, batch_count),
                batch_count,
                f"Evaluating {len(indices)} of {len(grid)}",
            )
            return np.hstack([evaluator.compute_margins(indices, batch) for batch in batches])

        weights = evaluator.weights
        if check_flag("exhaustive", self.exhaustive):
            results = run_exhaustive_search(compute_margins, len(grid), weights)
        else:
            results = run_successive_halving(compute_margins, len(grid), weights, baseline)
        self._warn_if_unconverged(evaluator.unconverged_duality_gaps)
        return results


def _make_path(alphas: list[float], values: list[float]) -> tuple[list[tuple[float, float]], int]:
    """Order the grid so that consecutive points are adjacent. Also return the center's index."""
    points = [
        (alpha, value)
        for index, alpha in enumerate(reversed(alphas))
        for value in (values[::-1] if index % 2 else values)
    ]
    return points, points.index((alphas[len(alphas) // 2], values[len(values) // 2]))
