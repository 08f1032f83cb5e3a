"""The settings that define the splits, queries and features of a comparison."""

from dataclasses import dataclass
from typing import Literal

from sparseface.errors import InputError


@dataclass(frozen=True)
class Protocol:
    """The evaluation protocol that every method of a comparison shares.

    Parameters
    ----------
    train : float, default=0.5
        Training samples per class, or their fraction if below 1.
    views : tuple of int, default=(1, 3, 5)
        The view counts of the queries.
    split, groups, sets : str, optional
        The columns of predefined splits, of groups that a split must not divide, and of query set
        ids. None selects a column with a default name, and "" selects none.
    preprocess : {"none", "equalize", "gradients", "lbp"}, default="none"
        The features extracted from images.
    dimension : int, optional
        Maximum number of principal axes: by default 64 for pixels and 128 for other features.
        0 disables the projection.
    max_queries : int, optional
        Maximum number of queries per split and view count.
    open_set : bool, default=False
        Also measure open-set identification, with a third of the classes as impostors.
    scale : {"auto", "standard", "none"}, default="auto"
        Whether every method gets standardized features. "auto" standardizes vectors whose
        features have very different ranges, and never images.
    """

    train: float = 0.5
    views: tuple[int, ...] = (1, 3, 5)
    split: str | None = None
    groups: str | None = None
    sets: str | None = None
    preprocess: Literal["none", "equalize", "gradients", "lbp"] = "none"
    dimension: int | None = None
    max_queries: int | None = None
    open_set: bool = False
    scale: Literal["auto", "standard", "none"] = "auto"

    def __post_init__(self) -> None:
        if not self.train > 0 or (self.train > 1 and self.train % 1):
            raise InputError(
                f"train={self.train} must be a positive integer or a fraction below 1."
            )
        if not self.views or min(self.views) < 1:
            views = ",".join(map(str, self.views))
            raise InputError(f"views={views} must list view counts of at least 1.")
        if self.scale not in ("auto", "standard", "none"):
            raise InputError(f"scale={self.scale} must be auto, standard or none.")
        if self.scale == "standard" and self.preprocess != "none":
            raise InputError(
                f"scale=standard cannot be combined with preprocess={self.preprocess}."
            )
        if self.dimension is not None and self.dimension < 0:
            raise InputError(f"dimension={self.dimension} must not be negative.")
        if self.max_queries is not None and self.max_queries < 1:
            raise InputError(f"max_queries={self.max_queries} must be at least 1.")
