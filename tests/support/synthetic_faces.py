"""Synthetic identities, so that tests of aligned crops need no real faces."""

import numpy as np
from scipy import ndimage


def _make_random_field(rng, sigma):
    field = ndimage.gaussian_filter(rng.normal(size=(64, 64)), sigma)
    return field / field.std()


def _make_symmetric_pattern(seed):
    field = _make_random_field(np.random.default_rng(seed), 3)
    return field + field[:, ::-1]


def make_faces(identity, image_indices, shape=(32, 32)):
    """Add a common and an identity pattern, with a random shift, texture and lighting per image."""
    images = []
    template = 128 + 22 * _make_symmetric_pattern(0) + 13 * _make_symmetric_pattern(identity + 1)
    for image_index in image_indices:
        rng = np.random.default_rng([identity, image_index, 1])
        face = template + 5 * _make_random_field(rng, 3)
        face = ndimage.shift(face, rng.normal(size=2), order=1, mode="nearest")
        lighting = 1 + 0.05 * _make_random_field(rng, 20)
        face = ndimage.zoom(face * lighting, np.divide(shape, 64), order=1)
        images.append(face.clip(0, 255).astype(np.uint8))
    return np.array(images)


def make_labeled_faces(identities, image_indices, shape=(32, 32)):
    """Return the images at `image_indices` of every identity, and their labels."""
    faces = np.concatenate([make_faces(identity, image_indices, shape) for identity in identities])
    return faces, np.repeat(identities, len(image_indices))


def add_noise_block(faces, top, left, size, seed=0):
    """Return a copy of `faces` with a square replaced by uniform noise."""
    occluded = faces.copy()
    block = occluded[:, top : top + size, left : left + size]
    block[:] = np.random.default_rng(seed).integers(0, 256, block.shape)
    return occluded
