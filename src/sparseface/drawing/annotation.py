"""Drawing the identified faces' boxes and names on a photo."""

from collections.abc import Sequence

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from sparseface.drawing.panels import MUTED_COLOR, STATUS_COLORS
from sparseface.drawing.text import draw_text
from sparseface.drawing.view_model import STATUS_TITLES
from sparseface.gallery import Answer
from sparseface.io.images import ChannelOrder, ImageSource, read_image

MAX_SIDE = 8192
MIN_FONT_SIZE = 11
POINTS_PER_INCH = 72  # As the resolution, it makes a point equal to a pixel.


def draw_annotations(
    image: ImageSource, answers: Sequence[Answer], *, channels: ChannelOrder | None = None
) -> Image.Image:
    """Draw a box and a name for each face of a photo.

    Parameters
    ----------
    image : path-like, bytes, PIL image or ndarray
        The photo that was identified. It is halved until no side exceeds 8,192 pixels.
    answers : sequence of Answer
        From `Gallery.identify_each(image)`, or the `faces` of `Gallery.identify(image)`.
    channels : {"rgb", "bgr"}, optional
        The channel order of a color array.

    Returns
    -------
    PIL.Image.Image
        The upright photo with its annotations.
    """
    decoded = read_image(image, channels=channels, max_side=MAX_SIDE)
    photo = Image.fromarray(decoded.pixels)
    size_in_inches = photo.width / POINTS_PER_INCH, photo.height / POINTS_PER_INCH
    figure = Figure(size_in_inches, dpi=POINTS_PER_INCH, facecolor="none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, photo.width), ylim=(photo.height, 0))
    axes.set_axis_off()
    for answer in answers:
        if answer.box is None:
            continue
        left, top, width, height = (value / decoded.scale for value in answer.box)
        color, size = STATUS_COLORS.get(answer.status, MUTED_COLOR), max(width / 8, MIN_FONT_SIZE)
        axes.add_patch(Rectangle((left, top), width, height, fill=False, ec=color, lw=size / 6))
        label_width = min(max(1.5 * width, 10 * size), photo.width - left)
        draw_text(
            axes,
            left,
            min(top + height + 0.8 * size, photo.height - size),
            answer.name or STATUS_TITLES[answer.status],
            max_width=label_width,
            size=size,
            color="white",
            bbox={"facecolor": color, "linewidth": 0, "pad": size / 5},
        )
    pixels, overlay_size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    overlay = Image.frombuffer("RGBA", overlay_size, pixels)
    photo.paste(overlay, mask=overlay)
    return photo
