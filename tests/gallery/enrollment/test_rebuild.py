"""The binding of a gallery to its features and embedder."""

import shutil
from functools import partial

import numpy as np
import pytest

from sparseface import Gallery
from sparseface.errors import ConflictError, InputError, ModelError
from sparseface.vision import Embedder
from sparseface.vision.models import EMBEDDER
from tests.support.onnx_embedders import write_embedder
from tests.support.orl_faces import get_image_paths


def test_other_embedder_is_refused_until_rebuild(photo_gallery, models_directory, tmp_path):
    other_directory = shutil.copytree(models_directory, tmp_path / "other_directory")
    with (other_directory / EMBEDDER.file_name).open("ab") as file:
        file.write(b"\x32\x01x")  # ONNX's doc_string: the same weights with another hash.
    gallery = Gallery(photo_gallery.path, models=other_directory)
    with pytest.raises(ConflictError, match="rebuild"):
        gallery.identify(get_image_paths("Ada", 5))
    with pytest.raises(ConflictError, match="rebuild"):
        gallery.enroll("Eve", get_image_paths("Eve", 1))
    gallery.rebuild()
    assert gallery.identify(get_image_paths("Ada", 5)).name == "Ada"
    with pytest.raises(ConflictError, match="rebuild"):
        photo_gallery.identify(get_image_paths("Ada", 5))


def test_rebuild_changes_features_reversibly(photo_gallery):
    faces, before = photo_gallery.faces(), photo_gallery.identify(get_image_paths("Ben", 5, 6))
    with pytest.raises(ConflictError, match="rebuild"):
        Gallery(photo_gallery.path, features="gradients")
    photo_gallery.rebuild("gradients")
    assert photo_gallery.summary()["network"] is None
    answer = photo_gallery.identify(get_image_paths("Ben", 5, 6), explain=True)
    assert answer.candidates[0].name == "Ben"
    assert answer.explanation.views[0].crop.ndim == 2
    photo_gallery.rebuild("network")
    assert photo_gallery.faces() == faces
    assert photo_gallery.identify(get_image_paths("Ben", 5, 6)) == before


def test_editing_needs_no_models(photo_gallery, tmp_path):
    gallery = Gallery(photo_gallery.path, models=tmp_path / "none")
    gallery.remove("Ada")
    assert len(gallery.people()) == 3
    with pytest.raises(ModelError, match="SPARSEFACE_MODELS"):
        gallery.identify(np.zeros((50, 50), np.uint8))


def test_aligned_gallery_cannot_use_network(gallery):
    with pytest.raises(InputError, match="whole photos"):
        gallery.rebuild("network")


def identify_best_candidate(gallery):
    return gallery.identify(get_image_paths("Ada", 1)).candidates[0].name


def test_gallery_records_its_embedder_and_follows_a_moved_file(models_directory, tmp_path):
    open_gallery = partial(Gallery, tmp_path / "g", models=models_directory)
    embedder_path = write_embedder(tmp_path / "wide.onnx", 512, input_gain=8)
    open_gallery(embedder=Embedder(embedder_path, "unit"))
    open_gallery().enroll_people({name: get_image_paths(name, 1) for name in ("Ada", "Ben")})
    assert open_gallery().summary()["network"].startswith("wide.onnx")
    assert identify_best_candidate(open_gallery()) == "Ada"
    with pytest.raises(ConflictError, match="unit input scaling, not raw"):
        open_gallery(embedder=Embedder(embedder_path, "raw"))

    moved_path = embedder_path.rename(tmp_path / "moved.onnx")
    with pytest.raises(ModelError, match=r"wide\.onnx"):
        identify_best_candidate(open_gallery())
    open_gallery(embedder=moved_path)
    assert identify_best_candidate(open_gallery()) == "Ada"

    write_embedder(moved_path, 64)
    for options in {}, {"embedder": moved_path}:
        with pytest.raises(ConflictError, match="rebuild"):
            identify_best_candidate(open_gallery(**options))


def test_rebuild_changes_embedder_for_every_open_gallery(photo_gallery, models_directory, tmp_path):
    before = photo_gallery.identify(get_image_paths("Ben", 5, 6))
    other_gallery = Gallery(photo_gallery.path, models=models_directory)
    other_gallery.rebuild(embedder=write_embedder(tmp_path / "wide.onnx", 512))
    assert identify_best_candidate(photo_gallery) == "Ada"
    photo_gallery.rebuild()
    assert photo_gallery.summary()["network"].startswith("wide.onnx")
    other_gallery.rebuild(embedder="default")
    assert photo_gallery.identify(get_image_paths("Ben", 5, 6)) == before


def test_invalid_options_create_no_file(tmp_path):
    for options, error in [
        ({"embedder": tmp_path / "missing.onnx"}, ModelError),
        ({"embedder": "a.onnx", "aligned": True}, InputError),
        ({"embedder": "a.onnx", "features": "gradients"}, InputError),
        ({"method": "svm"}, InputError),
    ]:
        with pytest.raises(error):
            Gallery(tmp_path / "g", **options)
    assert not list(tmp_path.iterdir())


def test_method_selects_the_coder(gallery):
    probes = get_image_paths("Ada", 5, 6)
    default, linear = gallery.identify(probes), Gallery(gallery.path, method="crc").identify(probes)
    assert default.name == linear.name == "Ada"
    assert default.duality_gap is not None
    assert linear.duality_gap is None
