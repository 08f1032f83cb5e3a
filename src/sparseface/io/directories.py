"""Directory listing that excludes metadata, recycle bins, snapshots and symlink loops."""

import os
import stat
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from sparseface.errors import InputError, NotFoundError, SparsefaceError
from sparseface.io.image_files import CAMERA_RAW_SUFFIXES, open_image
from sparseface.reasons import Reason
from sparseface.utils.typing import StrPath

# Called with every path that a listing omits, except hidden files and system metadata.
type PathSkipCallback = Callable[[Path, Reason], None]

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".avif", ".heic", ".heif", ".hif"}
    | {".tif", ".tiff", ".gif", ".bmp", ".pgm", ".ppm", ".pnm", ".jp2"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".f4v", ".mkv", ".webm", ".avi", ".divx"}
    | {".wmv", ".asf", ".flv", ".ogv", ".ogm", ".mxf", ".dv", ".mpg", ".mpeg", ".mpe", ".m2v"}
    | {".vob", ".vro", ".mod", ".tod", ".mts", ".m2ts", ".m2t", ".ts"}
)
_THUMBNAIL_SUFFIX = ".thm"
# Like names that start with a period, these are omitted without a report.
_METADATA_NAMES = frozenset({"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir"})
# Of Windows, macOS, Linux file systems, Synology, QNAP, NetApp and Samba.
_SYSTEM_DIRECTORY_NAMES = frozenset(
    {"$recycle.bin", "recycler", "recycled", "system volume information", "lost+found"}
    | {"network trash folder", "temporary items", "backups.backupdb", "#recycle", "#snapshot"}
    | {"@sharesnap", "@sharebin", "@tmp", "@recycle", "@recently-snapshot", "@__thumb"}
    | {"@transcode", "~snapshot"}
)
_SHADOW_COPY_PREFIX = "@gmt-"


def is_video(path: StrPath) -> bool:
    """Return whether the suffix of `path` is that of a video format."""
    return Path(path).suffix.lower() in VIDEO_SUFFIXES


def list_subdirectories(
    directory: StrPath, *, on_skip: PathSkipCallback | None = None
) -> list[Path]:
    """Return the subdirectories that `list_files` would enter, sorted by name."""
    walker = _DirectoryWalker(directory, on_skip, ())
    entries = [entry for entry in _list_visible_entries(directory) if _is_directory(entry)]
    entries.sort(key=os.DirEntry.is_symlink)
    return sorted(Path(entry) for entry in entries if walker.should_enter(entry))


def list_files(
    directory: StrPath,
    *,
    recursive: bool = True,
    on_skip: PathSkipCallback | None = None,
    exclude: Iterable[StrPath] = (),
) -> Iterator[Path]:
    """List the visible regular files in a directory.

    Parameters
    ----------
    directory : path-like
        The directory to list.
    recursive : bool
        Whether to include subdirectories. A symlink is followed unless it leads to one of its own
        ancestors or to a directory that is listed anyway.
    on_skip : callable, optional
        Called with the path and the `Reason` of everything omitted, except hidden entries.
    exclude : iterable of path-like
        Directories into which symlinks are not followed, such as those of other identities.

    Returns
    -------
    iterator of Path
        The files, sorted by name, followed by those in symlinked directories. A subdirectory that
        cannot be listed is yielded instead of its files, so that reading it reports the cause.
    """
    walker = _DirectoryWalker(directory, on_skip, exclude)
    return map(Path, walker.walk_entries(_list_visible_entries(directory), recursive))


def list_media(
    directory: StrPath,
    *,
    recursive: bool = True,
    on_skip: PathSkipCallback | None = None,
    exclude: Iterable[StrPath] = (),
) -> Iterator[Path]:
    """Return the images and videos among `list_files`, including damaged ones."""
    paths = list_files(directory, recursive=recursive, on_skip=on_skip, exclude=exclude)
    return _filter_media(paths, on_skip, include_videos=True)


def list_images(
    directory: StrPath, *, recursive: bool = True, on_skip: PathSkipCallback | None = None
) -> Iterator[Path]:
    """Return the images among `list_files`, including damaged ones."""
    paths = list_files(directory, recursive=recursive, on_skip=on_skip)
    return _filter_media(paths, on_skip, include_videos=False)


class _DirectoryWalker:
    """An iterative depth-first traversal that enters every directory at most once."""

    def __init__(
        self, root: StrPath, on_skip: PathSkipCallback | None, exclude: Iterable[StrPath]
    ) -> None:
        self.on_skip = on_skip or (lambda path, reason: None)
        self.excluded_directories = tuple(exclude)
        self.real_root = Path(os.path.realpath(root))
        self.visited_paths = {self.real_root}
        self.real_paths: dict[str, Path] = {}

    def walk_entries(
        self, root_entries: list[os.DirEntry[str]], recursive: bool
    ) -> Iterator[os.DirEntry[str]]:
        stack = root_entries[::-1]
        # Symlinks are followed last, so that a directory is listed under its real path.
        links: deque[os.DirEntry[str]] = deque()
        while stack or links:
            is_deferred = not stack
            entry = links.popleft() if is_deferred else stack.pop()
            if not _is_directory(entry):
                if Path(entry).is_file() if entry.is_symlink() else entry.is_file():
                    yield entry
                else:
                    is_broken = entry.is_symlink()
                    reason = Reason.BROKEN_LINK if is_broken else Reason.UNSUPPORTED_FILE_TYPE
                    self.on_skip(Path(entry), reason)
            elif recursive and entry.is_symlink() and not is_deferred:
                links.append(entry)
            elif recursive and self.should_enter(entry):
                try:
                    stack += reversed(_list_visible_entries(entry.path))
                except SparsefaceError:
                    yield entry

    def should_enter(self, entry: os.DirEntry[str]) -> bool:
        """Mark the directory as visited, or report why it is skipped."""
        path = Path(entry)
        if entry.is_symlink():
            real_path = Path(os.path.realpath(path))
        else:  # Resolving every directory would take time quadratic in the depth.
            real_path = self.real_paths.get(str(path.parent), self.real_root) / entry.name
        name = entry.name.lower()
        if name in _SYSTEM_DIRECTORY_NAMES or name.startswith(_SHADOW_COPY_PREFIX):
            self.on_skip(path, Reason.SYSTEM_DIRECTORY)
        elif real_path in self.visited_paths or (
            entry.is_symlink() and self._is_forbidden_target(path, real_path)
        ):
            self.on_skip(path, Reason.DIRECTORY_LINK_LOOP)
        else:
            self.visited_paths.add(real_path)
            self.real_paths[str(path)] = real_path
            return True
        return False

    def _is_forbidden_target(self, link: Path, target: Path) -> bool:
        ancestors = map(os.path.realpath, link.absolute().parents)
        return any(Path(ancestor).is_relative_to(target) for ancestor in ancestors) or any(
            target.is_relative_to(os.path.realpath(directory))
            for directory in self.excluded_directories
        )


def _list_visible_entries(directory: StrPath) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(directory) as entries:
            return sorted(filter(_is_visible, entries), key=lambda entry: entry.name)
    except FileNotFoundError as error:
        raise NotFoundError(f"{os.fspath(directory)}: no such directory") from error
    except OSError as error:
        raise InputError(f"{os.fspath(directory)}: {error.strerror}") from error


def _is_visible(entry: os.DirEntry[str]) -> bool:
    if entry.name.startswith(".") or entry.name.lower() in _METADATA_NAMES:
        return False
    if os.name != "nt":
        return True
    attributes = getattr(entry.stat(follow_symlinks=False), "st_file_attributes", 0)
    return not attributes & stat.FILE_ATTRIBUTE_HIDDEN


def _is_directory(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A symlink that cannot be resolved.
        return False


def _filter_media(
    paths: Iterable[Path], on_skip: PathSkipCallback | None, *, include_videos: bool
) -> Iterator[Path]:
    for path in paths:
        if path.suffix.lower() in CAMERA_RAW_SUFFIXES:
            reason = Reason.CAMERA_RAW_FILE
        elif include_videos if is_video(path) else _may_be_image(path):
            yield path
            continue
        else:
            reason = Reason.UNSUPPORTED_FILE_TYPE
        if on_skip:
            on_skip(path, reason)


def _may_be_image(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES or suffix == _THUMBNAIL_SUFFIX:
        return suffix in IMAGE_SUFFIXES
    try:  # Some datasets, such as the Yale faces, have no suffixes.
        with path.open("rb") as file:
            open_image(file, path.name)
    except Exception as error:  # Pillow's parsers share no exception type.
        # If the path cannot be opened or the image is refused, reading it reports the cause.
        return isinstance(error, SparsefaceError) or not path.is_file()
    return True
