"""Face detection at any scale and roll angle, with a detector trained on upright faces.

Scans of the whole image yield proposals. Every proposal is verified on a small patch that is
rotated and scaled to suit the detector. This rejects false positives and makes the landmarks
independent of image size and roll, at about 1% of the cost of scanning a 720p frame.
"""

import cmath
import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
lazy import cv2

from sparseface.utils.typing import Float32Array, UInt8Array
from sparseface.vision.alignment import Points, downscale_image, get_patch_origin, sample_patch
from sparseface.vision.config import DETECTION

# Maps RGB pixels to one row per detection: box, five landmarks as (x, y), score.
type Detector = Callable[[UInt8Array], Float32Array]

_MIRRORED_LANDMARK_ORDER = [1, 0, 2, 4, 3]


@dataclass(frozen=True, eq=False)
class Detection:
    """A face's location. `width` and `height` are measured along the face's rotated axes."""

    center: complex
    width: float
    height: float
    landmarks: Points
    score: float

    @property
    def size(self) -> float:
        """Geometric mean of the width and the height."""
        return math.sqrt(self.width * self.height)

    @property
    def roll(self) -> float:
        """Clockwise radians, from the eyes-to-mouth axis, which is also stable in profile."""
        return cmath.phase((self.landmarks[3:].sum() - self.landmarks[:2].sum()) / 1j)

    @property
    def quarter_turns(self) -> int:
        """The multiple of 90 degrees that is nearest to `roll`, from 0 to 3."""
        return round(self.roll / (math.pi / 2)) % 4

    def apply_transform(self, origin: complex, step: complex) -> Detection:
        """Return the detection with every point z mapped to origin + step * z."""
        return Detection(
            origin + step * self.center,
            abs(step) * self.width,
            abs(step) * self.height,
            origin + step * self.landmarks,
            self.score,
        )

    def is_duplicate(self, other: Detection) -> bool:
        """Return whether both are of one face, or one is a false positive on part of the other."""
        max_distance = DETECTION.max_duplicate_distance * max(self.size, other.size)
        return abs(self.center - other.center) < max_distance


def locate_faces(pixels: UInt8Array, detect: Detector, scale: float = 1.0) -> list[Detection]:
    """Detect every face in an image.

    Parameters
    ----------
    pixels : ndarray of shape (height, width, 3)
        The RGB image.
    detect : callable
        The detector network.
    scale : float
        Pixels of the original image per pixel of `pixels`.

    Returns
    -------
    list of Detection
        Verified detections, by descending score.
    """
    long_side = max(pixels.shape[:2])
    fine_side = max(DETECTION.fine_scan_side, long_side * scale / DETECTION.max_scan_step)
    faces = _search_scales(pixels, detect, fine_side, 0)
    if not any(face.score > DETECTION.confident_score and not face.quarter_turns for face in faces):
        proposals = _scan_padded_and_rotated(
            pixels, detect, DETECTION.rotated_scan_fraction * fine_side
        )
        faces = suppress_non_maxima(faces + verify_proposals(pixels, detect, proposals))
    # An upright scan misses half of the faces in a sideways image, so search it again, rotated.
    if faces and faces[0].quarter_turns and long_side > DETECTION.coarse_scan_side:
        rotated_faces = _search_scales(pixels, detect, fine_side, faces[0].quarter_turns)
        faces = suppress_non_maxima(faces + rotated_faces)
    return faces


def scan_image(
    pixels: UInt8Array, detect: Detector, max_side: float, quarter_turns: int = 0
) -> list[Detection]:
    """Return proposals for faces rolled by `quarter_turns`, scanning at a side of `max_side`."""
    pixels, step = _limit_side(pixels, max_side)
    height, width = pixels.shape[:2]
    origin = (0, width - 1, complex(width - 1, height - 1), (height - 1) * 1j)[quarter_turns]
    if quarter_turns:  # OpenCV's codes count clockwise turns from 0. It is faster than NumPy.
        pixels = np.asarray(cv2.rotate(pixels, 3 - quarter_turns), np.uint8)
    proposals = []
    # Tiles bound the detector's memory.
    for rows, columns in itertools.product(*map(_split_into_tiles, pixels.shape[:2])):
        # A small face scores low in a downscaled scan, but not on a patch at full resolution.
        for proposal in _run_detector(pixels[rows, columns], detect, is_downscaled=step > 1):
            proposal = proposal.apply_transform(complex(columns.start, rows.start), 1)
            proposals.append(proposal.apply_transform(step * origin, step * 1j**quarter_turns))
    return proposals


def verify_proposals(
    pixels: UInt8Array, detect: Detector, proposals: Iterable[Detection]
) -> list[Detection]:
    """Return the refined detections of the proposals that are detected again on a patch."""
    faces = []
    for proposal in suppress_non_maxima(proposals):
        face = refine_detection(pixels, detect, proposal, proposal.roll)
        if proposal.score < DETECTION.min_proposal_score:  # Most of these are not faces.
            face = face if face and face.score >= DETECTION.min_small_face_score else None
        elif face is None or face.score < DETECTION.upright_score:
            # A strongly rolled face gets a lower score, and landmarks of an upright one.
            min_score = face.score + DETECTION.rotation_score_margin if face else 0
            min_score = max(DETECTION.confident_score, min_score)
            for roll in DETECTION.search_rolls:
                candidate = refine_detection(pixels, detect, proposal, roll)
                if candidate and candidate.score > min_score:
                    face, min_score = candidate, candidate.score
        if face and face.score >= DETECTION.min_face_score:
            faces.append(face)
    return suppress_non_maxima(faces)


def refine_detection(
    pixels: UInt8Array, detect: Detector, expected: Detection, roll: float, max_passes: int = 3
) -> Detection | None:
    """Detect the face nearest to `expected` on a patch, repeating until its roll converges."""
    step = cmath.rect(expected.size / DETECTION.patch_face_size, roll)
    candidates = [
        candidate
        for candidate in _scan_patch(pixels, detect, expected.center, step, DETECTION.patch_side)
        if abs(candidate.center - expected.center)
        < DETECTION.max_refinement_distance * expected.size
        and candidate.size > expected.size / 2
    ]
    face = min(candidates, key=lambda face: abs(face.center - expected.center), default=None)
    if face and max_passes > 1 and _get_roll_error(face, roll) > DETECTION.max_residual_roll:
        refined = refine_detection(pixels, detect, face, face.roll, max_passes - 1)
        if refined and refined.score > face.score - DETECTION.max_refinement_score_drop:
            return refined
    return face


def refine_landmarks(
    pixels: UInt8Array, detect: Detector, face: Detection, max_passes: int = 3
) -> Detection:
    """Reduce landmark error by averaging over a centered patch and its mirror image."""
    side = DETECTION.patch_side
    step = cmath.rect(face.size / DETECTION.patch_face_size, face.roll)
    origin = get_patch_origin(face.center, step, side)
    patch = sample_patch(pixels, origin, step, side)
    detections = _run_detector(patch, detect)
    for mirrored in _run_detector(np.ascontiguousarray(patch[:, ::-1]), detect):
        points = np.append(mirrored.landmarks[_MIRRORED_LANDMARK_ORDER], mirrored.center)
        points = side - 1 - points.conj()
        detections.append(replace(mirrored, landmarks=points[:5], center=points[5]))
    detections = [detection.apply_transform(origin, step) for detection in detections]
    landmarks = [detection.landmarks for detection in detections if detection.is_duplicate(face)]
    refined = replace(face, landmarks=np.mean(landmarks, axis=0)) if landmarks else face
    if max_passes > 1 and _get_roll_error(refined, face.roll) > DETECTION.max_residual_roll / 2:
        return refine_landmarks(pixels, detect, refined, max_passes - 1)
    return refined


def suppress_non_maxima(detections: Iterable[Detection]) -> list[Detection]:
    """Return the highest-scoring detection of every face, by descending score."""
    maxima: list[Detection] = []
    for detection in sorted(detections, key=lambda detection: -detection.score):
        if not any(map(detection.is_duplicate, maxima)):
            maxima.append(detection)
    return maxima


def _get_roll_error(face: Detection, expected_roll: float) -> float:
    return abs(math.remainder(face.roll - expected_roll, math.tau))


def _search_scales(
    pixels: UInt8Array, detect: Detector, fine_side: float, quarter_turns: int
) -> list[Detection]:
    """Scan a pyramid with a factor of 4 between levels, and return the verified faces."""
    long_side = max(pixels.shape[:2])
    sides = [min(fine_side, long_side)]
    while sides[-1] > 1.25 * DETECTION.coarse_scan_side:
        sides.append(max(sides[-1] / 4, DETECTION.coarse_scan_side))
    proposals = [
        proposal for side in sides for proposal in scan_image(pixels, detect, side, quarter_turns)
    ]
    faces = verify_proposals(pixels, detect, proposals)
    # A second scan costs four times the first. It is reserved for an image with faces near the
    # detection limit, as in a crowd, and for one above 4,096 pixels that seems to have none.
    small_size = DETECTION.small_face_size * long_side / fine_side
    may_have_smaller_faces = (
        any(face.size < small_size for face in faces)
        if faces
        else fine_side > DETECTION.fine_scan_side
    )
    if long_side > 1.4 * fine_side and may_have_smaller_faces:
        proposals = [
            proposal
            for proposal in scan_image(pixels, detect, 2 * fine_side, quarter_turns)
            if not any(map(proposal.is_duplicate, faces))
        ]
        faces = suppress_non_maxima(faces + verify_proposals(pixels, detect, proposals))
    return faces


def _limit_side(pixels: UInt8Array, max_side: float) -> tuple[UInt8Array, float]:
    """Return the image downscaled to a longer side of at most `max_side`, and the factor."""
    height, width = pixels.shape[:2]
    step = max(1.0, max(height, width) / max_side)
    if step > 1:
        size = max(1, round(width / step)), max(1, round(height / step))
        pixels = downscale_image(pixels, size)
    return pixels, step


def _split_into_tiles(length: int) -> list[slice]:
    overlap = DETECTION.tile_overlap
    tile_count = max(1, math.ceil((length - overlap) / (DETECTION.max_tile_side - overlap)))
    stride = math.ceil((length - overlap) / tile_count)
    return [slice(index * stride, (index + 1) * stride + overlap) for index in range(tile_count)]


def _scan_padded_and_rotated(
    pixels: UInt8Array, detect: Detector, max_side: float
) -> list[Detection]:
    """Return proposals for a face that exceeds the image, or is far from upright."""
    pixels, step = _limit_side(pixels, max_side)
    height, width = pixels.shape[:2]
    center, long_side = complex(width, height) / 2, max(height, width)
    proposals = _scan_patch(pixels, detect, center, long_side / 80, DETECTION.patch_side)
    if long_side > DETECTION.coarse_scan_side:
        for quarter_turns in 1, 2, 3:
            rotated = scan_image(pixels, detect, long_side, quarter_turns)
            proposals += [face for face in rotated if face.score > DETECTION.min_face_score]
    if step * long_side <= DETECTION.fine_scan_side:  # It may be a tight crop of a tilted head.
        for roll in DETECTION.search_rolls:
            rotated = _scan_patch(pixels, detect, center, cmath.rect(long_side / 160, roll), 192)
            proposals += [face for face in rotated if face.score > DETECTION.confident_score]
    return [proposal.apply_transform(0, step) for proposal in proposals]


def _scan_patch(
    pixels: UInt8Array, detect: Detector, center: complex, step: complex, side: int
) -> list[Detection]:
    origin = get_patch_origin(center, step, side)
    detections = _run_detector(sample_patch(pixels, origin, step, side), detect)
    return [detection.apply_transform(origin, step) for detection in detections]


def _run_detector(
    pixels: UInt8Array, detect: Detector, is_downscaled: bool = False
) -> list[Detection]:
    small_size = DETECTION.small_face_size if is_downscaled else 0
    return [
        Detection(
            complex(left + width / 2, top + height / 2),
            width,
            height,
            np.array(coordinates).view(np.complex128),
            score,
        )
        for left, top, width, height, *coordinates, score in detect(pixels).tolist()
        if min(width, height) > 1 and (score >= DETECTION.min_proposal_score or width < small_size)
    ]
