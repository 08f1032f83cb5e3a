"""The tracker's state for one face."""

from dataclasses import dataclass, field

lazy import cv2

from sparseface.io.images import DecodedImage
from sparseface.utils.typing import UInt8Array
from sparseface.vision.alignment import sample_centered_patch
from sparseface.vision.detection import Detection
from sparseface.vision.extraction import build_face
from sparseface.vision.tracking.config import TRACKING
from sparseface.vision.tracking.view_selection import (
    CandidateView,
    compute_thumbnail_descriptor,
    select_views,
)


@dataclass(eq=False)
class Observation:
    """A face in one frame, which represents `duration` seconds of video."""

    time: float
    duration: float
    detection: Detection
    view: CandidateView
    patch: UInt8Array

    @classmethod
    def from_detection(
        cls, image: DecodedImage, detection: Detection, time: float, duration: float
    ) -> Observation:
        face = build_face(image, detection, time)
        view = CandidateView(face, compute_thumbnail_descriptor(face.crop[24:104, 24:88]))
        patch = sample_centered_patch(image.pixels, detection.center, detection.size / 32, 24)
        return cls(time, duration, detection, view, patch)

    def compute_correlation(self, pixels: UInt8Array, detection: Detection) -> float:
        """Return the peak normalized cross-correlation of `patch` around a later `detection`."""
        window = sample_centered_patch(pixels, detection.center, self.detection.size / 32, 36)
        return float(cv2.matchTemplate(window, self.patch, cv2.TM_CCOEFF_NORMED).max())


@dataclass(eq=False)
class Tracklet:
    """A sequence of observations of one face, summarized in constant memory."""

    first: Observation
    last: Observation
    velocity: complex = 0
    visible_duration: float = 0
    peak_score: float = 0
    views: list[CandidateView] = field(default_factory=list)
    last_usable_view: CandidateView | None = None
    reidentification_time: float | None = None
    # Observations that passed an identity check, and a copy of the tracklet at the last of them.
    references: list[Observation] = field(default_factory=list)
    last_verified_state: Tracklet | None = None
    mismatch_time: float | None = None
    # Set when the tracklet is first reported.
    id: int | None = None
    interim_count: int = 0
    interim_views: list[CandidateView] = field(default_factory=list)

    def add_observation(self, observation: Observation) -> None:
        if (elapsed := observation.time - self.last.time) > 0:
            displacement = observation.detection.center - self.last.detection.center
            self.velocity = (self.velocity + displacement / elapsed) / 2
        self.last = observation
        self.visible_duration += observation.duration
        self.peak_score = max(self.peak_score, observation.detection.score)
        self.views = select_views([*self.views, observation.view])
        if not observation.view.face.quality_failure:
            self.last_usable_view = observation.view

    def merge_successor(self, successor: Tracklet) -> None:
        """Continue with a later tracklet of the same identity."""
        self.last, self.velocity = successor.last, successor.velocity
        self.visible_duration += successor.visible_duration
        self.peak_score = max(self.peak_score, successor.peak_score)
        self.views = select_views(self.views + successor.views)
        self.last_usable_view = successor.last_usable_view or self.last_usable_view

    def predict_detection(self, time: float) -> Detection:
        """Extrapolate the last detection to `time` at constant velocity."""
        elapsed = min(time - self.last.time, TRACKING.max_extrapolation_time)
        return self.last.detection.apply_transform(self.velocity * elapsed, 1)

    def is_within_gate(self, observation: Observation) -> bool:
        """Return whether a later `observation` is plausible in position and size."""
        elapsed, detection = observation.time - self.last.time, observation.detection
        predicted = self.predict_detection(observation.time)
        radius = (TRACKING.gate_radius + TRACKING.gate_growth_rate * elapsed) * predicted.size
        has_similar_size = 0.5 < detection.size / predicted.size < 2
        distance = abs(detection.center - predicted.center)
        return elapsed > 0 and has_similar_size and distance < radius
