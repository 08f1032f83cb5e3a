"""Identity checks for the tracker: re-identification, and detection of identity switches."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from sparseface.utils.typing import Float32Array
from sparseface.vision.extraction import add_embedding
from sparseface.vision.networks import Networks
from sparseface.vision.tracking.config import TRACKING
from sparseface.vision.tracking.tracklet import Tracklet
from sparseface.vision.tracking.view_selection import CandidateView


class Reidentifier:
    """Compares views by their embeddings or, if `embed` is False, by their thumbnails."""

    def __init__(self, networks: Networks, embed: bool) -> None:
        self.networks, self.embed = networks, embed

    def compute_reidentification_margin(self, lost: Tracklet, new: Tracklet) -> float:
        """Return a similarity above the threshold if both tracklets are of one identity, else 0."""
        if lost.last_usable_view is None:  # It has no view to recognize, so position suffices.
            return 1e-6 if lost.last.detection.is_duplicate(new.first.detection) else 0
        if new.last_usable_view is None:
            return 0
        margins = (
            self._compute_margin(view, new.last_usable_view, TRACKING.reidentification_quantile)
            for view in (lost.last_usable_view, *lost.views)
        )
        return next((margin for margin in margins if margin > 0), 0)

    def detect_identity_switch(self, tracklet: Tracklet) -> Tracklet | None:
        """Detect an identity switch, as in a dissolve.

        Returns the last verified state of `tracklet` if two consecutive checks match none of its
        reference observations, otherwise None.
        """
        current, verified = tracklet.last, tracklet.last_verified_state
        face = current.view.face
        if (
            not self.embed
            or face.quality_failure
            or face.quality < TRACKING.min_verification_quality
        ):
            return None
        if verified:
            last_check_time = max(verified.last.time, tracklet.mismatch_time or -math.inf)
            if current.time - last_check_time < TRACKING.verification_interval:
                return None
            # A recent reference may be from the middle of the dissolve, and match both identities.
            references = [
                reference
                for reference in tracklet.references
                if current.time - reference.time > TRACKING.max_dissolve_duration
            ]
            if all(
                self._compute_margin(reference.view, current.view, TRACKING.verification_quantile)
                <= 0
                for reference in reversed(references or tracklet.references[:1])
            ):
                if tracklet.mismatch_time is not None:  # One mismatch may be due to expression.
                    return verified
                tracklet.mismatch_time = current.time
                return None
        tracklet.references = [*tracklet.references, current][-TRACKING.max_references :]
        tracklet.mismatch_time = None
        tracklet.last_verified_state = replace(tracklet, last_verified_state=None)
        return None

    def embed_view(self, view: CandidateView) -> None:
        """Add the embedding to the face of `view`, in place."""
        if self.embed:
            view.face = add_embedding(view.face, self.networks)

    def _compute_margin(
        self, first: CandidateView, second: CandidateView, quantile: float
    ) -> float:
        self.embed_view(first)
        self.embed_view(second)
        if first.face.embedding is None or second.face.embedding is None:
            correlation = float(first.descriptor @ second.descriptor)
            return correlation - TRACKING.min_reidentification_correlation
        threshold = np.quantile(self._impostor_scores, quantile)
        return float(first.face.embedding @ second.face.embedding - threshold)

    @cached_property
    def _impostor_scores(self) -> Float32Array:
        cohort = self.networks.cohort_embeddings
        impostor_scores: Float32Array = (cohort @ cohort.T)[np.triu_indices(len(cohort), 1)]
        return impostor_scores
