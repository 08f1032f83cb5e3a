"""Thread-safe inference with the detector and the embedder."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
lazy import cv2

from sparseface.errors import InputError, ModelError
from sparseface.utils.paths import expand_path
from sparseface.utils.typing import Float32Array, StrPath, UInt8Array
from sparseface.vision.config import DETECTION, PIPELINE_VERSION
from sparseface.vision.embedder import (
    Embedder,
    EmbedderDescription,
    EmbedderSource,
    InputScaling,
    infer_input_scaling,
)
from sparseface.vision.faces import CROP_SIZE
from sparseface.vision.models import DETECTOR, EMBEDDER, MODELS_VARIABLE, read_model
lazy from sparseface.vision.cohort import extract_cohort_crops

# A mean cosine between different identities above this means that the network ignores its input.
_MAX_COHORT_COSINE = 0.98

_load_lock = threading.RLock()


class _NetworkPool[T]:
    """A pool of instances of an OpenCV network, which is not thread-safe."""

    def __init__(self, load: Callable[[], T]) -> None:
        self._load = load
        self._idle_networks: list[T] = []
        self._semaphore = threading.Semaphore(os.process_cpu_count() or 1)

    @contextmanager
    def acquire(self) -> Iterator[T]:
        with self._semaphore:
            try:
                network = self._idle_networks.pop()
            except IndexError:
                with _silence_opencv_log():
                    network = self._load()
            yield network
            self._idle_networks.append(network)


class Networks:
    """The YuNet detector and an embedder, loaded on first use.

    A pickled copy includes the model files, so that worker processes run identical networks.

    Parameters
    ----------
    directory : path-like, optional
        Directory of YuNet and SFace. Defaults to SPARSEFACE_MODELS, and then to the hub's cache.
    embedder : path-like, Embedder or EmbedderDescription, optional
        An ONNX network to use instead of SFace. A description's checksum must match the file.
    """

    def __init__(self, directory: StrPath | None = None, embedder: EmbedderSource = None) -> None:
        self.directory = _resolve_path(directory or os.environ.get(MODELS_VARIABLE) or None)
        self._source = _normalize_source(embedder)
        self._embedder_path = _resolve_path(self._source.path if self._source else None)
        self._detectors = _NetworkPool(self._load_detector)
        self._embedders = _NetworkPool(self._load_embedder)

    def __reduce__(self) -> tuple[Any, ...]:
        names = "_embedder_path", "_embedder_file", "embedder", "cohort_embeddings"
        state = {name: vars(self)[name] for name in names if name in vars(self)}
        state["_detector_file"] = self._detector_file
        return Networks, (self.directory, self._source), state

    @cached_property
    def embedder(self) -> EmbedderDescription:
        """The description of the embedder, verified against its file."""
        sha256 = hashlib.sha256(self._embedder_file).hexdigest()
        path = str(self._embedder_path) if self._embedder_path else None
        if isinstance(self._source, EmbedderDescription):
            if sha256 != self._source.sha256:
                raise ModelError(
                    f"{self._embedder_name}: not the file of {self._source.name}: its SHA-256 "
                    f"starts with {sha256[:12]}, not {self._source.sha256[:12]}. Restore the file, "
                    "or rebuild the gallery with the new one."
                )
            return self._source
        stated_scaling = self._source and self._source.input_scaling
        if sha256 == EMBEDDER.sha256:
            return EmbedderDescription(sha256, 128, InputScaling(stated_scaling or "raw"), path)
        with self._embedders.acquire() as network, _silence_opencv_log():
            scaling = InputScaling(stated_scaling or infer_input_scaling(network))
            crop = np.full((CROP_SIZE, CROP_SIZE, 3), 100, np.uint8)
            embedding_size = len(self._run_embedder(network, crop, scaling))
        return EmbedderDescription(sha256, embedding_size, scaling, path)

    @property
    def fingerprint(self) -> str:
        """The embedder's checksum. Only embeddings with equal fingerprints are comparable."""
        return self.embedder.fingerprint

    @cached_property
    def detector_version(self) -> str:
        """Identifies the detector and the code around it, as a key for cached detections."""
        return f"{PIPELINE_VERSION}-{hashlib.sha256(self._detector_file).hexdigest()[:16]}"

    @cached_property
    def cohort_embeddings(self) -> Float32Array:
        """One embedding per identity of the reference cohort.

        Computing them takes about a second. Assign a stored copy with the same fingerprint instead.
        """
        embeddings = self.embed(extract_cohort_crops(self.detect))
        if np.mean(embeddings @ embeddings.T) > _MAX_COHORT_COSINE:
            raise ModelError(
                f"{self._embedder_name}: gives nearly the same embedding for every face with "
                f"input_scaling={self.embedder.input_scaling}. State the scaling that it expects: "
                f"{', '.join(InputScaling)}."
            )
        return embeddings

    def detect(self, pixels: UInt8Array) -> Float32Array:
        """Run YuNet on RGB pixels. A row has the box, five landmarks as (x, y), and the score."""
        with self._detectors.acquire() as detector:
            detector.setInputSize((pixels.shape[1], pixels.shape[0]))
            _, rows = detector.detect(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
        return np.empty((0, 15), np.float32) if rows is None else np.asarray(rows, np.float32)

    def embed(
        self, crops: UInt8Array | Sequence[UInt8Array], *, mirror: bool = True
    ) -> Float32Array:
        """Return the embeddings of `embed_with_norms`."""
        return self.embed_with_norms(crops, mirror=mirror)[0]

    def embed_with_norms(
        self, crops: UInt8Array | Sequence[UInt8Array], *, mirror: bool = True
    ) -> tuple[Float32Array, Float32Array]:
        """Embed aligned crops.

        Parameters
        ----------
        crops : array-like of shape (crop_count, 112, 112, 3)
            RGB values from 0 to 255.
        mirror : bool
            Whether to average the outputs for a crop and its mirror image, at twice the cost.

        Returns
        -------
        embeddings : ndarray of shape (crop_count, embedding_size)
            Unit vectors.
        norms : ndarray of shape (crop_count,)
            Their lengths before normalization.
        """
        description = self.embedder
        sums = np.zeros((len(crops), description.embedding_size), np.float32)
        for total, crop in zip(sums, crops, strict=True):
            with self._embedders.acquire() as network:
                for view in (crop, crop[:, ::-1]) if mirror else (crop,):
                    total += self._run_embedder(network, view, description.input_scaling)
        norms = np.linalg.norm(sums, axis=1)
        sums /= norms[:, None]
        return sums, (norms / (1 + mirror)).astype(np.float32)

    @property
    def _embedder_name(self) -> Path:
        default_path = Path(self.directory or EMBEDDER.repository, EMBEDDER.file_name)
        return self._embedder_path or default_path

    @cached_property
    def _detector_file(self) -> bytes:
        with _load_lock:
            return read_model(DETECTOR, self.directory)

    @cached_property
    def _embedder_file(self) -> bytes:
        if self._embedder_path is None:
            with _load_lock:
                return read_model(EMBEDDER, self.directory)
        try:
            return self._embedder_path.read_bytes()
        except OSError as error:
            raise ModelError(
                f"{self._embedder_path}: cannot read the embedder: {error.strerror}"
            ) from error

    def _load_detector(self) -> cv2.FaceDetectorYN:
        weights = np.frombuffer(self._detector_file, np.uint8)
        thresholds = DETECTION.min_small_proposal_score, DETECTION.max_overlap
        with _translate_load_errors(Path(self.directory or "", DETECTOR.file_name)):
            return cv2.FaceDetectorYN.create("onnx", weights, weights[:0], (32, 32), *thresholds)

    def _load_embedder(self) -> cv2.dnn.Net:
        weights = np.frombuffer(self._embedder_file, np.uint8)
        with _translate_load_errors(self._embedder_name):
            return cv2.dnn.readNetFromONNX(weights)

    def _run_embedder(
        self, network: cv2.dnn.Net, crop: UInt8Array, scaling: InputScaling
    ) -> Float32Array:
        offset, value_range = scaling.offset_and_range
        blob = (np.ascontiguousarray(crop.transpose(2, 0, 1), np.float32) - offset) / value_range
        try:
            network.setInput(blob[None])
            output = np.asarray(network.forward(), np.float32)
        except cv2.error as error:
            raise ModelError(
                f"{self._embedder_name}: cannot be run on an input of shape "
                f"(1, 3, {CROP_SIZE}, {CROP_SIZE}): {error.err}"
            ) from error
        if output.ndim < 2 or not 1 < output.shape[1] == output.size or output.ndim == 3:
            raise ModelError(
                f"{self._embedder_name}: not an embedder: its output has shape {output.shape}, "
                "not (1, embedding_size)"
            )
        if not 0 < np.linalg.norm(output) < np.inf:
            raise ModelError(
                f"{self._embedder_name}: its output is zero or not finite with "
                f"input_scaling={scaling}"
            )
        return output.ravel()


def get_networks(embedder: EmbedderSource = None) -> Networks:
    """Return a shared `Networks`, so that calls without a gallery load their files only once."""
    source = _normalize_source(embedder)
    directory = _resolve_path(os.environ.get(MODELS_VARIABLE) or None)
    path = _resolve_path(source.path if source else None)
    modification_time = None
    with suppress(OSError):  # Reading the file reports the error.
        modification_time = path and path.stat().st_mtime_ns
    return _create_cached_networks(directory, source, (path, modification_time))


@lru_cache(maxsize=2)
def _create_cached_networks(
    directory: Path | None, source: Embedder | EmbedderDescription | None, file_version: object
) -> Networks:
    return Networks(directory, source)


def _normalize_source(embedder: EmbedderSource) -> Embedder | EmbedderDescription | None:
    if isinstance(embedder, str | os.PathLike):
        return Embedder(embedder)
    if not isinstance(embedder, Embedder | EmbedderDescription | None):
        raise InputError(f"embedder must be a path or an Embedder, not {type(embedder).__name__}")
    return embedder


def _resolve_path(path: StrPath | None) -> Path | None:
    return None if path is None else expand_path(path).absolute()


@contextmanager
def _translate_load_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except cv2.error as error:
        raise ModelError(
            f"{path}: cannot be run as an ONNX network ({error.err}). If it is damaged or a Git "
            "LFS pointer, download it again."
        ) from error


@contextmanager
def _silence_opencv_log() -> Iterator[None]:
    """Suppress the warnings that OpenCV prints when it loads YuNet or runs an unsuitable file."""
    with _load_lock:
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        try:
            yield
        finally:
            cv2.utils.logging.setLogLevel(level)
