import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from sparseface.errors import ModelError
from sparseface.vision.alignment import align_face
from sparseface.vision.extraction import extract_faces
from sparseface.vision.models import DETECTOR, EMBEDDER, get_network_name
from sparseface.vision.networks import Networks

BLANK_CROP = np.zeros((112, 112, 3), np.uint8)


def test_invalid_model_error_names_the_file(tmp_path, capfd, monkeypatch):
    for model in DETECTOR, EMBEDDER:
        (tmp_path / model.file_name).write_text("version 1\noid sha256:0ba9\nsize 38696353\n")
    monkeypatch.setenv("SPARSEFACE_MODELS", str(tmp_path))
    with pytest.raises(ModelError, match=f"{DETECTOR.file_name}: cannot be run"):
        Networks().detect(BLANK_CROP)
    with pytest.raises(ModelError, match=f"{EMBEDDER.file_name}: cannot be run"):
        Networks().embed([BLANK_CROP])
    assert not capfd.readouterr().err


def test_network_is_identified_by_content_not_file_name(dlib_networks):
    fingerprint = dlib_networks.fingerprint
    assert get_network_name(EMBEDDER.sha256) == "SFace"
    assert get_network_name(fingerprint) == f"network {fingerprint[:12]}"


def test_crop_and_embedding_match_opencv_reference(networks, portraits):
    reference = cv2.FaceRecognizerSF.create(str(networks.directory / EMBEDDER.file_name), "")
    pixels = np.uint8(np.asarray(portraits[0]) * [1, 0.8, 0.6])  # Tinted, to test channel order.
    row = networks.detect(pixels)[0]
    crop = align_face(pixels, row[4:14].astype(float).view(complex))
    expected_crop = reference.alignCrop(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), row)
    assert np.abs(crop.astype(int) - expected_crop[..., ::-1]).mean() < 0.5

    expected = reference.feature(expected_crop).copy()
    expected += reference.feature(cv2.flip(expected_crop, 1))
    embedding = networks.embed([expected_crop[..., ::-1]])
    np.testing.assert_allclose(embedding, expected / np.linalg.norm(expected), atol=1e-5)


def test_concurrent_results_equal_serial_results(networks, portraits):
    def compute_embedding(image):
        return extract_faces(image, networks).faces[0].embedding

    images = [image.resize((120 + 30 * index,) * 2) for index, image in enumerate(portraits)]
    with ThreadPoolExecutor(6) as pool:
        actual = list(pool.map(compute_embedding, images))
    np.testing.assert_allclose(actual, [compute_embedding(image) for image in images], atol=1e-5)


def test_pickled_copy_includes_the_model_files(models_directory, tmp_path, portraits):
    original = Networks(shutil.copytree(models_directory, tmp_path / "models"))
    fingerprint, serialized = original.fingerprint, pickle.dumps(original)
    shutil.rmtree(tmp_path / "models")
    copy = pickle.loads(serialized)
    assert copy.fingerprint == fingerprint
    assert len(extract_faces(portraits[0], copy).faces) == 1


def test_cohort_identities_are_distinct(networks):
    cosines = networks.cohort_embeddings @ networks.cohort_embeddings.T
    assert len(cosines) == 37
    assert np.triu(cosines, 1).max() < 0.96
