"""Atomic output files that never replace a file which sparseface did not write.

An image identifies itself by its Software tag. CSV has no metadata, so the files of an output
directory are identified by their digests, which are recorded in that directory.
"""

import errno
import hashlib
import io
import json
import os
import secrets
import shutil
import stat
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

lazy from PIL import ExifTags, Image, PngImagePlugin

from sparseface.errors import ConflictError, InputError
lazy from sparseface.utils.typing import StrPath

SOFTWARE_TAG = "sparseface"
IMAGE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
DIGEST_FILE_NAME = ".sparseface-outputs.json"


@dataclass(frozen=True)
class OutputFile:
    """The content of a file. A private file, which has faces or names, gets mode 0600."""

    content: bytes
    is_private: bool = True


def write_image(path: StrPath, image: Image.Image, **save_options: Any) -> None:
    """Write a private image, replacing only an image that this function wrote.

    Parameters
    ----------
    path : path-like
        Its suffix, one of `IMAGE_FORMATS`, selects the format.
    image : PIL.Image.Image
        The pixels.
    **save_options
        Passed to `PIL.Image.Image.save`.
    """
    check_image_path(path)
    image_format, buffer = IMAGE_FORMATS[Path(path).suffix.lower()], io.BytesIO()
    if image_format == "PNG":
        save_options["pnginfo"] = PngImagePlugin.PngInfo()
        save_options["pnginfo"].add_text("Software", SOFTWARE_TAG)
    else:
        save_options["exif"] = Image.Exif()
        save_options["exif"][ExifTags.Base.Software] = SOFTWARE_TAG
    image.save(buffer, image_format, **save_options)
    _write_atomically({Path(path): buffer.getvalue()}, private_paths={Path(path)})


def check_image_path(path: StrPath) -> None:
    """Raise InputError or ConflictError unless `write_image` may write to `path`."""
    path = Path(path)
    if path.suffix.lower() not in IMAGE_FORMATS:
        raise InputError(f"{path}: the file name must end in one of {', '.join(IMAGE_FORMATS)}.")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no directory {path.parent}.")
    if path.exists() and not (path.is_file() and (_is_empty(path) or _has_software_tag(path))):
        raise _create_conflict_error(path)


def write_new_file(path: StrPath, content: bytes | BinaryIO, *, is_private: bool = True) -> None:
    """Create a file, or raise ConflictError if `path` exists.

    Parameters
    ----------
    path : path-like
        The file to create.
    content : bytes or binary file
        A file is copied in blocks.
    is_private : bool, default=True
        Use mode 0600 instead of the umask.
    """
    path = Path(path)
    if path.exists(follow_symlinks=False):
        raise ConflictError(f"{path}: the file exists. Choose another name.")
    _write_atomically({path: content}, private_paths={path} if is_private else ())


def update_file(path: StrPath, content: bytes) -> None:
    """Replace any writable file, preserving its mode and group, or create a private one.

    Parameters
    ----------
    path : path-like
        The file. The caller must have merged its previous content into `content`.
    content : bytes
        The complete new content.
    """
    path = Path(path)
    status = path.stat() if path.exists() else None
    # A rename ignores the permissions of the file that it replaces.
    if status and not (status.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    with _stage_file(path, content, is_private=True) as (temporary_path, target_path):
        if status:
            with suppress(OSError, AttributeError):  # Requires privileges, and POSIX.
                os.chown(temporary_path, -1, status.st_gid)
                os.chown(temporary_path, status.st_uid, -1)
            with suppress(PermissionError):  # FAT has no modes.
                temporary_path.chmod(stat.S_IMODE(status.st_mode))
        temporary_path.replace(target_path)


def write_output_files(directory: StrPath, files: Mapping[str, OutputFile]) -> list[Path]:
    """Write a set of files, replacing only unmodified files that this function wrote.

    No file is replaced until all of them are on disk.

    Parameters
    ----------
    directory : path-like
        Created if it does not exist.
    files : mapping of str to OutputFile
        The files by name.

    Returns
    -------
    list of Path
        The paths of `files`.
    """
    directory = Path(directory)
    directory.mkdir(parents=True, exist_ok=True)
    check_output_paths(directory, files)
    digests = _read_digests(directory)
    for name, file in files.items():
        # The previous digest stays valid, in case the process ends between two renames.
        previous_digests = (
            [_compute_digest(directory / name)] if (directory / name).exists() else []
        )
        digests[name] = [hashlib.sha256(file.content).hexdigest(), *previous_digests]
    contents = {directory / name: file.content for name, file in files.items()}
    _write_atomically(
        {directory / DIGEST_FILE_NAME: json.dumps(digests, indent=1).encode(), **contents},
        private_paths={directory / name for name, file in files.items() if file.is_private},
    )
    return list(contents)


def check_output_paths(directory: StrPath, names: Iterable[str]) -> None:
    """Raise ConflictError unless `write_output_files` may write `names` in `directory`."""
    digests = _read_digests(Path(directory))
    for name in names:
        path = Path(directory, name)
        if path.exists() and not (
            path.is_file() and name in digests and _compute_digest(path) in digests[name]
        ):
            raise _create_conflict_error(path)


def _create_conflict_error(path: Path) -> ConflictError:
    return ConflictError(
        f"{path}: the file exists and is not an unmodified output of sparseface. "
        "Move it, or choose another output path."
    )


def _is_empty(path: Path) -> bool:
    return not path.stat().st_size


def _has_software_tag(path: Path) -> bool:
    try:
        with Image.open(path, formats=list(IMAGE_FORMATS.values())) as image:
            # `getexif` would decode the pixels of a PNG.
            exif = {} if image.format == "PNG" else image.getexif()
            software = image.info.get("Software") or exif.get(ExifTags.Base.Software)
    except OSError, ValueError, Image.DecompressionBombError:
        return False
    return str(software).partition(" ")[0] == SOFTWARE_TAG


def _compute_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_digests(directory: Path) -> dict[str, list[str]]:
    """Return the digests by file name. A missing or corrupt record authorizes no replacement."""
    try:
        record = json.loads((directory / DIGEST_FILE_NAME).read_bytes())
        return {name: list(digests) for name, digests in record.items()}
    except OSError, ValueError, TypeError, AttributeError:
        return {}


def _write_atomically(
    contents: Mapping[Path, bytes | BinaryIO], private_paths: Container[Path]
) -> None:
    with ExitStack() as stack:
        renames = [
            stack.enter_context(_stage_file(path, content, is_private=path in private_paths))
            for path, content in contents.items()
        ]
        for temporary_path, target_path in renames:
            temporary_path.replace(target_path)


@contextmanager
def _stage_file(
    path: Path, content: bytes | BinaryIO, *, is_private: bool
) -> Iterator[tuple[Path, Path]]:
    """Yield a temporary file with `content`, and the resolved `path` to rename it to."""
    target_path = path.resolve()
    temporary_path = target_path.with_name(f".sparseface-{secrets.token_hex(8)}.tmp")
    opener = partial(os.open, mode=0o600 if is_private else 0o666)
    try:
        try:
            with open(temporary_path, "xb", opener=opener) as file:
                shutil.copyfileobj(
                    io.BytesIO(content) if isinstance(content, bytes) else content, file
                )
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise OSError(error.errno, error.strerror or str(error), str(path)) from error
        yield temporary_path, target_path
    finally:
        with suppress(OSError):
            temporary_path.unlink()
