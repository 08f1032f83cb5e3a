import errno
import io
import os
from unittest.mock import Mock

import pytest
from PIL import Image, PngImagePlugin

from sparseface.errors import ConflictError, InputError
from sparseface.io.output import (
    DIGEST_FILE_NAME,
    OutputFile,
    update_file,
    write_image,
    write_new_file,
    write_output_files,
)

IMAGE = Image.new("RGB", (8, 8))
IMAGE_NAMES = ["a.png", "a.JPG", "a.webp"]


def get_mode(path):
    return path.stat().st_mode & 0o777


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def write_tables(directory, content):
    return write_output_files(directory, dict.fromkeys(["a.csv", "b.csv"], OutputFile(content)))


@pytest.mark.parametrize("name", IMAGE_NAMES)
def test_image_is_private_and_replaces_earlier_output(tmp_path, name):
    write_image(tmp_path / name, IMAGE)
    write_image(tmp_path / name, IMAGE.resize((4, 4)))
    with Image.open(tmp_path / name) as image:
        assert (image.size, get_mode(tmp_path / name)) == ((4, 4), 0o600)
    assert list(read_directory(tmp_path)) == [name]


def test_world_readable_explanation_is_replaced_by_private_file(tmp_path):
    tags = PngImagePlugin.PngInfo()
    tags.add_text("Software", "sparseface explanation")
    IMAGE.save(tmp_path / "a.png", pnginfo=tags)
    write_image(tmp_path / "a.png", IMAGE)
    assert get_mode(tmp_path / "a.png") == 0o600


@pytest.mark.parametrize("name", IMAGE_NAMES)
def test_foreign_image_is_not_replaced_directly_or_through_symlink(tmp_path, name):
    IMAGE.save(tmp_path / name)
    (tmp_path / "link.png").symlink_to(name)
    expected = read_directory(tmp_path)
    for output_name in (name, "link.png"):
        with pytest.raises(ConflictError, match=output_name):
            write_image(tmp_path / output_name, IMAGE)
    assert read_directory(tmp_path) == expected


@pytest.mark.parametrize(("name", "message"), [("a.txt", r"\.png"), ("b/a.png", "no directory")])
def test_invalid_image_path_is_rejected(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_image(tmp_path / name, IMAGE)


def test_new_file_replaces_nothing(tmp_path):
    write_new_file(tmp_path / "a", io.BytesIO(b"first"))
    with pytest.raises(ConflictError):
        write_new_file(tmp_path / "a", b"second")
    assert (read_directory(tmp_path), get_mode(tmp_path / "a")) == ({"a": b"first"}, 0o600)


def test_update_preserves_mode_and_symlink(tmp_path):
    path, link_path = tmp_path / "a.xmp", tmp_path / "link.xmp"
    update_file(path, b"first")
    assert get_mode(path) == 0o600
    path.chmod(0o664)
    link_path.symlink_to(path)
    update_file(link_path, b"second")
    assert (path.read_bytes(), get_mode(path), link_path.is_symlink()) == (b"second", 0o664, True)


def test_read_only_file_is_not_updated(tmp_path):
    (tmp_path / "a.xmp").touch(0o444)
    with pytest.raises(PermissionError, match=r"a\.xmp"):
        update_file(tmp_path / "a.xmp", b"new")


def test_output_directory_stays_replaceable_after_a_move(tmp_path):
    write_tables(tmp_path / "old", b"first")
    write_output_files(tmp_path / "old", {"c.csv": OutputFile(b"other")})
    paths = write_tables((tmp_path / "old").rename(tmp_path / "new"), b"second")
    assert [path.read_bytes() for path in paths] == [b"second"] * 2


@pytest.mark.parametrize("modified_name", ["b.csv", DIGEST_FILE_NAME])
def test_modified_output_is_not_replaced(tmp_path, modified_name):
    write_tables(tmp_path, b"first")
    (tmp_path / modified_name).write_bytes(b"[1]")
    expected = read_directory(tmp_path)
    with pytest.raises(ConflictError, match=r"\.csv"):
        write_tables(tmp_path, b"second")
    assert read_directory(tmp_path) == expected


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
@pytest.mark.parametrize(
    ("write_output", "successful_write_count", "name"),
    [
        (lambda directory: write_tables(directory, b"second"), 2, "b.csv"),
        (lambda directory: update_file(directory / "a.csv", b"second"), 0, "a.csv"),
        (lambda directory: write_new_file(directory / "c", b"new"), 0, "c"),
        (lambda directory: write_image(directory / "c.png", IMAGE), 0, "c.png"),
    ],
)
def test_failed_write_changes_nothing(
    tmp_path, monkeypatch, error, write_output, successful_write_count, name
):
    write_tables(tmp_path, b"first")
    expected = read_directory(tmp_path)
    monkeypatch.setattr(os, "fsync", Mock(side_effect=[None] * successful_write_count + [error]))
    with pytest.raises(type(error)) as error_info:
        write_output(tmp_path)
    assert read_directory(tmp_path) == expected
    assert isinstance(error, KeyboardInterrupt) or error_info.value.filename == str(tmp_path / name)
