"""Encoders for the image and video formats that cameras and editors write."""

import io
import struct

import av
import cv2
import numpy as np
from PIL import ExifTags, Image
from pillow_heif import register_heif_opener

register_heif_opener()

# The transpose from the upright image to the stored one, by EXIF orientation.
STORAGE_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def encode_image(image, file_format="PNG", **options):
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return file.getvalue()


def encode_with_orientation(image, orientation, file_format="JPEG"):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = image.transpose(STORAGE_TRANSPOSES[orientation]) if orientation > 1 else image
    return encode_image(stored, file_format, exif=exif.tobytes(), quality=95)


def encode_with_mistyped_exif(image):
    """Encode with orientation 6, and with a resolution tag of type ASCII."""
    tags = struct.pack("<HHII HHI4s", 274, 3, 1, 6, 282, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    return encode_image(image.transpose(STORAGE_TRANSPOSES[6]), "JPEG", exif=exif, quality=95)


def encode_with_alpha(image):
    image = image.copy()
    image.putalpha(180)
    return encode_image(image)


def convert_to_16_bits(image, factor):
    return Image.fromarray(np.asarray(image.convert("L")).astype(np.uint16) * factor)


def encode_wide_color(image, suffix, bit_count):
    """Encode color with `bit_count` significant bits in 16-bit samples."""
    samples = np.asarray(image)[..., ::-1] * ((2**bit_count - 1) / 255)
    return cv2.imencode(suffix, np.uint16(samples))[1].tobytes()


IMAGE_ENCODERS = {
    **{f"exif {n}": lambda image, n=n: encode_with_orientation(image, n) for n in range(1, 9)},
    **{
        name: lambda image, name=name: encode_with_orientation(image, 6, name)
        for name in ("HEIF", "WEBP", "AVIF")
    },
    "mistyped exif": encode_with_mistyped_exif,
    "unreadable exif": lambda image: encode_image(image, exif=b"Exif\0\0not a table"),
    "TIFF": lambda image: encode_image(
        image.transpose(STORAGE_TRANSPOSES[6]), "TIFF", tiffinfo={274: 6}
    ),
    "multi-picture JPEG": lambda image: encode_image(
        image, "MPO", save_all=True, append_images=[image.rotate(180)], quality=95
    ),
    "QOI": lambda image: encode_image(image, "QOI"),
    "alpha": encode_with_alpha,
    "palette": lambda image: encode_image(image.quantize()),
    "CMYK": lambda image: encode_image(image.convert("CMYK"), "JPEG", quality=95),
    "grayscale": lambda image: encode_image(image.convert("L")),
    "16-bit": lambda image: encode_image(convert_to_16_bits(image, 257)),
    "12-bit color PNG": lambda image: encode_wide_color(image, ".png", 12),
    "10-bit color TIFF": lambda image: encode_wide_color(image, ".tiff", 10),
    "10-bit color PPM": lambda image: encode_wide_color(image, ".ppm", 10),
    "16-bit color PNG": lambda image: encode_wide_color(image, ".png", 16),
    "JPEG without end marker": lambda image: encode_image(image, "JPEG", quality=95)[:-2],
    "large PNG metadata": lambda image: encode_image(image, icc_profile=bytes(3 << 20)),
    "12 bits in 16": lambda image: encode_image(convert_to_16_bits(image, 16), "TIFF"),
}


def encode_video(
    frames, rotation=0, hflip=False, *, codec="mpeg4", container_format="mp4", fps=10, **options
):
    """Encode RGB or grayscale arrays as a video file. `options` are FFmpeg's encoder options."""
    file, is_gray = io.BytesIO(), frames[0].ndim == 2
    with av.open(file, "w", format=container_format) as container:
        pixel_format = "gray" if is_gray else "yuv420p"
        stream = container.add_stream(codec, rate=fps, options=options, pix_fmt=pixel_format)
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        stream.cctx.bit_rate = 4_000_000
        if rotation or hflip:
            stream.set_display_rotation(rotation, hflip=hflip)
        for frame in frames:
            pixels, frame_format = np.ascontiguousarray(frame), "gray" if is_gray else "rgb24"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, frame_format)))
        container.mux(stream.encode())
    return file.getvalue()
