"""The input type and the feature backend that a gallery is bound to."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, Self

import numpy as np

from sparseface.errors import ConflictError, InputError
from sparseface.utils.typing import Float32Array
lazy from sparseface.recognition.backend import FeatureBackend
lazy from sparseface.recognition.cohort import COHORT_VERSION, extract_cohort, split_cohort
lazy from sparseface.recognition.embedding_backend import EmbeddingBackend
lazy from sparseface.recognition.gradient_backend import GradientBackend
lazy from sparseface.vision.embedder import EmbedderDescription
lazy from sparseface.vision.networks import Networks

type FeatureName = Literal["network", "gradients"]


@dataclass(frozen=True)
class Cohort:
    """The embeddings of the reference faces, as little-endian float32."""

    version: str
    embeddings: bytes = field(repr=False)

    def decode_embeddings(self, embedding_size: int) -> Float32Array:
        return np.frombuffer(self.embeddings, "<f4").reshape(-1, embedding_size)


@dataclass(frozen=True)
class GalleryConfiguration:
    """The stored configuration. The default embedder is recorded with the first face."""

    aligned: bool
    features: FeatureName
    embedder: EmbedderDescription | None = None
    cohort: Cohort | None = None

    @classmethod
    def from_options(
        cls, aligned: bool, features: FeatureName | None, has_embedder: bool = False
    ) -> Self:
        """Validate the options of `Gallery`, and apply the default of `features`."""
        if features not in (None, "network", "gradients"):
            raise InputError(f"features={features!r} is invalid; use 'network' or 'gradients'")
        if aligned and (features == "network" or has_embedder):
            raise InputError("a network needs whole photos; aligned crops use 'gradients'")
        if features == "gradients" and has_embedder:
            raise InputError("features='gradients' takes no embedder")
        return cls(aligned, features or ("gradients" if aligned else "network"))

    @property
    def embedder_fingerprint(self) -> str | None:
        return self.embedder.fingerprint if self.embedder else None

    def matches_options(self, aligned: bool | None, features: FeatureName | None) -> bool:
        """Check the options of `Gallery` against this configuration. None matches any value."""
        return aligned in (None, self.aligned) and features in (None, self.features)

    def bind_embedder(self, networks: Networks) -> Self:
        """Return a copy that records the embedder of `networks`, if the features need one."""
        if self.features != "network":
            return self
        cohort = self.cohort if self.embedder_fingerprint == networks.fingerprint else None
        return replace(self, embedder=networks.embedder, cohort=cohort).ensure_cohort(networks)

    def ensure_cohort(self, networks: Networks) -> Self:
        """Return this configuration, or a copy with a new cohort if it has no current one."""
        if self.embedder is None or (self.cohort and self.cohort.version == COHORT_VERSION):
            return self
        self.validate_embedder(networks)
        embeddings = extract_cohort(networks)
        return replace(self, cohort=Cohort(COHORT_VERSION, embeddings.astype("<f4").tobytes()))

    def validate_embedder(self, networks: Networks) -> None:
        """Raise unless `networks` has the recorded embedder."""
        if self.embedder and self.embedder.fingerprint != networks.fingerprint:
            expected, actual = self.embedder, networks.embedder
            if expected.sha256 == actual.sha256:
                difference = f"{expected.input_scaling} input scaling, not {actual.input_scaling}"
            else:
                difference = f"{expected.name}, not {actual.name}"
            remedy = "use that file" if expected.path else "set SPARSEFACE_MODELS to its directory"
            raise ConflictError(
                f"the gallery was enrolled with {difference}; {remedy}, or rebuild the gallery"
            )

    def prepare_networks(self, networks: Networks) -> None:
        """Validate the embedder, and spare it from embedding the reference faces again."""
        self.validate_embedder(networks)
        if self.embedder and self.cohort:
            cohort = self.cohort.decode_embeddings(self.embedder.embedding_size)
            networks.cohort_embeddings = split_cohort(cohort)[0]

    def has_same_extractor(self, other: GalleryConfiguration) -> bool:
        """Check whether both configurations yield the same descriptors."""
        is_same_embedder = self.embedder_fingerprint == other.embedder_fingerprint
        return is_same_embedder and self.matches_options(other.aligned, other.features)

    def create_backend(self) -> FeatureBackend:
        """Return the feature backend. With the network, `ensure_cohort` must have been applied."""
        if self.features == "gradients":
            return GradientBackend()
        if self.embedder is None or self.cohort is None:
            raise ValueError("the configuration has no embedder or no cohort")
        return _create_embedding_backend(self.embedder, self.cohort)


@lru_cache(maxsize=2)  # A backend caches its model of the cohort.
def _create_embedding_backend(embedder: EmbedderDescription, cohort: Cohort) -> FeatureBackend:
    return EmbeddingBackend(embedder.fingerprint, cohort.decode_embeddings(embedder.embedding_size))
