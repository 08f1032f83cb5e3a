import pytest
from PIL import Image

from sparseface.errors import InputError
from sparseface.experiments import LoadOptions, load_dataset
from tests.experiments.datasets import write_image_directory
from tests.support.scenes import load_portrait


def test_each_subdirectory_is_a_class(tmp_path):
    write_image_directory(tmp_path, ["Bo", "Ada"], images_per_identity=3)
    (tmp_path / "Ada" / "notes.txt").write_text("not an image")
    dataset = load_dataset(tmp_path)
    assert dataset.classes == ("Ada", "Bo")
    assert dataset.samples.shape == (6, 12, 12)
    assert dataset.ids[-1] == "Bo/2.png"


def test_images_are_resized_to_a_common_size(tmp_path):
    write_image_directory(tmp_path, ["Ada", "Bo"])
    Image.new("RGB", (300, 400)).save(tmp_path / "Ada" / "0.png")
    assert load_dataset(tmp_path).samples.shape[1:] == (64, 48)
    assert load_dataset(tmp_path, LoadOptions(size=(8, 6))).samples.shape[1:] == (8, 6)


def test_corrupt_image_error_names_file(tmp_path):
    write_image_directory(tmp_path, ["Ada", "Bo"])
    (tmp_path / "Bo" / "2.png").write_bytes(b"broken")
    with pytest.raises(InputError, match=r"2\.png"):
        load_dataset(tmp_path)


def test_directory_without_subdirectories_is_rejected(tmp_path):
    write_image_directory(tmp_path, ["Ada"])
    with pytest.raises(InputError, match="one subdirectory per person"):
        load_dataset(tmp_path / "Ada")


def test_photos_are_loaded_as_embeddings(tmp_path, models_directory, monkeypatch):
    monkeypatch.setenv("SPARSEFACE_MODELS", str(models_directory))
    for identity, name in enumerate(["Ada", "Bo"]):
        (tmp_path / name).mkdir()
        for sample in range(2):
            load_portrait(identity, sample).save(tmp_path / name / f"{sample}.png")
    Image.new("RGB", (99, 99)).save(tmp_path / "Ada" / "wall.png")
    dataset = load_dataset(tmp_path, LoadOptions(photos=True))
    assert dataset.samples.shape == (4, 128)
    assert "wall.png" in dataset.notes[0]
