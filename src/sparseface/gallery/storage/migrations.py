"""The gallery's file format, with the migration from each released version."""

import sqlite3

from sparseface.gallery.storage.database import FileFormat
from sparseface.gallery.storage.names import make_name_key
from sparseface.gallery.storage.schema import GALLERY_SCHEMA

SELECT_NAMES = "SELECT CAST(name AS TEXT) FROM people WHERE name NOT NULL"
# The crops, which are most of the file, stay in place. With legacy_alter_table, their foreign key
# does not follow the renamed table. The fit and the cohort are recomputed on first use.
FORMAT_1_SCRIPT = f"""
DROP TRIGGER face_removed; DROP TRIGGER face_moved; DROP TRIGGER face_redescribed;
DROP TABLE fit; DROP TABLE fit_chunks; DROP INDEX faces_by_person;
PRAGMA legacy_alter_table = ON;
ALTER TABLE people RENAME TO people_1;
ALTER TABLE faces RENAME TO faces_1;
ALTER TABLE descriptors RENAME TO descriptors_1;
PRAGMA legacy_alter_table = OFF;
{GALLERY_SCHEMA}
DELETE FROM configuration;
INSERT INTO configuration
    SELECT aligned, features, network, iif(network IS NULL, NULL, 128),
        iif(network IS NULL, NULL, 'raw'), NULL, salt
    FROM settings;
UPDATE sqlite_sequence SET name = replace(name, '_1', '');
INSERT INTO people SELECT id, name, make_name_key(name) FROM people_1;
INSERT INTO faces (id, person, source, pixel_digest, is_moved)
    SELECT id, person, source, digest, moved FROM faces_1;
INSERT INTO enrollment_keys SELECT key, face FROM origins;
INSERT INTO descriptors SELECT face, version, dtype, vector FROM descriptors_1;
UPDATE state SET (revision, snapshot_revision, needs_vacuum) =
    (SELECT revision, revision, untidy FROM settings);
DROP TABLE settings; DROP TABLE origins;
DROP TABLE descriptors_1; DROP TABLE faces_1; DROP TABLE people_1;
"""


def migrate_format_1(connection: sqlite3.Connection) -> None:
    """Convert format 1 to format 2, within the caller's transaction."""
    # The sqlite3 module would swallow a KeyboardInterrupt inside a Python callback.
    name_keys = {name: make_name_key(name) for (name,) in connection.execute(SELECT_NAMES)}
    connection.create_function("make_name_key", 1, name_keys.get)
    connection.executescript(FORMAT_1_SCRIPT)


GALLERY_FORMAT = FileFormat(
    name="gallery",
    application_id=int.from_bytes(b"SPFC"),
    version=2,
    schema=GALLERY_SCHEMA,
    migrations={1: migrate_format_1},
)
