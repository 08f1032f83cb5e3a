"""The tables of the photo library, which are part of the gallery's format."""

from sparseface.gallery.storage.scan_schema import SCAN_SCHEMA
from sparseface.gallery.storage.tables import ChecksummedTable

_PERSON = "INTEGER REFERENCES people ON DELETE SET NULL"
_DETECTION = "INTEGER REFERENCES scan_faces ON DELETE SET NULL"

# Primary data

LIBRARY_DIRECTORIES = ChecksummedTable("library_directories", {"path": "BLOB NOT NULL UNIQUE"})
# A decision is keyed by content and box, so it outlives its detection. Its kind is one of:
#   label, reject: the face is, or is not, `person`     ignore: the face is hidden
#   group: it was merged or split into group `value`    remove: it is not to be indexed again
#   xmp: `value` hashes the name last read from or written to the file's XMP
LIBRARY_DECISIONS = ChecksummedTable(
    "library_decisions",
    {
        "id": "INTEGER PRIMARY KEY AUTOINCREMENT",
        "kind": "TEXT NOT NULL",
        "file_digest": "BLOB NOT NULL",
        "box": "TEXT NOT NULL",
        "time": "REAL",
        "pixel_digest": "BLOB",  # Finds the face again after the file's metadata was edited
        "detection": _DETECTION,
        "person": "INTEGER REFERENCES people ON DELETE CASCADE",
        "source": "TEXT",  # Of a label: 'user', 'xmp', or 'automatic' if it replaces a lost one
        "value": "INTEGER",
    },
    is_counted=True,
)
# The enrolled faces that are detections too. The library made those that are copies.
LIBRARY_ENROLLMENTS = ChecksummedTable(
    "library_enrollments",
    {
        "face": "INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE",
        "detection": _DETECTION,
        "is_copy": "INTEGER NOT NULL",
    },
)
# At most one row: JSON that reverts the last decision.
LIBRARY_UNDO = ChecksummedTable("library_undo", {"record": "TEXT NOT NULL"})

# Derived data

LIBRARY_FACES = ChecksummedTable(
    "library_faces",
    {
        "id": "INTEGER PRIMARY KEY REFERENCES scan_faces ON DELETE CASCADE",
        "file": "INTEGER NOT NULL",
        "is_usable": "INTEGER NOT NULL",  # It has current descriptors
        "is_ignored": "INTEGER NOT NULL DEFAULT 0",
        "cluster": "INTEGER REFERENCES library_clusters ON DELETE SET NULL",
        "person": _PERSON,
        "label_source": "TEXT",
    },
)
LIBRARY_CLUSTERS = ChecksummedTable(
    "library_clusters",
    {
        "id": "INTEGER PRIMARY KEY AUTOINCREMENT",
        "face_count": "INTEGER NOT NULL",  # Without ignored faces
        "person": _PERSON,
        "suggested_person": _PERSON,
        "suggestion_score": "REAL NOT NULL",
        "detections": "TEXT NOT NULL",  # JSON: the representative faces
        "is_target": "INTEGER NOT NULL",
        "template": "BLOB NOT NULL",  # The mean vector, as little-endian float32
        "is_stale": "INTEGER NOT NULL DEFAULT 0",
    },
)
# The mean of each person's enrolled vectors. A missing row marks a person who has changed.
LIBRARY_TEMPLATES = ChecksummedTable(
    "library_templates",
    {
        "person": "INTEGER PRIMARY KEY REFERENCES people ON DELETE CASCADE",
        "template": "BLOB NOT NULL",  # Empty if the person has no enrolled face
    },
)
LIBRARY_STATE = ChecksummedTable(
    "library_state",
    {
        "is_stale": "INTEGER NOT NULL",  # Names do not reflect the latest change
        "descriptor_version": "TEXT NOT NULL",
        "added_face_count": "INTEGER NOT NULL",  # Since all faces were last clustered together
        "counts": "TEXT NOT NULL",  # JSON: those of the summary
    },
)
INSERT_INITIAL_STATE = "INSERT INTO library_state VALUES (0, '', 0, '[0, 0, 0, 0]')"

DERIVED_TABLES = [LIBRARY_FACES, LIBRARY_CLUSTERS, LIBRARY_TEMPLATES, LIBRARY_STATE, LIBRARY_UNDO]
_TABLES = [LIBRARY_DIRECTORIES, LIBRARY_DECISIONS, LIBRARY_ENROLLMENTS, *DERIVED_TABLES]
_MARK_STALE = "UPDATE library_state SET is_stale = 1 WHERE NOT is_stale;"
_HAS_FILES = "WHEN EXISTS (SELECT 1 FROM scan_files)"

LIBRARY_SCHEMA = f"""{SCAN_SCHEMA}{"".join(table.schema for table in _TABLES)}
{INSERT_INITIAL_STATE};
CREATE INDEX library_decisions_by_file ON library_decisions (file_digest);
CREATE INDEX library_decisions_by_pixels ON library_decisions (pixel_digest);
CREATE INDEX library_decisions_by_detection ON library_decisions (detection);
CREATE INDEX library_decisions_by_person ON library_decisions (person, kind);
CREATE INDEX library_enrollments_by_detection ON library_enrollments (detection);
CREATE INDEX library_faces_by_cluster ON library_faces (cluster, is_ignored);
CREATE INDEX library_faces_by_person ON library_faces (person) WHERE person NOT NULL;
CREATE INDEX library_files_by_person ON library_faces (person, file) WHERE person NOT NULL;
CREATE INDEX library_clusters_by_person ON library_clusters (person, face_count DESC);
CREATE INDEX library_suggestions ON library_clusters (suggested_person, suggestion_score DESC)
    WHERE suggested_person NOT NULL;
CREATE TRIGGER library_face_enrolled AFTER INSERT ON faces {_HAS_FILES} BEGIN
    DELETE FROM library_templates WHERE person = new.person; {_MARK_STALE} END;
CREATE TRIGGER library_face_unenrolled AFTER DELETE ON faces {_HAS_FILES} BEGIN
    DELETE FROM library_templates WHERE person = old.person; {_MARK_STALE} END;
CREATE TRIGGER library_face_moved AFTER UPDATE OF person ON faces {_HAS_FILES} BEGIN
    DELETE FROM library_templates WHERE person IN (old.person, new.person); {_MARK_STALE} END;
CREATE TRIGGER library_detection_deleted AFTER DELETE ON library_faces BEGIN
    DELETE FROM library_templates WHERE person = old.person AND old.label_source != 'automatic';
    UPDATE library_clusters SET is_stale = 1 WHERE id = old.cluster AND NOT is_stale;
    {_MARK_STALE} END;
CREATE TRIGGER library_person_deleted BEFORE DELETE ON people BEGIN
    UPDATE library_faces SET person = NULL, label_source = NULL WHERE person = old.id;
    UPDATE library_clusters SET is_stale = 1 WHERE person = old.id OR suggested_person = old.id;
    END;
CREATE TRIGGER library_person_renamed AFTER UPDATE ON people BEGIN DELETE FROM library_undo; END;
"""
