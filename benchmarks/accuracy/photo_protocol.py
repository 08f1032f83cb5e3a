"""Splits of LFW and CFP, and the rates that are measured on them."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from benchmarks.datasets.photos import PhotoDataset
from sparseface.recognition.embedding_descriptors import Condition, get_embeddings
from sparseface.recognition.recognizer import Recognizer

ENROLLED_IMAGE_COUNT = 3
CFP_ENROLLED_FRACTION = 0.7
# Only these first photos of each LFW identity are degraded, which bounds the running time.
DEGRADED_IMAGE_COUNT = 5
TARGET_FPIR = 0.01


@dataclass(frozen=True)
class PhotoSplit:
    """Descriptors of a gallery, and of probes of shape (probe_count, view_count, width)."""

    faces: np.ndarray
    identities: np.ndarray
    probes: np.ndarray
    expected: np.ndarray
    impostors: np.ndarray


@dataclass(frozen=True)
class Outcomes:
    """One entry per probe. A probe with no usable face is ranked and named as -1."""

    rank1: np.ndarray
    named: np.ndarray
    nearest: np.ndarray  # the candidate with the lowest residual, on which the code has no effect
    scores: np.ndarray  # comparable between splits, for a threshold read off the impostors


def drop_unusable_rows(descriptors: np.ndarray) -> np.ndarray:
    return descriptors[descriptors.any(axis=1)]


def group_views(photos_by_identity, view_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut each identity's photos into probes of `view_count`, and return them with labels."""
    probes = [
        rows[: len(rows) // view_count * view_count].reshape(-1, view_count, rows.shape[1])
        for rows in photos_by_identity
    ]
    return np.concatenate(probes), np.repeat(range(len(probes)), [len(rows) for rows in probes])


def make_split(enrolled, mated, impostors, view_count: int) -> PhotoSplit:
    """Build a split from lists of photos per identity. One with no usable face is not enrolled."""
    enrolled = list(map(drop_unusable_rows, enrolled))
    counts = np.array([len(rows) for rows in enrolled])
    labels = np.where(counts > 0, np.cumsum(counts > 0) - 1, -2)
    probes, identities = group_views(mated, view_count)
    impostor_probes, _ = group_views(impostors, view_count)
    faces = np.concatenate(enrolled)
    return PhotoSplit(faces, labels.repeat(counts), probes, labels[identities], impostor_probes)


def make_lfw_split(
    dataset: PhotoDataset,
    seed: int,
    view_count: int,
    identity_count: int | None = None,
    image_count: int = ENROLLED_IMAGE_COUNT,
    degradation: str | None = None,
) -> PhotoSplit:
    """Enroll clean photos. `degradation` applies to all probes, mated or not."""
    rng, photos = (
        np.random.default_rng(seed),
        dataset.load_descriptors("mated", for_enrollment=True),
    )
    indices = rng.permutation(len(photos))[:identity_count]
    orders = {index: rng.permutation(len(photos[index])) for index in indices}
    enrolled = [photos[index][order[:image_count]] for index, order in orders.items()]
    if degradation:
        degraded = dataset.load_descriptors("mated", degradation, image_count=DEGRADED_IMAGE_COUNT)
        mated = [
            degraded[index][np.setdiff1d(range(DEGRADED_IMAGE_COUNT), order[:image_count])]
            for index, order in orders.items()
        ]
    else:
        probes = dataset.load_descriptors("mated")
        mated = [probes[index][order[ENROLLED_IMAGE_COUNT:]] for index, order in orders.items()]
        mated = [rows[: len(rows) // 3 * 3] for rows in mated]
    return make_split(
        enrolled, mated, dataset.load_descriptors("impostors", degradation), view_count
    )


def make_cfp_split(dataset: PhotoDataset, seed: int, view_count: int) -> PhotoSplit:
    """Enroll frontal photos. Every combination of `view_count` profiles is a probe."""
    rng = np.random.default_rng(seed)
    frontal = dataset.load_descriptors("frontal", for_enrollment=True)
    profiles = dataset.load_descriptors("profile")
    order, count = rng.permutation(len(frontal)), round(CFP_ENROLLED_FRACTION * len(frontal))
    enrolled = [rng.permutation(frontal[index])[:ENROLLED_IMAGE_COUNT] for index in order[:count]]
    probes = [np.concatenate(list(combinations(profiles[index], view_count))) for index in order]
    return make_split(enrolled, probes[:count], probes[count:], view_count)


def identify_probes(recognizer: Recognizer, probes: np.ndarray, method: str = "msrc") -> Outcomes:
    """Run the pipeline at its default false accept rate."""
    is_usable = probes.any(axis=2)
    rows = np.flatnonzero(is_usable.any(axis=1))
    offsets = np.append(0, is_usable[rows].sum(axis=1).cumsum())
    decisions = recognizer.identify_probes(probes[is_usable], offsets, TARGET_FPIR, method=method)
    outcomes = Outcomes(*np.full((3, len(probes)), -1), np.full(len(probes), -np.inf))
    for row, decision in zip(rows, decisions, strict=True):
        outcomes.rank1[row], outcomes.scores[row] = decision.candidates[0].person, decision.margin
        outcomes.nearest[row] = min(decision.candidates, key=lambda item: item.residual).person
        outcomes.named[row] = -1 if decision.person is None else decision.person
    return outcomes


def find_false_positives(recognizer: Recognizer, impostors: np.ndarray) -> np.ndarray:
    """Flag the named probes. A single view that matches no template is not coded, to save time."""
    rows = np.flatnonzero(impostors.any(axis=(1, 2)))
    if impostors.shape[1] == 1:
        rows = rows[recognizer.find_matches(impostors[rows, 0], TARGET_FPIR).any(axis=1)]
    is_named = np.zeros(len(impostors), bool)
    is_named[rows] = identify_probes(recognizer, impostors[rows]).named >= 0
    return is_named


def get_clean_embeddings(dataset: PhotoDataset, descriptors: np.ndarray) -> np.ndarray:
    """Return the plain embeddings of `descriptors`, with the same leading axes."""
    size, rows = dataset.backend.cohort.shape[1], descriptors.reshape(-1, descriptors.shape[-1])
    return get_embeddings(rows, size, Condition.CLEAN).reshape(*descriptors.shape[:-1], size)


def compute_tpir_at_fpir(is_rank1, scores, impostor_scores) -> float:
    """Apply the threshold that `TARGET_FPIR` of the test impostors exceed."""
    threshold = np.quantile(impostor_scores, 1 - TARGET_FPIR, method="higher")
    return float(np.mean(is_rank1 & (scores > threshold)))
