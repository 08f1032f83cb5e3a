"""The description of an embedding network: its file, input scaling and output width."""

import hashlib
import itertools
from dataclasses import asdict, dataclass
from enum import StrEnum, auto
from pathlib import Path
from typing import Any, Self

lazy import cv2

from sparseface.errors import InputError
from sparseface.utils.typing import StrPath
from sparseface.vision.models import EMBEDDER, get_network_name


class InputScaling(StrEnum):
    """The range to which a network expects RGB values to be scaled."""

    RAW = auto()  # 0 to 255
    SYMMETRIC = auto()  # -1 to 1
    UNIT = auto()  # 0 to 1

    @property
    def offset_and_range(self) -> tuple[float, float]:
        """The (offset, range) such that the network's input is (value - offset) / range."""
        return {"raw": (0.0, 1.0), "symmetric": (127.5, 127.5), "unit": (0.0, 255.0)}[self]


@dataclass(frozen=True)
class Embedder:
    """An ONNX network that maps an aligned RGB face of shape (1, 3, 112, 112) to a vector.

    Parameters
    ----------
    path : path-like
        The ONNX file.
    input_scaling : {"raw", "symmetric", "unit"}, optional
        Whether the network expects values from 0 to 255, from -1 to 1, or from 0 to 1. By default
        it is "raw" if the graph scales its input, and otherwise "symmetric".
    """

    path: StrPath
    input_scaling: InputScaling | str | None = None

    def __post_init__(self) -> None:
        if self.input_scaling is not None and self.input_scaling not in InputScaling:
            raise InputError(
                f"input_scaling={self.input_scaling!r} is not one of {', '.join(InputScaling)}"
            )


@dataclass(frozen=True)
class EmbedderDescription:
    """The serializable record of an embedder, from which it can be loaded and verified.

    Attributes
    ----------
    sha256 : str
        Checksum of the ONNX file.
    embedding_size : int
        Output width.
    input_scaling : InputScaling
        The stated or inferred input range.
    path : str or None
        Absolute path of the file. None for the one in the models directory or on the hub.
    """

    sha256: str
    embedding_size: int
    input_scaling: InputScaling
    path: str | None = None

    @property
    def fingerprint(self) -> str:
        """A checksum that is equal for two embedders only if their embeddings are comparable."""
        if self.input_scaling == InputScaling.RAW:
            return self.sha256
        return hashlib.sha256(f"{self.sha256} {self.input_scaling}".encode()).hexdigest()

    @property
    def name(self) -> str:
        """The display name."""
        if self.path is None or self.fingerprint == EMBEDDER.sha256:
            return get_network_name(self.fingerprint)
        return f"{Path(self.path).name} ({self.fingerprint[:12]})"

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON-serializable values."""
        return asdict(self) | {"input_scaling": self.input_scaling.value}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        """Restore the result of `to_dict`."""
        scaling = InputScaling(fields["input_scaling"])
        return cls(fields["sha256"], fields["embedding_size"], scaling, fields["path"])


type EmbedderSource = StrPath | Embedder | EmbedderDescription | None


def infer_input_scaling(network: cv2.dnn.Net) -> InputScaling:
    """Return RAW if arithmetic precedes the first weight layer, else InsightFace's SYMMETRIC."""
    layer_types = (network.getLayer(name).type for name in network.getLayerNames())
    preprocessing = itertools.takewhile(
        lambda layer_type: not layer_type.startswith(("Conv", "Gemm", "MatMul")), layer_types
    )
    if any(layer_type.startswith(("NaryEltwise", "BatchNorm")) for layer_type in preprocessing):
        return InputScaling.RAW
    return InputScaling.SYMMETRIC
