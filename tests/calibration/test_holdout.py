import numpy as np

from sparseface.calibration.holdout import sample_rows, score_impostor_folds
from sparseface.utils.hashing import hash_rows


def test_every_identity_is_held_out_once_with_all_rows():
    identities = np.tile(np.arange(7), 3)
    folds = score_impostor_folds(identities, lambda fold: fold, 4)
    for fold in folds:
        gallery = identities[fold.gallery_rows]
        assert set(gallery).isdisjoint(identities[fold.impostor_rows])
        np.testing.assert_array_equal(np.unique(gallery)[fold.gallery_identities], gallery)
    assert sorted(np.concatenate([fold.impostor_rows for fold in folds])) == list(range(21))


def test_single_identity_has_no_folds():
    assert score_impostor_folds(np.zeros(3, int), lambda fold: fold, 4) == []


def test_sample_is_bounded_and_independent_of_enrollment_order():
    rng = np.random.default_rng(0)
    identities, hashes = np.arange(100).repeat(8), hash_rows(rng.random((800, 4)))
    rows, sample_identities = sample_rows(identities, hashes, 60)
    np.testing.assert_array_equal(sample_identities, np.arange(10).repeat(6))
    assert identities[rows].min() < 50 < identities[rows].max()
    order, relabeling = rng.permutation(800), rng.permutation(100)
    shuffled_rows, _ = sample_rows(relabeling[identities[order]], hashes[order], 60)
    np.testing.assert_array_equal(order[shuffled_rows], rows)
