"""A scikit-learn classifier for aligned grayscale faces."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from sparseface.calibration.open_set import apply_outlier_label, validate_false_accept_rate
from sparseface.estimators.face_features import FaceFeatures, FeatureMethod
from sparseface.estimators.face_input import BaseFaceEstimator, FaceImages, encode_identities
from sparseface.estimators.msrc import MSRC
from sparseface.estimators.scoring import compute_set_accuracy
from sparseface.estimators.sets import compute_group_scores, predict_groups
from sparseface.estimators.validation import append_outlier_label
from sparseface.recognition.decision import Decision, fuse_scores
from sparseface.recognition.gradient_backend import GradientBackend, extract_thumbnails
from sparseface.recognition.recognizer import Recognizer
from sparseface.utils.groups import RowGroups
from sparseface.utils.typing import Array, FloatArray
from sparseface.utils.validation import check_n_jobs


def _has_decision_function(model: FaceClassifier) -> bool:
    return model.classifier is None or hasattr(model.classifier, "decision_function")


class FaceClassifier(ClassifierMixin, BaseFaceEstimator):
    """Identify aligned grayscale faces from one or several views, with no pretrained model.

    With its defaults it runs the pipeline of an aligned gallery: occlusions are inpainted, and
    views that are blurred or show another person are excluded.

    Parameters
    ----------
    classifier : classifier or None, default=None
        The classifier of the features, such as `MSRC()` or `LinearSVC()`. None is the built-in
        recognizer for "gradients", and `MSRC()` for other features.
    features : {"gradients", "msrc", "tsrc", "pixels", "lbp"}, default="gradients"
        See `FaceFeatures`.
    false_accept_rate : float or None, default=None
        The fraction of impostor probes that may be named (FPIR). None names every probe. With
        another classifier or other features, a name also requires the built-in recognizer to agree.
    outlier_label : label or None, default=None
        The prediction for a rejected probe. None is -1 for numeric labels and "unknown" for others.
    image_shape : (int, int) or None, default=None
        Height and width of flattened images that are not square.
    n_jobs : int or None, default=None
        Number of threads. None is 1, and -1 uses every core.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> digits = load_digits()
    >>> model = FaceClassifier().fit(digits.images[:50], digits.target[:50])
    >>> model.predict(digits.images[[55, 72, 79]], groups=[7, 7, 7])
    array([0, 0, 0])
    """

    __metadata_request__predict: ClassVar = {"groups": True}
    __metadata_request__decision_function: ClassVar = {"groups": True}
    __metadata_request__score: ClassVar = {"groups": True}

    def __init__(
        self,
        classifier: Any = None,
        *,
        features: FeatureMethod = "gradients",
        false_accept_rate: float | None = None,
        outlier_label: Any = None,
        image_shape: tuple[int, int] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.classifier = classifier
        self.features = features
        self.false_accept_rate = false_accept_rate
        self.outlier_label = outlier_label
        self.image_shape = image_shape
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Enroll faces. One image per identity is sufficient.

        Parameters
        ----------
        X : array-like
            Faces: (face_count, height, width), a list of images of any sizes, or flattened rows.
        y : array-like of shape (face_count,)
            Identity labels.

        Returns
        -------
        self
        """
        self.__dict__.pop("classes_", None)
        check_n_jobs(self.n_jobs)
        faces = self._validate_faces(X, reset=True)
        classes, identities = encode_identities(y, len(faces))
        self._gallery = extract_thumbnails(faces), identities
        self._recognizer: Recognizer | None = None
        self.features_: Any = None
        self.classifier_: Any = None
        if self.classifier is not None or self.features != "gradients":
            self.features_ = FaceFeatures(self.features)
            classifier = MSRC(n_jobs=self.n_jobs) if self.classifier is None else self.classifier
            rows = self.features_.fit_transform(faces, identities)
            self.classifier_ = clone(classifier).fit(rows, classes[identities])
        if self.classifier_ is None or self.false_accept_rate is not None:
            recognizer = self._get_recognizer()
            if self.false_accept_rate is not None:
                validate_false_accept_rate(self.false_accept_rate, recognizer.min_supported_fpir)
                append_outlier_label(classes, self.outlier_label)
        self.classes_ = classes
        return self

    def predict(self, X: ArrayLike, groups: ArrayLike | None = None) -> Array:
        """Predict the identity of each face.

        Parameters
        ----------
        X : array-like
            Faces, in any form that `fit` accepts.
        groups : array-like of shape (face_count,), optional
            Faces with the same id are views of one probe, and get the same label.

        Returns
        -------
        ndarray of shape (face_count,)
            Labels, with `outlier_label` for rejected probes.
        """
        faces, probes = self._validate_probes(X, groups)
        labels = None
        if self.features_ is not None:
            rows = self.features_.transform(faces)
            ids = np.arange(len(rows)) if groups is None else groups
            labels = predict_groups(self.classifier_, rows, ids)
            if self.false_accept_rate is None:
                return labels
        decisions = self._identify_probes(faces, probes)
        rank1_identities = np.array([decision.candidates[0].person for decision in decisions])
        rank1_labels: Array = self.classes_[probes.broadcast_to_rows(rank1_identities)]
        if self.false_accept_rate is None:
            return rank1_labels
        is_named = np.array([decision.person is not None for decision in decisions])
        is_accepted = probes.broadcast_to_rows(is_named)
        if labels is not None:
            is_accepted &= rank1_labels == labels
        return apply_outlier_label(rank1_labels, is_accepted, self.outlier_label)

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """Compute the fraction of probes that are labeled correctly. A probe set counts once.

        Parameters
        ----------
        X, groups
            As for `predict`.
        y : array-like of shape (face_count,)
            The true labels, which must be equal within a probe set.
        sample_weight : array-like of shape (face_count,), optional
            A probe set has the mean weight of its faces.

        Returns
        -------
        float
        """
        return compute_set_accuracy(y, self.predict(X, groups), groups, sample_weight)

    def decide(self, X: ArrayLike, groups: ArrayLike | None = None) -> list[Decision]:
        """Return the built-in recognizer's full result for each probe.

        Parameters
        ----------
        X, groups
            As for `predict`.

        Returns
        -------
        list of Decision
            In order of first appearance. `person` indexes `classes_`, and `faces` indexes the
            rows passed to `fit`.
        """
        return self._identify_probes(*self._validate_probes(X, groups))

    @available_if(_has_decision_function)  # type: ignore[untyped-decorator]
    def decision_function(self, X: ArrayLike, groups: ArrayLike | None = None) -> FloatArray:
        """Score each face against each identity.

        Parameters
        ----------
        X, groups
            As for `predict`.

        Returns
        -------
        ndarray of shape (face_count, class_count)
            With two classes, the second score minus the first, of shape (face_count,).
        """
        faces, probes = self._validate_probes(X, groups)
        if self.features_ is not None:
            ids = np.arange(len(faces)) if groups is None else groups
            return compute_group_scores(self.classifier_, self.features_.transform(faces), ids)
        recognizer = self._get_recognizer()
        probe_scores = recognizer.map_probes(
            lambda comparison, code: fuse_scores(comparison, code, recognizer.calibration),
            extract_thumbnails(faces)[probes.rows],
            probes.offsets,
            check_n_jobs(self.n_jobs),
        )
        scores = probes.broadcast_to_rows(np.array(list(probe_scores)))
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def _validate_probes(
        self, X: ArrayLike, groups: ArrayLike | None
    ) -> tuple[FaceImages, RowGroups]:
        check_is_fitted(self)
        faces = self._validate_faces(X, reset=False)
        if groups is None:
            return faces, RowGroups.from_singletons(len(faces))
        return faces, RowGroups.from_ids(groups, len(faces))

    def _identify_probes(self, faces: FaceImages, probes: RowGroups) -> list[Decision]:
        views, n_jobs = extract_thumbnails(faces)[probes.rows], check_n_jobs(self.n_jobs)
        recognizer = self._get_recognizer()
        return recognizer.identify_probes(views, probes.offsets, self.false_accept_rate, n_jobs)

    def _get_recognizer(self) -> Recognizer:
        """Fit the built-in recognizer on first use: another classifier may never need it."""
        if self._recognizer is None:
            self._recognizer = GradientBackend().fit_recognizer(*self._gallery)
        return self._recognizer
