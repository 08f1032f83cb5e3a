"""The photos and video frames of a request on which the page draws face boxes."""

from collections.abc import Sequence
from typing import cast

from sparseface.drawing.view_model import format_view_label
from sparseface.gallery import Answer, Upload, View
from sparseface.web.jobs import Job
from sparseface.web.schemas.identification import FaceBox, Still
from sparseface.web.thumbnails import encode_thumbnail, read_reduced_image
lazy from sparseface.io.videos import read_video_frame

# Beyond this count, a still is added only for a person who has none, and all are half the size.
TYPICAL_STILL_COUNT = 12
MAX_STILL_SIDE = 1024

type FrameKey = tuple[int, float | None]  # The input index, and the time in a video.
type IndexedViews = list[tuple[int, View]]  # Each with the index of its answer in `Answer.faces`.


def make_stills(answer: Answer, uploads: Sequence[Upload], job: Job) -> list[Still]:
    """Render at least one photo or frame of every person in `answer`."""
    frame_views: dict[FrameKey, IndexedViews] = {}
    required_keys: set[FrameKey] = set()
    for answer_index, face in enumerate(answer.faces):
        views = sorted((view for view in face.views if view.box), key=lambda view: not view.used)
        for view in views if face.start is None else views[:1]:
            frame_views.setdefault((view.input, view.time), []).append((answer_index, view))
        if views and face.status != "no_face":
            required_keys.add((views[0].input, views[0].time))
    keys = sorted(frame_views, key=lambda key: key not in required_keys)
    keys = keys[: max(TYPICAL_STILL_COUNT, len(required_keys))]
    max_side = MAX_STILL_SIDE if len(keys) <= TYPICAL_STILL_COUNT else MAX_STILL_SIDE // 2
    stills = []
    for input_index, time in sorted(keys):
        job.raise_if_canceled()
        stills.append(_render_still(uploads[input_index], frame_views[input_index, time], max_side))
    return stills


def _render_still(upload: Upload, views: IndexedViews, max_side: int) -> Still:
    first_view = views[0][1]
    if first_view.time is None:
        image = read_reduced_image(upload.data, max_side)
    else:
        image = read_video_frame(cast(bytes, upload.data), first_view.time, name=upload.name)
    width, height = image.original_size
    marks = [
        FaceBox(
            answer=answer_index,
            box=(box[0] / width, box[1] / height, box[2] / width, box[3] / height),
            used=view.used,
        )
        for answer_index, view in views
        if (box := view.box)
    ]
    picture = encode_thumbnail(image, max_side)
    return Still(label=format_view_label(first_view), picture=picture, marks=marks)
