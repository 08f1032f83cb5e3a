"""The library's decisions, applied to the answers of `find` and `identify`."""

import sqlite3
from collections.abc import Sequence
from dataclasses import replace

from sparseface.gallery.acquisition.observations import FaceObservation, intervals_overlap
from sparseface.gallery.identification.results import Answer
from sparseface.gallery.storage.crops import compute_pixel_digest
from sparseface.gallery.storage.library_hooks import is_name_excluded
from sparseface.gallery.storage.library_schema import LIBRARY_DECISIONS
from sparseface.gallery.storage.schema import PEOPLE
from sparseface.gallery.storage.store import GalleryStore
from sparseface.reasons import Reason


def override_answers(
    connection: sqlite3.Connection, pixel_digests: Sequence[bytes], answers: Sequence[Answer]
) -> list[Answer]:
    """Give each labeled face of one file its label, and no name that the user has ruled out."""
    results, labeled = list(answers), {}
    for index, (pixel_digest, answer) in enumerate(zip(pixel_digests, answers, strict=False)):
        for kind, name in connection.execute(
            f"SELECT kind, (SELECT name FROM {PEOPLE.verified} WHERE people.id = person) "
            f"FROM {LIBRARY_DECISIONS.verified} WHERE pixel_digest = ? ORDER BY id",
            [pixel_digest],
        ):
            if kind == "label":
                labeled[index] = results[index] = _set_name(answer, name, None)
            elif kind in ("ignore", "remove"):
                results[index] = _set_name(answer, None, Reason.FACE_IGNORED)
            elif kind == "reject" and name == results[index].name:
                results[index] = _set_name(answer, None, Reason.NAME_REJECTED)
    for index, answer in enumerate(results):
        if index not in labeled and any(
            other.name == answer.name and intervals_overlap(other.interval, answer.interval)
            for other in labeled.values()
        ):
            answer = _set_name(answer, None, Reason.DUPLICATE_IDENTITY)
            results[index] = replace(answer, status="ambiguous")
    return results


def withhold_excluded_name(
    answer: Answer, faces: Sequence[FaceObservation], store: GalleryStore
) -> Answer:
    """Withhold a probe set's name if the user has excluded it for at least half of its `faces`."""
    if answer.name is None:
        return answer
    digests = [compute_pixel_digest(face.crops[0]) for face in faces if not face.quality_failure]
    with store.database.begin_read() as connection:
        count = sum(is_name_excluded(connection, digest, answer.name) for digest in digests)
    return _set_name(answer, None, Reason.NAME_REJECTED) if 2 * count >= len(digests) else answer


def _set_name(answer: Answer, name: str | None, reason: Reason | None) -> Answer:
    if name and name == answer.name:
        return answer
    return replace(
        answer,
        status="named" if name else "unknown",
        name=name,
        reason=reason,
        details={"name": answer.name} if reason and answer.name else {},
        strength=None,
    )
