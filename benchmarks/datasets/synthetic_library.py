"""A photo library of any size, whose embeddings are synthetic and whose files do not exist.

A third of the faces are people who appear once. The others have 10 faces on average, with a
log-normal spread. Of all faces, 30% are poor: as far from their person as profiles of CFP are.
Half of the recurring people are labeled by one enrolled face.
"""

import hashlib
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np

from sparseface import Gallery
from sparseface.coding.dictionary import normalize_rows
from sparseface.gallery import Upload
from sparseface.gallery.acquisition.context import GalleryContext
from sparseface.gallery.acquisition.observations import FaceObservation, FileDetections
from sparseface.gallery.library.locations import attach_decisions
from sparseface.gallery.library.scan_cache import ScanCache, get_scan_version
from sparseface.gallery.library.scanner import EncodedCrop, ScanItem
from sparseface.gallery.library.updating import ensure_descriptor_version, update_library
from sparseface.gallery.storage.records import FaceLocation
from sparseface.recognition.embedding_descriptors import MEASUREMENT_COUNT
from tests.support.orl_faces import compose_people

FACES_PER_PHOTO = 2
BOXES = [(40.0 + 130 * index, 50.0, 70.0, 90.0) for index in range(FACES_PER_PHOTO)]


@dataclass
class SyntheticLibrary:
    """Writes synthetic faces into the gallery at `path` as `index` would, without clustering."""

    path: Path
    face_count: int
    seed: int = 0

    def __post_init__(self) -> None:
        self.context: GalleryContext = Gallery(self.path)._context
        self._reader = self.context.create_reader()
        photo = Upload("photo", compose_people(("Ada", 1)))
        (self._real_face,) = self._reader.read_file(photo).observations
        self._rng = np.random.default_rng(self.seed)
        weights = self._rng.lognormal(0, 1, self.face_count // 15)
        self._probabilities = weights / weights.sum()
        self._centers = self._draw_directions(len(weights))
        self._photo_count = 0

    def add_photos(self, photo_count: int, *, with_labels: bool = False) -> None:
        """Store new photos. With `with_labels`, enroll one face of every second person."""
        rng, count = self._rng, photo_count * FACES_PER_PHOTO
        people = rng.choice(len(self._centers), count, p=self._probabilities)
        is_single = rng.random(count) < 1 / 3
        is_single[1::2] |= people[1::2] == people[::2]
        centers = np.where(is_single[:, None], self._draw_directions(count), self._centers[people])
        is_poor = rng.random(count) < 0.3
        signal = np.where(is_poor, rng.uniform(0.25, 0.7, count), rng.uniform(0.75, 0.92, count))
        noise = np.sqrt(1 - signal**2)[:, None] * self._draw_directions(count)
        vectors = normalize_rows(signal[:, None] * centers + noise)
        qualities = np.where(is_poor, 0.5, 0.7) + rng.uniform(-0.05, 0.05, count)
        candidates = np.flatnonzero(~is_single & ~is_poor & (people % 2 == 0) & with_labels)
        labeled = set(candidates[np.unique(people[candidates], return_index=True)[1]].tolist())

        configuration, real_face = self._reader.configuration, self._real_face
        backend, jpeg = configuration.create_backend(), EncodedCrop.from_observation(real_face).jpeg
        enrolled = backend.extract_descriptors(real_face.crops, self._reader.networks)[0]
        with self.context.store.begin_write() as repository:
            repository.ensure_configuration(configuration)
            ensure_descriptor_version(repository.connection, backend)
            cache = ScanCache(repository.connection, get_scan_version(self._reader))
            for rows in batched(range(count), FACES_PER_PHOTO, strict=True):
                self._photo_count += 1
                name = f"/photos/{self._photo_count:06}.jpg"
                digest = hashlib.sha256(name.encode()).digest()
                faces = tuple(
                    FaceObservation(
                        name,
                        index,
                        (),
                        _fill_descriptor(real_face.descriptors, vectors[row]),
                        boxes=(BOXES[index],),
                        quality=qualities[row],
                    )
                    for index, row in enumerate(rows)
                )
                item = ScanItem(
                    name,
                    Path(name),
                    digest=digest,
                    detections=FileDetections(name, faces, image_size=(290, 180)),
                    crops=tuple(EncodedCrop(jpeg, rng.bytes(16)) for _ in rows),
                )
                attach_decisions(repository.connection, cache.write_item(item), digest)
                for row in labeled.intersection(rows):
                    crop = rng.integers(0, 256, (8, 8, 3), np.uint8)
                    location = FaceLocation(name, digest, BOXES[row - rows[0]])
                    face = repository.add_face(f"Person {people[row]:05}", name, crop, location)
                    descriptor = _fill_descriptor(enrolled, vectors[row])
                    repository.set_descriptor(face.id, backend.descriptor_version, descriptor)

    def _draw_directions(self, count: int) -> np.ndarray:
        size = self._reader.networks.embedder.embedding_size
        return normalize_rows(self._rng.standard_normal((count, size), np.float32))


def build_synthetic_library(path: Path, face_count: int) -> SyntheticLibrary:
    """Create a gallery with `face_count` indexed faces, clustered and named."""
    library = SyntheticLibrary(path, face_count)
    library.add_photos(face_count // FACES_PER_PHOTO, with_labels=True)
    update_library(library.context, may_recluster=True)
    return library


def _fill_descriptor(model: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Copy a real descriptor, mixing `vector` into each embedding as its clean one is mixed in."""
    descriptor = model.copy()
    embeddings = descriptor.reshape(-1)[MEASUREMENT_COUNT:].reshape(-1, len(vector))
    cosines = embeddings.astype(np.float32) @ embeddings[0]
    embeddings += cosines[:, None] * (vector - embeddings[0])
    return descriptor
