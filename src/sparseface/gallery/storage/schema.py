"""Format 2 of the gallery file. A released format never changes: add a format and a migration."""

from sparseface.gallery.storage.library_schema import LIBRARY_SCHEMA
from sparseface.gallery.storage.tables import ROW_COUNT_SCHEMA, ChecksummedTable

# Primary data

CONFIGURATION = ChecksummedTable(
    "configuration",
    {
        "aligned": "INTEGER NOT NULL",
        "features": "TEXT NOT NULL",  # 'gradients' or 'network'
        "embedder_sha256": "TEXT",
        "embedding_size": "INTEGER",
        "input_scaling": "TEXT",
        "embedder_path": "BLOB",  # NULL for the default embedder
        "salt": "BLOB NOT NULL",  # The key of the hashes in enrollment_keys
    },
)
PEOPLE = ChecksummedTable(
    "people",
    {
        "id": "INTEGER PRIMARY KEY AUTOINCREMENT",
        "name": "TEXT NOT NULL UNIQUE",
        "name_key": "TEXT NOT NULL",  # From make_name_key
    },
    is_counted=True,
)
# The former ids of merged people, under which their removed faces are recorded.
MERGED_PEOPLE = ChecksummedTable(
    "merged_people",
    {"id": "INTEGER PRIMARY KEY", "person": "INTEGER NOT NULL REFERENCES people ON DELETE CASCADE"},
)
FACES = ChecksummedTable(
    "faces",
    {
        "id": "INTEGER PRIMARY KEY AUTOINCREMENT",
        "person": "INTEGER NOT NULL REFERENCES people ON DELETE CASCADE",
        "source": "TEXT NOT NULL",  # The file's name, without its directory
        "pixel_digest": "BLOB NOT NULL UNIQUE",  # Also the checksum of the crop
        "is_moved": "INTEGER NOT NULL DEFAULT 0",
        "file_path": "BLOB",
        "file_digest": "BLOB",  # SHA-256 of the file
        "box": "TEXT",  # JSON: left, top, width, height
        "time": "REAL",  # Seconds into a video
    },
    is_counted=True,
)
CROPS_SCHEMA = """
CREATE TABLE IF NOT EXISTS crops (
    face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
    png BLOB NOT NULL
) STRICT;
"""
# One-way hashes of what was enrolled under which label. They outlive a removed face.
ENROLLMENT_KEYS = ChecksummedTable(
    "enrollment_keys",
    {"key": "BLOB PRIMARY KEY", "face": "INTEGER REFERENCES faces ON DELETE SET NULL"},
    is_counted=True,
    without_rowid=True,
)

# Derived data, which is recomputed when it is missing, stale or damaged

DESCRIPTORS = ChecksummedTable(
    "descriptors",
    {
        "face": "INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE",
        "version": "TEXT NOT NULL",
        "dtype": "TEXT NOT NULL",
        "vector": "BLOB NOT NULL",
    },
)
# The embeddings of the reference faces, as little-endian float32.
COHORT = ChecksummedTable("cohort", {"version": "TEXT NOT NULL", "embeddings": "BLOB NOT NULL"})
# The recognizer of the first face_count faces. `layout` is JSON: each array's dtype and shape.
FIT = ChecksummedTable(
    "fit", {"version": "TEXT NOT NULL", "face_count": "INTEGER NOT NULL", "layout": "TEXT NOT NULL"}
)
FIT_CHUNKS = ChecksummedTable(
    "fit_chunks",
    {"array": "TEXT NOT NULL", "start": "INTEGER NOT NULL", "bytes": "BLOB NOT NULL"},
    constraints=("PRIMARY KEY (array, start)",),
)

# Both revisions are random. `revision` changes with every write, and `snapshot_revision` with
# those that affect identification.
STATE_SCHEMA = """
CREATE TABLE state (
    revision BLOB NOT NULL,
    snapshot_revision BLOB NOT NULL,
    needs_vacuum INTEGER NOT NULL
) STRICT;
INSERT INTO state VALUES (randomblob(16), randomblob(16), 0);
"""
_RENEW_SNAPSHOT = "UPDATE state SET snapshot_revision = randomblob(16);"
_DELETE_FIT = f"DELETE FROM fit; DELETE FROM fit_chunks; {_RENEW_SNAPSHOT}"

_TABLES = [CONFIGURATION, PEOPLE, MERGED_PEOPLE, FACES, ENROLLMENT_KEYS]
_TABLES += [DESCRIPTORS, COHORT, FIT, FIT_CHUNKS]

GALLERY_SCHEMA = f"""
{ROW_COUNT_SCHEMA}{STATE_SCHEMA}{"".join(table.schema for table in _TABLES)}{CROPS_SCHEMA}
INSERT INTO configuration (aligned, features, salt) VALUES (0, 'network', randomblob(16));
CREATE INDEX people_by_name_key ON people (name_key);
CREATE INDEX merged_people_by_person ON merged_people (person);
CREATE INDEX faces_by_person ON faces (person);
CREATE INDEX enrollment_keys_by_face ON enrollment_keys (face);
CREATE TRIGGER person_renamed AFTER UPDATE ON people BEGIN {_RENEW_SNAPSHOT} END;
CREATE TRIGGER face_added AFTER INSERT ON faces BEGIN {_RENEW_SNAPSHOT} END;
CREATE TRIGGER face_removed AFTER DELETE ON faces BEGIN {_DELETE_FIT} END;
CREATE TRIGGER face_moved AFTER UPDATE OF person ON faces BEGIN {_DELETE_FIT} END;
CREATE TRIGGER configuration_changed AFTER UPDATE ON configuration BEGIN {_DELETE_FIT} END;
{LIBRARY_SCHEMA}"""
