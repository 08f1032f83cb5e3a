"""Re-rank the nearest identities by one joint code of a probe's views."""

import warnings
from dataclasses import dataclass
from functools import cache

import numpy as np

from sparseface.coding.dictionary import LabeledDictionary
from sparseface.coding.methods import MethodName, build_coder
from sparseface.errors import NotConvergedWarning
from sparseface.recognition.config import CODING_CONFIG
from sparseface.recognition.scorer import Scorer, ViewComparison
from sparseface.utils.groups import RowGroups
from sparseface.utils.typing import FloatArray, IndexArray
lazy from sparseface.utils.jit import defer_compilation


@dataclass(frozen=True)
class JointCode:
    """The code of one probe set, and the ranking scores that include it."""

    scores: FloatArray  # (view_count, identity_count)
    faces: IndexArray  # the enrolled faces in the dictionary
    weights: FloatArray  # (view_count, len(faces))
    duality_gap: float | None  # None for a method with no certificate


def compute_joint_code(scorer: Scorer, probe: ViewComparison, method: MethodName) -> JointCode:
    """Code a probe's views over the faces of a shortlist of identities.

    Parameters
    ----------
    scorer : Scorer
        Supplies the atoms.
    probe : ViewComparison
        The views of one probe set.
    method : str
        The estimator whose coder is used.

    Returns
    -------
    JointCode
        An identity's score is its similarity plus a multiple of its coefficient sum.
    """
    scores = probe.similarities + (0 if probe.ranking_offsets is None else probe.ranking_offsets)
    shortlist = _select_shortlist(scores)
    groups = scorer.identity_groups.take(shortlist)
    classes = np.arange(len(shortlist)).repeat(groups.sizes)
    atoms = scorer.build_atoms(probe, groups.rows, shortlist[classes])
    selected = _select_nearest_faces(atoms, probe.vectors, groups)
    variant_count, classes = len(atoms), classes[selected]
    atoms, views = _fit_dimension(np.concatenate(atoms[:, selected]), probe.vectors)

    dictionary = LabeledDictionary.from_atoms(atoms, np.tile(classes, variant_count))
    coder = build_coder(method, dictionary, **CODING_CONFIG.get_parameters(method))
    with defer_compilation():
        code = coder(views, np.array([0, len(views)]))
    if code.unconverged_duality_gaps:
        message = f"method={method!r} reached its iteration limit; see the answer's duality_gap."
        warnings.warn(message, NotConvergedWarning, stacklevel=2)
    weights = code.coef.reshape(len(views), variant_count, -1).sum(axis=1)
    coefficient_sums = weights @ np.eye(len(shortlist))[classes]
    # Unregularized coders can give huge coefficients of opposite signs to similar identities.
    scores[:, shortlist] += scorer.code_weight * coefficient_sums.clip(0, 1)
    gaps = code.duality_gaps
    duality_gap = None if gaps is None else float(gaps.max())
    return JointCode(scores, groups.rows[selected], weights, duality_gap)


def _select_shortlist(scores: FloatArray) -> IndexArray:
    """Return the identities nearest to the probe set, and the most frequent rank-1 ones."""
    size = min(CODING_CONFIG.shortlist_size, scores.shape[1])
    nearest = np.argpartition(scores.sum(axis=0), -size)[-size:]
    rank1_identities, votes = np.unique(scores.argmax(axis=1), return_counts=True)
    return np.union1d(nearest, rank1_identities[np.argsort(votes, kind="stable")[-size:]])


def _select_nearest_faces(atoms: FloatArray, views: FloatArray, groups: RowGroups) -> IndexArray:
    """Limit the dictionary's size, keeping the faces of each identity that are nearest a view."""
    quota = max(1, CODING_CONFIG.max_atom_count // (len(groups) * len(atoms)))
    if groups.sizes.max() <= quota:
        return np.arange(len(groups.rows))
    cosines = (atoms @ views.T).max(axis=(0, 2))
    classes = np.arange(len(groups)).repeat(groups.sizes)
    ranks = np.arange(len(classes)) - groups.offsets[classes]
    return np.lexsort((-cosines, classes))[ranks < quota]


def _fit_dimension(atoms: FloatArray, views: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Map atoms and views to `CODING_CONFIG.dimension`, so that one penalty suits any backend.

    The map preserves every norm, and every inner product that involves an atom.
    """
    if atoms.shape[1] == CODING_CONFIG.dimension:
        return atoms.astype(np.float32), views.astype(np.float32)
    atoms = atoms.astype(np.float64)
    # The ridge keeps the Gram matrix of duplicate images positive definite.
    factor = np.linalg.cholesky(atoms @ atoms.T + 1e-8 * np.eye(len(atoms)))
    coordinates = np.linalg.solve(factor, atoms @ views.T).T
    residual_norms = np.sqrt(np.maximum(1 - np.vecdot(coordinates, coordinates), 0))
    # An l1 loss must not see the sparsity of these coordinates, so they are rotated.
    rotation = _build_rotation(CODING_CONFIG.dimension)
    mapped_views = coordinates @ rotation[: len(atoms)] + residual_norms[:, None] * rotation[-1]
    return (factor @ rotation[: len(atoms)]).astype(np.float32), mapped_views.astype(np.float32)


@cache
def _build_rotation(dimension: int) -> FloatArray:
    return np.linalg.qr(np.random.default_rng(0).standard_normal((dimension, dimension)))[0]
