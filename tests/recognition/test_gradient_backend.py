import tracemalloc

import numpy as np
import pytest
from scipy import ndimage

from sparseface.errors import InputError
from sparseface.recognition.decision import Status
from sparseface.recognition.gradient_backend import GradientBackend, extract_thumbnails
from tests.support.degradations import DEGRADATIONS
from tests.support.synthetic_faces import add_noise_block, make_faces, make_labeled_faces


def enroll_identities(identities, image_indices):
    faces, labels = make_labeled_faces(identities, image_indices)
    return GradientBackend().fit_recognizer(extract_thumbnails(faces), labels)


def identify_faces(recognizer, faces, fpir=0.01):
    return recognizer.identify_probes(extract_thumbnails(faces), None, fpir)


def get_identities(decisions):
    return [decision.person for decision in decisions]


@pytest.fixture(scope="module")
def recognizer():
    return enroll_identities(range(10), range(4))


@pytest.fixture(scope="module")
def impostors():
    return make_labeled_faces(range(100, 250), [0])[0]


@pytest.mark.parametrize("shape", [(32, 32), (112, 92)])
def test_identities_are_named_at_any_image_size(recognizer, shape):
    faces, identities = make_labeled_faces(range(10), [9], shape)
    assert get_identities(identify_faces(recognizer, faces)) == identities.tolist()


def test_impostor_confidence_is_calibrated(recognizer, impostors):
    decisions = identify_faces(recognizer, impostors)
    confidence = np.array([decision.confidence for decision in decisions])
    for fpir in (0.01, 0.1, 0.3):
        assert np.mean(confidence >= 1 - fpir) <= fpir + 2 * np.sqrt(fpir / len(impostors))
    assert np.mean(confidence >= 0.5) > 0.1
    assert all(
        decision.confidence >= 0.99 for decision in decisions if decision.status is Status.NAMED
    )


@pytest.mark.parametrize(("identity_count", "image_count"), [(1, 1), (1, 4), (2, 1), (2, 4)])
def test_smallest_galleries_accept_mates_and_reject_impostors(
    identity_count, image_count, impostors
):
    small_recognizer = enroll_identities(range(identity_count), range(image_count))
    faces, identities = make_labeled_faces(range(identity_count), range(10, 15))
    assert (
        np.mean(np.equal(get_identities(identify_faces(small_recognizer, faces)), identities))
        >= 0.6
    )
    assert (
        sum(
            identity is not None
            for identity in get_identities(identify_faces(small_recognizer, impostors[:60]))
        )
        <= 2
    )


def test_occlusion_is_localized_and_rank1_is_unchanged(recognizer):
    faces, identities = make_labeled_faces(range(10), [9])
    decisions = identify_faces(recognizer, add_noise_block(faces, 8, 3, 20))
    assert [decision.candidates[0].person for decision in decisions] == identities.tolist()
    mean_occlusion = np.mean([decision.occlusion[0] for decision in decisions], axis=0)
    assert mean_occlusion[4:10, 2:8].min() > 0.8
    assert mean_occlusion[:2].max() < 0.1
    assert np.mean([decision.occlusion for decision in identify_faces(recognizer, faces)]) < 0.03


def test_occluded_impostors_are_rejected(recognizer, impostors):
    predictions = get_identities(
        identify_faces(recognizer, add_noise_block(impostors[:60], 8, 3, 20))
    )
    assert sum(identity is not None for identity in predictions) <= 1


def add_checkered_mask(face, rng):
    rows, columns = np.indices(face.shape)
    return np.where(rows > len(face) / 2, 60 + 140 * ((rows // 6 + columns // 6) % 2), face)


@pytest.mark.parametrize("degraded_count", [1, 6])
@pytest.mark.parametrize(
    "degrade", [*map(DEGRADATIONS.get, ["dark", "mask and sunglasses", "blur"]), add_checkered_mask]
)
def test_impostors_that_share_a_degradation_are_rejected(degrade, degraded_count):
    rng = np.random.default_rng(0)
    faces, identities = make_labeled_faces(range(6), range(3), (64, 64))
    for row in np.flatnonzero(identities < degraded_count):
        faces[row] = degrade(faces[row], rng)
    recognizer = GradientBackend().fit_recognizer(extract_thumbnails(faces), identities)
    clean_impostors = make_labeled_faces(range(100, 130), [0], (64, 64))[0]
    decisions = identify_faces(recognizer, [degrade(face, rng) for face in clean_impostors])
    assert sum(decision.person is not None for decision in decisions) <= 1
    assert get_identities(identify_faces(recognizer, faces[::3])) == list(range(6))


def test_view_whose_upper_half_is_inpainted_is_not_named(recognizer):
    faces, identities = make_labeled_faces(range(10), [0])
    faces[:, :16] = np.random.default_rng(0).integers(256, size=(10, 16, 32))
    decisions = identify_faces(recognizer, faces)
    assert [decision.candidates[0].person for decision in decisions] == identities.tolist()
    assert get_identities(decisions) == [None] * 10


def test_enrolled_image_with_a_small_mark_is_named():
    faces, identities = make_labeled_faces(range(4), [0])
    recognizer = GradientBackend().fit_recognizer(extract_thumbnails(faces), identities)
    decisions = identify_faces(recognizer, add_noise_block(faces, 26, 2, 4))
    assert get_identities(decisions) == identities.tolist()


def test_fit_is_independent_of_enrollment_order():
    faces, identities = make_labeled_faces(range(9), range(2))
    backend, rows = GradientBackend(max_sample_count=12), extract_thumbnails(faces)
    forward = backend.fit_recognizer(rows, identities)
    backward = backend.fit_recognizer(rows[::-1], identities)
    np.testing.assert_array_equal(forward.scorer.sample.rows, 17 - backward.scorer.sample.rows)
    assert forward.calibration.compute_threshold(0.01) == pytest.approx(
        backward.calibration.compute_threshold(0.01)
    )


def test_blurred_and_constant_views_are_excluded(recognizer):
    sharp_face, second_face = make_faces(3, [8, 9])
    views = [sharp_face, ndimage.gaussian_filter(second_face, 2), np.zeros((32, 32))]
    decision = recognizer.identify_probe(extract_thumbnails(views))
    assert decision.person == 3
    assert [view.used for view in decision.views] == [True, False, False]


def test_code_concentrates_on_mated_faces(recognizer):
    decision = recognizer.identify_probe(extract_thumbnails(make_faces(6, [8, 9])))
    is_mated = decision.faces // 4 == 6
    assert is_mated[0]
    assert decision.weights[:, is_mated].sum() > 0.9 * np.abs(decision.weights).sum()


def test_duplicate_identity_is_ambiguous():
    faces = np.concatenate([make_labeled_faces(range(6), range(3))[0], make_faces(0, range(3, 6))])
    recognizer = GradientBackend().fit_recognizer(extract_thumbnails(faces), np.arange(7).repeat(3))
    decision = recognizer.identify_probe(extract_thumbnails(make_faces(0, [8, 9, 10])))
    assert decision.status is Status.AMBIGUOUS
    assert {decision.person for decision in decision.candidates[:2]} == {0, 6}


def test_ranking_is_unbiased_by_image_count():
    minority_faces, labels = make_labeled_faces(range(1, 4), range(3))
    faces = np.concatenate([make_faces(0, range(200)), minority_faces])
    recognizer = GradientBackend().fit_recognizer(
        extract_thumbnails(faces), np.append([0] * 200, labels)
    )
    probes, identities = make_labeled_faces(range(4), range(300, 305))
    assert get_identities(identify_faces(recognizer, probes)) == identities.tolist()


def test_stored_recognizer_gives_equal_candidates(recognizer):
    faces = add_noise_block(make_labeled_faces([1, 100], [9])[0], 0, 0, 14)
    loaded = GradientBackend().load_recognizer(recognizer.to_arrays())
    assert [decision.candidates for decision in identify_faces(loaded, faces)] == [
        decision.candidates for decision in identify_faces(recognizer, faces)
    ]


def test_incremental_fit_reuses_encoder_and_equals_full_fit():
    backend = GradientBackend(max_sample_count=12)
    faces, identities = make_labeled_faces(range(7), range(3))
    rows = extract_thumbnails(faces)
    # The identity that is added last must be outside the sample.
    sampled_rows = backend.fit_recognizer(rows, identities).scorer.sample.rows
    order = np.argsort(~np.isin(np.arange(21), sampled_rows), kind="stable")
    rows, identities = rows[order], np.arange(7).repeat(3)
    previous = backend.fit_recognizer(rows[:18], identities[:18])
    extended = backend.fit_recognizer(rows, identities, previous)
    expected = backend.fit_recognizer(rows, identities).to_arrays()
    assert extended.scorer.encoder is previous.scorer.encoder
    for key, array in extended.to_arrays().items():
        np.testing.assert_allclose(array, expected[key], atol=1 if "values" in key else 1e-2)


def test_unsupported_false_accept_rate_is_refused(recognizer):
    with pytest.raises(InputError, match=r"below this gallery's minimum.*0\.001"):
        identify_faces(recognizer, make_faces(0, [9]), fpir=1e-5)


def test_large_probe_set_uses_bounded_memory(recognizer):
    views = extract_thumbnails(make_faces(3, range(10, 14)))
    recognizer.identify_probe(views)
    tracemalloc.start()
    decision = recognizer.identify_probe(np.tile(views, (128, 1)))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (decision.person, len(decision.views)) == (3, 512)
    assert peak_bytes < 100 * 2**20
