"""A scikit-learn transformer from aligned grayscale faces to feature vectors."""

import math
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sparseface.calibration.holdout import sample_rows
from sparseface.coding.dictionary import normalize_rows
from sparseface.errors import InputError
from sparseface.estimators.face_input import BaseFaceEstimator, FaceImages, encode_identities
from sparseface.features.baselines import (
    compute_lbp_histograms,
    compute_principal_axes,
    equalize_histograms,
)
from sparseface.features.config import FEATURE_CONFIG
from sparseface.features.encoder import FaceEncoder
from sparseface.features.gradients import compute_gradient_maps, symmetrize_maps
from sparseface.features.resize import make_thumbnails, resize_faces
from sparseface.features.templates import GradientTemplates
from sparseface.features.warps import compute_warped_maps
from sparseface.utils.hashing import hash_rows
from sparseface.utils.typing import FloatArray
from sparseface.utils.validation import check_count

type FeatureMethod = Literal["gradients", "msrc", "tsrc", "pixels", "lbp"]

# None means no projection.
_DEFAULT_COMPONENT_COUNTS = {"gradients": 128, "msrc": 64, "tsrc": 150, "pixels": None, "lbp": None}
_FACES_PER_BLOCK = 128
_MAX_PROJECTION_FACES = 4096


class FaceFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseFaceEstimator):
    """Extract features of aligned grayscale faces, with no pretrained model.

    Parameters
    ----------
    method : {"gradients", "msrc", "tsrc", "pixels", "lbp"}, default="gradients"
        "gradients" are the features of `FaceClassifier`: edge and ridge maps with occlusions
        inpainted and within-class whitening, in the best-matching pose. "msrc" is that paper's
        histogram equalization and PCA, "tsrc" that paper's PCA of raw pixels, and "lbp" local
        binary patterns. All but "gradients" use the size of the first face passed to `fit`.
    n_components : int or None, default=None
        Maximum number of principal axes. None is 128 for "gradients", 64 for "msrc", 150 for
        "tsrc", and no projection otherwise. The PCA is uncentered.
    image_shape : (int, int) or None, default=None
        Height and width of flattened images that are not square.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> digits = load_digits()
    >>> FaceFeatures("msrc", n_components=20).fit_transform(digits.images).shape
    (1797, 20)
    """

    def __init__(
        self,
        method: FeatureMethod = "gradients",
        *,
        n_components: int | None = None,
        image_shape: tuple[int, int] | None = None,
    ) -> None:
        self.method = method
        self.n_components = n_components
        self.image_shape = image_shape

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Fit the feature extractor.

        Parameters
        ----------
        X : array-like
            Faces: (face_count, height, width), a list of images of any sizes, or flattened rows.
        y : array-like of shape (face_count,), optional
            Identity labels. Without them, each face is a separate identity.

        Returns
        -------
        self
        """
        self.__dict__.pop("components_", None)
        if not isinstance(self.method, str) or self.method not in _DEFAULT_COMPONENT_COUNTS:
            names = ", ".join(map(repr, _DEFAULT_COMPONENT_COUNTS))
            raise InputError(f"The feature method must be one of {names}, not {self.method!r}.")
        n_components = _DEFAULT_COMPONENT_COUNTS[self.method]
        if self.n_components is not None:
            n_components = check_count("n_components", self.n_components)
        faces = self._validate_faces(X, reset=True)
        self._image_shape = np.shape(faces[0])
        self._center: FloatArray | None = None

        subsample = faces[:: math.ceil(len(faces) / _MAX_PROJECTION_FACES)]
        if self.method == "gradients":
            self._fit_encoder(faces, y)
            maps = compute_gradient_maps(make_thumbnails(subsample))
            vectors: FloatArray = self._encoder.whitening.transform(symmetrize_maps(maps))
            # Partial centering leaves a direction even if there is only one image.
            self._center = 0.95 * vectors.mean(axis=0)
            vectors = normalize_rows(vectors - self._center)
        else:
            vectors = self._compute_vectors(subsample)
        self.components_ = (
            None if n_components is None else compute_principal_axes(vectors, n_components)
        )
        self._n_features_out = len(vectors.T if self.components_ is None else self.components_)
        return self

    def transform(self, X: ArrayLike) -> FloatArray:
        """Extract features.

        Parameters
        ----------
        X : array-like
            Faces, in any form that `fit` accepts.

        Returns
        -------
        ndarray of shape (face_count, feature_count) and dtype float32
        """
        check_is_fitted(self)
        return self._compute_vectors(self._validate_faces(X, reset=False), project=True)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _fit_encoder(self, faces: FaceImages, y: ArrayLike | None) -> None:
        identities = np.arange(len(faces)) if y is None else encode_identities(y, len(faces))[1]
        thumbnails, max_count = make_thumbnails(faces), FEATURE_CONFIG.max_sample_count
        rows, identities = sample_rows(identities, hash_rows(thumbnails), max_count)
        jitter_maps = compute_warped_maps(thumbnails[rows], "jitters")
        self._encoder = FaceEncoder.fit(thumbnails[rows], jitter_maps, identities)
        self._templates = GradientTemplates.fit(
            self._encoder.whitening, symmetrize_maps(jitter_maps[0]), identities
        )

    def _compute_vectors(self, faces: FaceImages, *, project: bool = False) -> FloatArray:
        blocks = []
        for start in range(0, len(faces), _FACES_PER_BLOCK):
            vectors = self._extract_features(faces[start : start + _FACES_PER_BLOCK])
            if self._center is not None:
                vectors = normalize_rows(vectors - self._center)
            if project and self.components_ is not None:
                vectors = vectors @ self.components_.T
            blocks.append(vectors)
        return np.concatenate(blocks)

    def _extract_features(self, faces: FaceImages) -> FloatArray:
        if self.method == "gradients":
            return self._encoder.compare_faces(make_thumbnails(faces), self._templates)[0].views
        images = resize_faces(faces, self._image_shape)
        if self.method == "lbp":
            return compute_lbp_histograms(images)
        if self.method == "msrc":
            images = equalize_histograms(images)
        return images.reshape(len(images), -1)
