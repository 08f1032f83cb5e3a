"""A per-user cache of the reference cohort's embeddings, for callers that have no gallery.

The cohort is the public ORL faces, so the cache holds none of the user's data.
"""

import hashlib
from contextlib import suppress
from dataclasses import replace

from platformdirs import user_cache_path

from sparseface.gallery.storage.configuration import Cohort, GalleryConfiguration
from sparseface.io.output import update_file
from sparseface.recognition.cohort import COHORT_VERSION
from sparseface.vision.networks import Networks

DIGEST_SIZE = 32


def load_configuration(networks: Networks) -> GalleryConfiguration:
    """Return the configuration for `networks`, embedding the cohort only on a cache miss."""
    configuration = GalleryConfiguration(False, "network", networks.embedder)
    key = f"{networks.fingerprint} {networks.detector_version} {COHORT_VERSION}".encode()
    path = user_cache_path("sparseface") / f"cohort-{hashlib.sha256(key).hexdigest()[:32]}"
    with suppress(OSError):
        content = path.read_bytes()
        if content[:DIGEST_SIZE] == hashlib.sha256(content[DIGEST_SIZE:]).digest():
            return replace(configuration, cohort=Cohort(COHORT_VERSION, content[DIGEST_SIZE:]))
    configuration = configuration.ensure_cohort(networks)
    assert configuration.cohort is not None
    embeddings = configuration.cohort.embeddings
    with suppress(OSError):  # Without a writable cache, each process embeds the cohort.
        path.parent.mkdir(parents=True, exist_ok=True)
        update_file(path, hashlib.sha256(embeddings).digest() + embeddings)
    return configuration
