"""Tuned parameters of face detection and quality assessment.

Scores are YuNet's, from 0 to 1. Thresholds were set on the development halves of LFW and CFP
(`benchmarks.accuracy.photos`), and image sizes by `benchmarks.speed.video`.
"""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class DetectionConfig:
    """Parameters of the multi-scale scan and of proposal verification."""

    # Scores. The first two are low because every proposal is verified on a patch.
    min_small_proposal_score: float = 0.15
    min_proposal_score: float = 0.4
    min_face_score: float = 0.7
    min_small_face_score: float = 0.85  # Of a face whose proposal is below min_proposal_score.
    confident_score: float = 0.88
    upright_score: float = 0.905  # A lower score triggers a search over rotations.
    rotation_score_margin: float = 0.015
    max_refinement_score_drop: float = 0.05
    # Intersection over union, for YuNet's non-maximum suppression.
    max_overlap: float = 0.3
    # Distances between centers, in face sizes.
    max_duplicate_distance: float = 0.4
    max_refinement_distance: float = 0.6
    # Pixels. YuNet detects faces of about 10 to 250 pixels, so one scan covers a range of sizes.
    max_full_resolution_side: int = 2560  # A larger image is searched at half resolution.
    max_scan_step: int = 4  # Original pixels per pixel of the fine scan.
    max_tile_side: int = 1024
    tile_overlap: int = 96
    fine_scan_side: int = 1024
    coarse_scan_side: int = 256
    small_face_size: int = 20
    patch_side: int = 128
    patch_face_size: int = 64
    # Side of the scans for sideways faces, relative to the fine scan.
    rotated_scan_fraction: float = 0.6
    # Radians.
    max_residual_roll: float = math.radians(12)
    search_rolls: tuple[float, ...] = tuple(map(math.radians, (45, -45, 90, -90, 135, -135, 180)))
    # Ratio of the subject's prominence to that of any other face.
    min_subject_prominence_ratio: float = 2.0


@dataclass(frozen=True)
class QualityConfig:
    """Limits below which a face is rejected, and values at which its quality saturates."""

    # Pixels.
    min_face_size: int = 24
    saturation_face_size: int = 80
    # Ratios of band-pass energies: see `compute_sharpness`.
    min_sharpness: float = 0.16
    saturation_sharpness: float = 0.38
    # First decile over mean of the local band-pass amplitude: medians for noise and for faces.
    noise_uniformity: float = 0.8
    face_uniformity: float = 0.43
    # Fraction of the face outside the image. The FPIR rises above it.
    max_truncated_fraction: float = 0.28


# Increment when a change to decoding, detection, alignment, quality or tracking changes the faces
# extracted from a file, so that scan caches are rebuilt.
PIPELINE_VERSION = 2

DETECTION = DetectionConfig()
QUALITY = QualityConfig()
