"""The same real faces through `Gallery` and `FaceClassifier`."""

import numpy as np
from PIL import Image

from sparseface import FaceClassifier, Gallery
from tests.support.degradations import occlude_faces


def test_gallery_and_estimator_agree_on_occluded_faces_and_impostors(shared_directory, tmp_path):
    def read_faces(person, image_numbers):
        return [
            np.array(Image.open(shared_directory / f"data/orl/s{person}/{n}.pgm"))
            for n in image_numbers
        ]

    enrolled = {f"s{person}": read_faces(person, range(1, 6)) for person in range(1, 9)}
    clean_faces = [face for person in range(1, 17) for face in read_faces(person, [6])]
    probes = [*clean_faces, *occlude_faces(clean_faces, 0.4, np.random.default_rng(0))]

    gallery = Gallery(tmp_path / "orl.gallery", aligned=True)
    gallery.enroll_people(enrolled)
    answers = gallery.identify_each(probes)
    model = FaceClassifier(false_accept_rate=0.01)
    model.fit(np.concatenate(list(enrolled.values())), np.repeat(list(enrolled), 5))

    assert [answer.name or "unknown" for answer in answers] == model.predict(probes).tolist()
    assert [answer.candidates[0].name for answer in answers[16:24]] == list(enrolled)
    assert sum(answer.name is not None for answer in answers[8:16] + answers[24:]) <= 1
