"""Tuned constants of the coders."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CodingConfig:
    """Constants that are not parameters of a method."""

    # The largest distance of the gallery mean from the origin, in RMS distances to that mean.
    max_mean_offset: float = 5.0
    # Array elements per block when rows are converted to float64 for scaling.
    scaling_block_size: int = 2**16
    # Array elements per block of LLC's local least-squares problems, which then stay in cache.
    local_block_size: int = 2**16
    # Views per cache tile of the class statistics (benchmarks.speed.estimators).
    tile_rows: int = 16
    # Nonzero coefficients per class from which matrix products are faster than the sparse kernel
    # (benchmarks.speed.estimators).
    min_dense_coefficients: int = 32
    # The relative decrease in the objective that JDSRC requires to run another round.
    min_pursuit_improvement: float = 1e-5

    # The "auto" parameters (table `defaults` of benchmarks.accuracy.estimators). The separation is
    # a distance between unit vectors.
    separation_sample_count: int = 64  # atoms
    min_separation: float = 0.01
    tsrc_alpha_scale: float = 3.0  # times the separation
    max_tsrc_alpha: float = 0.5
    max_jdsrc_alpha: float = 0.05
    crc_alpha_scale: float = 0.1  # times the squared separation
    principal_variance_fraction: float = 0.99
    principal_sample_count: int = 256  # rows
    subspace_dimension_scale: float = 1.5  # times the square root of the dimension

    # The kernel map is exact up to this many training rows.
    max_landmark_count: int = 1024
    min_kernel_eigenvalue: float = 1e-10  # relative to the largest

    # The discriminant projection (table `search` of benchmarks.accuracy.estimator_tables). The
    # variance between classes bounds the weight of a feature that is constant within each class.
    between_class_variance_weight: float = 0.1
    min_shrinkage: float = 1e-4
    max_kernel_discriminant_row_count: int = 2048


CONFIG = CodingConfig()
