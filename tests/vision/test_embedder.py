import hashlib
import json
import pickle

import numpy as np
import pytest

import sparseface
from sparseface.errors import InputError, ModelError
from sparseface.vision import Embedder
from sparseface.vision.embedder import EmbedderDescription
from sparseface.vision.models import DETECTOR
from sparseface.vision.networks import Networks, get_networks
from tests.support.onnx_embedders import write_embedder
from tests.support.scenes import compose_group_photo

CROPS = np.random.default_rng(0).integers(0, 256, (2, 112, 112, 3), np.uint8)


@pytest.mark.parametrize("embedding_size", [64, 512])
def test_output_width_and_input_scaling_are_read_from_the_graph(tmp_path, embedding_size):
    raw, symmetric = (
        Networks(
            embedder=write_embedder(tmp_path / name, embedding_size, scales_input=scales_input)
        )
        for name, scales_input in (("raw.onnx", True), ("symmetric.onnx", False))
    )
    assert (raw.embedder.input_scaling, symmetric.embedder.input_scaling) == ("raw", "symmetric")
    assert raw.embed(CROPS).shape == (2, embedding_size)
    np.testing.assert_allclose(raw.embed(CROPS), symmetric.embed(CROPS), atol=1e-5)
    assert raw.fingerprint == hashlib.sha256((tmp_path / "raw.onnx").read_bytes()).hexdigest()


def test_stated_scaling_is_applied_and_changes_the_fingerprint(tmp_path):
    unit = Networks(embedder=Embedder(write_embedder(tmp_path / "unit.onnx"), "unit"))
    folded_path = write_embedder(tmp_path / "folded.onnx", input_gain=1 / 255)
    raw = Networks(embedder=Embedder(folded_path, "raw"))
    np.testing.assert_allclose(unit.embed(CROPS), raw.embed(CROPS), atol=1e-5)
    assert raw.fingerprint != Networks(embedder=folded_path).fingerprint
    with pytest.raises(InputError, match="input_scaling='imagenet' is not one of raw"):
        Embedder(folded_path, "imagenet")


def test_scaling_that_collapses_the_embeddings_is_rejected(tmp_path, models_directory):
    path = write_embedder(tmp_path / "folded.onnx", input_gain=1 / 255)
    with pytest.raises(ModelError, match=r"folded\.onnx: .*input_scaling=symmetric"):
        len(Networks(models_directory, path).cohort_embeddings)


def test_description_restores_the_embedder_and_detects_a_replaced_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    original = Networks(embedder=Embedder(write_embedder("model.onnx"), "unit"))
    description = EmbedderDescription.from_dict(json.loads(json.dumps(original.embedder.to_dict())))
    monkeypatch.chdir(tmp_path.parent)
    np.testing.assert_array_equal(
        Networks(embedder=description).embed(CROPS), original.embed(CROPS)
    )

    write_embedder(tmp_path / "model.onnx", 64)
    with pytest.raises(ModelError, match=r"model\.onnx: not the file of"):
        Networks(embedder=description).embed(CROPS)
    (tmp_path / "model.onnx").unlink()
    with pytest.raises(ModelError, match=r"model\.onnx: .*No such file"):
        Networks(embedder=description).embed(CROPS)


def test_pickled_copy_includes_the_embedder_file(tmp_path, models_directory):
    original = Networks(models_directory, write_embedder(tmp_path / "model.onnx"))
    expected, serialized = original.embed(CROPS), pickle.dumps(original)
    (tmp_path / "model.onnx").unlink()
    np.testing.assert_array_equal(pickle.loads(serialized).embed(CROPS), expected)


def test_network_of_another_kind_is_rejected(tmp_path, models_directory, capfd):
    for path in (
        write_embedder(tmp_path / "160.onnx", side=160),
        models_directory / DETECTOR.file_name,
    ):
        with pytest.raises(ModelError, match=rf"{path.name}: (cannot be run on|not an embedder)"):
            Networks(embedder=path).embed(CROPS)
    assert not capfd.readouterr().err


def test_norm_is_the_length_before_normalization(tmp_path):
    networks = Networks(embedder=Embedder(write_embedder(tmp_path / "model.onnx"), "raw"))
    embeddings, norms = networks.embed_with_norms([CROPS[0] // 2 * 2, CROPS[0] // 2])
    np.testing.assert_allclose(np.linalg.norm(embeddings, axis=1), 1, rtol=1e-5)
    assert norms[0] / norms[1] == pytest.approx(2, rel=0.02)


def test_detect_faces_needs_no_gallery(tmp_path, models_directory, monkeypatch):
    monkeypatch.setenv("SPARSEFACE_MODELS", str(models_directory))
    photo = compose_group_photo([2, 3, 4])
    faces = sparseface.detect_faces(photo)
    assert sorted(int(face.box[0] // 170) for face in faces) == [0, 1, 2]
    assert all(face.embedding_norm > 0 and face.landmarks.shape == (5, 2) for face in faces)
    assert get_networks() is get_networks()
    for embedding_size in 512, 64:  # The second replaces a file that is already loaded.
        path = write_embedder(tmp_path / "model.onnx", embedding_size)
        assert sparseface.detect_faces(photo, path)[0].embedding.shape == (embedding_size,)


def test_detector_version_covers_the_detector_file(tmp_path, networks):
    (tmp_path / DETECTOR.file_name).write_bytes(b"another detector")
    assert Networks(tmp_path).detector_version != networks.detector_version


def test_mirror_pass_is_optional(tmp_path):
    networks = Networks(embedder=write_embedder(tmp_path / "model.onnx"))
    embeddings, norms = networks.embed_with_norms([CROPS[0], CROPS[0, :, ::-1]], mirror=False)
    assert embeddings[0] @ embeddings[1] < 0.99
    mean, mean_norm = networks.embed_with_norms(CROPS[:1])
    np.testing.assert_allclose(mean[0] * mean_norm, norms @ embeddings / 2, atol=1e-4)
