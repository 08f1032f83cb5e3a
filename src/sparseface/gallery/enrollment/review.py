"""Warnings about labeling errors among newly enrolled faces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from sparseface.gallery.acquisition.context import GalleryContext
from sparseface.gallery.enrollment.label_validation import (
    find_mislabeled_by_holdout,
    find_mislabeled_by_pairs,
    sample_indices,
)
from sparseface.gallery.enrollment.parameters import ENROLLMENT
from sparseface.gallery.enrollment.results import Remark
from sparseface.gallery.storage.records import EnrolledFace
from sparseface.gallery.storage.snapshot import GallerySnapshot, load_descriptors
from sparseface.reasons import Reason, ReasonDetails
from sparseface.utils.typing import Array, BoolArray

# The submitted file name, and the face that was enrolled from it.
type NewFace = tuple[str, EnrolledFace]


@dataclass(frozen=True)
class _IdentitySample:
    """`descriptors` has one row per new face, followed by a sample of the previous faces."""

    name: str
    new_faces: list[NewFace]
    descriptors: Array


def review_labels(context: GalleryContext, new_faces: Sequence[NewFace]) -> Iterator[Remark]:
    """Yield warnings about mislabeled faces, and about one person enrolled under two names."""
    snapshot = context.snapshots.get_snapshot()
    if snapshot.recognizer is None:
        return
    if snapshot.configuration.features == "network":
        find_mislabeled, max_count = find_mislabeled_by_pairs, ENROLLMENT.max_network_review_count
    else:
        find_mislabeled = find_mislabeled_by_holdout
        max_count = ENROLLMENT.max_gradient_review_count
    faces_by_name: dict[str, list[NewFace]] = {}
    for file, face in new_faces[:max_count]:
        faces_by_name.setdefault(face.name, []).append((file, face))

    backend = snapshot.configuration.create_backend()
    reported_pairs: set[frozenset[str]] = set()
    for names in batched(faces_by_name, ENROLLMENT.people_per_batch, strict=False):
        batch = {name: faces_by_name[name] for name in names}
        for name in snapshot.names[: max(0, ENROLLMENT.min_people_per_batch - len(batch))]:
            batch.setdefault(name, [])
        if samples := _load_samples(context, snapshot, batch):
            masks = find_mislabeled([sample.descriptors for sample in samples], backend)
            for name_pair, remark in _generate_warnings(samples, masks, snapshot):
                # A mislabeled face makes its two identities similar, so report the pair once.
                if remark.file is not None or name_pair not in reported_pairs:
                    yield remark
                reported_pairs.add(name_pair)
    if len(new_faces) > max_count:
        details: ReasonDetails = {"face_count": len(new_faces) - max_count}
        yield Remark(None, None, Reason.REVIEW_LIMIT_REACHED, details)


def _load_samples(
    context: GalleryContext, snapshot: GallerySnapshot, batch: dict[str, list[NewFace]]
) -> list[_IdentitySample]:
    """Load the batch, omitting the people and faces that a concurrent writer changed."""
    samples, backend = [], snapshot.configuration.create_backend()
    with context.store.begin_read() as repository:
        if not repository.get_configuration().has_same_extractor(snapshot.configuration):
            return []
        networks = context.network_provider.get_networks(snapshot.configuration)
        for name in filter(repository.has_person, batch):
            descriptors = load_descriptors(repository, backend, networks, name)
            if not len(descriptors):
                continue
            rows_by_id = {face.id: row for row, face in enumerate(repository.list_faces(name))}
            new_faces = [(file, face) for file, face in batch[name] if face.id in rows_by_id]
            rows = [rows_by_id.pop(face.id) for _, face in new_faces]
            previous = sample_indices(len(rows_by_id), ENROLLMENT.max_previous_face_count)
            rows += np.array(list(rows_by_id.values()))[previous].tolist()
            samples.append(_IdentitySample(name, new_faces, descriptors[rows]))
    return samples


def _generate_warnings(
    samples: Sequence[_IdentitySample], masks: Sequence[BoolArray], snapshot: GallerySnapshot
) -> Iterator[tuple[frozenset[str], Remark]]:
    """Yield each warning with the names that it involves, mislabeled faces first."""
    mislabeled = [
        (sample, row)
        for sample, is_mislabeled in zip(samples, masks, strict=True)
        for row in np.flatnonzero(is_mislabeled[: len(sample.new_faces)])
    ]
    probes = [(sample.name, sample.descriptors[[row]]) for sample, row in mislabeled]
    for (sample, row), other_names in zip(
        mislabeled, _find_cross_matches(probes, snapshot), strict=True
    ):
        file, face = sample.new_faces[row]
        reason = Reason.POSSIBLY_MISLABELED
        details: ReasonDetails = {"face_id": face.id, "name": sample.name}
        if other_names:
            reason, details["other_name"] = Reason.RESEMBLES_OTHER_PERSON, other_names[0]
        yield frozenset([sample.name, *other_names[:1]]), Remark(file, sample.name, reason, details)

    probes = []
    for sample, is_mislabeled in zip(samples, masks, strict=True):
        if sample.new_faces and len(descriptors := sample.descriptors[~is_mislabeled]):
            rows = sample_indices(len(descriptors), ENROLLMENT.representative_face_count)
            probes.append((sample.name, descriptors[rows]))
    for (name, _), other_names in zip(probes, _find_cross_matches(probes, snapshot), strict=True):
        for other_name in other_names:
            details = {"name": name, "other_name": other_name}
            remark = Remark(None, name, Reason.POSSIBLE_DUPLICATE_PERSON, details)
            yield frozenset([name, other_name]), remark


def _find_cross_matches(
    probes: Sequence[tuple[str, Array]], snapshot: GallerySnapshot
) -> list[list[str]]:
    """For each (name, descriptors), list the other people that most of the descriptors match."""
    if snapshot.recognizer is None or not probes:
        return [[] for _ in probes]
    names, faces = zip(*probes, strict=True)
    matches = snapshot.recognizer.find_matches(np.concatenate(faces), ENROLLMENT.cross_match_fpir)
    probe_matches = np.split(matches, np.cumsum([*map(len, faces)])[:-1])
    return [
        [
            snapshot.names[label]
            for label in np.flatnonzero(rows.mean(axis=0) > 0.5)
            if snapshot.names[label] != name
        ]
        for name, rows in zip(names, probe_matches, strict=True)
    ]
