"""Image degradations for tests and benchmarks.

The masks, sunglasses and resampling here differ in shape, color and method from those that
`sparseface.recognition` synthesizes, so that results measure generalization.
"""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
lazy from sklearn.datasets import load_sample_images

# Surgical blue, white, black, green and pink.
_MASK_COLORS = [(140, 190, 225), (235, 235, 238), (25, 25, 30), (110, 180, 160), (225, 150, 175)]
_SUPERSAMPLING = 4


@cache
def _load_textures():
    photos = load_sample_images().images
    return [np.asarray(Image.fromarray(photo).convert("L").reduce(3)) for photo in photos]


def occlude_faces(images, area_fraction, rng, *, oval=False, noise=False):
    """Paste noise, or a patch of a sample photo, over `area_fraction` of each grayscale image."""
    occluded = np.array(images)
    height, width = occluded.shape[1:]
    size = round(np.sqrt(area_fraction * height * width / (np.pi / 4 if oval else 1)))
    mask = (np.hypot(*(np.indices((size, size)) - (size - 1) / 2)) <= size / 2) | (not oval)
    for image in occluded:
        texture = _load_textures()[rng.integers(2)]
        y, x = rng.integers(np.array(texture.shape) - size)
        top, left = rng.integers([height - size + 1, width - size + 1])
        patch = rng.integers(256, size=mask.shape) if noise else texture[y:, x:][:size, :size]
        image[top : top + size, left : left + size][mask] = patch[mask]
    return occluded


def _paste_overlay(crop, draw_overlay, rng):
    """Draw on an antialiased layer, in the coordinates of a 112 x 112 crop with a random shift."""
    image, shift = Image.fromarray(crop.copy()), np.tile(rng.normal(0, 1.5, 2), 2)
    layer = Image.new("RGBA", (112 * _SUPERSAMPLING,) * 2)
    draw_overlay(ImageDraw.Draw(layer), lambda *box: ((box + shift) * _SUPERSAMPLING).tolist())
    layer = layer.resize(image.size, Image.Resampling.BOX)
    image.paste(layer.convert(image.mode), mask=layer.getchannel("A"))
    return np.array(image)


def add_surgical_mask(crop, rng, color=None):
    """Draw an oval, pleated mask with straps. `color` is RGB, and random by default."""
    color = color or _MASK_COLORS[rng.integers(len(_MASK_COLORS))]
    pleat_color = tuple(int(0.8 * channel) for channel in color)

    def draw_mask(draw, scale_box):
        draw.line(scale_box(4, 56, 24, 76), fill=(230, 230, 230), width=6)
        draw.line(scale_box(108, 56, 88, 76), fill=(230, 230, 230), width=6)
        draw.ellipse(scale_box(14, 61, 98, 120), fill=color)
        for y in 76, 87, 98:
            draw.arc(scale_box(22, y - 8, 90, y + 8), 20, 160, fill=pleat_color, width=5)

    return _paste_overlay(crop, draw_mask, rng)


def add_round_sunglasses(crop, rng):
    """Draw two dark oval lenses and a frame."""
    color = (*rng.integers(5, 40, 3).tolist(), 250)

    def draw_glasses(draw, scale_box):
        draw.line(scale_box(10, 47, 102, 47), fill=color, width=9)
        draw.ellipse(scale_box(22, 40, 53, 65), fill=color)
        draw.ellipse(scale_box(59, 40, 90, 65), fill=color)

    return _paste_overlay(crop, draw_glasses, rng)


def add_noise(crop, rng, std=28.0):
    """Add Gaussian noise of `std` gray levels."""
    return (crop + rng.normal(0, std, crop.shape)).clip(0, 255).astype(np.uint8)


def darken_crop(crop, rng, exposure=0.12, noise_std=7.0):
    """Underexpose, and add sensor noise."""
    return add_noise(crop * exposure, rng, noise_std)


def reduce_resolution(crop, rng, size=20):
    """Resample to `size` pixels and back, with a random subpixel phase."""
    image, (left, top) = Image.fromarray(crop), rng.uniform(0, 0.02, 2) * crop.shape[1::-1]
    box = (left, top, left + 0.98 * image.width, top + 0.98 * image.height)
    small = image.resize((size, size), Image.Resampling.LANCZOS, box)
    return np.array(small.resize(image.size, Image.Resampling.BILINEAR))


def blur_crop(crop, rng, radius_fraction=0.04):
    """Apply a box blur whose radius is about `radius_fraction` of the width."""
    radius = radius_fraction * crop.shape[1] * rng.uniform(0.9, 1.1)
    return np.array(Image.fromarray(crop).filter(ImageFilter.BoxBlur(radius)))


# Each takes an aligned uint8 crop, RGB or grayscale, and a random generator.
DEGRADATIONS = {
    "dark": darken_crop,
    "noisy": add_noise,
    "mask": add_surgical_mask,
    "sunglasses": add_round_sunglasses,
    "mask and sunglasses": lambda crop, rng: add_round_sunglasses(
        add_surgical_mask(crop, rng, _MASK_COLORS[0]), rng
    ),
    "20 pixels": reduce_resolution,
    "blur": blur_crop,
}
