"""Tuned constants of acquisition."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AcquisitionParameters:
    """Tuned constants of reading and clustering faces.

    Attributes
    ----------
    min_aligned_side : int
        Pixels. A smaller aligned crop fails the quality check.
    max_aligned_side : int
        Pixels. A larger aligned crop is downscaled; no backend uses more detail.
    clustering_fmr : float
        The false match rate below which faces of one request are clustered together.
    max_cluster_exemplars : int
        Feature vectors stored for each cluster.
    min_fmr : float
        Lower bound on a pair's false match rate, so that one duplicate image cannot dominate a
        mean of logarithms.
    """

    min_aligned_side: int = 8
    max_aligned_side: int = 192
    clustering_fmr: float = 0.002
    max_cluster_exemplars: int = 8
    min_fmr: float = 1e-12


ACQUISITION = AcquisitionParameters()
