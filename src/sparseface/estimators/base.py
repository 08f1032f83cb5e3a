"""The base class of the estimators: labels, sets of views and the decision."""

import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import sklearn
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data
lazy from rich.console import Console
lazy from rich.progress import track

from sparseface.calibration.conformal import ConformalRejector
from sparseface.calibration.probability import ProbabilityCalibrator
from sparseface.coding.class_statistics import compute_sparsity_concentration
from sparseface.coding.coder import CodedSets, FeatureMap, FittedCoder
from sparseface.coding.methods import (
    MethodName,
    build_coder,
    get_parameter_names,
    resolve_automatic_parameters,
)
from sparseface.coding.rules import RULES, Rule
from sparseface.errors import InputError, NotConvergedWarning
from sparseface.estimators.feature_maps import fit_feature_map, get_kernel_gamma, refit_split
from sparseface.estimators.validation import (
    ClassWeight,
    append_outlier_label,
    check_labels,
    compute_class_weights,
    is_label_vector,
    is_valid_matrix,
)
from sparseface.utils.chunks import map_chunks, split_into_chunks
from sparseface.utils.groups import RowGroups, sum_by_group
from sparseface.utils.typing import Array, FloatArray, IndexArray
from sparseface.utils.validation import check_choice, check_flag, check_n_jobs, check_number
lazy from sparseface.estimators.scoring import compute_set_accuracy

_PROGRESS_STEPS = 50
_LIBRARY_DIRECTORIES = (str(Path(__file__).parents[1]), str(Path(sklearn.__file__).parent))


class CodingClassifier(ClassifierMixin, BaseEstimator):
    """Encode a query over the training rows, score every class, and predict the best.

    Methods that take `groups` treat rows with equal ids as views of one query. They return one
    result per row of `X`, and the rows of a set have the same prediction.

    Parameters
    ----------
    kernel : {"rbf", "laplacian", "poly", "linear"}, callable or None, default=None
        Encode in the feature space of this kernel, instead of using `affine`. A callable maps two
        arrays of rows to their kernel matrix. Exact for up to 1,024 training rows.
    gamma : float or None, default=None
        The kernel's coefficient, as in scikit-learn. None derives it from the scale of the rows.
    discriminant : bool, default=False
        Encode the rows, or their kernel features, after a projection by linear discriminant
        analysis with shrinkage. It replaces `affine`, and excludes `outlier_label`.
    class_weight : dict, "balanced" or None, default=None
        The cost of misclassifying every class; "balanced" is inversely proportional to its size.
        The scores are calibrated on held-out rows in `fit`, and shifted by these weights.
    rule : {"residual", "vote", "sum"}, default="residual"
        Predict the class with the smallest residual over the set, with the most per-view votes, or
        with the largest sum of coefficients. It may be changed after `fit`.
    affine : bool, default=True
        Append a constant coordinate before rows are normalized, which preserves their sign and
        norm. False is the method as published.
    outlier_label : label or None, default=None
        The prediction for a query of no known class. None disables rejection.
    false_accept_rate : float, default=0.01
        With `outlier_label`, the fraction of impostors that may be assigned a class. `fit`
        calibrates the threshold on held-out classes, which requires 1 / rate − 1 samples.
    n_jobs : int or None, default=None
        The number of threads. None is one, and -1 is one per core.
    verbose : bool, default=False
        Show a progress bar on standard error.
    """

    kernel: Any
    gamma: Any
    discriminant: Any
    class_weight: ClassWeight
    rule: Rule
    affine: bool
    outlier_label: object
    false_accept_rate: float
    n_jobs: int | None
    verbose: bool

    _method_name: ClassVar[MethodName]
    _fitted_coder: FittedCoder
    # A Pipeline then forwards `groups` whether or not metadata routing is enabled.
    __metadata_request__predict: ClassVar = {"groups": True}
    __metadata_request__decision_function: ClassVar = {"groups": True}
    __metadata_request__predict_proba: ClassVar = {"groups": True}
    __metadata_request__score: ClassVar = {"groups": True}

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Build the dictionary from the training rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)

        Returns
        -------
        self
        """
        rows, labels = self._validate_training_data(X, y)
        return self._fit_dictionary(rows, labels, **self._resolve_options(rows, labels))

    def predict(self, X: ArrayLike, groups: ArrayLike | None = None) -> Array:
        """Predict the class of every row's set.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        groups : array-like of shape (n_rows,) or None
            Rows with equal ids are views of one query. None makes every row a query.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        rule = check_choice("rule", self.rule, RULES)
        indices = self._map_sets(lambda coded: self._predict_indices(coded, rule), X, groups)
        return self._output_labels.take(indices)

    def predict_proba(self, X: ArrayLike, groups: ArrayLike | None = None) -> FloatArray:
        """Estimate the probability of every class for every row's set.

        The first call calibrates the scores on up to 400 held-out training rows. The probabilities
        assume that the query belongs to one of `classes_`, even with an `outlier_label`.

        Parameters
        ----------
        X, groups
            As in `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        check_is_fitted(self)
        rule = check_choice("rule", self.rule, RULES)
        self._warn_if_unconverged(self._calibrator.calibration.unconverged_duality_gaps)
        return self._map_sets(partial(self._calibrator.compute_probabilities, rule=rule), X, groups)

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """Compute the fraction of queries that are labeled correctly. A set counts once.

        Parameters
        ----------
        X, groups
            As in `predict`.
        y : array-like of shape (n_rows,)
            The true labels, which must be equal within a set.
        sample_weight : array-like of shape (n_rows,) or None
            A set has the mean weight of its rows.

        Returns
        -------
        float
        """
        return compute_set_accuracy(y, self.predict(X, groups), groups, sample_weight)

    def predict_by_rule(self, X: ArrayLike, groups: ArrayLike | None = None) -> dict[Rule, Array]:
        """Predict under all three rules from one code.

        Parameters
        ----------
        X, groups
            As in `predict`.

        Returns
        -------
        dict
            Maps every rule to labels of shape (n_rows,).
        """

        def predict_all_rules(coded: CodedSets) -> IndexArray:
            return np.column_stack([self._predict_indices(coded, rule) for rule in RULES])

        indices = self._map_sets(predict_all_rules, X, groups)
        return dict(zip(RULES, self._output_labels[indices.T], strict=True))

    def decision_function(self, X: ArrayLike, groups: ArrayLike | None = None) -> FloatArray:
        """Compute the class scores under `rule`. The predicted class has the highest.

        Parameters
        ----------
        X, groups
            As in `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            With two classes, the second score minus the first, of shape (n_rows,). With unequal
            class weights, the scores are the logits of `predict_proba`.
        """
        rule = check_choice("rule", self.rule, RULES)
        scores = self._map_sets(lambda coded: self._compute_scores(coded, rule), X, groups)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def class_residuals(self, X: ArrayLike, groups: ArrayLike | None = None) -> FloatArray:
        """Compute ‖Y − A_c X_c‖ over every row's set.

        Parameters
        ----------
        X, groups
            As in `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            Columns are in the order of `classes_`.
        """

        def compute_residuals(coded: CodedSets) -> FloatArray:
            return np.sqrt(sum_by_group(coded.statistics.squared_residuals, coded.groups.offsets))

        return self._map_sets(compute_residuals, X, groups)

    def compute_sparsity_concentration(
        self, X: ArrayLike, groups: ArrayLike | None = None
    ) -> FloatArray:
        """Compute the sparsity concentration index of the code of every row's set.

        Parameters
        ----------
        X, groups
            As in `predict`.

        Returns
        -------
        ndarray of shape (n_rows,)
            From 0 (the ℓ₁ norm of the code is equal across classes, or zero) to 1 (it is all in one
            class). Low values indicate a query of no known class.
        """

        def compute_index(coded: CodedSets) -> FloatArray:
            offsets = coded.groups.offsets
            return compute_sparsity_concentration(coded.dictionary, coded.code.coef, offsets)

        return self._map_sets(compute_index, X, groups)

    def encode(self, X: ArrayLike, groups: ArrayLike | None = None) -> FloatArray:
        """Compute the code of every row.

        Parameters
        ----------
        X, groups
            As in `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_samples)
            Columns are in the order of the rows passed to `fit`.
        """
        return self._map_rows(
            lambda coded: np.asarray(coded.code.coef, coded.views.dtype), X, groups
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted_coder")

    def _resolve_options(self, rows: Array, labels: Array) -> dict[str, Any]:
        """Return the values of the "auto" parameters that precede the dictionary."""
        return {}

    def _get_coder_parameters(self, overrides: dict[str, Any]) -> dict[str, Any]:
        return {
            name: overrides[name] if name in overrides else getattr(self, name)
            for name in get_parameter_names(self._method_name)
        }

    def _get_feature_map_parameters(self, overrides: dict[str, Any]) -> dict[str, Any]:
        names = ("affine", "kernel", "gamma", "discriminant")
        return {name: overrides.get(name, getattr(self, name)) for name in names}

    def _validate_training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        # A failed fit must not leave the previous dictionary with the new n_features_in_.
        if self.__sklearn_is_fitted__():
            del self._fitted_coder
        check_choice("rule", self.rule, RULES)
        check_n_jobs(self.n_jobs)
        check_flag("affine", self.affine)
        check_number("false_accept_rate", self.false_accept_rate, maximum=1)
        if is_valid_matrix(X) and is_label_vector(y) and len(X) == len(y):
            self.__dict__.pop("feature_names_in_", None)
            self.n_features_in_ = X.shape[1]
            return X, y
        rows, labels = validate_data(self, X, y)
        check_labels(labels)
        return rows, labels

    def _fit_dictionary(self, rows: Array, labels: Array, **overrides: Any) -> Self:
        self.classes_, classes = np.unique(labels, return_inverse=True)
        map_parameters = self._get_feature_map_parameters(overrides)
        fit_map: Callable[..., FeatureMap] = partial(fit_feature_map, **map_parameters)
        feature_map = fit_map(rows, classes)
        dictionary = feature_map.build_dictionary(rows, classes)
        self.kernel_, self.gamma_ = map_parameters["kernel"], get_kernel_gamma(feature_map)
        self.discriminant_ = map_parameters["discriminant"]
        if self.discriminant_ and self.outlier_label is not None:
            raise InputError(
                "outlier_label requires discriminant=False: the projection discards the "
                "directions in which an unknown class differs."
            )
        # Resolved once, so that the calibration folds use the same values as the final coder.
        parameters = self._get_coder_parameters(overrides)
        resolved = resolve_automatic_parameters(self._method_name, dictionary, parameters)
        for name, value in resolved.items():
            setattr(self, f"{name}_", value)
        coder_factory = partial(build_coder, self._method_name, **parameters | resolved)
        coder, n_jobs = coder_factory(dictionary), check_n_jobs(self.n_jobs)

        weights = compute_class_weights(self.class_weight, self.classes_, dictionary.class_sizes)
        # A supervised map separates its own training rows too well to be calibrated on them.
        refit = partial(refit_split, fit_map, rows.copy(), classes) if self.discriminant_ else None
        self._calibrator = ProbabilityCalibrator(dictionary, coder_factory, weights, n_jobs, refit)
        gaps = [] if weights is None else self._calibrator.calibration.unconverged_duality_gaps
        self._output_labels: Array = self.classes_
        self._rejector = None
        if self.outlier_label is not None:
            self._output_labels = append_outlier_label(self.classes_, self.outlier_label)
            self._rejector = ConformalRejector.fit(
                dictionary, coder_factory, self.false_accept_rate, n_jobs
            )
            gaps = gaps + self._rejector.unconverged_duality_gaps
        self._warn_if_unconverged(gaps)
        self._fitted_coder = FittedCoder(feature_map, dictionary, coder)
        return self

    def _compute_scores(self, coded: CodedSets, rule: Rule) -> FloatArray:
        if self._calibrator.class_weights is None:
            return coded.compute_scores(rule)
        return self._calibrator.compute_logits(coded, rule)

    def _predict_indices(self, coded: CodedSets, rule: Rule) -> IndexArray:
        """Return every set's index into `_output_labels`, whose last entry is the outlier label."""
        indices: IndexArray = self._compute_scores(coded, rule).argmax(axis=1)
        if self._rejector is not None:
            indices[~self._rejector.accept_predictions(coded, indices)] = -1
        return indices

    def _validate_queries(self, X: ArrayLike) -> Array:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if (
            is_valid_matrix(X)
            and X.shape[1] == self.n_features_in_
            and not hasattr(self, "feature_names_in_")
        ):
            return X
        rows: Array = validate_data(self, X, reset=False)
        return rows

    def _map_sets(
        self, function: Callable[[CodedSets], Array], X: ArrayLike, groups: ArrayLike | None
    ) -> Array:
        """Like `_map_rows`, for a `function` that returns one entry per set."""
        if groups is None:
            return self._map_rows(function, X, groups)
        return self._map_rows(
            lambda coded: function(coded).repeat(coded.groups.sizes, axis=0), X, groups
        )

    def _map_rows(
        self, function: Callable[[CodedSets], Array], X: ArrayLike, groups: ArrayLike | None
    ) -> Array:
        """Encode `X` in chunks, and gather the per-view output of `function` in row order."""
        rows = self._validate_queries(X)
        if groups is None:
            sets = RowGroups.from_singletons(len(rows))
        else:
            sets = RowGroups.from_ids(groups, len(rows))
        n_jobs = check_n_jobs(self.n_jobs)
        bytes_per_view = self._fitted_coder.dictionary.bytes_per_view
        min_chunk_count = _PROGRESS_STEPS if self.verbose else 1
        chunks = split_into_chunks(sets, bytes_per_view, n_jobs, min_chunk_count)

        def process_chunk(chunk: RowGroups) -> tuple[IndexArray, Array, list[float]]:
            coded = self._fitted_coder.encode_sets(rows, chunk)
            return chunk.rows, function(coded), coded.code.unconverged_duality_gaps

        outputs = map_chunks(process_chunk, chunks, n_jobs)
        result = None
        gaps: list[float] = []
        for indices, values, chunk_gaps in self._track_progress(outputs, len(chunks), "Encoding"):
            if result is None:
                result = np.empty((len(rows), *values.shape[1:]), values.dtype)
            result[indices] = values
            gaps += chunk_gaps
        self._warn_if_unconverged(gaps)
        assert result is not None
        return result

    def _track_progress[T](self, steps: Iterable[T], total: int, description: str) -> Iterable[T]:
        if not self.verbose:
            return steps
        return track(steps, description, total=total, console=Console(stderr=True))

    def _warn_if_unconverged(self, gaps: list[float]) -> None:
        if gaps:
            warnings.warn(
                f"{type(self).__name__} reached the iteration limit on {len(gaps)} problems, "
                f"with a duality gap of up to {max(gaps):.2g}. Increase max_iter or tol.",
                NotConvergedWarning,
                skip_file_prefixes=_LIBRARY_DIRECTORIES,
            )
