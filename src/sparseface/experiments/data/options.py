"""Options that describe the layout of a data file."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class LoadOptions:
    """Options of `load_dataset`. A value of None is inferred from the file.

    Parameters
    ----------
    features : str, optional
        The variable of samples, the column of image paths, or comma-separated patterns of the
        feature columns, such as "pixel*,age".
    labels : str, optional
        The variable or column of labels.
    samples_in : {"rows", "columns"}, optional
        The sample axis. Required only for a square MATLAB matrix.
    size : tuple of int, optional
        Image height and width. Images are resized to it, and vectors reshaped to it.
    encoding : str, optional
        Text encoding of a CSV file that is not Unicode.
    photos : bool, default=False
        Detect and embed the face in each image file. Otherwise images are aligned crops.
    decimal : {".", ","}, optional
        The decimal separator of a CSV file of features.
    metadata_columns : tuple of str
        Numeric columns of a CSV file that are not features, such as group ids.
    """

    features: str | None = None
    labels: str | None = None
    samples_in: Literal["rows", "columns"] | None = None
    size: tuple[int, int] | None = None
    encoding: str | None = None
    photos: bool = False
    decimal: Literal[".", ","] | None = None
    metadata_columns: tuple[str, ...] = ()
