"""The three decision rules, which turn class statistics into class scores."""

from typing import Literal

import numpy as np

from sparseface.coding.class_statistics import ClassStatistics
from sparseface.coding.dictionary import LabeledDictionary
from sparseface.utils.groups import RowGroups, sum_by_group
from sparseface.utils.typing import FloatArray, IndexArray

type Rule = Literal["residual", "vote", "sum"]
RULES: tuple[Rule, ...] = ("residual", "vote", "sum")


def compute_class_scores(
    rule: Rule,
    statistics: ClassStatistics,
    dictionary: LabeledDictionary,
    views: FloatArray,
    offsets: IndexArray,
    *,
    energy_normalized: bool = False,
) -> FloatArray:
    """Score every class for every set of views.

    Parameters
    ----------
    rule : {"residual", "vote", "sum"}
    statistics : ClassStatistics
        The statistics of the code of `views` over `dictionary`.
    dictionary : LabeledDictionary
    views : ndarray of shape (view_count, dimension)
    offsets : ndarray of shape (set_count + 1,)
    energy_normalized : bool
        Divide the class residuals by ‖X_c‖, as CRC does.

    Returns
    -------
    ndarray of shape (set_count, class_count)
        The predicted class has the highest score.
    """
    if rule == "vote":
        view_scores, set_scores = (
            compute_class_scores(
                "residual",
                statistics,
                dictionary,
                views,
                bounds,
                energy_normalized=energy_normalized,
            )
            for bounds in (np.arange(len(views) + 1), offsets)
        )
        # Less than one vote, so the set residual only breaks ties.
        tie_break = 0.5 / (1 - set_scores)
        return count_votes(view_scores.argmax(axis=1), offsets, dictionary.class_count) + tie_break

    energies = sum_by_group(statistics.energies, offsets)
    if rule == "sum":
        scores = sum_by_group(statistics.coefficient_sums, offsets).copy()
    else:
        squares = sum_by_group(statistics.squared_residuals, offsets)
        scores = -np.sqrt(squares / np.maximum(energies, 1e-30) if energy_normalized else squares)

    # Classes with zero coefficients all tie. If they rank first, as for an all-zero code, argmax
    # would be arbitrary, so fall back to the nearest atoms.
    undecided = (energies[np.arange(len(scores)), scores.argmax(axis=1)] == 0).nonzero()[0]
    if len(undecided):
        groups = RowGroups(np.arange(len(views)), offsets).take(undecided)
        squares = compute_squared_class_distances(dictionary, views[groups.rows])
        scores[undecided] = -np.sqrt(sum_by_group(squares, groups.offsets))
    return scores


def count_votes(predictions: IndexArray, offsets: IndexArray, class_count: int) -> IndexArray:
    """Count the per-view `predictions` of every set. Returns shape (set_count, class_count)."""
    set_count = len(offsets) - 1
    cells = np.arange(set_count).repeat(np.diff(offsets)) * class_count + predictions
    return np.bincount(cells, minlength=set_count * class_count).reshape(set_count, class_count)


def compute_squared_class_distances(dictionary: LabeledDictionary, views: FloatArray) -> FloatArray:
    """Return the squared distance from every unit-norm view to the nearest atom of every class."""
    cosines = views @ dictionary.atoms.T
    # A zero view is equidistant from all atoms. Prefer the atom whose row was nearest to zero.
    cosines[~views.any(axis=1), dictionary.min_norm_index] = 1e-6
    cosines = cosines[:, dictionary.order]
    nonempty = np.flatnonzero(np.diff(dictionary.bounds))
    max_cosines = np.full((len(views), dictionary.class_count), -1.0)
    max_cosines[:, nonempty] = np.maximum.reduceat(cosines, dictionary.bounds[nonempty], axis=1)
    squares: FloatArray = np.maximum(2 - 2 * max_cosines, 0)
    return squares
