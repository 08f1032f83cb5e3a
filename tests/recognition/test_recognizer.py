"""The pipeline's contract, under both feature backends."""

import numpy as np
import pytest

from sparseface.coding.methods import METHOD_NAMES
from sparseface.errors import InputError
from sparseface.recognition.gradient_backend import GradientBackend, extract_thumbnails
from tests.support.synthetic_embeddings import SyntheticNetwork
from tests.support.synthetic_faces import make_labeled_faces

IDENTITY_COUNT = 8
LABELS = np.arange(IDENTITY_COUNT).repeat(3)


@pytest.fixture(scope="module", params=["embeddings", "gradients"])
def dataset(request):
    """A backend, and descriptors of shape (IDENTITY_COUNT + 1, 6, descriptor_size)."""
    if request.param == "embeddings":
        network = SyntheticNetwork(0.05)
        return network.backend, network.draw_descriptors(IDENTITY_COUNT + 1, 6)
    faces, _ = make_labeled_faces(range(IDENTITY_COUNT + 1), range(6))
    return GradientBackend(), extract_thumbnails(faces).reshape(IDENTITY_COUNT + 1, 6, -1)


@pytest.fixture(scope="module")
def recognizer(dataset):
    backend, descriptors = dataset
    return backend.fit_recognizer(np.concatenate(descriptors[:-1, :3]), LABELS)


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_every_method_names_the_probe_and_reports_its_gap(dataset, recognizer, method):
    decision = recognizer.identify_probe(dataset[1][5, 3:], method=method)
    assert decision.person == 5
    if method in ("msrc", "tsrc", "src", "jsrc"):
        assert LABELS[decision.faces[0]] == 5
        assert 0 <= decision.duality_gap <= 1e-3
    else:
        assert decision.duality_gap is None


def test_unknown_method_is_refused(dataset, recognizer):
    with pytest.raises(InputError, match="method"):
        recognizer.identify_probe(dataset[1][5, 3:], method="svm")


def test_score_includes_the_coefficient_sum(dataset, recognizer):
    decision = recognizer.identify_probe(dataset[1][2, 3:4])
    best, scorer = decision.candidates[0], recognizer.scorer
    coefficient_sum = decision.weights[0, LABELS[decision.faces] == 2].sum()
    assert coefficient_sum > 0.3
    offsets = scorer.compare_views(dataset[1][2, 3:4], np.array([0, 1])).ranking_offsets
    offset = 0 if offsets is None else offsets[0, 2]
    expected = -np.log(best.residual) + offset + scorer.code_weight * min(coefficient_sum, 1)
    assert best.score == pytest.approx(expected, abs=1e-4)


def test_enrolled_image_is_named_even_if_unlike_its_template(dataset):
    backend, descriptors = dataset
    outlier = descriptors[-1, :1]
    faces = np.concatenate([*descriptors[:-1], *descriptors[3:4].repeat(5, axis=0), outlier])
    labels = np.append(np.arange(IDENTITY_COUNT).repeat(6), [3] * 31)
    assert backend.fit_recognizer(faces, labels).identify_probe(outlier).person == 3


def test_threshold_is_independent_of_enrollment_order(dataset, recognizer):
    backend, descriptors = dataset
    reversed_faces = np.concatenate(descriptors[:-1, :3])[::-1]
    reordered = backend.fit_recognizer(reversed_faces, LABELS)
    expected = recognizer.calibration.compute_threshold(0.01)
    assert reordered.calibration.compute_threshold(0.01) == pytest.approx(expected, abs=1e-4)
