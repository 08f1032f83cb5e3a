"""Immutable, fitted snapshots of a gallery, shared between threads."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched

import numpy as np

from sparseface.errors import StoreError
from sparseface.gallery.storage.configuration import GalleryConfiguration
from sparseface.gallery.storage.database import OPTIONAL_WRITE_TIMEOUT_SECONDS
from sparseface.gallery.storage.fitted_state import (
    delete_fitted_state,
    read_fitted_state,
    write_fitted_state,
)
from sparseface.gallery.storage.network_provider import NetworkProvider
from sparseface.gallery.storage.repository import GalleryRepository
from sparseface.gallery.storage.store import GalleryStore
from sparseface.utils.typing import Array, IndexArray
lazy from sparseface.recognition.backend import FeatureBackend
lazy from sparseface.recognition.recognizer import Recognizer
lazy from sparseface.vision.networks import Networks

FACES_PER_BATCH = 256


@dataclass(frozen=True, eq=False)
class GallerySnapshot:
    """The gallery at one revision.

    The recognizer's identity `i` is `names[i]`. Its face `j` is `face_ids[j]`, of identity
    `face_labels[j]`. An empty gallery has no recognizer.
    """

    revision: str
    configuration: GalleryConfiguration
    names: tuple[str, ...]
    face_ids: IndexArray
    face_labels: IndexArray
    recognizer: Recognizer | None


class SnapshotCache:
    """Caches the latest snapshot, and reloads it after a change by any process."""

    def __init__(self, store: GalleryStore, network_provider: NetworkProvider) -> None:
        self._store = store
        self._network_provider = network_provider
        self._load_lock = threading.Lock()
        self._snapshot: GallerySnapshot | None = None

    def get_snapshot(self) -> GallerySnapshot:
        """Return the snapshot of the current revision, fitting it if necessary."""
        if snapshot := self._get_cached_snapshot():
            return snapshot
        with self._load_lock:
            self._snapshot = snapshot = self._get_cached_snapshot() or self._load_snapshot()
            return snapshot

    def invalidate_cache(self) -> None:
        """Release the cached snapshot, so that removed faces do not stay in memory."""
        self._snapshot = None

    def _get_cached_snapshot(self) -> GallerySnapshot | None:
        if snapshot := self._snapshot:
            with self._store.begin_read() as repository:
                is_current = repository.get_snapshot_revision() == snapshot.revision
                return snapshot if is_current else None
        return None

    def _load_snapshot(self) -> GallerySnapshot:
        with self._store.begin_read() as repository:
            revision, stored = repository.get_snapshot_revision(), repository.get_configuration()
            names, face_ids, labels = repository.get_face_labels()
            if not names:
                return GallerySnapshot(revision, stored, names, face_ids, labels, None)
            networks = self._network_provider.get_networks(stored)
            configuration = stored.ensure_cohort(networks)
            backend = configuration.create_backend()
            version = f"{backend.fit_version} {backend.descriptor_version}"
            arrays, fitted_count = read_fitted_state(repository.connection, version) or ({}, 0)
            recognizer = backend.load_recognizer(arrays) if fitted_count else None
            if fitted_count == len(face_ids) and configuration is stored:
                return GallerySnapshot(revision, configuration, names, face_ids, labels, recognizer)
            recomputed: dict[int, Array] = {}
            descriptors = load_descriptors(repository, backend, networks, None, recomputed)

        recognizer = backend.fit_recognizer(descriptors, labels, previous=recognizer)
        # A gallery that is read-only, locked or on a full disk still answers.
        with (
            suppress(StoreError),
            self._store.database.begin_write(OPTIONAL_WRITE_TIMEOUT_SECONDS) as connection,
        ):
            repository = GalleryRepository(connection)
            if repository.get_snapshot_revision() == revision:
                if configuration is not stored:
                    repository.set_cohort(configuration.cohort)
                for face_id, descriptor in recomputed.items():
                    repository.set_descriptor(face_id, backend.descriptor_version, descriptor)
                if not fitted_count:
                    delete_fitted_state(connection)
                write_fitted_state(connection, version, recognizer.to_arrays(), len(face_ids))
        return GallerySnapshot(revision, configuration, names, face_ids, labels, recognizer)


def load_descriptors(
    repository: GalleryRepository,
    backend: FeatureBackend,
    networks: Networks,
    name: str | None = None,
    recomputed: dict[int, Array] | None = None,
) -> Array:
    """Load one descriptor per face by ascending id, for one person or for all.

    A stale or damaged descriptor is extracted from its crop again, and added to `recomputed`.
    """
    data, block = bytearray(), np.empty((0, 0))
    stored = repository.iterate_descriptors(backend.descriptor_version, name)
    for batch in batched(stored, FACES_PER_BATCH, strict=False):
        rows = dict(batch)
        if stale_ids := [face_id for face_id, descriptor in batch if descriptor is None]:
            crops = [repository.get_crop(face_id) for face_id in stale_ids]
            extracted = dict(
                zip(stale_ids, backend.extract_descriptors(crops, networks), strict=True)
            )
            rows.update(extracted)
            if recomputed is not None:
                recomputed.update(extracted)
        block = np.array(list(rows.values()))
        data += block.data
    return np.frombuffer(data, block.dtype).reshape(-1, block.shape[1]) if data else block
