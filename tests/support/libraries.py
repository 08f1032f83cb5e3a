"""A small photo library of ORL faces."""

from pathlib import Path

from PIL import Image

from tests.support.orl_faces import compose_people

# The people of each photo, from left to right, with the number of their ORL image.
PHOTOS = {
    **{f"2020/ada-ben-{n}.png": [("Ada", n), ("Ben", n)] for n in (1, 2, 3)},
    **{f"2021/ada-{n}.png": [("Ada", n)] for n in (4, 5)},
    **{f"2021/cy-{n}.png": [("Cy", n)] for n in (1, 2)},
    "2021/eve.png": [("Eve", 1)],
}


def write_photo(path, *people):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(compose_people(*people)).save(path)
    return path


def create_photo_directory(directory):
    for name, people in PHOTOS.items():
        write_photo(directory / name, *people)
    return directory


def find_face(library, file_name, position=0):
    """Return the face at `position`, from the left, in the photo named `file_name`."""
    faces = [face for face in library.search() if Path(face.file).stem == file_name]
    return sorted(faces, key=lambda face: face.box[0])[position]


def get_names(library):
    """Map each photo's stem to its faces' names, from left to right."""
    names = {}
    for face in sorted(library.search(), key=lambda face: face.box[0]):
        names.setdefault(Path(face.file).stem, []).append(face.name)
    return names


def label_cluster(library, name, file_name, position=0):
    return library.label(name, clusters=find_face(library, file_name, position).cluster)
