"""Normalization of the paths that users give."""

import os
from pathlib import Path

from sparseface.utils.typing import StrPath


def expand_path(path: StrPath) -> Path:
    """Expand a leading `~`. Unlike `Path.expanduser`, leave `~name` of an unknown user as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
