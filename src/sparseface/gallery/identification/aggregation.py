"""Aggregation of a request's images and videos, which may show several people, into one answer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from sparseface.gallery.acquisition.observations import FaceObservation, FileDetections
from sparseface.gallery.acquisition.subject_selection import select_subject
from sparseface.gallery.identification.identifier import (
    Identifier,
    list_warnings,
    make_no_face_answer,
)
from sparseface.gallery.identification.parameters import IDENTIFICATION
from sparseface.gallery.identification.results import Answer, View
from sparseface.gallery.identification.uniqueness import enforce_unique_identities
from sparseface.reasons import Reason, ReasonDetails
lazy from sparseface.gallery.acquisition.clustering import cluster_observations

OTHER_PERSON_REASONS = (Reason.MATCHES_OTHER_IDENTITY, Reason.OUTLIER_VIEW)


def identify_subject(identifier: Identifier, files: Sequence[FileDetections]) -> Answer:
    """Identify the subject of `files`.

    Parameters
    ----------
    identifier : Identifier
        Identifies each person's probe set.
    files : sequence of FileDetections
        The files of one request, of which at least one is readable.

    Returns
    -------
    Answer
        The subject's answer, with a view for each file and every person's answer in `faces`.
    """
    nonempty_files = [file for file in files if file.observations]
    videos = [file for file in nonempty_files if file.observations[0].interval]
    images = [file for file in nonempty_files if not file.observations[0].interval]

    primary, faces = _identify_images(identifier, images) if images else (None, [])
    if tracks := [track for answers in identifier.identify_faces(videos) for track in answers]:
        primary = _select_by_duration([primary, *tracks] if primary else tracks)
        faces += tracks
    if primary is None:
        primary = make_no_face_answer(next((file for file in files if not file.error), files[0]))
    views = tuple(_summarize_input(file, primary, faces) for file in files)
    if primary.name is None and len(faces) > 1:
        primary = _list_named_people(primary, faces)
    return replace(primary, views=views, faces=tuple(faces), warnings=list_warnings(files))


def _identify_images(
    identifier: Identifier, images: Sequence[FileDetections]
) -> tuple[Answer, list[Answer]]:
    """Return the top-level answer, and one answer for each person, with each face in only one."""
    get_clusters = cache(partial(_cluster_faces, identifier, images))
    has_bystanders = any(len(image.observations) > 1 for image in images)
    if not has_bystanders:
        subject = [image.observations[0] for image in images]
    elif not (subject := select_subject(images, get_clusters(), strict=False)):
        faces = enforce_unique_identities(identifier.identify_probes(get_clusters()))
        return _summarize_group(faces), faces

    (primary,) = identifier.identify_probes([subject])
    if primary.status == "mixed":
        faces = enforce_unique_identities(identifier.identify_probes(get_clusters()))
        return _summarize_group(faces) if has_bystanders else primary, faces
    # The gallery cannot tell unenrolled people apart, so their clusters must.
    may_differ = primary.status == "unknown" and len(subject) > 1
    if may_differ and (count := _count_people(get_clusters(), subject)) > 1:
        # Each cluster is another attempt at the threshold, so they share the FPIR.
        answers = identifier.divide_fpir(count).identify_probes(get_clusters())
        faces = enforce_unique_identities(answers)
        return _summarize_group(faces) if has_bystanders else primary, faces

    subject_views = tuple(view for view in primary.views if view.reason not in OTHER_PERSON_REASONS)
    if not has_bystanders and len(subject_views) == len(primary.views):
        return primary, [primary]
    other_answers = identifier.identify_probes(
        _remove_answered_faces(get_clusters(), subject_views)
    )
    primary, *other_answers = enforce_unique_identities([primary, *other_answers])
    return primary, [replace(primary, views=subject_views), *other_answers]


def _count_people(
    clusters: Sequence[list[FaceObservation]], faces: Sequence[FaceObservation]
) -> int:
    usable_faces = {face for face in faces if not face.quality_failure}
    return sum(not usable_faces.isdisjoint(cluster) for cluster in clusters)


def _cluster_faces(
    identifier: Identifier, images: Sequence[FileDetections]
) -> list[list[FaceObservation]]:
    if len(images) == 1:
        return [[face] for face in images[0].observations]
    return cluster_observations(images, identifier.snapshot.configuration.create_backend())


def _remove_answered_faces(
    clusters: Sequence[list[FaceObservation]], views: Sequence[View]
) -> list[list[FaceObservation]]:
    answered_keys = {(view.input, view.face) for view in views}
    remainders = (
        [face for face in cluster if (face.input_index, face.face_index) not in answered_keys]
        for cluster in clusters
    )
    return [cluster for cluster in remainders if cluster]


def _select_by_duration(answers: Sequence[Answer]) -> Answer:
    usable_answers = [answer for answer in answers if answer.status != "no_face"]
    milliseconds: Counter[str | None] = Counter()
    for answer in usable_answers:
        milliseconds[answer.name] += round(1000 * _get_duration(answer)) + 1
    for name, duration in milliseconds.most_common(1):
        matches = [answer for answer in usable_answers if answer.name == name]
        is_subject = duration > IDENTIFICATION.min_subject_time_fraction * milliseconds.total()
        if is_subject and (name or len(matches) == 1):
            return max(matches, key=_get_duration)
    return _summarize_group(answers)


def _get_duration(answer: Answer) -> float:
    start, end = answer.interval or (0, IDENTIFICATION.image_duration * len(answer.views))
    return end - start


def _summarize_group(faces: Sequence[Answer]) -> Answer:
    """Return the top-level answer for several people, none of whom is the subject."""
    usable_answers = [face for face in faces if face.status != "no_face"]
    if not usable_answers:
        return Answer("no_face", reason=faces[0].reason)
    top_candidates = sorted(
        (face.candidates[0] for face in usable_answers if face.candidates),
        key=lambda candidate: candidate.residual,
    )
    best_by_name = {candidate.name: candidate for candidate in reversed(top_candidates)}
    candidates = tuple(sorted(best_by_name.values(), key=lambda candidate: candidate.residual))
    if all(face.status == "unknown" for face in usable_answers):
        return Answer("unknown", reason=usable_answers[0].reason, candidates=candidates)
    return Answer("mixed", reason=Reason.INCONSISTENT_VIEWS, candidates=candidates)


def _list_named_people(primary: Answer, faces: Sequence[Answer]) -> Answer:
    """Make an unnamed top-level answer report the people who are named in `faces`, if any."""
    if not (names := dict.fromkeys(face.name for face in faces if face.name)):
        return primary
    details: ReasonDetails = {"names": ", ".join(names), "face_count": len(faces)}
    group = primary if primary.status == "mixed" else _summarize_group(faces)
    return replace(group, reason=Reason.PEOPLE_FOUND, details=details)


def _summarize_input(file: FileDetections, primary: Answer, faces: Sequence[Answer]) -> View:
    """Return the view that describes the contribution of `file` to `primary`."""
    if primary_views := [view for view in primary.views if view.input == file.input_index]:
        return max(primary_views, key=lambda view: view.used)
    if not file.observations:
        return make_no_face_answer(file).views[0]
    if all(face.quality_failure for face in file.observations):
        return View(file.file, file.input_index, False, file.observations[0].quality_failure)
    if primary.views:
        return View(file.file, file.input_index, False, Reason.ANSWERED_SEPARATELY)
    views = (view for face in faces for view in face.views if view.input == file.input_index)
    return View(file.file, file.input_index, any(view.used for view in views))
