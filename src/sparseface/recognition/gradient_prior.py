"""The impostor prior of the gradient features, fitted on the development sets."""

import math
from dataclasses import dataclass

import numpy as np

from sparseface.calibration.parametric import ImpostorPrior


@dataclass(frozen=True)
class GradientPriorConfig:
    """`python -m benchmarks.accuracy.gradient_prior --data DATA` refits the first four fields."""

    # Mean and standard deviation of the normal that fits the upper tail of impostor cosines.
    impostor_cosine: tuple[float, float] = (0.39, 0.14)
    # Regression weights of `compute_prior_terms`.
    location_weights: tuple[float, ...] = (0.807, 0.183, 0.227, -0.026)
    log_scale_weights: tuple[float, ...] = (-0.724, -0.129, -0.177, -0.71)
    location_std: float = 0.097
    fusion_gain: float = 0.6
    degrees_of_freedom: float = 30.0
    # The smallest margin at which the FPIR holds on every development set. It applies in proportion
    # to the faces beyond each identity's first: scores of single images have a light tail.
    scale_margin_std_errors: float = 1.1


GRADIENT_PRIOR_CONFIG = GradientPriorConfig()


def compute_prior_terms(identity_count: int, face_count: int) -> list[float]:
    """Compute the regressors of the prior, on which the strength of the whitening depends.

    Parameters
    ----------
    identity_count, face_count : int
        Size of the gallery.

    Returns
    -------
    list of float
    """
    faces_per_identity = face_count / identity_count
    return [1.0, math.log(identity_count), math.log(faces_per_identity), float(identity_count == 1)]


def build_gradient_prior(identity_count: int, face_count: int) -> ImpostorPrior:
    """Build the impostor prior for a gallery.

    Parameters
    ----------
    identity_count, face_count : int
        Size of the gallery.

    Returns
    -------
    ImpostorPrior
    """
    config = GRADIENT_PRIOR_CONFIG
    weights = np.array([config.location_weights, config.log_scale_weights])
    location, log_scale = weights @ compute_prior_terms(identity_count, face_count)
    return ImpostorPrior(
        float(location),
        config.location_std,
        math.exp(log_scale),
        location_drift=config.location_weights[1],
        fusion_gain=config.fusion_gain,
        degrees_of_freedom=config.degrees_of_freedom,
        scale_margin_std_errors=config.scale_margin_std_errors * (1 - identity_count / face_count),
    )
