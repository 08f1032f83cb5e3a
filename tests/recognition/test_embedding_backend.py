import numpy as np
import pytest

from sparseface.errors import InputError
from sparseface.recognition.decision import Status
from sparseface.recognition.embedding_calibration import SFACE_COSINE_THRESHOLD
from sparseface.recognition.embedding_descriptors import Condition
from sparseface.vision.models import EMBEDDER
from tests.support.synthetic_embeddings import SyntheticNetwork


@pytest.fixture(params=[0.05, 0.85], ids=["isotropic", "concentrated"])
def network(request):
    """Real networks differ this much, so no fixed threshold passes under both."""
    return SyntheticNetwork(request.param)


def predict_identities(recognizer, probes):
    offsets = np.arange(len(probes) + 1) * probes.shape[1]
    decisions = recognizer.identify_probes(np.concatenate(probes), offsets)
    return [decision.person for decision in decisions]


def measure_fpir(recognizer, impostors):
    return recognizer.find_matches(np.concatenate(impostors)).any(axis=1).mean()


@pytest.mark.parametrize(("identity_count", "image_count"), [(1, 1), (3, 1), (3, 3), (60, 3)])
def test_mates_are_named_and_impostors_are_rejected(network, identity_count, image_count):
    descriptors = network.draw_descriptors(identity_count, image_count + 3)
    recognizer = network.fit_recognizer(descriptors[:, :image_count])
    predictions = predict_identities(recognizer, descriptors[:, image_count:])
    assert predictions == list(range(identity_count))
    for view_count in 1, 3:
        impostors = network.draw_descriptors(200, view_count)
        assert predict_identities(recognizer, impostors).count(None) >= 194


def test_large_gallery_is_no_more_cautious_than_necessary(network):
    recognizer = network.fit_recognizer(network.draw_descriptors(300, 2))
    assert 0.004 < measure_fpir(recognizer, network.draw_descriptors(5000, 1)) < 0.016


@pytest.mark.parametrize("embedding_size", [32, 512])
def test_embeddings_may_have_any_size(embedding_size):
    network = SyntheticNetwork(0.05, embedding_size=embedding_size)
    descriptors = network.draw_descriptors(5, 6)
    recognizer = network.fit_recognizer(descriptors[:, :3])
    assert predict_identities(recognizer, descriptors[:, 3:]) == list(range(5))


def test_published_threshold_is_a_prior_of_sface_only():
    def compute_cosine_threshold(fingerprint, identity_count):
        network = SyntheticNetwork(0.0, fingerprint=fingerprint)
        recognizer = network.fit_recognizer(network.draw_descriptors(identity_count, 2))
        return np.tanh(recognizer.calibration.compute_threshold(0.01))

    assert compute_cosine_threshold("other", 1) < 0.3
    assert compute_cosine_threshold(EMBEDDER.sha256, 1) >= SFACE_COSINE_THRESHOLD
    expected = compute_cosine_threshold("other", 300)
    assert compute_cosine_threshold(EMBEDDER.sha256, 300) == pytest.approx(expected, abs=0.03)


def test_dissimilar_small_gallery_does_not_lower_threshold():
    network = SyntheticNetwork(0.85)
    descriptors = network.describe_faces(1.5 * network.draw_faces(3, 3))
    single, triple = (network.fit_recognizer(descriptors[:count]).calibration for count in (1, 3))
    assert triple.compute_threshold(0.01) > single.compute_threshold(0.01)


@pytest.mark.parametrize(("degraded_count", "clean_count"), [(1, 0), (1, 9), (10, 90), (30, 0)])
def test_fpir_holds_when_templates_are_degraded(network, degraded_count, clean_count):
    degraded = network.draw_descriptors(degraded_count, 3, "darkness")
    recognizer = network.fit_recognizer([*degraded, *network.draw_descriptors(clean_count, 3)])
    assert measure_fpir(recognizer, network.draw_descriptors(1000, 1, "darkness")) <= 0.02


def test_wrongly_graded_view_keeps_its_clean_similarity(network):
    descriptors = network.draw_descriptors(5, 4)
    scorer, views = network.fit_recognizer(descriptors[:, :3]).scorer, descriptors[:, 3]
    expected = scorer.compare_views(views, None).similarities.diagonal()
    views[:, 2] = 1.25  # Eye darkness that just selects the sunglasses dictionary.
    comparison = scorer.compare_views(views, None)
    assert (comparison.conditions == Condition.SUNGLASSES).all()
    view_biases = scorer.space.estimate_view_biases(scorer.space.measure_severities(views))
    assert (comparison.similarities.diagonal() >= expected - view_biases - 0.01).all()


def test_degraded_gallery_does_not_accept_clean_impostors(network):
    recognizer = network.fit_recognizer(network.draw_descriptors(30, 3, "darkness"))
    assert measure_fpir(recognizer, network.draw_descriptors(1000, 1)) <= 0.02


@pytest.mark.parametrize("group_size", [100, 400])
def test_fpir_holds_for_a_similar_group_that_is_enrolled_last(group_size):
    network = SyntheticNetwork(0.05)
    shared = 0.45 * network.draw_directions(1)

    def draw_group(identity_count, image_count):
        return network.describe_faces(network.draw_faces(identity_count, image_count) + shared)

    first_group = network.draw_descriptors(800 - group_size, 3)
    recognizer = network.fit_recognizer([*first_group, *draw_group(group_size, 3)])
    assert measure_fpir(recognizer, draw_group(2000, 1)) <= 0.02


def test_code_concentrates_on_mated_faces_in_any_enrollment_order(network):
    descriptors, order = network.draw_descriptors(12, 5), network.rng.permutation(36)
    identities = np.repeat(range(12), 3)[order]
    faces = np.concatenate(descriptors[:, :3])[order]
    decision = network.backend.fit_recognizer(faces, identities).identify_probe(descriptors[7, 3:])
    is_mated = identities[decision.faces] == 7
    assert decision.weights[:, is_mated].sum() > 0.85 * np.abs(decision.weights).sum()


def test_view_of_other_identity_is_excluded(network):
    descriptors = network.draw_descriptors(30, 5)
    views = np.vstack([descriptors[20, 3], descriptors[5, 3:]])
    decision = network.fit_recognizer(descriptors[:, :3]).identify_probe(views)
    assert (decision.status, decision.person) == (Status.NAMED, 5)
    expected = [(False, 20), (True, 5), (True, 5)]
    assert [(view.used, view.person) for view in decision.views] == expected


def test_template_of_mixed_identities_does_not_attract_impostors(network):
    descriptors, mixture = network.draw_descriptors(5, 4), network.draw_descriptors(200, 1)[:, 0]
    recognizer = network.fit_recognizer([mixture, *descriptors[:, :3]])
    assert predict_identities(recognizer, network.draw_descriptors(200, 1)).count(0) <= 2
    assert predict_identities(recognizer, descriptors[:, 3:]) == [1, 2, 3, 4, 5]


def test_stored_recognizer_gives_equal_candidates(network):
    descriptors = network.draw_descriptors(6, 4)
    recognizer, views = network.fit_recognizer(descriptors[:, :2]), descriptors[2, 2:]
    arrays = {name: array.copy() for name, array in recognizer.to_arrays().items()}
    restored = network.backend.load_recognizer(arrays)
    assert restored.identify_probe(views).candidates == recognizer.identify_probe(views).candidates


def test_probe_descriptors_can_be_enrolled_beside_full_ones(network):
    descriptors = network.draw_descriptors(4, 4)
    probes = descriptors[..., : -2 * network.embedding_size]
    faces = network.backend.concatenate_descriptors([*descriptors[:2, :2], *probes[2:, :2]])
    recognizer = network.backend.fit_recognizer(faces, np.arange(4).repeat(2))
    assert predict_identities(recognizer, probes[:, 2:]) == [0, 1, 2, 3]


def test_large_gallery_is_searched_completely():
    network = SyntheticNetwork(0.05)
    descriptors = network.draw_descriptors(4000, 3)
    recognizer = network.fit_recognizer(descriptors[:, :1])
    assert predict_identities(recognizer, descriptors[-3:, 1:]) == [3997, 3998, 3999]


def estimate_pair_rates(network, degradation=None):
    backend, descriptors = network.backend, network.draw_descriptors(200, 4, degradation)
    vectors = backend.compute_vectors(np.concatenate(descriptors)).reshape(200, 4, -1)
    rates = backend.estimate_false_match_rate(vectors[:, 0], vectors[:, 1:].mean(axis=1))
    return np.diag(rates), rates[~np.eye(200, dtype=bool)]


def test_false_match_rate_estimate_holds(network):
    mated_rates, impostor_rates = estimate_pair_rates(network)
    assert mated_rates.max() < 0.002
    assert 0.002 < np.mean(impostor_rates < 0.05) < 0.12
    assert np.mean(estimate_pair_rates(network, "darkness")[1] < 0.05) < 0.05


def test_verification_agrees_with_the_false_match_rate(network):
    backend, descriptors = network.backend, network.draw_descriptors(2, 2)
    score, threshold = backend.verify_descriptors(descriptors[0, :1], descriptors[0, 1:], 0.001)
    assert score > threshold
    first, second = descriptors
    means = (backend.compute_vectors(views).mean(0, keepdims=True) for views in (first, second))
    rate = backend.estimate_false_match_rate(*means).item()
    score, threshold = backend.verify_descriptors(first, second, rate)
    assert rate > 0.001
    assert score == pytest.approx(threshold, abs=1e-3)


@pytest.mark.parametrize("views", [np.ones((1, 64)), np.zeros((1, 260)), np.full((1, 260), np.nan)])
def test_invalid_embedding_is_refused(views):
    network = SyntheticNetwork(0.05)
    with pytest.raises(InputError, match="mbedding"):
        network.fit_recognizer(network.draw_descriptors(2, 1)).identify_probe(views)
