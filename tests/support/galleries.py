"""Enrolled galleries of four ORL subjects. Each test gets a copy of its own."""

import shutil

import pytest

from sparseface import Gallery
from tests.support.orl_faces import create_people_directory


@pytest.fixture(scope="session")
def aligned_gallery_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("crops")
    people = create_people_directory(directory / "people")
    Gallery(directory / "crops.gallery", aligned=True).enroll_people(people)
    return directory / "crops.gallery"


@pytest.fixture
def gallery(aligned_gallery_path, tmp_path):
    """An aligned gallery of images 1 to 4 of each subject."""
    return Gallery(shutil.copy(aligned_gallery_path, tmp_path))


@pytest.fixture(scope="session")
def photo_gallery_path(tmp_path_factory, models_directory):
    directory = tmp_path_factory.mktemp("photos")
    people = create_people_directory(directory / "people", numbers=(1, 2, 3))
    Gallery(directory / "photos.gallery", models=models_directory).enroll_people(people)
    return directory / "photos.gallery"


@pytest.fixture
def photo_gallery(photo_gallery_path, models_directory, tmp_path):
    """A photo gallery of images 1 to 3 of each subject."""
    return Gallery(shutil.copy(photo_gallery_path, tmp_path), models=models_directory)
