"""The server's peak memory under four concurrent uploads at the pixel limit. Linux only.

    python -m benchmarks.reliability.upload_memory [CASE ...]

The server's writable memory is capped at 2 GB, by RLIMIT_DATA. Each request asks for the
explanation and the stills, and must get an answer or a clear refusal.
"""

import argparse
import io
import json
import re
import resource
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import isqrt
from pathlib import Path

from PIL import Image

from benchmarks.speed.http_client import ServerProcess, encode_multipart, run_server
from sparseface import Gallery
from sparseface.gallery import Upload
from sparseface.io.image_files import MAX_PIXELS
from sparseface.web.limits import DEFAULT_UPLOAD_MEGABYTES
from tests.support.scenes import load_portrait

CLIENT_COUNT = 4
MEMORY_LIMIT_BYTES = 2 * 10**9
FULL_REQUEST_BYTES = DEFAULT_UPLOAD_MEGABYTES * 10**6 - 1000
# The suffix, Pillow's mode and options, and the size to which the file is padded.
CASES = {
    "jpeg": ("jpg", "RGB", {"format": "JPEG"}, 0),
    "progressive-jpeg": ("jpg", "RGB", {"format": "JPEG", "progressive": True}, 0),
    "png": ("png", "RGB", {"format": "PNG", "compress_level": 1}, 0),
    "png-alpha": ("png", "RGBA", {"format": "PNG", "compress_level": 1}, 0),
    "png-200-mb": ("png", "RGB", {"format": "PNG", "compress_level": 1}, FULL_REQUEST_BYTES),
}


def make_upload(case: str) -> Upload:
    suffix, mode, options, min_size = CASES[case]
    side, buffer = isqrt(MAX_PIXELS), io.BytesIO()
    image = Image.new(mode, (side, side), "gray")
    image.paste(load_portrait(0, 5).resize((side // 4, side // 4)), (side // 3, side // 3))
    image.save(buffer, **options)
    return Upload(f"large.{suffix}", buffer.getvalue().ljust(min_size, b"\0"))


def send_upload(server: ServerProcess, body: tuple[bytes, str]) -> str:
    with server.connect() as client:
        status_code, content = client.send_request("POST", "/api/identify?explain=true", *body)
    if status_code not in (200, 400, 413):
        raise SystemExit(f"The server failed with status {status_code}: {content[:200]!r}")
    result = json.loads(content)
    return f"{status_code} {result.get('status') or result['detail']}"


def read_peak_megabytes(pid: int) -> float:
    return (
        int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", choices=CASES)
    cases = parser.parse_args().cases or CASES
    with tempfile.TemporaryDirectory() as directory:
        gallery = Gallery(Path(directory, "people.gallery"))
        gallery.enroll_people({f"s{identity}": load_portrait(identity) for identity in range(3)})
        for case in cases:
            body = encode_multipart([make_upload(case)])
            with run_server(gallery.path) as server, ThreadPoolExecutor(CLIENT_COUNT) as pool:
                resource.prlimit(server.pid, resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES,) * 2)
                outcomes = Counter(pool.map(partial(send_upload, server), [body] * CLIENT_COUNT))
                print(f"{case}: peak {read_peak_megabytes(server.pid):,.0f} MB; {dict(outcomes)}")


if __name__ == "__main__":
    main()
