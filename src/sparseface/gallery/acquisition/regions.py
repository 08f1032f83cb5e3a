"""Extraction of a face that the detector missed, from a box that a person drew."""

from dataclasses import replace
from pathlib import Path

from sparseface.errors import InputError
from sparseface.io.directories import is_video
from sparseface.io.images import read_image
from sparseface.reasons import Reason
from sparseface.utils.boxes import Box
from sparseface.vision.alignment import LANDMARK_TEMPLATE
from sparseface.vision.detection import Detection, refine_detection, refine_landmarks
from sparseface.vision.extraction import build_face
from sparseface.vision.faces import Face
from sparseface.vision.networks import Networks
lazy from sparseface.io.videos import read_video_frame

# The side of a typical face box, in pixels of the aligned crop.
TEMPLATE_FACE_SIZE = 90


def extract_region(path: Path, box: Box, time: float | None, networks: Networks) -> Face:
    """Align the face in `box`, without embedding it.

    Parameters
    ----------
    path : Path
        A photo or a video.
    box : (left, top, width, height)
        In pixels of the upright image.
    time : float or None
        The time of a video's frame, in seconds.
    networks : Networks
        The detector, which locates the landmarks.

    Returns
    -------
    Face
        With the given box. If no landmarks are found, its `quality_failure` is `NO_FACE`.
    """
    image = read_video_frame(path, time or 0.0) if is_video(path) else read_image(path)
    left, top, width, height = box
    center, size = complex(left + width / 2, top + height / 2), (width * height) ** 0.5
    image_width, image_height = image.original_size
    is_inside = 0 <= center.real <= image_width and 0 <= center.imag <= image_height
    if not (is_inside and 1 <= width <= 2 * image_width and 1 <= height <= 2 * image_height):
        raise InputError(f"{path}: box={box} is not inside {image_width} x {image_height} pixels")
    landmarks = center + (LANDMARK_TEMPLATE - LANDMARK_TEMPLATE.mean()) * size / TEMPLATE_FACE_SIZE
    expected = Detection(center, width, height, landmarks, 0.0).apply_transform(0, 1 / image.scale)
    if detection := refine_detection(image.pixels, networks.detect, expected, 0.0):
        face = build_face(image, refine_landmarks(image.pixels, networks.detect, detection), time)
    else:
        face = replace(build_face(image, expected, time), quality_failure=Reason.NO_FACE)
    return replace(face, box=box)
