"""Small synthetic data sets: each identity is a smooth pattern plus Gaussian noise."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from sparseface.experiments import Dataset

DEFAULT_PANS = (-90, -60, -45, -15, 0, 15, 45, 60, 90, 30, -30)


def make_images(identity_count=4, images_per_identity=8, side=12, noise_std=12, seed=0):
    rng = np.random.default_rng(seed)
    patterns = gaussian_filter(rng.normal(size=(identity_count, side, side)), (0, 1, 1))
    labels = np.arange(identity_count).repeat(images_per_identity)
    images = 128 + 30 * patterns[labels] / patterns.std()
    images += noise_std * rng.normal(size=images.shape)
    return images.clip(0, 255).astype(np.uint8), labels


def make_dataset(columns=None, **options):
    return Dataset.of(*make_images(**options), columns=columns)


def write_image_directory(directory, names, images_per_identity=4):
    """Write one subdirectory per name, and return the (file, name) rows of its manifest."""
    rows = []
    images, labels = make_images(len(names), images_per_identity)
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        path = directory / names[label] / f"{index % images_per_identity}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
        rows.append((path.relative_to(directory).as_posix(), names[label]))
    return rows


def write_pose_dataset(path, pans=DEFAULT_PANS, identity_count=4, images_per_pose=6):
    images, labels = make_images(identity_count, images_per_pose * len(pans), side=9, noise_std=25)
    np.savez(path, images=images, labels=labels, pose=np.resize(pans, len(labels)))
    return path
