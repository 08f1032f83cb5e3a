"""Parameter values that are derived from the dictionary, for parameters set to "auto"."""

import math
from collections.abc import Callable

import numpy as np

from sparseface.coding.config import CONFIG
from sparseface.coding.dictionary import LabeledDictionary, sample_evenly
from sparseface.utils.typing import Array, IndexArray


def estimate_class_separation(dictionary: LabeledDictionary) -> float:
    """Return the median distance from an atom to the nearest atom of another class.

    A penalty that is large relative to this distance removes the differences between classes.
    Unlike the distance to the nearest atom of any class, it is insensitive to duplicate rows.
    """
    sample = sample_evenly(dictionary.classes, CONFIG.separation_sample_count)
    cosines = dictionary.atoms[sample] @ dictionary.atoms.T
    cosines[dictionary.classes[sample, None] == dictionary.classes] = -1
    squared_distance = 2 - 2 * float(np.median(cosines.max(axis=1)))
    return math.sqrt(max(squared_distance, CONFIG.min_separation**2))


def spans_principal_subspace(rows: Array, classes: IndexArray) -> bool:
    """Check whether the median class has enough rows to span the principal subspace of `rows`.

    Any class then reconstructs any query, and a dense code no longer selects the nearest atoms.
    """
    sample = rows[sample_evenly(classes, CONFIG.principal_sample_count)].astype(np.float64)
    sample -= sample.mean(axis=0)
    sample /= np.abs(sample).max() or 1
    gram = sample @ sample.T if len(sample) < sample.shape[1] else sample.T @ sample
    variances = np.linalg.eigvalsh(gram)[::-1].cumsum()
    dimension = 1 + variances.searchsorted(CONFIG.principal_variance_fraction * variances[-1])
    # A sample that is not much larger than its principal subspace underestimates it.
    class_size = min(np.median(np.bincount(classes)), len(sample) / 2)
    return bool(class_size > dimension)


def _select_msrc_l1_ratio(dictionary: LabeledDictionary) -> float:
    # If classes span the space, a few extreme atoms of any class are the cheapest shared support.
    return 1.0 if np.median(dictionary.class_sizes) >= dictionary.atoms.shape[1] else 0.5


def _select_tsrc_alpha(dictionary: LabeledDictionary) -> float:
    separation = estimate_class_separation(dictionary)
    return min(CONFIG.max_tsrc_alpha, CONFIG.tsrc_alpha_scale * separation)


def _select_jdsrc_alpha(dictionary: LabeledDictionary) -> float:
    return min(CONFIG.max_jdsrc_alpha, estimate_class_separation(dictionary) ** 2)


def _select_crc_alpha(dictionary: LabeledDictionary) -> float:
    return CONFIG.crc_alpha_scale * estimate_class_separation(dictionary) ** 2


def _select_subspace_dimension(dictionary: LabeledDictionary) -> int:
    # A subspace with more dimensions than the others, or with most of the space, fits any query.
    dimension = dictionary.atoms.shape[1]
    limit = max(1, dimension // 2)
    count = math.ceil(CONFIG.subspace_dimension_scale * math.sqrt(dimension))
    min_size = int(dictionary.class_sizes.min())
    return min(limit, max(count, min_size) if min_size <= limit else count)


AUTOMATIC_PARAMETERS: dict[str, dict[str, Callable[[LabeledDictionary], float]]] = {
    "msrc": {"l1_ratio": _select_msrc_l1_ratio},
    "tsrc": {"alpha": _select_tsrc_alpha},
    "jdsrc": {"alpha": _select_jdsrc_alpha},
    "crc": {"alpha": _select_crc_alpha},
    "nearest_subspace": {"n_components": _select_subspace_dimension},
}
