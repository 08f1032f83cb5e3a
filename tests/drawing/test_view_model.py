import io

import numpy as np
from PIL import Image

from sparseface.drawing.view_model import MAX_VIEWS, MIN_WEIGHT, build_view_model
from sparseface.gallery import Upload
from tests.support.orl_faces import get_image_paths


def test_displayed_values_equal_explanation_values(gallery):
    answer = gallery.identify(
        get_image_paths("Ada", 5, 6, 7) + get_image_paths("Ben", 5), explain=True
    )
    explanation, model = answer.explanation, build_view_model(answer)
    assert (model.title, model.summary[:18]) == ("Ada", "From 3 of 4 views:")
    assert [card.used for card in model.panels.views.items] == [True, True, True, False]
    bars = [(bar.name, bar.residual, bar.is_accepted) for bar in model.panels.residuals.items]
    assert bars == [(item.name, item.residual, item.name == "Ada") for item in answer.candidates]
    rows_by_id = {row.face_id: row for row in model.panels.code.items if row.face_id}
    for face_id, weights in zip(explanation.face_ids, explanation.coefficients, strict=True):
        if np.abs(weights).max() >= MIN_WEIGHT:
            row = rows_by_id.pop(face_id)
            assert (row.name, row.weights) == (gallery.face(face_id).name, tuple(weights))
    assert not rows_by_id


def test_only_occluded_region_is_tinted(gallery):
    face = np.array(Image.open(*get_image_paths("Ada", 5)))
    face[76:] = 20
    (card,) = build_view_model(gallery.identify(face, explain=True)).panels.views.items
    red, green, _ = np.asarray(Image.open(io.BytesIO(card.image)), int).transpose(2, 0, 1)
    assert (red - green)[85:].mean() > 40 > 5 > (red - green)[:50].mean()


def test_excluded_view_survives_truncation(gallery):
    answer = gallery.identify(
        get_image_paths("Ada", 5, 6, 7) * 5 + get_image_paths("Ben", 5), explain=True
    )
    views = build_view_model(answer).panels.views
    assert (len(views.items), views.items[-1].number, views.items[-1].used) == (
        MAX_VIEWS,
        16,
        False,
    )
    assert "10 of 16" in views.caption


def test_unreadable_file_appears_in_notes(gallery):
    answer = gallery.identify(
        [*get_image_paths("Ada", 5), Upload("a/invalid.jpg", b"invalid")], explain=True
    )
    (note,) = build_view_model(answer).notes
    assert note.startswith("invalid.jpg: not an image")
