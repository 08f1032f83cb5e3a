"""The layout of the embedding backend's descriptors.

A descriptor is a float16 row: the values of `measure_crop`, the unit embedding of the crop, and its
embeddings under `CONDITIONS`. A probe's descriptor ends after the mask condition. An embedding that
was not computed is zero.
"""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from sparseface.errors import InputError
from sparseface.recognition.conditions import CONDITIONS, add_mask, is_possibly_masked, measure_crop
from sparseface.utils.hashing import HashArray, hash_rows
from sparseface.utils.typing import Array
lazy from sparseface.vision.networks import Networks

MEASUREMENT_COUNT = 4
_PROBE_EMBEDDING_COUNT = 2


class Condition(IntEnum):
    """The index of an embedding in a descriptor, and of a dictionary in a gallery."""

    CLEAN = 0
    MASK = 1
    SUNGLASSES = 2
    LOW_RESOLUTION = 3


def build_probe_descriptors(embeddings: Array, crops: Sequence[Array], networks: Networks) -> Array:
    """Measure `crops`, and embed those that may be masked under the mask condition."""
    size = embeddings.shape[1]
    width = MEASUREMENT_COUNT + _PROBE_EMBEDDING_COUNT * size
    descriptors = np.zeros((len(crops), width), np.float16)
    for descriptor, embedding, crop in zip(descriptors, embeddings, crops, strict=True):
        descriptor[:-size] = np.append(measure_crop(crop), embedding)
        if is_possibly_masked(crop):
            descriptor[-size:] = networks.embed([add_mask(crop)], mirror=False)[0]
    return descriptors


def pad_descriptors(descriptors: Array, embedding_size: int) -> Array:
    """Return a copy of `descriptors` at the enrollment width."""
    padding = MEASUREMENT_COUNT + len(Condition) * embedding_size - descriptors.shape[1]
    return np.pad(descriptors, ((0, 0), (0, padding)))


def embed_conditions(
    descriptors: Array, embedding_size: int, crops: Sequence[Array], networks: Networks
) -> Array:
    """Return a copy of `descriptors` with the embedding of every condition."""
    descriptors = pad_descriptors(descriptors, embedding_size)
    for descriptor, crop in zip(descriptors, crops, strict=True):
        embeddings = descriptor[MEASUREMENT_COUNT:].reshape(len(Condition), embedding_size)
        for embedding, degrade_crop in zip(embeddings[1:], CONDITIONS, strict=True):
            if not embedding.any():
                embedding[:] = networks.embed([degrade_crop(crop)], mirror=False)[0]
    return descriptors


def validate_descriptors(descriptors: Array, embedding_size: int) -> None:
    """Check the width of `descriptors`, and that their clean embeddings are finite and nonzero."""
    counts = _PROBE_EMBEDDING_COUNT, len(Condition)
    if descriptors.shape[1:] not in [(MEASUREMENT_COUNT + n * embedding_size,) for n in counts]:
        raise InputError(
            f"Descriptors of shape {descriptors.shape} are not those of embeddings of size "
            f"{embedding_size}."
        )
    embeddings = get_embeddings(descriptors, embedding_size, Condition.CLEAN)
    if not (np.isfinite(embeddings).all() and embeddings.any(axis=1).all()):
        raise InputError("An embedding must be finite and nonzero.")


def get_embeddings(descriptors: Array, embedding_size: int, condition: int) -> Array:
    """Return the float32 embeddings under `condition`, which are zero where absent."""
    start = MEASUREMENT_COUNT + condition * embedding_size
    if start >= descriptors.shape[1]:
        return np.zeros((len(descriptors), embedding_size), np.float32)
    return descriptors[:, start : start + embedding_size].astype(np.float32)


def hash_embeddings(descriptors: Array, embedding_size: int) -> HashArray:
    """Hash the clean embeddings, coarsely enough to ignore rounding on another processor."""
    embeddings = get_embeddings(descriptors, embedding_size, Condition.CLEAN)
    return hash_rows(np.rint(64 * embeddings).astype(np.int8))
