"""The condition dictionaries, under a real network and degradations that they do not use."""

import numpy as np
import pytest

from sparseface.recognition.embedding_backend import EmbeddingBackend
from sparseface.recognition.embedding_descriptors import Condition
from sparseface.vision.extraction import extract_faces
from tests.support.degradations import DEGRADATIONS, add_surgical_mask
from tests.support.scenes import load_portrait

IDENTITY_COUNT = 10


@pytest.fixture(scope="module")
def crops(networks):
    """Two crops of each identity, tinted like skin."""
    portraits = [
        load_portrait(index, sample) for index in range(IDENTITY_COUNT) for sample in (1, 2)
    ]
    faces = [extract_faces(portrait, networks, embed=False).faces[0] for portrait in portraits]
    tinted = np.array([face.crop for face in faces]) * [1.0, 0.8, 0.7]
    return tinted.astype(np.uint8).reshape(IDENTITY_COUNT, 2, 112, 112, 3)


@pytest.fixture(scope="module")
def backend(networks):
    return EmbeddingBackend.from_networks(networks)


@pytest.fixture(scope="module")
def recognizer(backend, networks, crops):
    return backend.fit_recognizer(
        backend.extract_descriptors(crops[:, 0], networks), range(IDENTITY_COUNT)
    )


def describe_probes(backend, networks, crops, degrade_crop):
    rng = np.random.default_rng(0)
    crops = [degrade_crop(crop, rng) for crop in crops]
    return backend.build_probe_descriptors(networks.embed(crops), crops, networks)


@pytest.mark.parametrize(
    ("degrade_crop", "expected"),
    [
        (lambda crop, rng: crop, Condition.CLEAN),
        (DEGRADATIONS["noisy"], Condition.CLEAN),
        (DEGRADATIONS["mask"], Condition.MASK),
        (DEGRADATIONS["sunglasses"], Condition.SUNGLASSES),
        (DEGRADATIONS["20 pixels"], Condition.LOW_RESOLUTION),
    ],
)
def test_probe_quality_selects_the_dictionary(
    backend, networks, crops, recognizer, degrade_crop, expected
):
    probes = describe_probes(backend, networks, crops[:, 1], degrade_crop)
    conditions = recognizer.scorer.compare_views(probes, np.arange(len(probes) + 1)).conditions
    assert np.mean(conditions == expected) >= 0.8


def test_masked_probes_are_ranked_first(backend, networks, crops, recognizer):
    probes = describe_probes(backend, networks, crops[:, 1], add_surgical_mask)
    rank1 = [decision.candidates[0].person for decision in recognizer.identify_probes(probes)]
    assert np.mean(np.equal(rank1, range(IDENTITY_COUNT))) >= 0.9


@pytest.mark.parametrize("degradation", ["dark", "mask and sunglasses", "blur"])
def test_shared_degradation_does_not_name_impostors(backend, networks, crops, degradation):
    probes = describe_probes(backend, networks, crops[:, 1], DEGRADATIONS[degradation])
    recognizer = backend.fit_recognizer(probes[:1], [0])
    assert recognizer.find_matches(probes[1:]).sum() <= 1


def test_added_conditions_equal_extracted_ones(backend, networks, crops):
    probes = describe_probes(backend, networks, crops[0], lambda crop, rng: crop)
    expected = backend.extract_descriptors(crops[0], networks)
    np.testing.assert_array_equal(backend.add_conditions(probes, crops[0], networks), expected)
    assert expected.shape[1] > probes.shape[1]
