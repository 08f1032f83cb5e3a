"""The published model files, and their retrieval from a directory or the Hugging Face hub."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

lazy import huggingface_hub
lazy from huggingface_hub.errors import RevisionNotFoundError

from sparseface.errors import ModelError

MODELS_VARIABLE = "SPARSEFACE_MODELS"


@dataclass(frozen=True)
class PublishedModel:
    """An ONNX file on the Hugging Face hub."""

    name: str
    repository: str
    revision: str
    file_name: str
    sha256: str


DETECTOR = PublishedModel(
    "YuNet",
    "opencv/face_detection_yunet",
    "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
EMBEDDER = PublishedModel(
    "SFace",
    "opencv/face_recognition_sface",
    "3d7082438a6e4551e840c9b2bb60b71e8da4b524",
    "face_recognition_sface_2021dec.onnx",
    "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
)
_OFFLINE_INSTRUCTIONS = (
    f"Put {DETECTOR.file_name} and {EMBEDDER.file_name} in a directory and set {MODELS_VARIABLE} "
    f"to it. They are in the Hugging Face repositories {DETECTOR.repository} and "
    f"{EMBEDDER.repository}. Aligned face crops need neither: enroll them with aligned=True."
)


def get_network_name(fingerprint: str) -> str:
    """Return the display name of the embedder that has this fingerprint."""
    return EMBEDDER.name if fingerprint == EMBEDDER.sha256 else f"network {fingerprint[:12]}"


def read_model(model: PublishedModel, directory: Path | None) -> bytes:
    """Read the model's file from `directory` or, if that is None, through the hub's cache."""
    if directory is None:
        return _read_from_hub(model)
    path = directory / model.file_name
    try:
        return path.read_bytes()
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}. {_OFFLINE_INSTRUCTIONS}") from error


def find_cached_files(model: PublishedModel) -> Iterator[Path]:
    """Yield the unverified copies of `model` in the hub's cache, without network access."""
    for revision in model.revision, "main":
        path = huggingface_hub.try_to_load_from_cache(
            model.repository, model.file_name, revision=revision
        )
        if isinstance(path, str):
            yield Path(path)


def _read_from_hub(model: PublishedModel) -> bytes:
    try:
        for path in find_cached_files(model):
            if content := _read_if_intact(model, path):
                return content
        try:
            path = _download_model(model, model.revision)
        except RevisionNotFoundError:  # A mirror may serve only `main`.
            path = _download_model(model, "main")
        content = _read_if_intact(model, path)
    except Exception as error:  # The hub client propagates the errors of several libraries.
        raise ModelError(
            f"Could not download {model.name}: {_format_cause(error)}. {_OFFLINE_INSTRUCTIONS}"
        ) from error
    if content is None:
        raise ModelError(
            f"The downloaded {model.file_name} does not have the SHA-256 of the published "
            f"{model.name}. {_OFFLINE_INSTRUCTIONS}"
        )
    return content


def _download_model(model: PublishedModel, revision: str) -> Path:
    """Download into the hub's cache, replacing a corrupt copy. A terminal shows a progress bar."""
    path = huggingface_hub.hf_hub_download(
        model.repository, model.file_name, revision=revision, token=False, force_download=True
    )
    return Path(path)


def _read_if_intact(model: PublishedModel, path: Path) -> bytes | None:
    content = path.read_bytes()
    return content if hashlib.sha256(content).hexdigest() == model.sha256 else None


def _format_cause(error: BaseException) -> str:
    """Describe the innermost cause, since the hub client wraps network errors in general advice."""
    while error.__cause__ is not None:
        error = error.__cause__
    return f"{type(error).__name__}: {str(error).partition('\n')[0].rstrip('.')}"
