"""Upright JPEG thumbnails of photos and video frames.

A browser cannot decode every format that a gallery reads, and may orient a photo differently.
"""

from PIL import Image

from sparseface.io.images import DecodedImage, ImageSource, read_image
from sparseface.io.jpeg import encode_jpeg


def read_reduced_image(source: ImageSource, max_side: int) -> DecodedImage:
    """Decode no more of an image's resolution than a thumbnail of `max_side` pixels needs."""
    return read_image(source, max_side=2 * max_side)  # It halves the size until it fits.


def encode_thumbnail(image: DecodedImage, max_side: int) -> bytes:
    """Encode `image` as a JPEG with no side longer than `max_side`."""
    thumbnail = Image.fromarray(image.pixels)
    thumbnail.thumbnail((max_side, max_side))
    return encode_jpeg(thumbnail)
