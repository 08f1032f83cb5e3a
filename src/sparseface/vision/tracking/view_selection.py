"""Selection of a few high-quality, diverse views from a track."""

from dataclasses import dataclass

import numpy as np
lazy import cv2

from sparseface.utils.typing import Float32Array, UInt8Array
from sparseface.vision.faces import Face
from sparseface.vision.tracking.config import TRACKING


@dataclass(eq=False)
class CandidateView:
    """A face with a thumbnail descriptor, which is far cheaper to compute than an embedding."""

    face: Face
    descriptor: Float32Array


def compute_thumbnail_descriptor(pixels: UInt8Array, side: int = 16) -> Float32Array:
    """Return a thumbnail as a centered unit vector, so that a dot product is a correlation."""
    thumbnail = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
    centered = (thumbnail - thumbnail.mean(axis=(0, 1))).ravel()
    # The constant makes blank frames correlate, so that they are not taken for shot boundaries.
    noise_floor = np.float32(TRACKING.thumbnail_noise_floor * np.sqrt(centered.size))
    descriptor: Float32Array = np.append(centered, noise_floor)
    descriptor /= np.linalg.norm(descriptor)
    return descriptor


def select_views(views: list[CandidateView]) -> list[CandidateView]:
    """Select views by quality, discounted by up to half for similarity to a better view.

    Returns at most `TRACKING.max_views` by descending quality, or the best rejected view if every
    view has a quality failure.
    """
    ranked_views = sorted(views, key=lambda view: -view.face.quality)
    usable_views = [view for view in ranked_views if not view.face.quality_failure]
    if not usable_views:
        return ranked_views[:1]
    descriptors = np.array([view.descriptor for view in usable_views])
    correlations = np.tril(descriptors @ descriptors.T, -1).max(axis=1)
    limits = TRACKING.novel_view_correlation, TRACKING.duplicate_view_correlation
    novelty = np.interp(correlations, limits, [1, 0.5]) * (correlations < limits[1])
    utility = novelty * [view.face.quality for view in usable_views]
    selected_indices = np.argsort(-utility, kind="stable")[: TRACKING.max_views]
    return [usable_views[index] for index in sorted(selected_indices) if novelty[index]]
