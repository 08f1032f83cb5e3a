"""The interface between a gallery and one kind of face features."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from numpy.typing import ArrayLike

from sparseface.utils.typing import Array, Float32Array, FloatArray
lazy from sparseface.recognition.recognizer import Recognizer
lazy from sparseface.vision.networks import Networks


class FeatureBackend(Protocol):
    """Extracts descriptors from face crops, and builds a `Recognizer` from them."""

    @property
    def descriptor_version(self) -> str:
        """Changes whenever stored descriptors must be extracted again."""

    @property
    def fit_version(self) -> str:
        """Changes whenever a stored recognizer must be fitted again."""

    @property
    def reference_vectors(self) -> Float32Array:
        """Vectors of distinct reference identities, as rows. Empty if the backend has none."""

    def extract_descriptors(self, crops: Sequence[Array], networks: Networks) -> Array:
        """Extract one descriptor per crop, for enrollment.

        Parameters
        ----------
        crops : sequence of ndarray
            Aligned RGB crops. The gradient backend also takes grayscale images of any size.
        networks : Networks
            Used only by the embedding backend.

        Returns
        -------
        ndarray of shape (crop_count, descriptor_size)
        """

    def build_probe_descriptors(
        self, embeddings: Array, crops: Sequence[Array], networks: Networks
    ) -> Array:
        """Extract the descriptors of probes, which may be narrower than those of enrolled faces.

        Every other method accepts both kinds.

        Parameters
        ----------
        embeddings : ndarray of shape (crop_count, embedding_size)
            `networks.embed(crops)`. The gradient backend ignores it.
        crops, networks
            As for `extract_descriptors`.

        Returns
        -------
        ndarray of shape (crop_count, descriptor_size)
        """

    def add_conditions(
        self, descriptors: Array, crops: Sequence[Array], networks: Networks
    ) -> Array:
        """Extend probe descriptors for enrollment, without repeating their extraction.

        Parameters
        ----------
        descriptors : ndarray of shape (crop_count, descriptor_size)
            From `build_probe_descriptors`.
        crops, networks
            As for `extract_descriptors`.

        Returns
        -------
        ndarray
            The same as `extract_descriptors(crops, networks)`.
        """

    def concatenate_descriptors(self, blocks: Sequence[Array]) -> Array:
        """Stack descriptors of probes and of enrolled faces.

        Parameters
        ----------
        blocks : sequence of ndarray

        Returns
        -------
        ndarray of shape (face_count, descriptor_size)
        """

    def fit_recognizer(
        self, descriptors: Array, identities: ArrayLike, previous: Recognizer | None = None
    ) -> Recognizer:
        """Build templates and calibrate the threshold.

        Parameters
        ----------
        descriptors : ndarray of shape (face_count, descriptor_size)
        identities : array-like of shape (face_count,)
            Identity of each face, numbered consecutively from 0.
        previous : Recognizer, optional
            A fit of a prefix of the same rows. It only saves time.

        Returns
        -------
        Recognizer
        """

    def load_recognizer(self, arrays: Mapping[str, Array]) -> Recognizer:
        """Restore a recognizer.

        Parameters
        ----------
        arrays : mapping of str to ndarray
            The output of `Recognizer.to_arrays`, under the same `fit_version`.

        Returns
        -------
        Recognizer
        """

    def compute_vectors(self, descriptors: Array) -> Float32Array:
        """Convert descriptors to unit vectors that can be compared without a gallery.

        Parameters
        ----------
        descriptors : ndarray of shape (face_count, descriptor_size)

        Returns
        -------
        ndarray of shape (face_count, feature_count)
        """

    def estimate_occlusion(self, vectors: Float32Array) -> FloatArray:
        """Grade each row of vectors: 0 if bare, 1 for a mask or sunglasses, and 2 for both."""

    def estimate_false_match_rate(
        self, first_vectors: Float32Array, second_vectors: Float32Array
    ) -> FloatArray:
        """Estimate the probability that an impostor pair is at least as similar as each pair.

        Parameters
        ----------
        first_vectors, second_vectors : ndarray of shape (row_count, feature_count)
            Rows from `compute_vectors`, or means of such rows.

        Returns
        -------
        ndarray of shape (len(first_vectors), len(second_vectors))
        """

    def verify_descriptors(
        self, first: Array, second: Array, false_match_rate: float
    ) -> tuple[float, float]:
        """Compare two sets of views, without a gallery.

        Parameters
        ----------
        first, second : ndarray of shape (view_count, descriptor_size)
            Descriptors of one person each.
        false_match_rate : float
            The fraction of impostor pairs that may match, between 0 and 1.

        Returns
        -------
        score, threshold : float
            The sets match if `score >= threshold`. Both are on the scale of a cosine.
        """
