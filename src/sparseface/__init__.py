"""Name a person from several views at once, by certified sparse representation."""

lazy from sparseface.estimators.crc import CRC
lazy from sparseface.estimators.cv import MSRCCV, TSRCCV
lazy from sparseface.estimators.face import FaceClassifier
lazy from sparseface.estimators.face_features import FaceFeatures
lazy from sparseface.estimators.jdsrc import JDSRC
lazy from sparseface.estimators.jsrc import JSRC
lazy from sparseface.estimators.llc import LLC
lazy from sparseface.estimators.msrc import MSRC
lazy from sparseface.estimators.nearest_subspace import NearestSubspace
lazy from sparseface.estimators.scoring import cross_validate_sets, set_scorer
lazy from sparseface.estimators.sets import predict_sets
lazy from sparseface.estimators.src import SRC
lazy from sparseface.estimators.tsrc import TSRC
lazy from sparseface.gallery import Gallery
lazy from sparseface.gallery.identification.verification import verify
lazy from sparseface.vision.extraction import detect_faces

__all__ = [
    "CRC",
    "JDSRC",
    "JSRC",
    "LLC",
    "MSRC",
    "MSRCCV",
    "SRC",
    "TSRC",
    "TSRCCV",
    "FaceClassifier",
    "FaceFeatures",
    "Gallery",
    "NearestSubspace",
    "cross_validate_sets",
    "detect_faces",
    "predict_sets",
    "set_scorer",
    "verify",
]
