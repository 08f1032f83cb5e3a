"""Recomputation of every descriptor from its crop, under other features or another embedder."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import batched

from sparseface.errors import NotFoundError
from sparseface.gallery.acquisition.context import GalleryContext
from sparseface.gallery.acquisition.inputs import report_progress
from sparseface.gallery.storage import library_hooks
from sparseface.gallery.storage.configuration import FeatureName, GalleryConfiguration
from sparseface.gallery.storage.repository import GalleryRepository
from sparseface.utils.parallel import map_tasks
from sparseface.utils.typing import Array, ProgressCallback, StrPath, UInt8Array
lazy from sparseface.vision.embedder import Embedder

DEFAULT_EMBEDDER = "default"
FACES_PER_TASK = 8


def rebuild_gallery(
    context: GalleryContext,
    features: FeatureName | None,
    embedder: StrPath | Embedder | None,
    progress: ProgressCallback | None,
) -> None:
    """Extract descriptors without holding a lock, store them in one transaction, and refit."""
    store = context.store
    with store.begin_read() as repository:
        stored, face_ids = repository.get_configuration(), repository.get_face_labels()[1].tolist()
    has_embedder = embedder is not None
    features = features or (None if has_embedder else stored.features)
    configuration = GalleryConfiguration.from_options(stored.aligned, features, has_embedder)
    recorded = stored.embedder if configuration.features == "network" else None
    if embedder == DEFAULT_EMBEDDER:
        embedder = None
    elif embedder is None and recorded:
        embedder = recorded.path
    networks = context.network_provider.load_networks(embedder, recorded)
    configuration = configuration.bind_embedder(networks)
    backend = configuration.create_backend()

    def extract_descriptors(_: None, crops: dict[int, UInt8Array]) -> list[tuple[int, Array]]:
        if not crops:
            return []
        rows = backend.extract_descriptors(list(crops.values()), networks)
        return list(zip(crops, rows, strict=True))

    def read_crops(batch: Sequence[int]) -> dict[int, UInt8Array]:
        with store.begin_read() as repository:
            return _load_crops(repository, batch)

    tasks = map(read_crops, batched(face_ids, FACES_PER_TASK, strict=False))
    rows = (row for rows in map_tasks(extract_descriptors, tasks, shared=None) for row in rows)
    descriptors = dict(report_progress(rows, len(face_ids), progress))
    with store.begin_write() as repository:
        face_ids = repository.get_face_labels()[1].tolist()
        new_ids = [face_id for face_id in face_ids if face_id not in descriptors]
        descriptors.update(extract_descriptors(None, _load_crops(repository, new_ids)))
        if not repository.get_configuration().has_same_extractor(configuration):
            library_hooks.invalidate_descriptors(repository.connection)
        repository.set_configuration(configuration)
        for face_id in face_ids:
            repository.set_descriptor(face_id, backend.descriptor_version, descriptors[face_id])
    if configuration.embedder:
        context.network_provider.retain_networks(networks)
    context.snapshots.get_snapshot()


def _load_crops(repository: GalleryRepository, face_ids: Iterable[int]) -> dict[int, UInt8Array]:
    """Load the crops of the faces that a concurrent writer has not removed."""
    crops = {}
    for face_id in face_ids:
        with suppress(NotFoundError):
            crops[face_id] = repository.get_crop(face_id)
    return crops
