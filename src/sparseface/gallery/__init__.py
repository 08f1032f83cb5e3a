"""The stored gallery: enrollment, and identification in photos, videos and photo libraries."""

lazy from sparseface.gallery.acquisition.inputs import SkippedFile, Upload
lazy from sparseface.gallery.enrollment.results import Enrolment, Remark
lazy from sparseface.gallery.gallery import Gallery
lazy from sparseface.gallery.identification.explanation import Explanation, ProbeView, SupportFace
lazy from sparseface.gallery.identification.results import Answer, Candidate, View
lazy from sparseface.gallery.identification.verification import Verification
lazy from sparseface.gallery.library.library import Library
lazy from sparseface.gallery.library.results import (
    ExportReport,
    FaceCluster,
    IndexReport,
    LabelSource,
    LibraryFace,
    LibraryFile,
    LibraryPerson,
    LibrarySummary,
    Page,
)
lazy from sparseface.gallery.storage.records import EnrolledFace, GalleryStatus, Person

__all__ = [
    "Answer",
    "Candidate",
    "EnrolledFace",
    "Enrolment",
    "Explanation",
    "ExportReport",
    "FaceCluster",
    "Gallery",
    "GalleryStatus",
    "IndexReport",
    "LabelSource",
    "Library",
    "LibraryFace",
    "LibraryFile",
    "LibraryPerson",
    "LibrarySummary",
    "Page",
    "Person",
    "ProbeView",
    "Remark",
    "SkippedFile",
    "SupportFace",
    "Upload",
    "Verification",
    "View",
]
