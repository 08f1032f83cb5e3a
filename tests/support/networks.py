"""Session fixtures for the test networks. `tests/conftest.py` registers this module as a plugin."""

import os
from pathlib import Path

import pytest
lazy import cv2

from sparseface.vision.models import DETECTOR, EMBEDDER, MODELS_VARIABLE, find_cached_files
from sparseface.vision.networks import Networks
lazy from tests.support.dlib_network import build_models_directory

# Read at import, because tests change the variable.
_USER_MODELS_DIRECTORY = os.environ.get(MODELS_VARIABLE)


def find_model_file(model, shared_path):
    """Return the model's file in the shared directory, SPARSEFACE_MODELS or the hub's cache."""
    candidates = [shared_path]
    if _USER_MODELS_DIRECTORY:
        candidates.append(Path(_USER_MODELS_DIRECTORY, model.file_name).expanduser().absolute())
    if path := next((path for path in candidates if path and path.is_file()), None):
        return path
    return next(find_cached_files(model), None)


def load_networks(directory):
    cv2.setNumThreads(1)  # Test processes share the cores, and idle OpenCV threads spin.
    return Networks(directory)


@pytest.fixture(scope="session")
def model_paths(request):
    """The files of YuNet and of the main embedder. The second is None if there is none."""
    try:
        directory = request.getfixturevalue("shared_directory") / "models"
        shared_paths = directory / DETECTOR.file_name, directory / "mobilefacenet_arcface.onnx"
    except pytest.skip.Exception:
        shared_paths = None, None
    detector_path, embedder_path = map(
        find_model_file, (DETECTOR, EMBEDDER), shared_paths, strict=True
    )
    if detector_path is None:
        pytest.skip(
            f"needs {DETECTOR.file_name} in the shared models directory, in {MODELS_VARIABLE} "
            "or in the Hugging Face cache"
        )
    return detector_path, embedder_path


@pytest.fixture(scope="session")
def models_directory(model_paths, request, tmp_path_factory):
    """YuNet with MobileFaceNet, or else with the user's embedder, or else with dlib's network."""
    if model_paths[1] is None:
        return request.getfixturevalue("dlib_models_directory")
    directory = tmp_path_factory.mktemp("models")
    for model, path in zip((DETECTOR, EMBEDDER), model_paths, strict=True):
        (directory / model.file_name).write_bytes(path.read_bytes())
    return directory


@pytest.fixture(scope="session")
def dlib_models_directory(model_paths, tmp_path_factory):
    """YuNet with dlib's network, whose impostor cosines are above 0.8."""
    return build_models_directory(model_paths[0], tmp_path_factory.mktemp("dlib_models"))


@pytest.fixture(scope="session")
def networks(models_directory):
    return load_networks(models_directory)


@pytest.fixture(scope="session")
def dlib_networks(dlib_models_directory):
    return load_networks(dlib_models_directory)
