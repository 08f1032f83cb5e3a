"""Export of unnamed faces to one directory for each cluster."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sparseface.errors import ConflictError
from sparseface.gallery.acquisition.exported_crops import encode_exported_crop
from sparseface.gallery.acquisition.observations import FaceObservation
from sparseface.gallery.identification.results import Answer
from sparseface.gallery.library.clustering.faces import (
    FaceTable,
    adjust_qualities,
    compute_face_vectors,
    list_frame_keys,
)
from sparseface.gallery.library.clustering.parameters import CLUSTERING
from sparseface.gallery.library.clustering.pipeline import cluster_faces
from sparseface.gallery.library.clustering.similarity import SimilaritySpace
from sparseface.gallery.library.parameters import LIBRARY
from sparseface.gallery.library.scanner import ScanItem
from sparseface.io.jpeg import decode_jpeg
from sparseface.reasons import Reason
from sparseface.recognition.backend import FeatureBackend

STAGING_DIRECTORY_NAME = ".sparseface-unsorted"


@dataclass(frozen=True)
class StagedFace:
    """A face whose crop is at `path`."""

    pixel_digest: bytes
    observation: FaceObservation
    path: Path


class UnknownFaceWriter:
    """Writes crops to a hidden staging directory, which the next run deletes after a crash."""

    def __init__(self, output_directory: Path, backend: FeatureBackend) -> None:
        self._staging_directory = output_directory / STAGING_DIRECTORY_NAME
        if output_directory.exists() and (
            not output_directory.is_dir()
            or set(output_directory.iterdir()) - {self._staging_directory}
        ):
            raise ConflictError(f"{output_directory}: unknown faces need a new or empty directory")
        output_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self._staging_directory.exists():
            shutil.rmtree(self._staging_directory)
        self._staging_directory.mkdir(mode=0o700)
        self._output_directory = output_directory
        self._backend = backend
        self._faces: dict[bytes, StagedFace] = {}

    def add_file(self, item: ScanItem, answers: Sequence[Answer]) -> None:
        """Stage each usable face whose answer has no name. Duplicates are staged once."""
        faces = item.detections.observations if item.detections else ()
        for face, crop, answer in zip(faces, item.crops, answers, strict=False):
            is_settled = answer.name or answer.reason is Reason.FACE_IGNORED
            if not (is_settled or face.quality_failure or crop.pixel_digest in self._faces):
                path = self._staging_directory / f"{len(self._faces)}.png"
                path.touch(mode=0o600)
                path.write_bytes(encode_exported_crop(decode_jpeg(crop.jpeg)))
                self._faces[crop.pixel_digest] = StagedFace(crop.pixel_digest, face, path)

    def publish_clusters(self) -> None:
        """Cluster the faces, and move them to directories that are numbered from the largest."""
        clusters = sorted(self._cluster_faces(), key=len, reverse=True) if self._faces else []
        digit_count = max(3, len(str(len(clusters))))
        names = [f"unknown-{rank + 1:0{digit_count}}" for rank in range(len(clusters))]
        for name, cluster in zip(names, clusters, strict=True):
            (directory := self._staging_directory / name).mkdir(mode=0o700)
            cluster.sort(key=lambda face: -face.observation.quality)
            for number, face in enumerate(cluster, 1):
                stem = Path(face.observation.file).stem[: LIBRARY.max_stem_length]
                face.path.rename(directory / f"{number:04}-{stem}.png")
        for name in names:
            (self._staging_directory / name).rename(self._output_directory / name)
        self._staging_directory.rmdir()

    def _cluster_faces(self) -> list[list[StagedFace]]:
        staged = [self._faces[digest] for digest in sorted(self._faces)]
        faces = [face.observation for face in staged]
        vectors = compute_face_vectors([face.descriptors for face in faces], self._backend)
        space = SimilaritySpace.fit(vectors[: CLUSTERING.sample_size], self._backend)
        table = FaceTable.from_unlabeled(
            space,
            vectors,
            adjust_qualities([face.quality for face in faces], vectors, self._backend),
            list_frame_keys([face.file for face in faces], [face.interval for face in faces]),
        )
        return [[staged[i] for i in members] for members in cluster_faces(table).partition.members]
