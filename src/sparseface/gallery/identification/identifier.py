"""Identification of probe sets against one gallery snapshot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sparseface.calibration.open_set import validate_false_accept_rate
from sparseface.gallery.acquisition.inputs import SkippedFile
from sparseface.gallery.acquisition.observations import FaceObservation, FileDetections
from sparseface.gallery.identification.results import Answer, Candidate, View
from sparseface.gallery.identification.uniqueness import enforce_unique_identities
from sparseface.gallery.storage.snapshot import GallerySnapshot
from sparseface.gallery.storage.store import GalleryStore
from sparseface.reasons import Reason
lazy from sparseface.coding.methods import MethodName
lazy from sparseface.gallery.identification.explanation import build_explanation
lazy from sparseface.gallery.identification.overrides import withhold_excluded_name
lazy from sparseface.recognition.decision import Decision

type ProbeSet = Sequence[FaceObservation]

REASON_BY_STATUS = {
    "unknown": Reason.BELOW_THRESHOLD,
    "ambiguous": Reason.AMBIGUOUS_MATCH,
    "mixed": Reason.INCONSISTENT_VIEWS,
}


@dataclass(frozen=True)
class Identifier:
    """Converts probe sets to answers.

    Parameters
    ----------
    snapshot : GallerySnapshot
        The enrolled identities and their recognizer.
    false_accept_rate : float
        The target false positive identification rate (FPIR).
    explanation_store : GalleryStore, optional
        If given, each answer gets an explanation, whose crops are read from it.
    fpir_fraction : float
        The fraction of `false_accept_rate` that one of several decisions on a track spends.
    method : str
        The coding method.
    decision_store : GalleryStore, optional
        If given, a name that its library's decisions exclude for a probe set is withheld.
    """

    snapshot: GallerySnapshot
    false_accept_rate: float
    explanation_store: GalleryStore | None = None
    fpir_fraction: float = 1.0
    method: MethodName = "msrc"
    decision_store: GalleryStore | None = None

    def __post_init__(self) -> None:
        validate_false_accept_rate(self.false_accept_rate, self._min_fpir / self.fpir_fraction)

    @property
    def _min_fpir(self) -> float:
        return self.snapshot.recognizer.min_supported_fpir if self.snapshot.recognizer else 0.0

    def divide_fpir(self, count: int) -> Identifier:
        """Return an identifier for one of `count` decisions that share this one's FPIR."""
        min_fraction = self._min_fpir / self.false_accept_rate * (1 + 1e-9)  # Rounds upward.
        return replace(self, fpir_fraction=min(1.0, max(self.fpir_fraction / count, min_fraction)))

    def identify_probes(self, probe_sets: Sequence[ProbeSet]) -> list[Answer]:
        """Identify each probe set independently.

        Parameters
        ----------
        probe_sets : sequence of sequences of FaceObservation
            Each holds the observations of one person.

        Returns
        -------
        list of Answer
            One for each probe set.
        """
        usable_descriptors = [
            [face.descriptors for face in probe_set if not face.quality_failure]
            for probe_set in probe_sets
        ]
        blocks = [np.concatenate(descriptors) for descriptors in usable_descriptors if descriptors]
        recognizer = self.snapshot.recognizer
        if not recognizer or not blocks:
            return [_make_undecided_answer(probe_set) for probe_set in probe_sets]
        offsets = np.cumsum([0, *map(len, blocks)])
        fpir = self.false_accept_rate * self.fpir_fraction
        decisions = iter(
            recognizer.identify_probes(np.concatenate(blocks), offsets, fpir, method=self.method)
        )
        return [
            self._convert_decision(probe_set, next(decisions))
            if descriptors
            else _make_undecided_answer(probe_set)
            for probe_set, descriptors in zip(probe_sets, usable_descriptors, strict=True)
        ]

    def identify_faces(self, files: Sequence[FileDetections]) -> list[list[Answer]]:
        """Identify each face or track on its own.

        Parameters
        ----------
        files : sequence of FileDetections
            The files that were read.

        Returns
        -------
        list of lists of Answer
            For each file, an answer for each observation, or a single "no_face" answer.
        """
        answers = iter(
            self.identify_probes([[face] for file in files for face in file.observations])
        )
        answers_by_file = []
        for file in files:
            faces = enforce_unique_identities([next(answers) for _ in file.observations])
            faces = faces or [make_no_face_answer(file)]
            if warnings := list_warnings([file]):
                faces = [replace(face, warnings=warnings) for face in faces]
            answers_by_file.append(faces)
        return answers_by_file

    def _convert_decision(self, probe_set: ProbeSet, decision: Decision) -> Answer:
        names = self.snapshot.names
        view_results = iter(decision.views)
        views = []
        for view in _iterate_views(probe_set):
            if view.reason is None:
                result = next(view_results)
                view = replace(
                    view,
                    used=bool(result.used),
                    reason=result.reason,
                    agreement=float(result.agreement),
                    closest=names[result.person],
                )
            views.append(view)
        answer = Answer(
            status=decision.status.value,
            name=None if decision.person is None else names[decision.person],
            confidence=float(decision.confidence),
            margin=decision.margin,
            runner_up_margin=decision.runner_up_margin,
            strength=decision.strength,
            duality_gap=decision.duality_gap,
            reason=REASON_BY_STATUS.get(decision.status),
            threshold=float(decision.threshold),
            candidates=tuple(
                Candidate(names[identity.person], float(identity.score), float(identity.residual))
                for identity in decision.candidates
            ),
            views=tuple(views),
        )
        if self.decision_store:
            answer = withhold_excluded_name(answer, probe_set, self.decision_store)
        if self.explanation_store:
            crops = [crop for face in probe_set if not face.quality_failure for crop in face.crops]
            with self.explanation_store.begin_read() as repository:
                explanation = build_explanation(answer, crops, decision, self.snapshot, repository)
            answer = replace(answer, explanation=explanation)
        return _add_location(answer, probe_set)


def list_warnings(files: Sequence[FileDetections]) -> tuple[SkippedFile, ...]:
    """List why any of `files` was read only in part."""
    return tuple(SkippedFile(file.file, *warning) for file in files for warning in file.warnings)


def make_no_face_answer(file: FileDetections) -> Answer:
    """Return the answer for a file that has no observations."""
    reason, details = file.empty_reason, file.error_details
    is_unreadable = file.error is not None
    view = View(file.file, file.input_index, False, reason, is_unreadable, details=details)
    return Answer("no_face", reason=reason, views=(view,), file=file.file, details=details)


def _iterate_views(probe_set: ProbeSet) -> Iterator[View]:
    for face in probe_set:
        for box, time in zip(face.boxes, face.times, strict=True):
            yield View(
                face.file,
                face.input_index,
                used=False,
                reason=face.quality_failure,
                face=face.face_index,
                box=box,
                time=time,
            )


def _make_undecided_answer(probe_set: ProbeSet) -> Answer:
    is_usable = any(not face.quality_failure for face in probe_set)
    reason = Reason.EMPTY_GALLERY if is_usable else probe_set[0].quality_failure
    views = tuple(replace(view, reason=view.reason or reason) for view in _iterate_views(probe_set))
    answer = Answer("unknown" if is_usable else "no_face", reason=reason, views=views)
    return _add_location(answer, probe_set)


def _add_location(answer: Answer, probe_set: ProbeSet) -> Answer:
    if len(probe_set) > 1:
        return answer
    face = probe_set[0]
    start, end = face.interval or (None, None)
    return replace(
        answer, file=face.file, face=face.face_index, box=face.boxes[0], start=start, end=end
    )
