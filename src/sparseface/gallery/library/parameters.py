"""Tuned constants of the photo library."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LibraryParameters:
    """Tuned constants of the photo library.

    Attributes
    ----------
    images_per_task, crops_per_task : int
        Photos or aligned crops in one task: enough to amortize a commit, few enough to stream.
    jpeg_quality : int
        Of the stored crops.
    max_stem_length : int
        Characters of the source's name in the file name of an exported crop.
    representative_count : int
        Faces that represent a cluster in a list.
    max_full_update_size : int
        Faces. A library up to this size is clustered as a whole whenever faces are added.
    full_update_growth : float
        A larger one is clustered as a whole once this fraction of it is new.
    max_copy_count, max_copies_per_cluster : int
        A person's labeled faces that are enrolled, in all and from one cluster.
    min_relative_copy_quality : float
        A labeled face is enrolled only if it has this fraction of the person's best quality.
    min_same_box_iou : float
        A box that a user draws denotes an existing detection if they overlap this much.
    """

    images_per_task: int = 4
    crops_per_task: int = 64
    jpeg_quality: int = 92
    max_stem_length: int = 40
    representative_count: int = 6
    max_full_update_size: int = 5000
    full_update_growth: float = 0.2
    max_copy_count: int = 16
    max_copies_per_cluster: int = 5
    min_relative_copy_quality: float = 0.7
    min_same_box_iou: float = 0.4


LIBRARY = LibraryParameters()
