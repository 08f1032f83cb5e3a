"""Tuned parameters of face tracking. `benchmarks.speed.video` set the intervals."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackingConfig:
    """Parameters of data association, re-identification and view selection."""

    # Seconds.
    frame_interval: float = 1 / 16
    scan_interval: float = 0.35
    reidentification_interval: float = 0.25
    verification_interval: float = 0.8
    track_timeout: float = 1.5
    min_track_duration: float = 0.3
    max_extrapolation_time: float = 0.5
    max_dissolve_duration: float = 2.5
    interim_result_times: tuple[float, ...] = (0.5, 2.0, 8.0)
    # Detector scores: to continue a track, and to be reached at least once in a reported track.
    min_continuation_score: float = 0.6
    min_peak_score: float = 0.8
    # Radius of the association gate in face sizes, and its growth in face sizes per second.
    gate_radius: float = 0.7
    gate_growth_rate: float = 4.0
    # Correlations between thumbnails.
    min_shot_correlation: float = 0.4
    min_association_correlation: float = 0.8
    min_reidentification_correlation: float = 0.6
    duplicate_view_correlation: float = 0.985
    novel_view_correlation: float = 0.85
    # Gray levels.
    thumbnail_noise_floor: float = 1.0
    # Quantiles of the cohort's impostor scores: to merge two tracklets, and to continue one. The
    # first is higher because it is tested on several views, and a false merge mixes two identities.
    reidentification_quantile: float = 0.999
    verification_quantile: float = 0.98
    # Face quality, from 0 to 1.
    min_verification_quality: float = 0.45
    # Counts per track.
    max_views: int = 5
    max_references: int = 12


TRACKING = TrackingConfig()
