"""Default settings of the evaluation and of the papers' protocols."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EvaluationConfig:
    """Defaults of `compare` and `load_dataset`."""

    pixel_dimension: int = 64  # Principal axes for pixels, as in the MSRC paper.
    feature_dimension: int = 128  # Principal axes for any other input.
    # Largest over smallest feature range, above which scale="auto" standardizes. Set on
    # scikit-learn's tables: standardizing helps on wine (2,600), but not on digits (16) or iris.
    max_range_ratio: float = 20
    max_image_side: int = 64  # Pixels, for image files loaded without `size`.
    impostor_fraction: float = 1 / 3  # Of the classes, in an open-set trial.
    max_cached_trials: int = 4  # Prepared trials in memory, per process.
    max_displayed_rows: int = 8  # Of the per-class and confusion tables, in a terminal.


@dataclass(frozen=True)
class ReproductionConfig:
    """Settings that the papers leave unspecified."""

    min_test_query_count: int = 60  # Per split. Small data sets get several queries per identity.
    min_validation_query_count: int = 40  # Over all validation folds of a split.
    timed_query_count: int = 20  # Per split and view count.
    max_tilt_degrees: float = 15
    sequence_pose_count: int = 5  # Poses into which a frame sequence without angles is divided.
    min_set_size_fraction: float = 0.7  # Mean size of the drawn sets over the protocol's size.
    tsrc_max_dimension: int = 200
    tsrc_tolerance: float = 1e-2  # Relative duality gap.


EVALUATION_CONFIG = EvaluationConfig()
REPRODUCTION_CONFIG = ReproductionConfig()
