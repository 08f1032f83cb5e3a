"""The tables of scanned files, which a gallery and a scan cache have in common. All are derived."""

from sparseface.gallery.storage.tables import ROW_COUNT_SCHEMA, ChecksummedTable

_FILE = "INTEGER NOT NULL REFERENCES scan_files ON DELETE CASCADE"
_FACE = "INTEGER PRIMARY KEY REFERENCES scan_faces ON DELETE CASCADE"

# One row for each distinct content, however many paths it has.
SCAN_FILES = ChecksummedTable(
    "scan_files",
    {
        "id": "INTEGER PRIMARY KEY AUTOINCREMENT",
        "digest": "BLOB NOT NULL UNIQUE",  # SHA-256
        "version": "TEXT NOT NULL",  # Of the detector and the descriptors
        "is_video": "INTEGER NOT NULL",
        "width": "INTEGER",
        "height": "INTEGER",
        "face_count": "INTEGER NOT NULL",  # Detects lost rows
        "warnings": "TEXT NOT NULL",  # JSON: reason codes with their details
    },
    is_counted=True,
)
SCAN_PATHS = ChecksummedTable(
    "scan_paths",
    {
        "path": "BLOB PRIMARY KEY",
        "file": _FILE,
        "stamp": "TEXT NOT NULL",  # Size, times and inode when the digest was computed
        "device": "TEXT NOT NULL",
        "sidecar_stamp": "TEXT",  # NULL until the file's XMP has been imported
    },
    without_rowid=True,
)
SCAN_FACES = ChecksummedTable(
    "scan_faces",
    {
        "id": "INTEGER PRIMARY KEY AUTOINCREMENT",
        "file": _FILE,
        "box": "TEXT NOT NULL",  # JSON: left, top, width, height of the best view, or null
        "time": "REAL",
        "start_time": "REAL",
        "end_time": "REAL",
        "quality": "REAL NOT NULL",
        "pixel_digest": "BLOB NOT NULL",  # Of the crop, before compression
    },
)
SCAN_DESCRIPTORS = ChecksummedTable(
    "scan_descriptors",
    {
        "face": _FACE,
        "dtype": "TEXT NOT NULL",
        "view_count": "INTEGER NOT NULL",  # 0 if the face failed the quality check
        "data": "BLOB NOT NULL",
        "details": "TEXT NOT NULL",  # JSON: the observation's other fields
    },
)
SCAN_CROPS = ChecksummedTable("scan_crops", {"face": _FACE, "jpeg": "BLOB NOT NULL"})

SCAN_TABLES = [SCAN_FILES, SCAN_PATHS, SCAN_FACES, SCAN_DESCRIPTORS, SCAN_CROPS]
SCAN_SCHEMA = f"""{"".join(table.schema for table in SCAN_TABLES)}
CREATE INDEX scan_paths_by_file ON scan_paths (file);
CREATE INDEX scan_faces_by_file ON scan_faces (file);
CREATE INDEX scan_faces_by_pixel_digest ON scan_faces (pixel_digest);
"""
SCAN_CACHE_SCHEMA = ROW_COUNT_SCHEMA + SCAN_SCHEMA
