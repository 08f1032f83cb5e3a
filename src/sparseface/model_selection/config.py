"""Tuned constants of the parameter search."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchConfig:
    """Set by the table `search` of benchmarks.accuracy.estimators."""

    default_fold_count: int = 3
    # Per halving stage: the cumulative fraction of the validation sets that is evaluated, and the
    # fraction of all candidates that advances.
    stages: tuple[tuple[float, float], ...] = (
        (0.1, 1 / 3),
        (0.2, 1 / 6),
        (0.4, 1 / 12),
        (1.0, 0.0),
    )
    min_sets_per_stage: int = 8
    max_cached_map_count: int = 10  # A kernel map takes 8 MB and more.
    # The feature map is selected on at most this many held-out rows. It replaces the unprojected
    # rows if it is more accurate by this many standard errors of the paired difference.
    max_option_row_count: int = 400
    min_option_gain: float = 0.5


CONFIG = SearchConfig()
