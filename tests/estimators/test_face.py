import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import estimator_checks_generator

from sparseface import CRC, FaceClassifier, predict_sets, set_scorer
from sparseface.estimators.face_features import FaceFeatures
from sparseface.features.config import FeatureConfig, OcclusionConfig
from sparseface.recognition.gradient_backend import GradientBackend
from tests.support.synthetic_faces import add_noise_block, make_faces, make_labeled_faces

NAMES = np.array(["Ada", "Ben", "Cy", "Dee", "Eve"])
GALLERY, IDENTITIES = make_labeled_faces(range(5), range(4))
PROBES, PROBE_IDENTITIES = make_labeled_faces(range(5), range(10, 13))


class TabularInputMixin:
    """Enables scikit-learn's tabular checks, by reading each row as an image of height 1."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags


class RowClassifier(TabularInputMixin, FaceClassifier):
    pass


class RowFeatures(TabularInputMixin, FaceFeatures):
    pass


# These checks use blobs, or a tolerance below float32 precision. Tests below repeat them on images.
IMAGE_ONLY_CHECKS = ("classifiers_train", "order_invariance", "subset_invariance")


@pytest.mark.parametrize("estimator_type", [RowClassifier, RowFeatures])
def test_scikit_learn_estimator_checks(estimator_type, monkeypatch):
    small_backend = partial(GradientBackend, max_sample_count=16)
    small_config = FeatureConfig(max_sample_count=16)
    monkeypatch.setattr("sparseface.estimators.face.GradientBackend", small_backend)
    monkeypatch.setattr("sparseface.estimators.face_features.FEATURE_CONFIG", small_config)
    # Every table row looks occluded, and the tests below cover inpainting.
    no_inpainting = OcclusionConfig(min_occlusion_score=np.inf)
    monkeypatch.setattr("sparseface.features.encoder.OCCLUSION_CONFIG", no_inpainting)
    checks = list(estimator_checks_generator(estimator_type(image_shape=(1, -1))))
    assert len(checks) > 40
    for estimator, check in checks:
        if not check.func.__name__.endswith(IMAGE_ONLY_CHECKS):
            check(estimator)


@pytest.fixture(scope="module")
def model():
    return FaceClassifier().fit(GALLERY, NAMES[IDENTITIES])


def test_input_formats_give_equal_labels(model):
    flattened = PROBES.reshape(len(PROBES), -1)
    mixed_size_images = [
        make_faces(identity, [10], (30 + 20 * identity, 40))[0] for identity in PROBE_IDENTITIES
    ]
    for probes in (PROBES, PROBES / 255, flattened, flattened.tolist(), mixed_size_images):
        assert model.predict(probes).tolist() == NAMES[PROBE_IDENTITIES].tolist()


def test_non_square_rows_require_image_shape():
    rows = pd.DataFrame(make_labeled_faces(range(2), range(2), (28, 23))[0].reshape(4, -1))
    with pytest.raises(ValueError, match="image_shape"):
        FaceClassifier().fit(rows, [0, 0, 1, 1])
    fitted_model = FaceClassifier(image_shape=(28, 23)).fit(rows, [0, 0, 1, 1])
    assert fitted_model.n_features_in_ == 644
    assert (fitted_model.decision_function(rows) > 0).tolist() == [False, False, True, True]


def test_scores_are_independent_of_batch_and_pickling(model):
    probes = np.concatenate([PROBES[:4], add_noise_block(PROBES[4:8], 2, 9, 18)])
    batch_scores = model.decision_function(probes)
    unpickled = pickle.loads(pickle.dumps(model))
    single_scores = np.concatenate([unpickled.decision_function(face[None]) for face in probes])
    np.testing.assert_allclose(batch_scores, single_scores, atol=2e-3)
    assert (model.classes_[batch_scores.argmax(axis=1)] == model.predict(probes)).all()


def test_one_outlier_view_does_not_change_the_set_label(model):
    views = PROBES[[0, 12, 1, 13, 6, 14]]
    assert model.predict(views, groups=list("ababab")).tolist() == ["Ada", "Eve"] * 3
    assert predict_sets(model, [views[::2], views[1::2]]).tolist() == ["Ada", "Eve"]


@pytest.mark.parametrize("classifier", [None, CRC()])
def test_impostors_are_rejected_only_with_false_accept_rate(model, classifier):
    faces = make_labeled_faces([1, 70, 71], [10])[0]
    open_set_model = FaceClassifier(classifier, false_accept_rate=0.01).fit(
        GALLERY, NAMES[IDENTITIES]
    )
    assert open_set_model.predict(faces).tolist() == ["Ben", "unknown", "unknown"]
    assert set(model.predict(faces)) <= set(NAMES)


@pytest.mark.parametrize("features", ["gradients", "msrc", "tsrc", "pixels", "lbp"])
def test_every_feature_method_works_with_custom_classifier(features):
    fitted_model = FaceClassifier(CRC(), features=features).fit(GALLERY, IDENTITIES)
    assert fitted_model.score(PROBES, PROBE_IDENTITIES) > 0.9


def test_pipeline_features_are_robust_to_occlusion():
    pipeline = make_pipeline(FaceFeatures(), LinearSVC()).fit(GALLERY, IDENTITIES)
    occluded = add_noise_block(PROBES, 8, 3, 20)
    assert pipeline.score(occluded, PROBE_IDENTITIES) > 0.9
    rows = pipeline[0].transform(occluded)
    np.testing.assert_allclose(rows[3:4], pipeline[0].transform(occluded[3:4]), atol=1e-3)
    assert len(pipeline[0].get_feature_names_out()) == rows.shape[1]


def test_grid_search_scores_probe_sets():
    grid = {"features": ["gradients", "pixels"]}
    search = GridSearchCV(FaceClassifier(), grid, scoring=set_scorer(2), cv=2, refit=False)
    assert search.fit(GALLERY, IDENTITIES).cv_results_["mean_test_score"][0] == 1


@pytest.mark.parametrize(
    ("options", "faces", "message"),
    [
        ({}, np.zeros((20, 8, 8, 3)), "grayscale faces"),
        ({}, GALLERY[:3], "3 faces but y has 20 labels"),
        ({"n_jobs": 1.5}, GALLERY, "n_jobs"),
        ({"features": "gabor"}, GALLERY, "must be one of"),
        ({"false_accept_rate": 1e-9}, GALLERY, "below this gallery's minimum"),
        ({"false_accept_rate": 0.1, "outlier_label": 0}, GALLERY, "also a class"),
    ],
)
def test_invalid_fit_raises_and_leaves_model_unfitted(options, faces, message):
    unfitted_model = FaceClassifier(**options)
    with pytest.raises(ValueError, match=message):
        unfitted_model.fit(faces, IDENTITIES)
    with pytest.raises(NotFittedError):
        unfitted_model.predict(PROBES)


def test_probe_sets_accept_mixed_image_sizes(model):
    faces = [
        make_faces(identity, [10 + n % 3], (40 + n, 36))[0]
        for n, identity in enumerate(PROBE_IDENTITIES)
    ]
    assert predict_sets(model, [faces[:3], PROBES[3:6]]).tolist() == ["Ada", "Ben"]
    assert predict_sets(model, [faces[:1], faces[3:4]]).tolist() == ["Ada", "Ben"]
    assert set_scorer(2)(model, faces, NAMES[PROBE_IDENTITIES]) == 1


def test_single_image_is_not_read_as_flattened_faces(model):
    face = make_faces(0, [10], (64, 64))[0]
    with pytest.raises(ValueError, match="in a list"):
        model.predict(face)
    with pytest.raises(ValueError, match="color"):
        model.predict(np.dstack([face] * 3))


@pytest.mark.parametrize(
    "classifier", [RidgeClassifier(), make_pipeline(CRC()), GridSearchCV(CRC(), {}, cv=2)]
)
def test_decision_function_fuses_sets_for_any_classifier(classifier):
    fitted_model = FaceClassifier(classifier, features="pixels").fit(GALLERY, IDENTITIES)
    scores = fitted_model.decision_function(PROBES[::-1], groups=PROBE_IDENTITIES[::-1])
    assert scores.argmax(axis=1).tolist() == PROBE_IDENTITIES[::-1].tolist()
    assert len(np.unique(scores, axis=0)) == 5


def test_score_counts_each_probe_set_once(model):
    groups = np.array([0, 0, 0, 1])
    assert model.score(PROBES[:4], NAMES[[0, 0, 0, 4]], groups) == 0.5
    assert model.score(PROBES[:4], NAMES[[0, 0, 0, 4]]) == 0.75
