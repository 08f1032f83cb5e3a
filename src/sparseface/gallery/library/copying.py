"""Copying the files of a search into one directory."""

import filecmp
import os
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from sparseface.errors import InputError
from sparseface.gallery.library.results import LibraryFace
from sparseface.io.output import write_new_file
from sparseface.utils.typing import StrPath


def list_source_paths(faces: Iterable[LibraryFace]) -> list[str]:
    """Return the paths of the faces' files, without missing ones that have an available copy."""
    paths_by_file: dict[int, dict[str, None]] = {}
    for face in faces:
        paths_by_file.setdefault(face.file_id, {})[face.file] = None
    groups = (list(filter(os.path.isfile, paths)) or paths for paths in paths_by_file.values())
    return [path for paths in groups for path in paths]


def copy_files(paths: Iterable[StrPath], output_directory: StrPath) -> list[Path]:
    """Copy files without overwriting any. A taken name gets a number, as in `a (2).jpg`.

    Parameters
    ----------
    paths : iterable of path-like
        The files. All must exist.
    output_directory : path-like
        Created if it is missing.

    Returns
    -------
    list of Path
        The copies. A file that is there already with the same name and content is not copied again.
    """
    sources, directory = list(dict.fromkeys(map(Path, paths))), Path(output_directory)
    for source in sources:
        if not source.is_file():
            raise InputError(f"{source}: no such file; mount its drive, or index again")
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return list(dict.fromkeys(_copy_file(source, directory) for source in sources))


def _copy_file(source: Path, directory: Path) -> Path:
    target = directory / source.name
    for number in count(2):
        if not os.path.lexists(target):
            with source.open("rb") as file:
                write_new_file(target, file)
            status = source.stat()
            os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
            break
        if target.is_file() and filecmp.cmp(source, target, shallow=False):
            break
        target = directory / f"{source.stem} ({number}){source.suffix}"
    return target
