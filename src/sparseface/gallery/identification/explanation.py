"""The sparse code behind an answer, as data for figures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sparseface.gallery.identification.parameters import IDENTIFICATION
from sparseface.gallery.identification.results import Answer, Candidate, View
from sparseface.gallery.storage.records import EnrolledFace
from sparseface.gallery.storage.repository import GalleryRepository
from sparseface.gallery.storage.snapshot import GallerySnapshot
from sparseface.utils.typing import Float64Array, FloatArray, UInt8Array
from sparseface.vision.faces import extract_grayscale_crop
lazy from sparseface.recognition.decision import Decision


@dataclass(frozen=True, eq=False)
class ProbeView:
    """A view with its crop. `occlusion` is a grid over `crop` that is 1 in excluded cells."""

    view: View
    crop: UInt8Array
    occlusion: FloatArray | None


@dataclass(frozen=True, eq=False)
class SupportFace:
    """An enrolled face in the code's support. `weight` is its mean coefficient over used views."""

    face: EnrolledFace
    crop: UInt8Array
    weight: float


@dataclass(frozen=True, eq=False)
class Explanation:
    """The sparse code behind an answer.

    Attributes
    ----------
    views : tuple of ProbeView
        The views that passed the quality check.
    carriers : tuple of SupportFace
        The enrolled faces with the largest positive weights, largest first.
    candidates, threshold
        Those of the answer.
    people : tuple of str
        The candidates, then any other person in the code's support.
    by_person : array of shape (len(people), len(views))
        The sum of each person's coefficients.
    face_ids, face_names : tuple
        The enrolled face and the name of each row of `coefficients`.
    coefficients : array of shape (len(face_ids), len(views))
        The code, with rows grouped in the order of `people`.
    """

    views: tuple[ProbeView, ...]
    carriers: tuple[SupportFace, ...]
    candidates: tuple[Candidate, ...]
    threshold: float | None
    people: tuple[str, ...]
    by_person: Float64Array
    face_ids: tuple[int, ...]
    face_names: tuple[str, ...]
    coefficients: Float64Array


def build_explanation(
    answer: Answer,
    crops: Sequence[UInt8Array],
    decision: Decision,
    snapshot: GallerySnapshot,
    repository: GalleryRepository,
) -> Explanation:
    """Build the explanation of `answer`.

    Parameters
    ----------
    answer : Answer
        The answer converted from `decision`.
    crops : sequence of arrays
        The crop of each view of `decision`.
    decision : Decision
        The recognizer's result.
    snapshot : GallerySnapshot
        The snapshot that produced `decision`.
    repository : GalleryRepository
        The source of the enrolled crops.

    Returns
    -------
    Explanation
        The code, by enrolled face and by person.
    """
    scored_views = [view for view in answer.views if view.agreement is not None]
    weights = np.asarray(decision.weights, np.float64).T
    is_used = np.array([view.used for view in scored_views])
    mean_weights = weights[:, is_used if is_used.any() else slice(None)].mean(axis=1)
    face_ids = snapshot.face_ids[decision.faces]
    names = [snapshot.names[label] for label in snapshot.face_labels[decision.faces]]

    people = tuple(dict.fromkeys([candidate.name for candidate in answer.candidates] + names))
    index_by_name = {name: index for index, name in enumerate(people)}
    person_indices = np.array([index_by_name[name] for name in names], np.intp)
    by_person = np.zeros((len(people), len(scored_views)))
    np.add.at(by_person, person_indices, weights)
    row_order = np.lexsort((face_ids, person_indices))

    support_faces = tuple(
        SupportFace(
            replace(repository.get_face(face_ids[row]), name=names[row]),
            repository.get_crop(face_ids[row]),
            float(mean_weights[row]),
        )
        for row in np.argsort(-mean_weights)[: IDENTIFICATION.max_support_faces]
        if mean_weights[row] > 0
    )
    return Explanation(
        views=_build_probe_views(scored_views, crops, decision.occlusion),
        carriers=support_faces,
        candidates=answer.candidates,
        threshold=answer.threshold,
        people=people,
        by_person=by_person,
        face_ids=tuple(face_ids[row_order].tolist()),
        face_names=tuple(names[row] for row in row_order),
        coefficients=weights[row_order],
    )


def _build_probe_views(
    views: Sequence[View], crops: Sequence[UInt8Array], occlusion: FloatArray | None
) -> tuple[ProbeView, ...]:
    if occlusion is None:
        return tuple(ProbeView(view, crop, None) for view, crop in zip(views, crops, strict=True))
    # The occlusion grid spans the grayscale crop, which has no margin.
    grayscale_crops = [extract_grayscale_crop(crop) if crop.ndim == 3 else crop for crop in crops]
    return tuple(map(ProbeView, views, grayscale_crops, occlusion, strict=True))
