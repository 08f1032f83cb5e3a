import numpy as np
import pytest

from sparseface.gallery.acquisition.observations import FaceObservation, FileDetections
from sparseface.gallery.acquisition.subject_selection import select_subject


def select_labels(*photos, strict):
    """Each photo is a string with a letter for each face; a capital marks the dominant face."""
    files, clusters = [], {}
    for input_index, letters in enumerate(photos):
        faces = tuple(
            FaceObservation(letter, index, (), np.empty(0), is_dominant=letter.isupper())
            for index, letter in enumerate(letters)
        )
        files.append(FileDetections(letters, faces).with_input_index(input_index))
        for face in files[-1].observations:
            clusters.setdefault(face.file.lower(), []).append(face)
    subject = select_subject(files, list(clusters.values()), strict=strict)
    return "".join(face.file for face in subject)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    ("photos", "expected"),
    [(["ab", "ac", "ad"], "aaa"), (["Ab", "Ab", "ab"], "AAa"), (["ab", "ab"], "")],
)
def test_subject_is_most_frequent_or_dominant_person(photos, expected, strict):
    assert select_labels(*photos, strict=strict) == expected


def test_only_non_strict_selection_adds_dominant_faces_of_other_clusters():
    assert select_labels("Ab", "Ac", "De", strict=False) == "AAD"
    assert select_labels("Ab", "Ac", "De", strict=True) == "AA"
