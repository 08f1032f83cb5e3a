"""Normalization of the accepted input types to `Upload`."""

import hashlib
import io
import os
from collections.abc import Buffer, Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import numpy as np

from sparseface.io.directories import list_media
from sparseface.io.images import ImageSource
from sparseface.reasons import Reason, ReasonDetails
from sparseface.utils.typing import ProgressCallback

type Inputs = ImageSource | Upload | Iterable[ImageSource | Upload]


@dataclass(frozen=True, eq=False)
class Upload:
    """An image or a video with a file name.

    Parameters
    ----------
    name : str
        The file name that results report. Its suffix determines whether `data` is a video.
    data : path, bytes, PIL image or array
        The content.
    """

    name: str
    data: ImageSource


@dataclass(frozen=True)
class SkippedFile:
    """A `file` that was not read, or not all of it, with the `reason` and its `details`."""

    file: str
    reason: Reason
    details: ReasonDetails = field(default_factory=dict, hash=False)


type SkipCallback = Callable[[SkippedFile], None]


def convert_to_uploads(inputs: Inputs, on_skip: SkipCallback | None = None) -> list[Upload]:
    """Name each input, and expand each directory into its images and videos.

    Parameters
    ----------
    inputs : Inputs
        One input or an iterable of inputs.
    on_skip : callable, optional
        Called for each entry of a directory that is not read.

    Returns
    -------
    list of Upload
        The files, in input order.
    """
    return [
        item if isinstance(item, Upload) else Upload(_get_default_name(item, position), item)
        for position, item in enumerate(_expand_directories(list_inputs(inputs), on_skip), 1)
    ]


def list_inputs(inputs: Inputs) -> list[ImageSource | Upload]:
    """Convert one input, a stack of arrays or an iterable of inputs to a list.

    Parameters
    ----------
    inputs : Inputs
        One input or an iterable of inputs.

    Returns
    -------
    list
        The inputs. Directories are not expanded.
    """
    if isinstance(inputs, np.ndarray):
        is_stack = inputs.ndim == 4 or (inputs.ndim == 3 and inputs.shape[2] > 4)
        return list(inputs) if is_stack else [inputs]
    # A buffer or an open file is iterable, but is a single input.
    is_single = isinstance(inputs, str | Buffer | io.IOBase) or not isinstance(inputs, Iterable)
    return list(cast("Iterable[ImageSource | Upload]", [inputs] if is_single else inputs))


def get_directory_path(item: object) -> Path | None:
    """Return `item` as a path if it names an existing directory, otherwise None."""
    return Path(item) if isinstance(item, str | os.PathLike) and Path(item).is_dir() else None


def compute_file_digest(upload: Upload) -> bytes | None:
    """Return the SHA-256 of a file or of bytes. None for other data, or an unreadable file."""
    if isinstance(upload.data, bytes):
        return hashlib.sha256(upload.data).digest()
    if not isinstance(upload.data, str | os.PathLike) or not Path(upload.data).is_file():
        return None
    try:
        with Path(upload.data).open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError:
        return None  # The decoder reports the cause.


def report_progress[T](
    items: Iterable[T], total: int, progress: ProgressCallback | None
) -> Iterator[T]:
    """Yield `items`, calling `progress(completed_count, total)` before each."""
    for completed_count, item in enumerate(items, 1):
        if progress:
            progress(completed_count, total)
        yield item


def list_directory_media(directory: Path, on_skip: SkipCallback | None) -> list[Path]:
    """List the images and videos under `directory`, reporting everything else but sidecars."""

    def report_skip(path: Path, reason: Reason) -> None:
        if on_skip and path.suffix.lower() != ".xmp":
            on_skip(SkippedFile(str(path), reason))

    return list(list_media(directory, on_skip=report_skip))


def _expand_directories(
    items: Iterable[ImageSource | Upload], on_skip: SkipCallback | None
) -> Iterator[ImageSource | Upload]:
    for item in items:
        directory = get_directory_path(item)
        yield from list_directory_media(directory, on_skip) if directory else [item]


def _get_default_name(source: ImageSource, position: int) -> str:
    # "picture N" is a documented value of `View.file`.
    return os.fspath(source) if isinstance(source, str | os.PathLike) else f"picture {position}"
