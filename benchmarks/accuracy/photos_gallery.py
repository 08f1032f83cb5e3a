"""LFW through `Gallery` and `verify`, which must select each photo's subject among bystanders."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import batched, combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy.photo_protocol import ENROLLED_IMAGE_COUNT
from benchmarks.datasets.photos import list_photos
from sparseface import Gallery, verify
from sparseface.errors import InputError
from sparseface.recognition.embedding_backend import EmbeddingBackend
from sparseface.vision.extraction import extract_faces
from sparseface.vision.networks import Networks

MATED_PAIR_COUNT = 3000
IMPOSTOR_PAIR_COUNT = 10000

_faces_by_name, _embeddings, _descriptors = {}, {}, {}


@contextmanager
def cache_network_outputs() -> Iterator[None]:
    """Detect and embed each photo once, since every split and pair gives the same result."""
    embed, build_descriptors = Networks.embed, EmbeddingBackend.build_probe_descriptors

    def extract_faces_once(source, networks, *, name, **options):
        if name not in _faces_by_name:
            _faces_by_name[name] = extract_faces(source, networks, name=name, **options)
        return _faces_by_name[name]

    def embed_once(networks, crops, **options):
        key = hash(np.asarray(crops).tobytes()), *options.values()
        if key not in _embeddings:
            _embeddings[key] = embed(networks, crops, **options)
        return _embeddings[key]

    def build_descriptors_once(backend, embeddings, crops, networks):
        key = hash(np.asarray(crops).tobytes())
        if key not in _descriptors:
            _descriptors[key] = build_descriptors(backend, embeddings, crops, networks)
        return _descriptors[key]

    with (
        patch.object(EmbeddingBackend, "build_probe_descriptors", build_descriptors_once),
        patch("sparseface.gallery.acquisition.reader.extract_faces", extract_faces_once),
        patch.object(Networks, "embed", embed_once),
    ):
        yield


def compute_pair_score(first: Path, second: Path) -> float:
    """Return the score of `verify`, or NaN if it refuses a photo."""
    try:
        return verify(first, second).score
    except InputError:
        return np.nan


def evaluate_verification(data: Path, half: str) -> Iterator[list[str]]:
    """Verify random pairs of photos. A refused photo counts against the mated pairs only."""
    people, rng = list_photos(data, half, "mated"), np.random.default_rng(0)
    pairs = list(combinations([photo for photos in people for photo in photos], 2))
    pairs = [pairs[index] for index in rng.permutation(len(pairs))]
    mated = [pair for pair in pairs if pair[0].parent == pair[1].parent][:MATED_PAIR_COUNT]
    impostors = [pair for pair in pairs if pair[0].parent != pair[1].parent][:IMPOSTOR_PAIR_COUNT]
    with cache_network_outputs():
        mated_scores = np.array([compute_pair_score(*pair) for pair in mated])
        impostor_scores = np.array([compute_pair_score(*pair) for pair in impostors])
        usable_pair = mated[np.nanargmax(mated_scores)]
        thresholds = {rate: verify(*usable_pair, rate).threshold for rate in (0.01, 0.001, 0.0001)}
    impostor_scores = impostor_scores[~np.isnan(impostor_scores)]
    yield ["`false_match_rate`", "FMR, %", "Mated pairs accepted, %", "Refused, %"]
    for rate, threshold in thresholds.items():
        fmr, accepted = np.mean(impostor_scores >= threshold), np.mean(mated_scores >= threshold)
        refused = np.isnan(mated_scores).mean()
        yield [f"{rate:g}", f"{100 * fmr:.2f}", f"{100 * accepted:.1f}", f"{100 * refused:.1f}"]


def evaluate_gallery(data: Path, half: str, split_count: int) -> Iterator[list[str]]:
    """Enroll three photos per identity, and identify the others singly and in threes."""
    mated, impostors = (list_photos(data, half, part) for part in ("mated", "impostors"))
    answers = {1: [], 3: []}
    with TemporaryDirectory() as directory, cache_network_outputs():
        for seed in range(split_count):
            rng, gallery = np.random.default_rng(seed), Gallery(Path(directory, f"{seed}.gallery"))
            people = {photos[0].parent.name: list(rng.permutation(photos)) for photos in mated}
            gallery.enroll_people({name: people[name][:ENROLLED_IMAGE_COUNT] for name in people})
            probes = [(name, photos[ENROLLED_IMAGE_COUNT:]) for name, photos in people.items()]
            for expected, photos in probes + [(None, photos) for photos in impostors]:
                for view_count, pairs in answers.items():
                    for views in batched(photos[: len(photos) // 3 * 3], view_count, strict=True):
                        pairs.append((expected, gallery.identify(views).name))

    yield ["Views", "TPIR, %", "Wrong name, %", "FPIR, %"]
    for view_count, pairs in answers.items():
        rates = (
            [name == expected for expected, name in pairs if expected],
            [name not in (expected, None) for expected, name in pairs if expected],
            [name is not None for expected, name in pairs if not expected],
        )
        yield [str(view_count), *(f"{100 * np.mean(values):.1f}" for values in rates)]
