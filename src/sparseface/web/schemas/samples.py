"""A sample of each request and response body, by its name in the OpenAPI document."""

from typing import Any

_BOX = [412.0, 180.5, 156.0, 204.5]
_PERSON = {"name": "Ada", "n_faces": 1}
_ENROLLED_FACE = {
    "id": 1,
    "name": "Ada",
    "source": "a.jpg",
    "file": None,
    "box": _BOX,
    "time": None,
}
_VIEW = {
    "file": "a.jpg",
    "input": 0,
    "used": True,
    "reason": None,
    "reason_code": None,
    "details": {},
    "unreadable": False,
    "agreement": 0.93,
    "closest": "Ada",
    "face": 0,
    "box": _BOX,
    "time": None,
}
_FACE_ANSWER = {
    "status": "named",
    "name": "Ada",
    "confidence": 0.9999,
    "strength": "strong",
    "margin": 3.4,
    "runner_up_margin": 5.6,
    "duality_gap": 4e-05,
    "reason": None,
    "reason_code": None,
    "details": {},
    "threshold": 0.93,
    "candidates": [
        {"name": "Ada", "score": 0.71, "residual": 0.7},
        {"name": "Ben", "score": 0.12, "residual": 0.99},
    ],
    "views": [_VIEW],
    "file": "a.jpg",
    "face": 0,
    "box": _BOX,
    "start": None,
    "end": None,
    "final": True,
    "warnings": [],
    "faces": [],
}
_PROFILE = {
    "name": "Ada",
    "enrolled_face_count": 5,
    "library_face_count": 214,
    "portrait": "library/faces/31/crop",
}
_GALLERY = {
    "file": "my.gallery",
    "aligned": False,
    "features": "network",
    "network": "SFace",
    "upload_limit": 200_000_000,
}
_LIBRARY = {
    "directories": ["/photos"],
    "file_count": 550,
    "face_count": 1204,
    "named_face_count": 871,
    "cluster_count": 23,
    "suggestion_count": 9,
    "can_undo": True,
}
_LIBRARY_FACE = {
    "id": 31,
    "file": "/photos/2026/beach.jpg",
    "file_id": 12,
    "box": _BOX,
    "time": None,
    "start": None,
    "end": None,
    "name": "Ada",
    "label_source": "automatic",
    "suggested_name": None,
    "cluster": 7,
}
_LIBRARY_FILE = {
    "id": 12,
    "path": "/photos/2026/beach.jpg",
    "is_video": False,
    "faces": [_LIBRARY_FACE],
}
_CLUSTER = {"id": 8, "face_count": 3, "suggested_name": "Ada", "detections": [44, 52, 40]}
_PROGRESS = {"completed": 120, "total": 550}
_INDEXING = _PROGRESS | {"state": "running", "is_canceling": False, "error": None, "report": None}

SAMPLES: dict[str, dict[str, Any]] = {
    "Error": {"detail": "notes.jpg: not an image in a known format, or a damaged one"},
    "Answer": _FACE_ANSWER | {"faces": [_FACE_ANSWER]},
    "JobProgress": _PROGRESS,
    "Person": _PERSON,
    "PersonWithFaces": _PERSON | {"faces": [_ENROLLED_FACE]},
    "PersonUpdate": {"name": "Ada Lovelace"},
    "Profile": _PROFILE,
    "Page_Profile_": {"items": [_PROFILE], "next_cursor": "Ada"},
    "ResolvedName": {"name": "Ada", "exists": True},
    "EnrolledFace": _ENROLLED_FACE,
    "FaceUpdate": {"name": "Ada"},
    "Removal": {"removed": [_ENROLLED_FACE]},
    "Enrolment": {
        "added": [_ENROLLED_FACE],
        "skipped": [],
        "refused": [
            {
                "file": "b.jpg",
                "name": "Ada",
                "reason": "no face was found",
                "reason_code": "no_face",
                "details": {},
            }
        ],
        "warnings": [],
    },
    "GallerySummary": _GALLERY | {"n_faces": 1, "people": [_PERSON]},
    "GalleryUpdate": {"aligned": True},
    "ServerStatus": _GALLERY
    | {
        "revision": "9f2c41d0",
        "enrollment_revision": "57be03aa",
        "person_count": 12,
        "face_count": 60,
        "upload_file_limit": 1000,
        "upload_suffixes": [".jpg", ".mp4"],
        "library": _LIBRARY,
        "indexing": _INDEXING,
    },
    "IndexingRequest": {"directories": ["/photos"]},
    "IndexingStatus": _INDEXING,
    "LibrarySummary": _LIBRARY,
    "LibraryFace": _LIBRARY_FACE,
    "LibraryFileDetails": _LIBRARY_FILE | {"width": 4000, "height": 3000, "duration": None},
    "Page_FaceCluster_": {"items": [_CLUSTER], "next_cursor": None},
    "Page_LibraryFace_": {"items": [_LIBRARY_FACE], "next_cursor": None},
    "Page_LibraryFile_": {"items": [_LIBRARY_FILE], "next_cursor": None},
    "SelectionRequest": {"clusters": [8]},
    "LabelRequest": {"name": "Ada", "clusters": [8]},
    "LabelResult": {"face_count": 3, "name": "Ada"},
    "MergeRequest": {"clusters": [8, 15]},
    "SplitRequest": {"detections": [40]},
    "ClusterResult": {"cluster": 16},
    "NewFaceRequest": {"name": "Ada", "box": _BOX},
}
