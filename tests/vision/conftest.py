import pytest

from sparseface.vision.extraction import extract_faces
from tests.support.scenes import load_portrait


@pytest.fixture(scope="session")
def portraits():
    return [load_portrait(identity) for identity in range(2, 8)]


@pytest.fixture(scope="session")
def reference_faces(networks, portraits):
    return [extract_faces(portrait, networks).faces[0] for portrait in portraits]
