import shutil
from pathlib import Path

import pytest

from sparseface import Gallery
from sparseface.gallery.acquisition.reader import FaceReader
from tests.support.libraries import create_photo_directory


@pytest.fixture
def scanned_files(monkeypatch):
    file_names, read_file = [], FaceReader.read_file

    def record_read(reader, upload):
        file_names.append(upload.name)
        return read_file(reader, upload)

    monkeypatch.setattr(FaceReader, "read_file", record_read)
    return file_names


@pytest.fixture(scope="session")
def indexed_gallery_path(tmp_path_factory, models_directory):
    directory = tmp_path_factory.mktemp("indexed")
    gallery = Gallery(directory / "library.gallery", models=models_directory)
    gallery.library.index(create_photo_directory(directory / "photos"))
    shutil.move(directory / "photos", directory / "originals")
    return gallery.path


@pytest.fixture
def photos(indexed_gallery_path, tmp_path):
    return Path(shutil.copytree(indexed_gallery_path.with_name("originals"), tmp_path / "photos"))


@pytest.fixture
def indexed_gallery(indexed_gallery_path, photos, tmp_path, models_directory):
    """A gallery that has indexed `photos`, and has no names."""
    gallery = Gallery(shutil.copy(indexed_gallery_path, tmp_path), models=models_directory)
    gallery.library.index(photos)
    return gallery


@pytest.fixture
def library(indexed_gallery):
    return indexed_gallery.library
