"""Load samples from image files: aligned crops as pixels, photos as face embeddings."""

import unicodedata
from pathlib import Path

import numpy as np
from PIL import Image

from sparseface.errors import InputError
from sparseface.experiments.config import EVALUATION_CONFIG
from sparseface.experiments.data.dataset import Dataset, check_value_count
from sparseface.experiments.data.manifest import ImageListing
from sparseface.experiments.data.options import LoadOptions
from sparseface.io.directories import list_images, list_subdirectories
from sparseface.io.images import read_grayscale
from sparseface.utils.parallel import map_tasks
from sparseface.utils.typing import Array, ProgressCallback
lazy from sparseface.vision.extraction import extract_faces
lazy from sparseface.vision.faces import find_dominant_face
lazy from sparseface.vision.networks import Networks


def list_labeled_images(directory: Path) -> ImageListing:
    """List the images in each subdirectory of `directory`, labeled with its name."""
    files, labels = [], []
    for subdirectory in list_subdirectories(directory):
        for path in list_images(subdirectory):
            files.append(path.relative_to(directory).as_posix())
            labels.append(unicodedata.normalize("NFC", subdirectory.name))
    if not files:
        raise InputError(
            f"{directory}: no images in subdirectories. Expected a directory with one "
            "subdirectory per person, or an .npz, .mat or .csv file."
        )
    return ImageListing(directory, files, labels, {})


def load_images(
    listing: ImageListing, source: Path, options: LoadOptions, progress: ProgressCallback
) -> Dataset:
    """Decode the files of `listing`. Photos with no unambiguous subject are skipped."""
    # Sorted, so that seeded splits do not depend on the row order of a manifest.
    order = sorted(
        range(len(listing.files)), key=lambda index: (listing.labels[index], listing.files[index])
    )
    paths = [listing.directory / listing.files[index] for index in order]
    if options.photos:
        results = map_tasks(_embed_subject, paths, shared=Networks())
    else:
        size = options.size or _limit_size(read_grayscale(paths[0]).shape)
        check_value_count(len(paths) * size[0] * size[1], source)
        results = map_tasks(_read_resized_image, paths, shared=size)
    samples = {}
    for completed_count, (index, sample) in enumerate(zip(order, results, strict=True), 1):
        progress(completed_count, len(paths))
        if sample is not None:
            samples[index] = sample
    if not samples:
        raise InputError(
            f"{source}: no photo has an unambiguous subject. For face crops, use aligned=True."
        )
    notes = []
    if skipped_files := [file for index, file in enumerate(listing.files) if index not in samples]:
        notes.append(
            f"Photos skipped for having no unambiguous subject: {len(skipped_files)}, "
            f"such as {skipped_files[0]}."
        )
    if not options.photos:
        notes.append(
            "Images were read as aligned crops. For ordinary photos, set the photos option."
        )
    if len({label.casefold() for label in listing.labels}) < len(set(listing.labels)):
        notes.append("Some labels differ only in case. They are separate classes.")
    loaded_indices = list(samples)
    return Dataset.of(
        np.stack(list(samples.values())),
        np.array(listing.labels)[loaded_indices],
        source=str(source),
        ids=np.array(listing.files)[loaded_indices],
        columns={
            name: np.array(values)[loaded_indices] for name, values in listing.columns.items()
        },
        notes=tuple(notes),
    )


def _limit_size(shape: tuple[int, ...]) -> tuple[int, int]:
    scale = min(1.0, EVALUATION_CONFIG.max_image_side / max(shape))
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def _read_resized_image(size: tuple[int, int], path: Path) -> Array | None:
    image = Image.fromarray(read_grayscale(path))
    return np.asarray(image.resize((size[1], size[0]), Image.Resampling.LANCZOS))


def _embed_subject(networks: Networks, path: Path) -> Array | None:
    detections = extract_faces(path, networks)
    face = find_dominant_face(detections.faces, detections.image_size)
    return None if face is None else face.embedding
