"""LFW and CFP as descriptors, in a development half and a report half."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from sparseface.io.directories import list_images, list_subdirectories
from sparseface.recognition.embedding_backend import EmbeddingBackend
from sparseface.vision.extraction import extract_faces
from sparseface.vision.faces import CROP_SIZE
from sparseface.vision.networks import Networks
from tests.support.degradations import DEGRADATIONS

# Each part: its directory of identities, and the subdirectory of an identity's images.
PARTS = {
    "mated": ("lfw/known", ""),
    "impostors": ("lfw/strangers", ""),
    "frontal": ("cfp", "frontal"),
    "profile": ("cfp", "profile"),
}


def list_photos(data: Path, half: str, part: str) -> list[list[Path]]:
    """List the photos of the identities that sort first ("development") or last ("report")."""
    directory, subdirectory = PARTS[part]
    identities = list_subdirectories(data / directory)
    middle = len(identities) // 2
    selected = identities[:middle] if half == "development" else identities[middle:]
    return [list(list_images(identity / subdirectory)) for identity in selected]


def extract_center_crop(path: Path, networks: Networks) -> np.ndarray:
    """Align the face nearest the center, to which the label belongs. Zero if it is unusable."""
    photo = extract_faces(path, networks, embed=False)
    center = np.array(photo.image_size) / 2
    faces = sorted(photo.faces, key=lambda face: np.linalg.norm(face.landmarks.mean(0) - center))
    if not faces or faces[0].quality_failure:
        return np.zeros((CROP_SIZE, CROP_SIZE, 3), np.uint8)
    return faces[0].crop


@dataclass(frozen=True)
class PhotoDataset:
    """One half of LFW and CFP under one network. Arrays are cached in `cache_directory`."""

    data: Path
    half: str
    networks: Networks
    cache_directory: Path

    @cached_property
    def backend(self) -> EmbeddingBackend:
        return EmbeddingBackend.from_networks(self.networks)

    @cache  # noqa: B019 - A benchmark has one dataset for its lifetime.
    def load_descriptors(
        self,
        part: str,
        degradation: str | None = None,
        *,
        for_enrollment: bool = False,
        identity_count: int | None = None,
        image_count: int | None = None,
    ) -> list[np.ndarray]:
        """Return the descriptors of each identity's photos. A row is zero if no face is usable."""
        photos = list_photos(self.data, self.half, part)
        crops = self._load_cached(
            f"{part}-crops",
            lambda: [extract_center_crop(path, self.networks) for row in photos for path in row],
        )
        crops_by_identity = np.split(crops, np.cumsum([len(row) for row in photos])[:-1])
        selected = [rows[:image_count] for rows in crops_by_identity[:identity_count]]
        options = degradation, for_enrollment, identity_count, image_count
        descriptors = self._load_cached(
            "-".join(map(str, (part, self.backend.descriptor_version, *options))),
            lambda: self._describe_crops(np.concatenate(selected), degradation, for_enrollment),
        )
        return np.split(descriptors, np.cumsum([len(rows) for rows in selected])[:-1])

    def _describe_crops(self, crops, degradation, for_enrollment) -> np.ndarray:
        is_usable, networks, rng = (
            crops.any(axis=(1, 2, 3)),
            self.networks,
            np.random.default_rng(0),
        )
        crops = crops[is_usable]
        if degradation:
            crops = [DEGRADATIONS[degradation](crop, rng) for crop in crops]
        rows = self.backend.build_probe_descriptors(networks.embed(crops), crops, networks)
        if for_enrollment:
            rows = self.backend.add_conditions(rows, crops, networks)
        descriptors = np.zeros((len(is_usable), rows.shape[1]), rows.dtype)
        descriptors[is_usable] = rows
        return descriptors

    def _load_cached(self, name: str, compute_array) -> np.ndarray:
        path = self.cache_directory / f"{self.half}-{name}.npy"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, compute_array())
        return np.load(path)
