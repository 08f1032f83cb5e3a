"""The reference cohort: how a network embeds impostors, clean and degraded.

No fixed threshold suits every network. The mean impostor cosine is near 0 for some and above 0.8
for others, and each responds differently to a mask or to noise.
"""

import numpy as np

from sparseface.recognition.conditions import COHORT_DEGRADATIONS
from sparseface.utils.typing import Float32Array, FloatArray
lazy from sparseface.vision.cohort import extract_cohort_crops
lazy from sparseface.vision.networks import Networks

# Increment this when `extract_cohort` changes.
COHORT_VERSION = "1"
DEGRADATION_COUNT = len(COHORT_DEGRADATIONS)

_cohort_cache: dict[str, Float32Array] = {}


def extract_cohort(networks: Networks) -> Float32Array:
    """Embed the reference faces, once per network and process.

    Parameters
    ----------
    networks : Networks

    Returns
    -------
    ndarray of shape (row_count, embedding_size)
        Unit embeddings, in the layout that `split_cohort` reads.
    """
    if networks.fingerprint not in _cohort_cache:
        crops = extract_cohort_crops(networks.detect)
        crops = crops[: len(crops) // 2 * 2]
        # Each degradation is applied to every second face, which halves the time.
        degraded = [
            degrade_crop(crop)
            for kind, degrade_crop in enumerate(COHORT_DEGRADATIONS.values())
            for crop in crops[kind % 2 :: 2]
        ]
        embeddings = [networks.embed(crops), networks.embed(degraded, mirror=False)]
        _cohort_cache[networks.fingerprint] = np.concatenate(embeddings)
    return _cohort_cache[networks.fingerprint]


def split_cohort(cohort: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Unpack the output of `extract_cohort`.

    Parameters
    ----------
    cohort : ndarray of shape (row_count, embedding_size)

    Returns
    -------
    clean : ndarray of shape (identity_count, embedding_size)
    originals, degraded : ndarray of shape (DEGRADATION_COUNT, identity_count // 2, embedding_size)
        The faces before and after each degradation.
    """
    clean = cohort[: 2 * len(cohort) // (2 + DEGRADATION_COUNT)]
    originals = np.array([clean[kind % 2 :: 2] for kind in range(DEGRADATION_COUNT)])
    return clean, originals, cohort[len(clean) :].reshape(originals.shape)
