"""Select the best candidate without evaluating every candidate on every validation set.

Most sets are classified correctly by all reasonable candidates or by none, so they do not
discriminate. A baseline candidate is evaluated on all sets, and the others start with the sets on
which its margin is smallest. After every stage only the best candidates advance.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from sparseface.model_selection.config import CONFIG
from sparseface.utils.typing import BoolArray, FloatArray, IndexArray

type MarginFunction = Callable[[Sequence[int], IndexArray], FloatArray]
"""Maps candidate and set indices to margins, (candidate_count, set_count). Positive is correct."""


@dataclass(frozen=True)
class SearchResults:
    """`margins[candidate, set]` is NaN where the candidate was not evaluated."""

    margins: FloatArray
    weights: FloatArray

    @property
    def error_rates(self) -> FloatArray:
        """Per candidate, the total weight of the evaluated sets that it misclassifies."""
        # Rounded, so that ties do not depend on the summation order.
        return np.round((self.margins <= 0) @ self.weights, 12)

    @property
    def is_complete(self) -> BoolArray:
        """Per candidate, whether it was evaluated on every set."""
        return ~np.asarray(np.isnan(self.margins).any(axis=1))

    def rank_candidates(self, candidates: Sequence[int]) -> list[int]:
        """Sort `candidates` by ascending error rate, breaking ties by the larger total margin."""
        error_rates, total_margins = self.error_rates, np.nansum(self.margins, axis=1)
        return sorted(candidates, key=lambda index: (error_rates[index], -total_margins[index]))

    @property
    def best_index(self) -> int:
        """The best of the candidates that were evaluated on every set."""
        return self.rank_candidates(np.flatnonzero(self.is_complete).tolist())[0]


def run_exhaustive_search(
    compute_margins: MarginFunction, candidate_count: int, weights: FloatArray
) -> SearchResults:
    """Evaluate every candidate on every set. The parameters are as in `run_successive_halving`."""
    return SearchResults(compute_margins(range(candidate_count), np.arange(len(weights))), weights)


def run_successive_halving(
    compute_margins: MarginFunction, candidate_count: int, weights: FloatArray, baseline: int
) -> SearchResults:
    """Evaluate `baseline` on every set, and the other candidates while they can outperform it.

    Parameters
    ----------
    compute_margins : callable
        See `MarginFunction`.
    candidate_count : int
    weights : ndarray of shape (set_count,)
        The weight of every set in the error rate.
    baseline : int
        A candidate index.

    Returns
    -------
    SearchResults
    """
    set_count = len(weights)
    results = SearchResults(np.full((candidate_count, set_count), np.nan), weights)
    margins = results.margins
    margins[baseline] = compute_margins([baseline], np.arange(set_count))[0]
    set_order = np.argsort(np.abs(margins[baseline]), kind="stable")
    active = [index for index in range(candidate_count) if index != baseline]
    start = 0
    for set_fraction, candidate_fraction in CONFIG.stages:
        # Errors only accumulate, so a candidate with as many as the baseline cannot outperform it.
        error_rates = results.error_rates
        active = sorted(index for index in active if error_rates[index] < error_rates[baseline])
        stop = max(start + CONFIG.min_sets_per_stage, ceil(set_fraction * set_count))
        set_indices = set_order[start:stop]
        if not active or not len(set_indices):
            break
        margins[np.ix_(active, set_indices)] = compute_margins(active, set_indices)
        start += len(set_indices)
        survivor_count = max(2, round(candidate_fraction * candidate_count))
        active = results.rank_candidates(active)[:survivor_count]
    return results
