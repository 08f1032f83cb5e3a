"""The gallery's configuration and bookkeeping within one transaction."""

import os
import sqlite3
from dataclasses import astuple, dataclass
from typing import Any

from sparseface.errors import ConflictError
from sparseface.gallery.storage import library_hooks
from sparseface.gallery.storage.configuration import Cohort, GalleryConfiguration
from sparseface.gallery.storage.records import GalleryStatus
from sparseface.gallery.storage.schema import COHORT, CONFIGURATION, FACES, PEOPLE
from sparseface.gallery.storage.tables import ChecksumError
lazy from sparseface.vision.embedder import EmbedderDescription, InputScaling


@dataclass(frozen=True)
class ConfigurationRepository:
    """The configuration and state, as seen by the transaction on `connection`."""

    connection: sqlite3.Connection

    def get_configuration(self) -> GalleryConfiguration:
        aligned, features, sha256, embedding_size, input_scaling, path = self._get_single_row(
            CONFIGURATION.name,
            "SELECT aligned, features, embedder_sha256, embedding_size, input_scaling, "
            f"embedder_path FROM {CONFIGURATION.verified}",
        )
        if sha256 is None:
            return GalleryConfiguration(bool(aligned), features)
        path = path and os.fsdecode(path)
        embedder = EmbedderDescription(sha256, embedding_size, InputScaling(input_scaling), path)
        query = f"SELECT version, embeddings FROM cohort WHERE {COHORT.is_intact}"
        row = self.connection.execute(query).fetchone()
        return GalleryConfiguration(bool(aligned), features, embedder, row and Cohort(*row))

    def set_configuration(self, configuration: GalleryConfiguration) -> None:
        """Store `configuration`, which deletes the fit."""
        embedder_values: list[Any] = [None] * 4
        if embedder := configuration.embedder:
            path = embedder.path and os.fsencode(embedder.path)
            scaling = embedder.input_scaling.value
            embedder_values = [embedder.sha256, embedder.embedding_size, scaling, path]
        self.connection.execute(
            "UPDATE configuration SET aligned = ?, features = ?, embedder_sha256 = ?, "
            "embedding_size = ?, input_scaling = ?, embedder_path = ?",
            [configuration.aligned, configuration.features, *embedder_values],
        )
        self.set_cohort(configuration.cohort)

    def set_cohort(self, cohort: Cohort | None) -> None:
        self.connection.execute("DELETE FROM cohort")
        if cohort:
            self.connection.execute("INSERT INTO cohort VALUES (?, ?)", astuple(cohort))

    def ensure_configuration(self, configuration: GalleryConfiguration) -> None:
        """Bind an empty gallery to `configuration`; raise if a populated one has another."""
        stored = self.get_configuration()
        if not stored.has_same_extractor(configuration):
            if not self.is_empty():
                raise ConflictError("the gallery's features changed during this call; retry it")
            self.set_configuration(configuration)
        elif configuration.cohort and configuration.cohort != stored.cohort:
            self.set_cohort(configuration.cohort)

    def get_revision(self) -> str:
        """Return a token that changes with every write."""
        return str(self._get_single_row("state", "SELECT hex(revision) FROM state")[0])

    def get_snapshot_revision(self) -> str:
        """Return a token that changes with the names, the faces or the configuration."""
        return str(self._get_single_row("state", "SELECT hex(snapshot_revision) FROM state")[0])

    def request_vacuum(self) -> None:
        """Have the file rewritten after the commit, which erases stale copies of deleted rows."""
        self.connection.execute("UPDATE state SET needs_vacuum = 1")

    def is_empty(self) -> bool:
        has_faces = FACES.get_row_count(self.connection) > 0
        return not has_faces and library_hooks.is_library_empty(self.connection)

    def get_status(self) -> GalleryStatus:
        configuration = self.get_configuration()
        return GalleryStatus(
            revision=self.get_revision(),
            snapshot_revision=self.get_snapshot_revision(),
            person_count=PEOPLE.get_row_count(self.connection),
            face_count=FACES.get_row_count(self.connection),
            aligned=configuration.aligned,
            features=configuration.features,
            network=configuration.embedder.name if configuration.embedder else None,
        )

    def _get_single_row(self, table: str, query: str) -> tuple[Any, ...]:
        if (row := self.connection.execute(query).fetchone()) is None:
            raise ChecksumError(table)
        return tuple(row)
