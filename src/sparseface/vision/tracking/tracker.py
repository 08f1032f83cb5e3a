"""Tracking by detection: one track per face and shot.

Whole frames are scanned a few times per second; between scans, a face is detected on a patch at
its predicted position. A tracklet continues only while consecutive patches correlate. Any
discontinuity starts a new tracklet, which is merged with a lost one if their embeddings match. The
embedder therefore runs only for re-identification, on the selected views, and about once per
second to detect identity switches.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from numbers import Real

from sparseface.errors import InputError
from sparseface.io.images import ChannelOrder, DecodedImage, ImageSource, read_image
from sparseface.io.video_frames import MAX_FRAME_SIDE
from sparseface.io.videos import Frame
from sparseface.utils.boxes import Box
from sparseface.utils.typing import Float32Array, UInt8Array
from sparseface.vision.config import DETECTION
from sparseface.vision.detection import (
    Detection,
    locate_faces,
    refine_detection,
    refine_landmarks,
    scan_image,
    suppress_non_maxima,
    verify_proposals,
)
from sparseface.vision.extraction import build_face
from sparseface.vision.faces import Face
from sparseface.vision.networks import Networks
from sparseface.vision.tracking.assignment import solve_assignment
from sparseface.vision.tracking.config import TRACKING
from sparseface.vision.tracking.reidentification import Reidentifier
from sparseface.vision.tracking.tracklet import Observation, Tracklet
from sparseface.vision.tracking.view_selection import compute_thumbnail_descriptor

type FrameSource = Frame | ImageSource | tuple[float, ImageSource]

INTERIM_FPIR_FRACTION = 1 / (len(TRACKING.interim_result_times) + 1)


@dataclass(frozen=True, eq=False)
class Track:
    """One face over an interval of a video.

    Attributes
    ----------
    id : int
        Shared by the interim results and the final result of one track.
    start, end : float
        Seconds.
    views : tuple of Face
        The best views, or one face with a `quality_failure` if none was usable.
    box : tuple of float
        The last box.
    is_final : bool
        False for an interim result.
    fpir_fraction : float
        Factor on the FPIR at which to decide this result. One track's fractions sum to at most 1
        (alpha spending), so repeated decisions do not raise the FPIR.
    """

    id: int
    start: float
    end: float
    views: tuple[Face, ...]
    box: Box
    is_final: bool
    fpir_fraction: float


def track_faces(
    frames: Iterable[FrameSource],
    networks: Networks,
    *,
    channels: ChannelOrder | None = None,
    fps: float = 30.0,
    interim: bool = False,
    embed: bool = True,
) -> Iterator[Track]:
    """Track the faces in a stream of frames.

    Parameters
    ----------
    frames : iterable
        Frames from `read_video`, images, or (seconds, image) pairs. May be infinite.
    networks : Networks
        The detector and the embedder.
    channels : {"rgb", "bgr"}, optional
        Channel order of color arrays.
    fps : float
        Frame rate of images that have no time.
    interim : bool
        Whether to also report a track a few times before it ends.
    embed : bool
        Whether to compute embeddings.

    Returns
    -------
    iterator of Track
        Tracks, in the order in which they end.
    """
    if not fps > 0:
        raise InputError(f"fps must be positive, not {fps}")
    tracker = _Tracker(networks, interim, embed)
    interval, timeout = TRACKING.frame_interval, TRACKING.track_timeout
    previous_time = None
    for index, source in enumerate(frames):
        frame = _convert_to_frame(source, index, fps, channels)
        elapsed = interval if previous_time is None else frame.time - previous_time
        if elapsed < -timeout:  # Timestamps restart in concatenated recordings.
            yield from tracker.end_shot()
        if not -timeout <= elapsed < interval:
            yield from tracker.process_frame(frame.time, max(elapsed, interval), frame.get_image())
            previous_time = frame.time
    yield from tracker.end_shot()


def _convert_to_frame(
    source: FrameSource, index: int, fps: float, channels: ChannelOrder | None
) -> Frame:
    if isinstance(source, Frame):
        return source
    time, image = source if isinstance(source, tuple) else (index / fps, source)
    name = f"frame {index}"
    if not (isinstance(time, Real) and math.isfinite(time)):
        raise InputError(f"{name}: its time must be a number of seconds, not {time!r}")
    return Frame(
        float(time),
        partial(read_image, image, channels=channels, name=name, max_side=MAX_FRAME_SIDE),
    )


class _Tracker:
    def __init__(self, networks: Networks, interim: bool, embed: bool) -> None:
        self.networks, self.interim = networks, interim
        self.reidentifier = Reidentifier(networks, embed)
        self.tracklets: list[Tracklet] = []  # Oldest first.
        self.track_ids = itertools.count()
        self.frame_descriptor: Float32Array | None = None
        self.frame_size = 0, 0
        self.frame_time: float | None = None
        self.scan_time: float | None = None
        self.total_duration = 0.0

    def process_frame(self, time: float, duration: float, image: DecodedImage) -> Iterator[Track]:
        for tracklet in self.tracklets:  # At a variable frame rate, one frame may last seconds.
            if tracklet.last.time == self.frame_time:
                tracklet.visible_duration = max(tracklet.visible_duration, duration)
        self.frame_time = time
        stride = max(1, min(image.pixels.shape[:2]) // 96)
        descriptor = compute_thumbnail_descriptor(image.pixels[::stride, ::stride])
        if (
            self.frame_descriptor is None
            or image.original_size != self.frame_size
            or descriptor @ self.frame_descriptor < TRACKING.min_shot_correlation
        ):
            yield from self.end_shot()
        self.frame_descriptor, self.frame_size = descriptor, image.original_size
        self.total_duration += duration

        observations = [
            Observation.from_detection(image, detection, time, duration)
            for detection in self._detect_faces(time, image.pixels)
        ]
        for tracklet, observation in self._associate_observations(image.pixels, observations):
            tracklet.add_observation(observation)
            view = observation.view
            if view in tracklet.views and not view.face.quality_failure:
                refined = refine_landmarks(
                    image.pixels, self.networks.detect, observation.detection
                )
                if not (face := build_face(image, refined, time)).quality_failure:
                    view.face = face
        self._merge_tracklets(time)

        for tracklet in list(self.tracklets):
            if time - tracklet.last.time > TRACKING.track_timeout:
                yield from self._end_tracklet(tracklet)
            elif verified := self.reidentifier.detect_identity_switch(tracklet):
                tracklet.last, tracklet.views = verified.last, verified.views
                yield from self._end_tracklet(tracklet)
                self.scan_time = None
            elif self.interim and self._is_interim_result_due(tracklet):
                tracklet.interim_count += 1
                tracklet.interim_views = tracklet.views
                yield self._build_track(tracklet, is_final=False)

    def end_shot(self) -> Iterator[Track]:
        for tracklet in list(self.tracklets):
            yield from self._end_tracklet(tracklet)
        self.scan_time = None

    def _detect_faces(self, time: float, pixels: UInt8Array) -> list[Detection]:
        detect = self.networks.detect
        if self.scan_time is None:
            self.scan_time = time
            return locate_faces(pixels, detect)
        detections = []
        for tracklet in self.tracklets:
            predicted = tracklet.predict_detection(time)
            detection = refine_detection(pixels, detect, predicted, tracklet.last.detection.roll)
            if detection and detection.score >= TRACKING.min_continuation_score:
                detections.append(detection)
        if time - self.scan_time >= TRACKING.scan_interval:
            self.scan_time = time
            # Every face of the minimum size is still detected at half resolution.
            proposals = [
                proposal
                for max_side in (max(480, max(pixels.shape) / 2), DETECTION.coarse_scan_side)
                for proposal in scan_image(pixels, detect, max_side)
                if proposal.score >= TRACKING.min_continuation_score
                and not any(map(proposal.is_duplicate, detections))
            ]
            detections += verify_proposals(pixels, detect, proposals)
        return suppress_non_maxima(detections)

    def _associate_observations(
        self, pixels: UInt8Array, observations: list[Observation]
    ) -> list[tuple[Tracklet, Observation]]:
        """Pair every observation with a tracklet that it correlates with, or with a new one."""
        margins = {
            (tracklet, observation): (
                tracklet.last.compute_correlation(pixels, observation.detection)
                - TRACKING.min_association_correlation
            )
            for tracklet, observation in itertools.product(self.tracklets, observations)
            if tracklet.is_within_gate(observation)
        }
        matches = dict(solve_assignment(margins))
        for observation in observations:
            if observation not in matches.values():
                self.tracklets.append(Tracklet(observation, observation))
                matches[self.tracklets[-1]] = observation
        return list(matches.items())

    def _find_reidentification_candidates(self, tracklet: Tracklet) -> list[Tracklet]:
        """Return the lost tracklets that `tracklet` may continue."""
        if tracklet.id is not None:
            return []
        return [lost for lost in self.tracklets if lost.is_within_gate(tracklet.first)]

    def _merge_tracklets(self, time: float) -> None:
        margins = {}
        for new in self.tracklets:
            if (
                new.reidentification_time is None
                or new.last.time - new.reidentification_time >= TRACKING.reidentification_interval
            ):
                for lost in self._find_reidentification_candidates(new):
                    margins[lost, new] = self.reidentifier.compute_reidentification_margin(
                        lost, new
                    )
                new.reidentification_time = time if new.last_usable_view else None
        # Latest first, so that a chain of tracklets ends up in its earliest member.
        for lost, new in sorted(solve_assignment(margins), key=lambda pair: -pair[1].first.time):
            lost.merge_successor(new)
            self.tracklets.remove(new)

    def _is_interim_result_due(self, tracklet: Tracklet) -> bool:
        return (
            tracklet.interim_count < len(TRACKING.interim_result_times)
            and tracklet.visible_duration >= TRACKING.interim_result_times[tracklet.interim_count]
            and tracklet.peak_score >= TRACKING.min_peak_score
            and tracklet.last_usable_view is not None
            and tracklet.views != tracklet.interim_views
            and not self._find_reidentification_candidates(tracklet)
        )

    def _end_tracklet(self, tracklet: Tracklet) -> Iterator[Track]:
        self.tracklets.remove(tracklet)
        min_duration = min(TRACKING.min_track_duration, self.total_duration)
        if (
            tracklet.visible_duration >= min_duration
            and tracklet.peak_score >= TRACKING.min_peak_score
        ):
            yield self._build_track(tracklet, is_final=True)

    def _build_track(self, tracklet: Tracklet, *, is_final: bool) -> Track:
        if tracklet.id is None:
            tracklet.id = next(self.track_ids)
        for view in tracklet.views:
            self.reidentifier.embed_view(view)
        return Track(
            tracklet.id,
            tracklet.first.time,
            tracklet.last.time,
            tuple(view.face for view in tracklet.views),
            tracklet.last.view.face.box,
            is_final,
            INTERIM_FPIR_FRACTION if self.interim else 1.0,
        )
