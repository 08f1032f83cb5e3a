"""Speed on videos and photos. Requires the networks, from the hub or SPARSEFACE_MODELS."""

import io
import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np
from PIL import Image, ImageOps

from benchmarks.speed.harness import Ratio, measure_min_time
from sparseface import Gallery
from sparseface.gallery import Upload
from sparseface.io.directories import list_images
from sparseface.io.images import read_image
from sparseface.io.videos import read_video
from sparseface.vision.extraction import extract_faces
from sparseface.vision.models import DETECTOR, EMBEDDER, get_network_name, read_model
from sparseface.vision.networks import Networks

VIDEOS = {"one face": "WolfgangLanger_Pexels.mp4", "four shots": "short_hamilton_clip.mp4"}
FPS, FRAME_COUNT, SAMPLE_STEP = 30, 270, 9


def measure_ratios(data_directory: Path) -> Iterator[Ratio]:
    networks = Networks()
    baseline, network_name = OpenCVBaseline(networks), get_network_name(networks.fingerprint)
    with TemporaryDirectory() as directory:
        gallery = Gallery(Path(directory, "gallery.db"))
        gallery.enroll_people(data_directory / "video/people")
        image_paths = list(list_images(data_directory / "video/people"))
        gallery.identify(image_paths[0])  # Excludes compilation from the timings.
        for label, name in VIDEOS.items():
            video = transcode_to_720p(data_directory / "video" / name)
            yield from measure_video_ratios(label, video, gallery, baseline, network_name)
        yield measure_photo_ratio(image_paths[-1], gallery, baseline, network_name)
    for face_count in 1, 3:
        photo = compose_photo(data_directory, face_count)
        yield from measure_extraction_ratios(photo, face_count, networks, network_name)


def measure_video_ratios(
    label: str, video: bytes, gallery: Gallery, baseline: OpenCVBaseline, network_name: str
) -> Iterator[Ratio]:
    """Time the gallery from bytes to names, and the baseline without its decoding."""
    duration = FRAME_COUNT / FPS
    seconds = measure_min_time(lambda: gallery.identify(Upload("video.mp4", video)), 2)
    frames = itertools.islice(read_video(video), 0, None, SAMPLE_STEP)
    sample = [cv2.cvtColor(frame.get_image().pixels, cv2.COLOR_RGB2BGR) for frame in frames]
    baseline_seconds = SAMPLE_STEP * measure_min_time(
        lambda: [baseline.embed_faces(bgr) for bgr in sample], 2
    )
    detail = f"{seconds:.2f} s for {duration:.0f} s at {FPS} frames per second; {network_name}"
    yield Ratio(f"720p video, {label}: times real time", duration / seconds, detail, at_least=1)
    yield Ratio(
        f"720p video, {label}: against YuNet and embedding on every frame",
        baseline_seconds / seconds,
        f"{seconds:.2f} s against {baseline_seconds:.1f} s (from every {SAMPLE_STEP}th frame); "
        f"{network_name}",
        at_least=2,
    )


def measure_photo_ratio(
    image_path: Path, gallery: Gallery, baseline: OpenCVBaseline, network_name: str
) -> Ratio:
    file = io.BytesIO()
    ImageOps.fit(Image.open(image_path).convert("RGB"), (4032, 3024)).save(file, "JPEG", quality=92)
    buffer = np.frombuffer(file.getvalue(), np.uint8)
    seconds = measure_min_time(lambda: gallery.identify(file.getvalue()))
    baseline_seconds = measure_min_time(
        lambda: baseline.embed_faces(cv2.imdecode(buffer, cv2.IMREAD_COLOR)), 2
    )
    detail = f"{1e3 * seconds:.0f} ms against {1e3 * baseline_seconds:.0f} ms; {network_name}"
    return Ratio(
        "12-megapixel photo: against OpenCV's tutorial",
        baseline_seconds / seconds,
        detail,
        at_least=2,
    )


def measure_extraction_ratios(
    photo: bytes, face_count: int, networks: Networks, network_name: str
) -> Iterator[Ratio]:
    """Compare extraction with decoding, one 1,024-pixel detector pass and one pass per face."""
    crops = [face.crop for face in extract_faces(photo, networks).faces]
    assert len(crops) == face_count

    def run_lower_bound(flags: int) -> None:
        pixels = cv2.imdecode(np.frombuffer(photo, np.uint8), flags)
        networks.detect(cv2.resize(pixels, (1024, 768)))
        networks.embed(crops, mirror=False)

    functions = {
        "extraction": partial(extract_faces, photo, networks),
        "full": partial(run_lower_bound, cv2.IMREAD_COLOR),
        "half": partial(run_lower_bound, cv2.IMREAD_REDUCED_COLOR_2),
    }
    times = [[measure_min_time(function, 1) for function in functions.values()] for _ in range(9)]
    seconds = dict(zip(functions, np.min(times, axis=0), strict=True))
    for resolution, limit in ("full", 1.3), ("half", None):
        yield Ratio(
            f"12-megapixel JPEG with {face_count} face(s): extraction over decoding at "
            f"{resolution} resolution, one detector pass and one network pass per face",
            seconds["extraction"] / seconds[resolution],
            f"{1e3 * seconds['extraction']:.0f} ms against {1e3 * seconds[resolution]:.0f} ms; "
            f"{network_name}",
            at_most=limit,
        )


def compose_photo(data_directory: Path, face_count: int) -> bytes:
    """Paste portraits into a real 12-megapixel phone photo, and encode it as JPEG."""
    background = read_image(data_directory / "formats/heic/arrow.heic").pixels
    photo, file = Image.fromarray(np.rot90(background)), io.BytesIO()
    portrait = Image.open(data_directory / "video/people/alex_lacamoire/img1.jpg")
    for index in range(face_count):
        photo.paste(ImageOps.contain(portrait, (1200, 1200)), (100 + 1300 * index, 900))
    photo.save(file, "JPEG", quality=92)
    return file.getvalue()


class OpenCVBaseline:
    """The same two networks, used as in OpenCV's tutorial."""

    def __init__(self, networks: Networks):
        detector, embedder = (
            np.frombuffer(read_model(model, networks.directory), np.uint8)
            for model in (DETECTOR, EMBEDDER)
        )
        self.detector = cv2.FaceDetectorYN.create("onnx", detector, detector[:0], (32, 32), 0.7)
        self.embedder = cv2.FaceRecognizerSF.create("onnx", embedder, embedder[:0])

    def embed_faces(self, bgr: np.ndarray) -> None:
        self.detector.setInputSize(bgr.shape[1::-1])
        _, rows = self.detector.detect(bgr)
        for row in () if rows is None else rows:
            self.embedder.feature(self.embedder.alignCrop(bgr, row))


def transcode_to_720p(path: Path) -> bytes:
    """Return the first `FRAME_COUNT` frames, resized to 720p and encoded as H.264."""
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("h264", rate=FPS, options={"preset": "veryfast"})
        stream.cctx.width, stream.cctx.height = 1280, 720
        for frame in itertools.islice(read_video(path), FRAME_COUNT):
            pixels = cv2.resize(frame.get_image().pixels, (1280, 720))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        container.mux(stream.encode())
    return file.getvalue()
