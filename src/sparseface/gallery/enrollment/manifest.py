"""The labeled list of files to enroll, from a mapping or a directory tree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

from sparseface.errors import InputError, SparsefaceError
from sparseface.gallery.acquisition.inputs import (
    Inputs,
    Upload,
    convert_to_uploads,
    get_directory_path,
    list_inputs,
)
from sparseface.gallery.enrollment.results import Remark
from sparseface.gallery.storage.names import normalize_name
from sparseface.io.directories import list_media, list_subdirectories
from sparseface.io.images import ImageSource
from sparseface.reasons import Reason, ReasonDetails


@dataclass
class EnrollmentManifest:
    """The files of each label, and the files that listing skipped or refused."""

    uploads_by_label: dict[str, list[Upload]] = field(default_factory=dict)
    skipped: list[Remark] = field(default_factory=list)
    refused: list[Remark] = field(default_factory=list)

    @classmethod
    def from_mapping(cls, people: Mapping[str, Inputs]) -> Self:
        """List the inputs of each name."""
        manifest = cls()
        for name, inputs in people.items():
            manifest._add_inputs(normalize_name(name), inputs)
        return manifest

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        """List a directory that has one subdirectory per person."""
        manifest = cls()
        on_skip = partial(manifest._record_skip, None)
        subdirectories = (
            [] if directory.is_file() else list_subdirectories(directory, on_skip=on_skip)
        )
        if not subdirectories:
            raise InputError(
                f"{directory}: expected a directory with one subdirectory per person; "
                "enroll the files of one person with name=NAME"
            )
        for path in list_media(directory, recursive=False, on_skip=on_skip):
            manifest.refused.append(Remark(str(path), None, Reason.OUTSIDE_PERSON_DIRECTORY))
        # A link from one person's directory into another's would enroll both under one name.
        exclude = [directory, *filter(Path.is_symlink, subdirectories)]
        for subdirectory in subdirectories:
            try:
                manifest._add_inputs(normalize_name(subdirectory.name), subdirectory, exclude)
            except SparsefaceError as error:
                details: ReasonDetails = {"error": str(error).removeprefix(f"{subdirectory}: ")}
                manifest.refused.append(
                    Remark(str(subdirectory), None, Reason.INVALID_PERSON_DIRECTORY, details)
                )
        return manifest

    @property
    def labeled_uploads(self) -> list[tuple[str, Upload]]:
        """Every (label, upload), grouped by label."""
        labels = self.uploads_by_label
        return [(label, upload) for label, uploads in labels.items() for upload in uploads]

    def _add_inputs(self, label: str, inputs: Inputs, exclude: Sequence[Path] = ()) -> None:
        on_skip = partial(self._record_skip, label)
        items: list[ImageSource | Upload] = []
        for item in list_inputs(inputs):
            directory = get_directory_path(item)
            items += (
                list_media(directory, on_skip=on_skip, exclude=exclude) if directory else [item]
            )
        # A directory among the items could not be listed, and reading it reports why.
        uploads = convert_to_uploads(
            Upload(str(item), item) if isinstance(item, Path) else item for item in items
        )
        if not uploads:
            raise InputError(f"there are no images or videos of {label}")
        self.uploads_by_label.setdefault(label, []).extend(uploads)

    def _record_skip(self, label: str | None, path: Path, reason: Reason) -> None:
        self.skipped.append(Remark(str(path), label, reason))
