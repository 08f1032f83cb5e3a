"""Open-set rejection by conformal p-values, calibrated on held-out classes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from sparseface.calibration.holdout import ImpostorFold, score_impostor_folds
from sparseface.calibration.open_set import validate_false_accept_rate
from sparseface.coding.coder import CodedSets, Coder, map_held_out_views
from sparseface.coding.dictionary import LabeledDictionary
from sparseface.coding.rules import compute_squared_class_distances
from sparseface.errors import InputError
from sparseface.utils.typing import BoolArray, FloatArray, IndexArray


@dataclass(frozen=True)
class ConformalConfig:
    """Checked by the table `open_set` of benchmarks.accuracy.estimators."""

    fold_count: int = 10
    # Impostor rows are subsampled so that about this many fall below the threshold.
    expected_false_accepts: int = 20


CONFIG = ConformalConfig()


@dataclass(frozen=True)
class ConformalRejector:
    """Accepts a prediction whose nonconformity is below that of nearly all impostors."""

    impostor_nonconformity_scores: FloatArray  # ascending
    false_accept_rate: float
    uses_distance: bool  # the score is the nearest-atom distance instead of the class residual
    unconverged_duality_gaps: list[float]  # of the impostor rows

    @classmethod
    def fit(
        cls,
        dictionary: LabeledDictionary,
        build_coder: Callable[[LabeledDictionary], Coder],
        false_accept_rate: float,
        n_jobs: int = 1,
    ) -> Self:
        """Calibrate by holding out classes as impostors.

        Parameters
        ----------
        dictionary : LabeledDictionary
        build_coder : callable
            Builds the coder for the classes that remain in a fold.
        false_accept_rate : float
            The fraction of impostors that may be accepted.
        n_jobs : int
            The number of threads.

        Returns
        -------
        ConformalRejector
        """
        atom_count = len(dictionary.atoms)
        if dictionary.class_count < 2:
            raise InputError("outlier_label requires at least 2 classes, to hold one out.")
        validate_false_accept_rate(false_accept_rate, 1 / (atom_count + 1))
        stride = max(1, int(atom_count * false_accept_rate / CONFIG.expected_false_accepts))
        # A class that spans the space reconstructs any impostor, so its residual is uninformative.
        uses_distance = dictionary.has_spanning_class
        gaps: list[float] = []

        def score_impostors(coded: CodedSets) -> FloatArray:
            gaps.extend(coded.code.unconverged_duality_gaps)
            return _compute_nonconformity(coded, uses_distance).min(axis=1)

        def score_fold(fold: ImpostorFold) -> FloatArray:
            gallery_atoms = dictionary.atoms[fold.gallery_rows]
            fold_dictionary = LabeledDictionary.from_atoms(gallery_atoms, fold.gallery_identities)
            views = dictionary.views[fold.impostor_rows[::stride]]
            return map_held_out_views(score_impostors, fold_dictionary, views, build_coder, n_jobs)

        scores = score_impostor_folds(dictionary.classes, score_fold, CONFIG.fold_count)
        return cls(np.sort(np.concatenate(scores)), false_accept_rate, uses_distance, gaps)

    def accept_predictions(self, coded: CodedSets, predictions: IndexArray) -> BoolArray:
        """Return, per set, whether its predicted class passes Simes' test.

        A set of M views passes if, for some k, k views have p ≤ `false_accept_rate` · k / M.
        Distinct views therefore add evidence, and duplicates of one view do not.
        """
        sizes, offsets = coded.groups.sizes, coded.groups.offsets
        view_indices = np.arange(len(coded.views))
        set_indices = np.arange(len(sizes)).repeat(sizes)
        scores = _compute_nonconformity(coded, self.uses_distance)
        scores = scores[view_indices, predictions[set_indices]]
        sorted_scores = scores[np.lexsort((scores, set_indices))]
        impostor_scores = self.impostor_nonconformity_scores
        ranks = 1 + impostor_scores.searchsorted(sorted_scores, "right")
        fractions = (1 + view_indices - offsets[set_indices]) / sizes[set_indices]
        passed = ranks <= fractions * self.false_accept_rate * (1 + len(impostor_scores))
        return np.logical_or.reduceat(passed, offsets[:-1])


def _compute_nonconformity(coded: CodedSets, uses_distance: bool) -> FloatArray:
    """Return the squared distance or squared residual, per view and class."""
    if uses_distance:
        return compute_squared_class_distances(coded.dictionary, coded.views)
    return coded.statistics.squared_residuals
