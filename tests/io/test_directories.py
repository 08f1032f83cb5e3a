import itertools
import os

import pytest
from PIL import Image

from sparseface.errors import InputError, NotFoundError
from sparseface.io.directories import list_images, list_media, list_subdirectories
from sparseface.reasons import Reason


def get_relative_paths(paths, root):
    return [path.relative_to(root).as_posix() for path in paths]


def test_only_visible_images_and_videos_are_listed(tmp_path):
    ignored = [".DS_Store", "Zoë/._a.JPG", "Zoë/Thumbs.db", ".trash/b.jpg", "__MACOSX/c.jpg"]
    for name in [*ignored, "notes.txt", "李明/video.MOV", "Zoë/a.JPG"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"anything")
    Image.new("L", (4, 4)).save(tmp_path / "subject01.happy", "GIF")
    Image.new("L", (4, 4)).save(tmp_path / "raw.NEF", "TIFF")

    images = ["Zoë/a.JPG", "subject01.happy"]
    assert get_relative_paths(list_media(tmp_path), tmp_path) == [*images, "李明/video.MOV"]
    assert get_relative_paths(list_images(tmp_path), tmp_path) == images
    assert get_relative_paths(list_media(tmp_path, recursive=False), tmp_path) == images[1:]
    assert get_relative_paths(list_subdirectories(tmp_path), tmp_path) == ["Zoë", "李明"]


def create_files(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def list_with_reasons(directory, **options):
    """Return the relative paths listed, and the reason for every skipped one."""
    reasons = {}
    paths = get_relative_paths(
        list_media(directory, on_skip=reasons.__setitem__, **options), directory
    )
    return paths, dict(zip(get_relative_paths(reasons, directory), reasons.values(), strict=True))


def test_skipped_entries_are_reported_by_reason(tmp_path):
    system_directories = ["#recycle", "#snapshot", "@Recycle", "$RECYCLE.BIN", "@GMT-2026.01.31"]
    create_files(tmp_path, *(f"{name}/deleted.jpg" for name in system_directories))
    create_files(tmp_path, "a.jpg", "a.iiq", "a.THM", "notes.txt", ".hidden.jpg")
    os.mkfifo(tmp_path / "pipe.jpg")
    assert list_with_reasons(tmp_path) == (
        ["a.jpg"],
        dict.fromkeys(system_directories, Reason.SYSTEM_DIRECTORY)
        | dict.fromkeys(["a.THM", "notes.txt", "pipe.jpg"], Reason.UNSUPPORTED_FILE_TYPE)
        | {"a.iiq": Reason.CAMERA_RAW_FILE},
    )
    assert list_subdirectories(tmp_path) == []


def test_symlink_above_the_root_or_into_an_excluded_directory_is_not_followed(tmp_path):
    create_files(tmp_path, "people/Ada/a.jpg", "people/Ben/b.jpg", "archive/c.jpg")
    root = tmp_path / "people/Ada"
    for name, target in ("parent", ".."), ("sibling", "../Ben"), ("archive", "../../archive"):
        (root / name).symlink_to(target)
    assert list_with_reasons(root, exclude=[root.parent]) == (
        ["a.jpg", "archive/c.jpg"],
        dict.fromkeys(["parent", "sibling"], Reason.DIRECTORY_LINK_LOOP),
    )


def test_mutually_linked_directories_are_listed_once_under_their_real_paths(tmp_path):
    create_files(tmp_path, *(f"{index}/photo.jpg" for index in range(6)))
    for source, target in itertools.permutations(range(6), 2):
        (tmp_path / f"{source}/link{target}").symlink_to(f"../{target}")
    (tmp_path / "0 alias").symlink_to("5")
    assert list_with_reasons(tmp_path)[0] == [f"{index}/photo.jpg" for index in range(6)]
    assert get_relative_paths(list_subdirectories(tmp_path), tmp_path) == list("012345")


def test_directory_deeper_than_the_recursion_limit_is_listed(tmp_path):
    path = tmp_path
    for _ in range(1100):
        (path := path / "d").mkdir()
    (path / "a.jpg").touch()
    assert list(list_media(tmp_path)) == [path / "a.jpg"]


def test_cyclic_and_dangling_symlinks_are_skipped(tmp_path):
    (tmp_path / "a.png").touch()
    (tmp_path / "root").symlink_to(tmp_path)
    (tmp_path / "cycle").symlink_to(tmp_path / "cycle")
    (tmp_path / "dangling.png").symlink_to(tmp_path / "missing")
    assert list_with_reasons(tmp_path) == (
        ["a.png"],
        {"root": Reason.DIRECTORY_LINK_LOOP}
        | dict.fromkeys(["cycle", "dangling.png"], Reason.BROKEN_LINK),
    )
    assert list_subdirectories(tmp_path) == []


def test_unlistable_subdirectory_is_yielded_and_listing_continues(tmp_path, monkeypatch):
    def scan_directory(directory, scandir=os.scandir):  # Permissions do not apply to root.
        if str(directory).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(directory)

    (tmp_path / "locked").mkdir()
    (tmp_path / "z.png").touch()
    monkeypatch.setattr(os, "scandir", scan_directory)
    assert get_relative_paths(list_media(tmp_path), tmp_path) == ["locked", "z.png"]


def test_non_directory_error_names_the_path(tmp_path):
    with pytest.raises(NotFoundError, match="missing: no such directory"):
        list_media(tmp_path / "missing")
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="file: Not a directory"):
        list_subdirectories(tmp_path / "file")
