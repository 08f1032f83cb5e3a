import io
import os
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from sparseface.errors import InputError, TooLargeError
from sparseface.io.directories import list_files, list_images
from sparseface.io.image_files import pillow_limit_override
from sparseface.io.images import read_grayscale, read_image, read_image_header
from tests.support.media_files import (
    IMAGE_ENCODERS,
    encode_image,
    encode_wide_color,
    encode_with_orientation,
)

# A smooth gradient that differs from all of its rotations and reflections.
CORNER_COLORS = np.uint8([[[250, 240, 200], [20, 0, 90]], [[200, 110, 20], [0, 110, 60]]])
PATTERN = Image.fromarray(CORNER_COLORS).resize((96, 64), Image.Resampling.BILINEAR)


def compute_mean_error(actual, expected):
    return np.abs(np.asarray(actual, float) - np.asarray(expected, float)).mean()


@pytest.mark.parametrize("encoding", IMAGE_ENCODERS)
def test_every_encoding_decodes_to_the_original(encoding):
    content = IMAGE_ENCODERS[encoding](PATTERN)
    assert compute_mean_error(read_grayscale(content), PATTERN.convert("L")) < 2
    image = read_image(content)
    assert (image.original_size, image.pixels.shape) == ((96, 64), (64, 96, 3))


def test_arrays_are_converted_by_channel_order_and_value_range():
    rgb = np.asarray(PATTERN)
    bgra = np.dstack([rgb[..., ::-1], np.full(rgb.shape[:2], 255, np.uint8)])
    for array, channels in (rgb, "rgb"), (rgb[..., ::-1], "bgr"), (bgra, "bgr"), (rgb / 255, "rgb"):
        np.testing.assert_array_equal(read_image(array, channels=channels).pixels, rgb)
    np.testing.assert_array_equal(read_grayscale(rgb[..., :1].astype(int)), rgb[..., 0])


def test_pil_image_is_oriented_without_being_modified():
    image = Image.open(io.BytesIO(encode_with_orientation(PATTERN, 6)))
    assert read_image(image, max_side=48).pixels.shape == (32, 48, 3)
    assert image.size == (64, 96)


def test_transparent_pixels_become_white():
    image = PATTERN.copy()
    image.putalpha(0)
    assert (read_image(image).pixels == 255).all()


def test_downscaled_image_records_original_size_and_scale():
    image = read_image(encode_with_orientation(PATTERN.resize((960, 640)), 8), max_side=300)
    assert (image.original_size, image.scale, image.pixels.shape) == ((960, 640), 4, (160, 240, 3))


@pytest.mark.parametrize("name", ["李明 и Zoë.JPG", "subject01.happy", "really-a-png.heic"])
def test_format_is_identified_by_content(tmp_path, name):
    (tmp_path / name).write_bytes(encode_image(PATTERN))
    np.testing.assert_array_equal(read_image(tmp_path / name).pixels, PATTERN)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image"),
        (encode_image(PATTERN, "JPEG")[:-300], "damaged"),
        ("missing.jpg", "No such file"),
        (np.zeros((9, 9, 3), np.uint8), "requires channels"),
        (np.zeros((3, 9, 9)), "shape"),
        (np.zeros((0, 9)), "shape"),
        (np.full((9, 9), np.nan), "pixel values"),
    ],
    ids=["empty", "PostScript", "truncated", "missing", "order", "planar", "no pixels", "NaN"],
)
def test_invalid_input_error_names_the_source_and_the_cause(source, cause):
    with pytest.raises(InputError, match=f"^upload: .*{cause}"):
        read_image(source, name="upload")


@pytest.mark.parametrize("side", [15_000, 60_000])
def test_oversized_image_is_rejected_from_its_header(side):
    png = encode_image(PATTERN)  # Decoding would fail: it has too few pixels for the new header.
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    with pytest.raises(TooLargeError, match="210 megapixels"):
        read_image(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_strips_are_assembled_upright(monkeypatch, orientation):
    monkeypatch.setattr("sparseface.io.pixels._PIXELS_PER_STRIP", 900)
    content = encode_with_orientation(PATTERN, orientation, "PNG")
    np.testing.assert_array_equal(read_image(content).pixels, PATTERN)
    np.testing.assert_array_equal(read_image(content, max_side=48).pixels, PATTERN.reduce(2))


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_12_bit_color_retains_its_channel_order(suffix):
    assert (
        compute_mean_error(read_image(encode_wide_color(PATTERN, suffix, 12)).pixels, PATTERN) < 1
    )


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("trailer", [b"", np.random.default_rng(0).bytes(90_000)], ids=len)
def test_jpeg_without_end_marker_is_decoded_unless_truncated(progressive, trailer):
    content = encode_image(PATTERN, "JPEG", progressive=progressive)
    actual = read_image(content[:-2] + trailer)
    np.testing.assert_array_equal(actual.pixels, read_image(content).pixels)
    with pytest.raises(InputError, match="damaged"):
        read_image(content[: content.index(b"\xff\xda") + 30])


def test_large_xmp_packet_is_read():
    xmp, metadata = "<x:xmpmeta>" + " " * 3_000_000 + "</x:xmpmeta>", PngImagePlugin.PngInfo()
    metadata.add_itxt("XML:com.adobe.xmp", xmp, zip=True)
    content = encode_image(PATTERN, pnginfo=metadata)
    assert read_image_header(content).xmp == xmp.encode()
    np.testing.assert_array_equal(read_image(content).pixels, PATTERN)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF"])
def test_header_has_the_upright_size_and_the_orientation(file_format):
    header = read_image_header(encode_with_orientation(PATTERN, 6, file_format))
    assert (header.size, header.orientation) == ((96, 64), 6)


def test_camera_raw_file_is_rejected_by_suffix_or_by_content(tmp_path):
    (tmp_path / "photo.NRW").write_bytes(encode_image(PATTERN, "TIFF"))
    for source in tmp_path / "photo.NRW", encode_image(PATTERN, "TIFF", tiffinfo={254: 1}):
        with pytest.raises(InputError, match="camera raw"):
            read_image(source)


def test_image_is_read_from_a_pipe():
    read_end, write_end = os.pipe()
    with os.fdopen(write_end, "wb") as file:
        file.write(encode_image(PATTERN))
    np.testing.assert_array_equal(read_image(f"/dev/fd/{read_end}").pixels, PATTERN)
    os.close(read_end)


@pytest.mark.filterwarnings("error")
def test_200_megapixel_photo_is_decoded_without_a_warning():
    content = cv2.imencode(".jpg", np.zeros((12240, 16320), np.uint8))[1].tobytes()
    image = read_image(content, max_side=2040)
    assert (image.original_size, image.scale) == ((16320, 12240), 8)


def test_pillow_global_state_is_unchanged(tmp_path):
    (tmp_path / "photo.heic").write_bytes(encode_image(PATTERN, "HEIF"))
    script = """
import sys, warnings
import numpy
from PIL import Image, ImageFile, PngImagePlugin
def get_state():
    limits = Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK, ImageFile.LOAD_TRUNCATED_IMAGES
    return limits, list(warnings.filters), "HEIF" in Image.OPEN
expected = get_state()
from sparseface.io.images import read_image
read_image(sys.argv[1])
assert get_state() == expected
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "photo.heic"], check=True)


@pytest.mark.parametrize("host_limit", [None, 10**10])
def test_higher_pixel_limit_of_the_host_is_never_lowered(monkeypatch, host_limit):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", host_limit)
    with pillow_limit_override:
        assert host_limit == Image.MAX_IMAGE_PIXELS


def test_reading_a_crop_imports_no_large_library(tmp_path):
    PATTERN.save(tmp_path / "crop.pgm")
    script = (
        "import sys, sparseface.vision.tracking.tracker; from sparseface.io import images;"
        "images.read_grayscale(sys.argv[1]); print(*sys.modules)"
    )
    modules = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "crop.pgm"], text=True
    )
    assert not {"cv2", "av", "pillow_heif", "huggingface_hub", "scipy"} & set(modules.split())


def test_every_sample_file_decodes_correctly(shared_directory):
    formats = shared_directory / "data/formats"
    paths = list(list_images(formats))
    assert paths == [path for path in list_files(formats) if path.parent.name != "licenses"]
    expected_by_prefix = {
        "hopper": read_grayscale(formats / "png/hopper.png"),
        "Portrait": read_grayscale(formats / "exif/Portrait_1.jpg"),
    }
    for path in paths:
        grayscale = read_grayscale(path)
        assert grayscale.any(), path
        for prefix, expected in expected_by_prefix.items():
            if path.name.startswith(prefix):
                assert compute_mean_error(grayscale, expected) < 6, path
        if path.name == "arrow.heic":
            assert grayscale.shape == (4032, 3024)
