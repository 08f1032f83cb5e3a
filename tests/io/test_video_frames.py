import numpy as np
import pytest

from sparseface.io.videos import read_video
from tests.support.media_files import encode_video

SKIN_TONES = np.uint8([[60, 40, 30], [120, 80, 60], [170, 125, 100], [200, 160, 140]])
SKIN_PATTERN = SKIN_TONES[None].repeat(48, axis=0).repeat(16, axis=1)
# ITU-R BT.2087
BT709_TO_BT2020 = np.array(
    [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
)


def decode_first_frame(frame, x264_parameters):
    content = encode_video([frame] * 2, codec="libx264", **{"x264-params": x264_parameters})
    return next(read_video(content)).get_image().pixels.astype(int)


def encode_pq(pixels, white_nits):
    power = ((pixels / 255) ** 2.2 @ BT709_TO_BT2020.T * white_nits / 1e4) ** (2610 / 16384)
    signal = ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    return np.uint8(np.rint(255 * signal))


def test_interlaced_motion_leaves_no_combing():
    top_field, bottom_field = np.full((2, 64, 64, 3), 20, np.uint8)
    top_field[:, 8:24] = bottom_field[:, 32:48] = 230
    frame = np.where(np.arange(64)[:, None, None] % 2, bottom_field, top_field)
    assert np.abs(decode_first_frame(frame, "tff=1") - top_field).mean() < 5
    assert np.abs(decode_first_frame(frame, "interlaced=0") - frame).mean() < 5


def test_pq_video_is_tone_mapped():
    parameters = "transfer=smpte2084:colorprim=bt2020"
    pixels = decode_first_frame(encode_pq(SKIN_PATTERN, 203), parameters)
    assert np.abs(pixels - SKIN_PATTERN).mean() < 6
    highlights = decode_first_frame(encode_pq(SKIN_PATTERN, 1000), parameters)[24, 8::16, 1]
    assert np.diff(highlights).min() > 10


@pytest.mark.parametrize("matrix", ["YCgCo", "bt2020c", "ICtCp"])
def test_color_matrix_unknown_to_swscale_is_approximated(matrix):
    pixels = decode_first_frame(SKIN_PATTERN, f"colormatrix={matrix}")
    assert np.abs(pixels - SKIN_PATTERN).mean() < 6
