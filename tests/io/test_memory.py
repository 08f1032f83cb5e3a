import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image

from sparseface.errors import InputError, TooLargeError
from sparseface.io.images import decode_image, read_image
from sparseface.io.memory import MAX_DECODING_BYTES, reserve_memory
from tests.support.media_files import encode_image

SMALL_PNG = encode_image(Image.new("RGB", (64, 64)))


def test_decoding_waits_until_memory_is_released():
    with ThreadPoolExecutor(1) as pool:
        with reserve_memory(MAX_DECODING_BYTES):
            future = pool.submit(read_image, SMALL_PNG)
            with pytest.raises(TimeoutError):
                future.result(0.2)
            read_image(SMALL_PNG)  # The thread that has the reservation does not deadlock.
        assert future.result(30).original_size == (64, 64)


def test_reservation_is_released_after_an_error():
    with pytest.raises(InputError), decode_image(SMALL_PNG[:50]):
        pass
    is_reserved = threading.Event()

    def reserve_all():
        with reserve_memory(MAX_DECODING_BYTES):
            is_reserved.set()

    threading.Thread(target=reserve_all, daemon=True).start()
    assert is_reserved.wait(10)


def test_image_whose_decoder_needs_more_than_the_limit_is_rejected(monkeypatch):
    monkeypatch.setattr("sparseface.io.images.MAX_DECODING_BYTES", 2**20)
    image = Image.new("RGB", (300, 300))
    read_image(encode_image(image, "PNG"))
    with pytest.raises(TooLargeError, match="300 x 300 WEBP image needs about"):
        read_image(encode_image(image, "WEBP"))


def test_memory_error_is_an_error_of_one_file(monkeypatch):
    def raise_memory_error(*arguments):
        raise MemoryError

    monkeypatch.setattr("PIL.PngImagePlugin.PngImageFile.load", raise_memory_error)
    with pytest.raises(TooLargeError, match="upload: not enough memory"):
        read_image(SMALL_PNG, name="upload")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/self/status")
def test_transparent_png_costs_little_more_than_its_decoded_pixels(tmp_path):
    cv2.imwrite(tmp_path / "large.png", np.zeros((4000, 6000, 4), np.uint8))
    script = """
import re, sys
from sparseface.io.images import read_image
def get_peak_bytes():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
baseline = get_peak_bytes()
read_image(sys.argv[1], max_side=3000)
print(get_peak_bytes() - baseline)
"""
    peak_bytes = int(
        subprocess.check_output([sys.executable, "-c", script, tmp_path / "large.png"])
    )
    assert peak_bytes < 6.5 * 4000 * 6000
