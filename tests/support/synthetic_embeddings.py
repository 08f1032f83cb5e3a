"""Synthetic descriptors of the embedding backend, so that its tests need no network."""

import numpy as np

from sparseface.recognition.cohort import DEGRADATION_COUNT
from sparseface.recognition.conditions import COHORT_DEGRADATIONS
from sparseface.recognition.embedding_backend import EmbeddingBackend

# Sharpness, noise, eye darkness and symmetry.
MEASUREMENTS = {None: (0.4, -1.5, 0.4, 0.6), "darkness": (0.2, 0.7, 0.4, 0.6)}


def normalize(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


class SyntheticNetwork:
    """Generates descriptors whose impostor pairs have a given mean cosine."""

    def __init__(self, impostor_cosine, seed=0, embedding_size=128, fingerprint="synthetic"):
        self.rng, self.embedding_size = np.random.default_rng(seed), embedding_size
        self.common = np.sqrt(impostor_cosine) * self.draw_directions(1)[0]
        self.radius = np.sqrt(1 - impostor_cosine)
        self.shifts = dict(
            zip(COHORT_DEGRADATIONS, self.draw_directions(DEGRADATION_COUNT), strict=True)
        )
        faces = self.draw_faces(36, 1)[:, 0]
        degraded = [
            self.embed_faces(faces[index % 2 :: 2], name) for index, name in enumerate(self.shifts)
        ]
        cohort = np.concatenate([self.embed_faces(faces), *degraded])
        self.backend = EmbeddingBackend(fingerprint, cohort)

    def draw_directions(self, *shape):
        return normalize(self.rng.normal(size=(*shape, self.embedding_size)))

    def draw_faces(self, identity_count, image_count):
        identities = self.draw_directions(identity_count, 1)
        return 0.8 * identities + 0.6 * self.draw_directions(identity_count, image_count)

    def embed_faces(self, faces, degradation=None):
        if degradation:
            noise = self.draw_directions(*faces.shape[:-1])
            faces = 0.7 * faces + 0.55 * self.shifts[degradation] + 0.45 * noise
        return normalize(self.common + self.radius * faces)

    def describe_faces(self, faces, degradation=None):
        """Return enrollment descriptors, with the leading axes of `faces`."""
        measurements = np.broadcast_to(MEASUREMENTS[degradation], (*faces.shape[:-1], 4))
        names = degradation, "mask", "sunglasses", "low resolution"
        embeddings = [self.embed_faces(faces, name) for name in names]
        return np.concatenate([measurements, *embeddings], axis=-1).astype(np.float16)

    def draw_descriptors(self, identity_count, image_count, degradation=None):
        return self.describe_faces(self.draw_faces(identity_count, image_count), degradation)

    def fit_recognizer(self, descriptors_by_identity):
        counts = [len(descriptors) for descriptors in descriptors_by_identity]
        identities = np.arange(len(counts)).repeat(counts)
        return self.backend.fit_recognizer(np.concatenate(descriptors_by_identity), identities)
