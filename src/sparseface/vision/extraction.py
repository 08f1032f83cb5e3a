"""The still-image pipeline: decoding, detection, alignment, quality assessment and embedding."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
lazy import cv2

from sparseface.errors import TooLargeError
from sparseface.io.images import (
    MAX_DECODED_PIXELS,
    ChannelOrder,
    DecodedImage,
    ImageSource,
    decode_image,
    get_source_name,
)
from sparseface.utils.boxes import Box
from sparseface.vision.alignment import align_face
from sparseface.vision.config import DETECTION
from sparseface.vision.detection import Detection, locate_faces, refine_landmarks
from sparseface.vision.embedder import EmbedderSource
from sparseface.vision.faces import CROP_SIZE, Face, compute_prominence
from sparseface.vision.networks import Networks, get_networks
from sparseface.vision.quality import assess_quality


@dataclass(frozen=True)
class ImageFaces:
    """An image's faces by descending prominence, and its upright size (width, height)."""

    faces: tuple[Face, ...]
    image_size: tuple[int, int]


def detect_faces(
    image: ImageSource, embedder: EmbedderSource = None, *, channels: ChannelOrder | None = None
) -> list[Face]:
    """Detect and embed the faces in an image, without a gallery.

    Parameters
    ----------
    image : path-like, bytes, PIL image or ndarray
        The image.
    embedder : path-like or Embedder, optional
        An ONNX embedding network. Defaults to SFace.
    channels : {"rgb", "bgr"}, optional
        Channel order. Required for a color array.

    Returns
    -------
    list of Face
        The faces, largest and most central first. One that is too small, blurred or truncated has
        a `quality_failure` and no `embedding`.
    """
    return list(extract_faces(image, get_networks(embedder), channels=channels).faces)


def extract_faces(
    source: ImageSource,
    networks: Networks,
    *,
    channels: ChannelOrder | None = None,
    name: str | None = None,
    embed: bool = True,
) -> ImageFaces:
    """Detect, align, assess and embed every face in an image.

    Parameters
    ----------
    source, channels, name
        As in `read_image`.
    networks : Networks
        The detector and the embedder.
    embed : bool
        Whether to compute embeddings.

    Returns
    -------
    ImageFaces
    """
    name = name or get_source_name(source)
    with _translate_allocation_errors(name):
        faces, size = _decode_and_detect(
            partial(decode_image, source, channels=channels, name=name), networks
        )
    faces.sort(key=lambda face: -compute_prominence(face.box, size))
    if embed:
        faces = [add_embedding(face, networks) for face in faces]
    return ImageFaces(tuple(faces), size)


def build_face(image: DecodedImage, detection: Detection, time: float | None = None) -> Face:
    """Align and assess the face at `detection`, without embedding it."""
    crop = align_face(image.pixels, detection.landmarks)
    original = detection.apply_transform(0, image.scale)
    landmarks = original.landmarks.view(np.float64).reshape(5, 2).astype(np.float32)
    quality, failure = assess_quality(detection, crop, image.pixels.shape[:2])
    box = _compute_bounding_box(original, image.original_size)
    return Face(box, landmarks, detection.score, crop, quality, failure, time=time)


def add_embedding(face: Face, networks: Networks) -> Face:
    """Return `face` with its embedding, unless it has a `quality_failure`."""
    if face.quality_failure or face.embedding is not None:
        return face
    embeddings, norms = networks.embed_with_norms([face.crop])
    return replace(face, embedding=embeddings[0], embedding_norm=float(norms[0]))


def _decode_and_detect(
    decode: Callable[..., AbstractContextManager[DecodedImage]], networks: Networks
) -> tuple[list[Face], tuple[int, int]]:
    """Return the faces and the image size, decoding at full resolution only for small faces."""
    with decode(max_side=DETECTION.max_full_resolution_side, max_reduction=2) as image:
        size, scale = image.original_size, image.scale
        detections = locate_faces(image.pixels, networks.detect, scale)
        has_small_face = any(detection.size < CROP_SIZE / 2 for detection in detections)
        if scale == 1 or not has_small_face or math.prod(size) > MAX_DECODED_PIXELS:
            return _build_refined_faces(image, detections, networks), size
        del image  # Its reservation ends here.
    origin = (scale - 1) / 2 * (1 + 1j)
    detections = [detection.apply_transform(origin, scale) for detection in detections]
    with decode() as image:
        return _build_refined_faces(image, detections, networks), size


@contextmanager
def _translate_allocation_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, cv2.error) as error:
        if not isinstance(error, MemoryError) and not re.search("memory|bad_alloc", str(error)):
            raise
        raise TooLargeError(f"{name}: not enough memory to search the image") from error


def _build_refined_faces(
    image: DecodedImage, detections: list[Detection], networks: Networks
) -> list[Face]:
    return [
        build_face(image, refine_landmarks(image.pixels, networks.detect, detection))
        for detection in detections
    ]


def _compute_bounding_box(detection: Detection, image_size: tuple[int, int]) -> Box:
    """Return the axis-aligned box around the face's rotated ellipse, clipped to the image."""
    cos, sin = math.cos(detection.roll), math.sin(detection.roll)
    width, height = detection.width, detection.height
    half_size = np.hypot([width * cos, height * cos], [height * sin, width * sin]) / 2
    center = np.array([detection.center.real, detection.center.imag])
    corners = np.clip([center - half_size, center + half_size], 0, image_size)
    (left, top), (right, bottom) = corners.tolist()
    return left, top, right - left, bottom - top
