"""Tuned constants of the gradient features.

They were chosen on the development sets of `benchmarks.datasets.aligned`. Changing one requires a
new `GradientBackend.fit_version`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class FeatureConfig:
    """Gradient maps, whitening and pose matching. Measured by `benchmarks.accuracy.aligned`."""

    # Faces that the models are fitted on. More add time but almost no accuracy.
    max_sample_count: int = 320
    pooling_sigma: float = 1.5  # pixels
    ridge_weight: float = 1.2  # relative to the edge channels
    brightness_weight: float = 2.0  # relative to the edge channels
    whitening_rank: int = 192  # axes
    whitening_shrinkage: float = 0.1  # variance added to each axis, over the mean variance
    # Standard deviations of vertical and horizontal shift (pixels), roll (radians), scale
    # (fraction), yaw and pitch (pixels at the center of the face).
    warp_stds: tuple[float, ...] = (0.6, 0.6, 0.045, 0.04, 1.5, 1.1)
    pose_warp_magnitude: float = 3.0  # multiples of `warp_stds`
    warped_pose_penalty: float = 0.05  # similarity; most faces are aligned as they are
    # A nod is a roll in a profile, and a shear in a half profile.
    nod_roll: float = 0.27  # radians
    nod_shear: float = 0.22  # horizontal shift per pixel of height
    # Spatial frequencies, as fractions of the Nyquist frequency.
    detail_band: tuple[float, float] = (0.3, 0.6)  # what blur removes
    min_noise_frequency: float = 0.9  # above it, a thumbnail has little but noise
    max_pose_search_count: int = 256  # nearest identities that are compared in every pose


@dataclass(frozen=True)
class OcclusionConfig:
    """Occlusion detection and inpainting. Measured by `benchmarks.accuracy.occlusion`."""

    map_model_rank: int = 96  # axes
    map_model_ridge: float = 8.0  # in units of one cell's noise variance
    max_training_rows: int = 2600  # warped copies
    area_range: tuple[float, float] = (0.06, 0.67)  # fraction of the face
    residual_weight: float = 0.045  # of an interior pixel, relative to a boundary pixel
    border_edge_strength: float = 0.08  # the image border counts as an edge of this strength
    texture_suppression: float = 0.6  # weight of the edges just outside a boundary
    pixel_model_rank: int = 96  # axes
    pixel_model_ridge: float = 0.05  # squared log brightness
    log_offset: float = 0.1  # fraction of the mean brightness, added before the logarithm
    lighting_std: float = 0.3  # log brightness
    min_occlusion_score: float = 14.5  # below it, no inpainting is attempted
    # The inpainting weight rises from 0 to 1 over each of these ranges.
    similarity_gain_range: tuple[float, float] = (0.1, 0.2)
    combined_score_range: tuple[float, float] = (24.0, 32.0)
    # It falls from 1 to 0 over this range of the anomalous area that the best template shares.
    shared_area_range: tuple[float, float] = (0.06, 0.12)
    similarity_gain_weight: float = 40.0  # occlusion score per unit of similarity
    # The gain must exceed this multiple of the bias divided by the visible fraction of the face.
    required_gain_factor: float = 0.7
    # Similarity bias of a fully inpainted face: base + small-gallery term / sqrt(identity_count).
    base_inpainting_bias: float = 0.3
    small_gallery_inpainting_bias: float = 1.8
    # A further bias rises from 0 to its maximum over these inpainted fractions of the upper half of
    # the face, and of all of it. What remains visible may be a mask that an impostor shares.
    upper_area_range: tuple[float, float] = (0.7, 0.9)
    large_area_range: tuple[float, float] = (0.55, 0.7)
    max_large_area_bias: float = 2.0


@dataclass(frozen=True)
class PairBiasConfig:
    """The bias of a shared degradation. Measured by `benchmarks.accuracy.shared_degradation`.

    The terms, their weights and the tolerance are in units of similarity.
    """

    # A cell's anomaly rises from 0 to 1 over each of these ranges of edge energy.
    flat_energy_range: tuple[float, float] = (0.9, 0.3)
    strong_energy_range: tuple[float, float] = (2.0, 2.4)
    strong_edge_weight: float = 0.45  # relative to a flat cell
    # From the border to the midline. A flat border is usually background.
    column_weights: tuple[float, ...] = (0.0, 0.3, 1.0, 1.5, 1.6, 1.6)
    anomaly_weight: float = 1.6  # per square root of the area
    max_flat_term: float = 0.25
    small_gallery_flat_term: float = 1.4  # over identity_count, added to that maximum
    max_distance_ratio: float = 7.4  # squared distance of the worst third over the best third
    partial_match_weight: float = 0.45  # per unit of log ratio
    # That weight rises from 0 over this range of the middle third's squared distance.
    median_distance_range: tuple[float, float] = (0.6, 1.4)
    outlier_weight: float = 0.28  # per unit of log ratio
    tolerance: float = 0.24  # of the sum of the terms


FEATURE_CONFIG = FeatureConfig()
PAIR_BIAS_CONFIG = PairBiasConfig()
OCCLUSION_CONFIG = OcclusionConfig()
