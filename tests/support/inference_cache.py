"""Memoized inference for the tests above the vision layer, which reuse the same few faces.

`tests/conftest.py` registers this module as a plugin. The networks are deterministic, and the tests
of `tests/vision` always run them.
"""

import hashlib
from pathlib import Path

import numpy as np
import pytest

from sparseface.vision.networks import Networks

VISION_TESTS_DIRECTORY = Path(__file__).parents[1] / "vision"


class InferenceCache:
    """The outputs of `Networks`, by model checksum and input pixels."""

    def __init__(self):
        self.is_enabled = True
        self._outputs = {}

    def get_output(self, model_key, pixels, compute_output):
        pixels = np.ascontiguousarray(pixels)
        key = model_key, pixels.shape, pixels.dtype, hashlib.sha256(pixels).digest()
        if key not in self._outputs:
            self._outputs[key] = compute_output()
        return self._outputs[key]

    def patch_networks(self, patch):
        detect, embed_with_norms = Networks.detect, Networks.embed_with_norms

        def detect_cached(networks, pixels):
            if not self.is_enabled:
                return detect(networks, pixels)
            version = networks.detector_version
            return self.get_output(version, pixels, lambda: detect(networks, pixels)).copy()

        def embed_cached(networks, crops, *, mirror=True):
            if not self.is_enabled or not len(crops):
                return embed_with_norms(networks, crops, mirror=mirror)
            key = networks.embedder.sha256, networks.embedder.input_scaling, mirror
            outputs = [
                self.get_output(
                    key, crop, lambda crop=crop: embed_with_norms(networks, [crop], mirror=mirror)
                )
                for crop in crops
            ]
            return tuple(map(np.concatenate, zip(*outputs, strict=True)))

        patch.setattr(Networks, "detect", detect_cached)
        patch.setattr(Networks, "embed_with_norms", embed_cached)


@pytest.fixture(scope="session", autouse=True)
def inference_cache():
    with pytest.MonkeyPatch.context() as patch:
        cache = InferenceCache()
        cache.patch_networks(patch)
        yield cache


@pytest.fixture(autouse=True)
def _disable_cache_in_vision_tests(inference_cache, request):
    inference_cache.is_enabled = not request.path.is_relative_to(VISION_TESTS_DIRECTORY)
