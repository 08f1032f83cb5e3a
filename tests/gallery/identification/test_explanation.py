import numpy as np
import pytest
from PIL import Image

from sparseface.gallery.storage.crops import decode_png
from tests.support.orl_faces import get_image_paths


def test_explanation_lists_support_faces(gallery):
    gallery.remove_faces([1])  # Face ids then differ from row indices.
    inputs = [*get_image_paths("Cy", 2), np.zeros((30, 30), np.uint8), *get_image_paths("Cy", 2)]
    answer = gallery.identify([*inputs, *get_image_paths("Ben", 3)], explain=True)
    explanation = answer.explanation
    assert [probe.view.used for probe in explanation.views] == [True, True, False]
    assert np.array_equal(explanation.views[2].crop, Image.open(get_image_paths("Ben", 3)[0]))

    support = explanation.carriers[0]
    coefficients, by_person = explanation.coefficients, explanation.by_person
    assert (support.face.name, support.face.source) == ("Cy", "2.pgm")
    assert np.array_equal(support.crop, decode_png(gallery.crop(support.face.id)))
    row_index = explanation.face_ids.index(support.face.id)
    assert support.weight == pytest.approx(coefficients[row_index, :2].mean())
    assert [explanation.people[row] for row in by_person.argmax(axis=0)] == ["Cy", "Cy", "Ben"]
    assert by_person.sum(axis=0) == pytest.approx(coefficients.sum(axis=0))
    expected_names = tuple(gallery.face(face_id).name for face_id in explanation.face_ids)
    assert explanation.face_names == expected_names
    assert (explanation.candidates, explanation.threshold) == (answer.candidates, answer.threshold)


def test_explanation_localizes_occlusion(gallery):
    face = np.array(Image.open(get_image_paths("Ada", 5)[0]))
    face[75:] = 255 * (np.indices((37, 92)).sum(axis=0) // 8 % 2)
    occlusion = gallery.identify(face, explain=True).explanation.views[0].occlusion
    row_count = len(occlusion) // 3
    assert occlusion[-row_count:].mean() > 0.5 > occlusion[:row_count].mean()
