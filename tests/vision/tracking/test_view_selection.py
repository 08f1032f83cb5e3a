import numpy as np

from sparseface.reasons import Reason
from sparseface.vision.faces import Face
from sparseface.vision.tracking.config import TRACKING
from sparseface.vision.tracking.view_selection import CandidateView, select_views

BASIS = np.eye(16, dtype=np.float32)


def make_view(quality, descriptor, quality_failure=None):
    face = Face((0, 0, 1, 1), np.zeros((5, 2)), 1.0, np.zeros((1, 1, 3)), quality, quality_failure)
    return CandidateView(face, descriptor / np.linalg.norm(descriptor))


def test_novel_view_outranks_a_redundant_one():
    similar = [
        make_view(0.9 - index / 100, BASIS[0] + 0.2 * BASIS[index + 1]) for index in range(8)
    ]
    novel = make_view(0.7, BASIS[15])
    assert select_views([novel, *similar]) == [*similar[: TRACKING.max_views - 1], novel]


def test_duplicate_views_are_dropped():
    best = make_view(0.9, BASIS[0])
    assert select_views([make_view(0.8, BASIS[0]), best, make_view(0.9, BASIS[0])]) == [best]


def test_rejected_view_is_selected_only_without_a_usable_one():
    rejected = [
        make_view(0.3, BASIS[0], Reason.FACE_BLURRED),
        make_view(0.2, BASIS[1], Reason.FACE_TOO_SMALL),
    ]
    usable = make_view(0.1, BASIS[2])
    assert select_views(rejected) == rejected[:1]
    assert select_views([*rejected, usable]) == [usable]
