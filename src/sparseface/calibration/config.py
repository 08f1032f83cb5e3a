"""Tuned constants of the impostor score model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CalibrationConfig:
    """Measured by `benchmarks.accuracy.open_set` and `benchmarks.accuracy.photos`."""

    fold_count: int = 4
    prior_min_fpir: float = 1e-3  # the lowest FPIR that any gallery supports
    # Up to this size, a gallery cannot lower the prior's location or scale.
    prior_identity_count: int = 3
    min_fused_variance: float = 0.5  # fraction of one view's variance, for any number of views
    # A view's background is its mean similarity to the identities between these rank fractions.
    background_rank_range: tuple[float, float] = (0.002, 0.02)
    min_background_count: int = 6  # identities in that mean
    min_background_gallery_size: int = 24  # identities
    background_tolerance_std: float = 1.0  # of the impostors' backgrounds, over their median
    # Of the excess, per unit of log(identity_count): the farther in the tail the threshold lies,
    # the more the excess understates the rise of the best score.
    background_weight: float = 0.3
    # Two identities are duplicates if their mean score is this far above the median, beyond a gap.
    duplicate_identity_std: float = 4.5
    max_duplicate_fraction: float = 0.2  # of the identities, beyond one pair


CALIBRATION_CONFIG = CalibrationConfig()
