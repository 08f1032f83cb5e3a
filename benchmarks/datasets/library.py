"""A photo library of CFP's people, with people of LFW who appear once."""

import csv
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sparseface import Gallery
from sparseface.gallery import LibraryFace
from sparseface.io.directories import list_images, list_subdirectories


@dataclass(frozen=True)
class Photo:
    """A photo of one known `identity`, who is the face nearest to its center."""

    path: Path
    identity: str
    is_profile: bool


def list_library_photos(data: Path, half: str) -> list[Photo]:
    """List every photo of one half of `cfp_library`, and one of each LFW person of that half."""
    with (data / "cfp_library" / "names.csv").open(encoding="utf-8") as file:
        shared_people = {Path(row["lfw_directory"]).name for row in csv.DictReader(file)}
    photos = [
        Photo(path, directory.name, path.parent.name == "profile")
        for directory in _select_half(data / "cfp_library", half)
        for path in list_images(directory)
    ]
    for part in "known", "strangers":
        photos += [
            Photo(next(list_images(directory)), directory.name, False)
            for directory in _select_half(data / "lfw" / part, half)
            if directory.name not in shared_people
        ]
    return photos


def index_photos(photos: list[Photo], directory: Path) -> tuple[Gallery, list[Photo]]:
    """Copy the photos into `directory` and index them there. A second call scans nothing."""
    (directory / "photos").mkdir(parents=True, exist_ok=True)
    copies = []
    for number, photo in enumerate(photos):
        path = directory.resolve() / "photos" / f"{number:04}.jpg"
        if not path.exists():
            shutil.copy(photo.path, path)
        copies.append(Photo(path, photo.identity, photo.is_profile))
    gallery = Gallery(directory / "library.gallery")
    if not gallery.library.index(directory / "photos").scanned_count:
        # The stored clusters may be from other parameters.
        with gallery._context.store.database.begin_write() as connection:
            connection.execute("DELETE FROM library_clusters")
        gallery.library.refresh()
    return gallery, copies


def find_subjects(gallery: Gallery, photos: list[Photo]) -> list[LibraryFace | None]:
    """Return each photo's face nearest to its center, or None if none was detected."""
    subjects = {}
    for file in gallery.library.list_files():
        if file.faces:
            boxes = np.array([face.box for face in file.faces])
            offsets = boxes[:, :2] + boxes[:, 2:] / 2 - np.array([file.width, file.height]) / 2
            subjects[file.id] = file.faces[np.linalg.norm(offsets, axis=1).argmin()].id
    faces = {
        face.file: face for face in gallery.library.search() if face.id == subjects[face.file_id]
    }
    return [faces.get(str(photo.path)) for photo in photos]


def _select_half(directory: Path, half: str) -> list[Path]:
    directories = list_subdirectories(directory)
    middle = len(directories) // 2
    return directories[:middle] if half == "development" else directories[middle:]
