"""Class probabilities and class weights, calibrated on held-out rows of the dictionary.

For a set of views with mean per-view scores z, the probabilities are

    softmax(g · (slope · z + size_effect · log n) + log(w · n))

with class sizes n, class weights w, and a gain g that grows with the number of independent views.
The first term is fitted as if all classes were equally frequent: `size_effect` cancels a coder's
preference for classes with many atoms. Without class weights only `slope` · z remains, so the most
probable class is the one that the rule predicts.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
lazy from scipy.optimize import minimize
lazy from scipy.special import log_softmax, softmax

from sparseface.coding.coder import CodedSets, Coder, map_held_out_views
from sparseface.coding.dictionary import LabeledDictionary
from sparseface.coding.rules import RULES, Rule, count_votes
from sparseface.utils.groups import RowGroups, sum_by_group
from sparseface.utils.splits import Split, split_by_fold
from sparseface.utils.typing import FloatArray, IndexArray


@dataclass(frozen=True)
class ProbabilityConfig:
    """Checked by the table `probabilities` of benchmarks.accuracy.estimators."""

    fold_count: int = 5
    # Held-out rows. The time to encode one grows with the atoms, so large dictionaries use fewer.
    min_sample_count: int = 100
    max_sample_count: int = 400
    max_row_atom_pairs: int = 10_000_000
    # The gain is the effective number of views to this power. Independent evidence would give 1.
    view_count_exponent: float = 0.5
    # Scores are clipped this many median margins below the best, to bound the effect of outliers.
    max_score_range: float = 20.0
    # The fit uses this many best classes per row, and as many quantiles of the other classes.
    rival_count: int = 128
    size_effect_penalty: float = 1e-4  # a ridge, for when the held-out rows do not determine it


CONFIG = ProbabilityConfig()


@dataclass(frozen=True)
class LogitModel:
    """Maps per-view scores to the logits `slope * scores + offsets`."""

    slope: float
    offsets: FloatArray


@dataclass(frozen=True)
class ProbabilityFit:
    """The calibrated model of every rule."""

    models: dict[Rule, LogitModel]
    unconverged_duality_gaps: list[float]


@dataclass(frozen=True)
class ProbabilityCalibrator:
    """Converts codes to logits. Calibration is deferred until first use, to keep `fit` fast."""

    dictionary: LabeledDictionary
    build_coder: Callable[[LabeledDictionary], Coder]
    class_weights: FloatArray | None
    n_jobs: int = 1
    # Returns a split's dictionary and test views, if the feature map depends on the labels.
    refit_split: Callable[[Split], tuple[LabeledDictionary, FloatArray]] | None = None

    @cached_property
    def calibration(self) -> ProbabilityFit:
        """The result of the calibration."""
        classes, class_count = self.dictionary.classes, self.dictionary.class_count
        splits = _make_block_splits(self.dictionary)
        gaps: list[float] = []

        def compute_all_scores(coded: CodedSets) -> FloatArray:
            gaps.extend(coded.code.unconverged_duality_gaps)
            return np.stack([_compute_mean_scores(coded, rule) for rule in ("residual", "sum")], 1)

        tables = [
            map_held_out_views(compute_all_scores, *fold, self.build_coder, self.n_jobs)
            for fold in map(self.refit_split or self._select_split, splits)
        ]
        labels = classes[np.concatenate([split.test for split in splits])]
        residual_scores, sum_scores = np.concatenate(tables).transpose(1, 0, 2)
        sizes = self.dictionary.class_sizes
        is_weighted = self.class_weights is not None
        # The sample has about as many rows of every class, whatever the class sizes.
        frequencies = np.ones(class_count) if is_weighted else sizes
        weights = frequencies[labels] / np.bincount(labels)[labels]
        log_sizes = np.log(sizes / sizes.max()) if is_weighted else np.zeros(class_count)
        models: dict[Rule, LogitModel] = {
            "residual": _fit_logit_model(residual_scores, labels, weights, log_sizes),
            "sum": _fit_logit_model(sum_scores, labels, weights, log_sizes),
        }
        logits = self._apply_model(models["residual"], residual_scores, np.ones(len(labels)))
        votes = _compute_vote_scores(logits, logits, np.arange(len(labels) + 1))
        models["vote"] = _fit_logit_model(votes, labels, weights, np.zeros(class_count))
        return ProbabilityFit({rule: models[rule] for rule in RULES}, gaps)

    def compute_logits(self, coded: CodedSets, rule: Rule) -> FloatArray:
        """Return unnormalized log-probabilities, of shape (set_count, class_count)."""
        models = self.calibration.models
        gains = self._estimate_view_counts(coded) ** CONFIG.view_count_exponent
        if rule != "vote":
            return self._apply_model(models[rule], _compute_mean_scores(coded, rule), gains)
        single_views = coded.split_sets()
        view_scores = _compute_mean_scores(single_views, "residual")
        view_logits = self._apply_model(models["residual"], view_scores, np.ones(len(view_scores)))
        set_logits = self.compute_logits(coded, "residual")
        votes = _compute_vote_scores(view_logits, set_logits, coded.groups.offsets)
        return gains[:, None] * models["vote"].slope * votes

    def compute_probabilities(self, coded: CodedSets, rule: Rule) -> FloatArray:
        """Return probabilities, of shape (set_count, class_count)."""
        return np.asarray(softmax(self.compute_logits(coded, rule), axis=1))

    def _select_split(self, split: Split) -> tuple[LabeledDictionary, FloatArray]:
        atoms, classes = self.dictionary.atoms[split.train], self.dictionary.classes[split.train]
        return LabeledDictionary.from_atoms(atoms, classes), self.dictionary.views[split.test]

    def _apply_model(self, model: LogitModel, scores: FloatArray, gains: FloatArray) -> FloatArray:
        logits: FloatArray = gains[:, None] * (model.slope * scores + model.offsets)
        if self.class_weights is not None:
            priors = self.class_weights * self.dictionary.class_sizes
            logits += np.log(np.maximum(priors / priors.max(), np.finfo(float).tiny))
        return logits

    @cached_property
    def _within_class_variance(self) -> float:
        by_class = RowGroups(self.dictionary.order, self.dictionary.bounds)
        deviations = _sum_squared_deviations(self.dictionary.views[by_class.rows], by_class)
        return float(deviations.sum() / max(1, len(by_class.rows) - len(by_class)))

    def _estimate_view_counts(self, coded: CodedSets) -> FloatArray:
        """Return every set's effective size: 1 for duplicates, its size for independent views."""
        sizes = coded.groups.sizes
        if len(sizes) == len(coded.views) or self._within_class_variance == 0:
            return np.ones(len(sizes))
        variances = _sum_squared_deviations(coded.views, coded.groups) / np.maximum(sizes - 1, 1)
        correlations = np.clip(1 - variances / self._within_class_variance, 0, 1)
        return np.asarray(sizes / (1 + (sizes - 1) * correlations))


def _sum_squared_deviations(views: FloatArray, groups: RowGroups) -> FloatArray:
    """Return, per consecutive group of `views`, the sum of squared distances to its mean."""
    means = sum_by_group(views, groups.offsets) / groups.sizes[:, None].astype(views.dtype)
    deviations = views - means.repeat(groups.sizes, axis=0)
    return sum_by_group(np.vecdot(deviations, deviations), groups.offsets)


def _compute_mean_scores(coded: CodedSets, rule: Rule) -> FloatArray:
    """Return the scores of the residual or sum rule on the scale of a single view."""
    exponent = 1 if rule == "sum" else 0 if coded.code.energy_normalized else 0.5
    return np.asarray(coded.compute_scores(rule) / coded.groups.sizes[:, None] ** exponent)


def _compute_vote_scores(
    view_logits: FloatArray, set_logits: FloatArray, offsets: IndexArray
) -> FloatArray:
    """Return the fraction of views that vote for every class. `set_logits` break ties."""
    votes = count_votes(view_logits.argmax(axis=1), offsets, view_logits.shape[1])
    tie_break = 0.5 / (1 - log_softmax(set_logits, axis=1))
    return np.asarray((votes + tie_break) / np.diff(offsets)[:, None])


def _make_block_splits(dictionary: LabeledDictionary) -> list[Split]:
    """Hold out consecutive rows of every class, which keeps most recordings within one fold."""
    classes, sizes = dictionary.classes, dictionary.class_sizes[dictionary.classes]
    ranks = np.argsort(dictionary.order) - dictionary.bounds[classes]
    # Evenly spaced rows, about as many of every class.
    sample_count = CONFIG.max_row_atom_pairs // len(classes)
    sample_count = min(max(sample_count, CONFIG.min_sample_count), CONFIG.max_sample_count)
    quota = -(-sample_count // dictionary.class_count)
    is_sampled = (ranks + 1) * quota // sizes > ranks * quota // sizes
    sample = np.flatnonzero(is_sampled & ((sizes > 1) | (sizes.max() == 1)))
    sample = sample[:: max(1, len(sample) // sample_count)]
    fold_ids = (ranks * CONFIG.fold_count // sizes + classes) % CONFIG.fold_count
    fold_ids[sizes == 1] = -1
    splits = [
        Split(train, np.intersect1d(test, sample))
        for train, test in split_by_fold(fold_ids, range(CONFIG.fold_count))
    ]
    # With one row per class, the atoms are their own queries, which errs toward low confidence.
    return [split for split in splits if len(split.test)] or [Split(np.arange(len(ranks)), sample)]


def _sample_rivals(scores: FloatArray, labels: IndexArray) -> tuple[IndexArray, FloatArray]:
    """Return per row its label, its best other classes and a sample of the rest, as columns.

    The second array has the logarithm of the number of classes that every column represents.
    """
    other_count = scores.shape[1] - 1
    best_count = min(other_count, CONFIG.rival_count)
    sample_count = min(other_count - best_count, CONFIG.rival_count)
    costs = -scores
    costs[np.arange(len(labels)), labels] = -np.inf
    stride = max(1, (other_count - best_count) / max(1, sample_count))
    sample_ranks = 1 + best_count + (stride * (np.arange(sample_count) + 0.5)).astype(np.intp)
    ranks = np.append(np.arange(1 + best_count), sample_ranks)
    return costs.argsort(axis=1)[:, ranks], np.where(ranks > best_count, np.log(stride), 0)


def _fit_logit_model(
    scores: FloatArray, labels: IndexArray, weights: FloatArray, log_sizes: FloatArray
) -> LogitModel:
    """Minimize the weighted cross-entropy over the slope and the size effect."""
    if scores.shape[1] == 1:
        return LogitModel(1.0, log_sizes)
    columns, log_multiplicities = _sample_rivals(scores, labels)
    scores, column_log_sizes = np.take_along_axis(scores, columns, axis=1), log_sizes[columns]
    scores -= scores.max(axis=1, keepdims=True)
    margins = -np.partition(scores, -2, axis=1)[:, -2]
    scale = float(np.median(margins[margins > 0])) if margins.any() else 1.0
    scores = np.maximum(scores / scale, -CONFIG.max_score_range)
    # Platt's smoothed targets keep the slope finite if there are no errors.
    weights = weights / weights.sum()
    smoothing = 1 / (len(labels) + 2)
    targets = np.zeros_like(scores)
    targets[:, 0] = weights * (1 - smoothing)
    targets[np.arange(len(labels)), 1 + scores[:, 1:].argmax(axis=1)] = weights * smoothing

    def compute_loss(parameters: FloatArray) -> tuple[float, FloatArray]:
        slope, size_effect = parameters
        logits = slope * scores + size_effect * column_log_sizes + log_multiplicities
        log_probabilities = log_softmax(logits, axis=1)
        errors = weights[:, None] * np.exp(log_probabilities) - targets
        penalty = CONFIG.size_effect_penalty * size_effect
        loss = penalty * size_effect - np.vdot(targets, log_probabilities)
        gradient = [np.vdot(errors, scores), np.vdot(errors, column_log_sizes) + 2 * penalty]
        return float(loss), np.array(gradient)

    bounds = [(1e-3, None), (None, None)]  # A positive slope preserves the ranking of the scores.
    slope, size_effect = minimize(compute_loss, np.array([1.0, 0.0]), jac=True, bounds=bounds).x
    return LogitModel(float(slope) / scale, size_effect * log_sizes)
