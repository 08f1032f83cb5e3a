"""Tuned constants of the recognition pipeline."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DecisionConfig:
    """View selection and rank-1 margins, in standard deviations of the impostor score.

    Measured by `benchmarks.accuracy.occlusion` and `benchmarks.accuracy.photos`.
    """

    impostor_z_score_limit: float = 2.0  # a view below it is consistent with an impostor
    min_outlier_gap_std: float = 2.0  # between an outlier view and the accepted views
    min_rank1_margin_std: float = 1.0  # over a runner-up that also passes the threshold
    min_weak_rank1_margin_std: float = 0.25  # over a runner-up that does not
    good_margin_std: float = 1.0  # over the threshold and the runner-up, for `MatchStrength.GOOD`
    strong_margin_std: float = 3.0  # likewise, for `MatchStrength.STRONG`


@dataclass(frozen=True)
class JointCodeConfig:
    """The joint code. Measured by `benchmarks.accuracy.photos` and `.aligned`."""

    shortlist_size: int = 6  # identities nearest to the probe; as many more may be added by vote
    max_atom_count: int = 60  # less than `dimension`
    dimension: int = 128  # of the coding problem
    l1_loss_alpha: float = 2.0  # MSRC and TSRC: atoms need a cosine of about 0.2 to enter the code
    l1_ratio: float = 0.5  # MSRC
    squared_loss_alpha: float = 0.15  # SRC, JSRC and CRC

    def get_parameters(self, method: str) -> dict[str, float]:
        """Return the parameters of `method` that differ from its estimator's defaults."""
        if method == "msrc":
            return {"alpha": self.l1_loss_alpha, "l1_ratio": self.l1_ratio}
        if method == "tsrc":
            return {"alpha": self.l1_loss_alpha}
        return {"alpha": self.squared_loss_alpha} if method in ("src", "jsrc", "crc") else {}


@dataclass(frozen=True)
class GradientConfig:
    """Scoring of gradient features. Measured by `benchmarks.accuracy.aligned`."""

    code_weight: float = 0.5  # similarity per unit of coefficient sum
    atom_shrinkage: float = 0.5  # fraction of the distance from an atom to its template
    sample_count_bias_weight: float = 1.0  # score added for an identity with one image
    max_unranked_bias: float = 0.3  # of a pair bias; clean pairs have small ones by chance
    centering: float = 0.85  # below 1, so that a single identity still has a direction
    min_sharpness_ratio: float = 0.6  # to the gallery's 10th percentile
    min_relative_sharpness: float = 0.75  # ratio to the sharpest view of the probe


@dataclass(frozen=True)
class EmbeddingConfig:
    """Scoring of network embeddings. Measured by `benchmarks.accuracy.photos`."""

    max_sample_count: int = 2000  # faces used for calibration
    code_weight: float = 0.2  # similarity per unit of coefficient sum
    atom_shrinkage: float = 0.7  # fraction of the distance from an atom to its template
    centering: float = 0.8  # fraction of the mean embedding subtracted before coding
    score_offset_tolerance_std: float = 0.5  # of the cohort's pairwise cosines
    prior_location_std: float = 0.3  # in standard deviations of the cohort's scores
    min_prior_weight: float = 0.1  # of the prior's threshold, where that is the higher one
    # See `ImpostorPrior`. Both test networks have about this tail.
    scale_weight_factor: float = 3.0
    dof_per_identity: float = 12.0
    relative_curvature: float = 0.042
    curvature_pair_count: float = 5000.0
    tail_pair_count: float = 40.0
    fusion_gain: float = 1.0
    max_condition_sample_count: int = 400  # identities on which the conditions are measured
    shift_weight: float = 1.0  # of the whitened directions, relative to the variance between faces
    tail_z_score: float = 3.0  # where impostor distributions are compared
    holdout_bias_fraction: float = 0.7  # of the pair biases; the rest is a safety margin
    holdout_offset_fraction: float = 0.5  # likewise, of the condition offsets
    min_pair_bias_std: float = 0.5  # from which a gallery's impostor pair counts as degraded
    soft_maximum_z_score: float = 2.5  # the tail that the gallery's degraded pairs must match
    bias_pair_count: float = 6.0  # the weight of the cohort's biases, in identity pairs
    clean_template_weight: float = 0.35  # in a condition's template
    condition_margin_std: float = 0.75  # degraded impostors have a heavier tail than synthetic ones
    augmentation_weight: float = 0.03  # of each condition's embedding, in a clean template
    fallback_penalty_std: float = 6.0  # on the clean similarity of a pair that shares a degradation
    view_bias_stds: tuple[float, float] = (1.0, 0.6)  # of a degraded view, and of a profile
    # Each severity is 0 at the first value, 1 at the second, and selects its condition from 0.5.
    mask_distance_range: tuple[float, float] = (0.8, 0.6)  # to the masked crop, over the cohort's
    eye_darkness_range: tuple[float, float] = (0.9, 1.5)
    sharpness_range: tuple[float, float] = (0.31, 0.19)
    noise_range: tuple[float, float] = (-0.8, 0.3)
    symmetry_range: tuple[float, float] = (0.3, 0.15)
    profile_bias_std: float = 0.6  # between two profiles, in the cohort's standard deviations
    max_severity: float = 1.5  # of blur and noise
    # Log ratios of brightness and of chroma between an unmasked lower face and the visible skin.
    max_skin_differences: tuple[float, float] = (0.4, 0.12)


DECISION_CONFIG = DecisionConfig()
CODING_CONFIG = JointCodeConfig()
GRADIENT_CONFIG = GradientConfig()
EMBEDDING_CONFIG = EmbeddingConfig()
