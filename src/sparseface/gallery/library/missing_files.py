"""Telling deleted files from those of a drive that is not mounted."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from sparseface.gallery.library.scan_cache import CachedPath, is_inside


def find_deleted_paths(
    directory: Path, listed_paths: Collection[bytes], cached_paths: Mapping[bytes, CachedPath]
) -> tuple[list[bytes], bool]:
    """Compare a directory's listing with the paths that were stored before it was scanned.

    Parameters
    ----------
    directory : Path
        An indexed directory.
    listed_paths : collection of bytes
        The files that it has now.
    cached_paths : mapping
        Every stored path.

    Returns
    -------
    deleted_paths : list of bytes
        The files that are gone from a device which is still mounted.
    is_offline : bool
        Whether others are missing. A missing or empty directory is taken for a mount point.
    """
    stored = {path: cached for path, cached in cached_paths.items() if is_inside(path, directory)}
    missing_paths = stored.keys() - listed_paths
    try:
        is_empty = not any(directory.iterdir())
        devices = {str(directory.stat().st_dev)}
    except OSError:
        return [], True
    if is_empty:
        return [], bool(missing_paths)
    # Device numbers can change between mounts, so the stored numbers of present files count too.
    devices |= {stored[path].device for path in stored.keys() - missing_paths}
    deleted = [path for path in missing_paths if stored[path].device in devices]
    return deleted, len(deleted) < len(missing_paths)


def find_moved_paths(digests: set[bytes], cached_paths: Mapping[bytes, CachedPath]) -> list[bytes]:
    """Return the former paths of the contents in `digests`, which were just seen elsewhere."""
    return [
        path
        for path, cached in cached_paths.items()
        if cached.digest in digests and not os.path.lexists(path)
    ]
