"""Tables whose rows carry a checksum.

SQLite does not detect a changed byte inside a row. Each table therefore has a generated column with
the CRC-32 of the row, which SQLite maintains on every write and which queries verify.
"""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

ROW_COUNT_SCHEMA = """
CREATE TABLE row_counts (name TEXT PRIMARY KEY, count INTEGER NOT NULL) STRICT, WITHOUT ROWID;
"""


class ChecksumError(sqlite3.DatabaseError):
    """Damage in `table`, detected inside a transaction. `Database` translates it."""

    def __init__(self, table: str, remedy: str | None = None) -> None:
        suffix = f"; {remedy}" if remedy else ""
        super().__init__(f"checksum mismatch in the table {table}{suffix}")
        self.table = table


@dataclass(frozen=True, eq=False)
class ChecksummedTable:
    """The definition of a checksummed table.

    Parameters
    ----------
    name : str
        The table's name.
    columns : mapping of str to str
        Each column's name and SQL definition, which starts with its type.
    constraints : tuple of str
        ChecksummedTable constraints.
    is_counted : bool
        Whether triggers maintain a row count, by which lost rows are detected. The file then
        needs `ROW_COUNT_SCHEMA`.
    without_rowid : bool
        Whether the table is stored in the order of its primary key.
    """

    name: str
    columns: Mapping[str, str]
    constraints: tuple[str, ...] = ()
    is_counted: bool = False
    without_rowid: bool = False

    @cached_property
    def schema(self) -> str:
        """The SQL script that creates the table and its triggers."""
        name = self.name
        definitions = [f"{column} {definition}" for column, definition in self.columns.items()]
        checksum = self._format_checksum()
        definitions.append(f"checksum INTEGER AS ({checksum}) STORED")
        # If the check were written out in a query, SQLite would substitute the value of a filter
        # `column = value` into it, and it would fail on the rows that the filter drops.
        definitions.append(f"is_intact INTEGER AS (checksum IS {checksum}) VIRTUAL")
        body = ",\n    ".join([*definitions, *self.constraints])
        # Without this trigger, an update would give a damaged row a valid checksum.
        script = f"""
CREATE TABLE {name} (\n    {body}\n) STRICT{", WITHOUT ROWID" * self.without_rowid};
CREATE TRIGGER {name}_verify BEFORE UPDATE ON {name}
WHEN NOT old.is_intact BEGIN SELECT report_damage('{name}'); END;
"""
        if self.is_counted:
            script += f"INSERT INTO row_counts VALUES ('{name}', 0);\n"
            for event, sign in ("INSERT", "+"), ("DELETE", "-"):
                script += (
                    f"CREATE TRIGGER {name}_count_{event.lower()} AFTER {event} ON {name} BEGIN "
                    f"UPDATE row_counts SET count = count {sign} 1 WHERE name = '{name}'; END;\n"
                )
        return script

    @cached_property
    def is_intact(self) -> str:
        """An SQL predicate that is true for a row that matches its checksum."""
        return f"{self.name}.is_intact"

    @cached_property
    def verified(self) -> str:
        """A replacement for the table's name in a FROM clause, which raises on a damaged row."""
        check = f"CASE WHEN {self.is_intact} THEN 1 ELSE report_damage('{self.name}') END"
        return f"(SELECT * FROM {self.name} WHERE {check}) AS {self.name}"

    def get_row_count(self, connection: sqlite3.Connection) -> int:
        """Read the maintained row count, in constant time."""
        query = "SELECT CAST(count AS INTEGER) FROM row_counts WHERE name = ? AND count NOT NULL"
        if (row := connection.execute(query, [self.name]).fetchone()) is None:
            raise ChecksumError(self.name)
        return int(row[0])

    def verify_row_count(self, connection: sqlite3.Connection, row_count: int) -> None:
        """Raise unless a full scan, which returned `row_count` distinct rows, lost none."""
        if row_count != self.get_row_count(connection):
            raise ChecksumError(self.name)

    def verify_rows(self, connection: sqlite3.Connection) -> None:
        """Scan the table, and raise if a row is damaged or, in a counted table, lost."""
        (row_count,) = connection.execute(f"SELECT count(*) FROM {self.verified}").fetchone()
        if self.is_counted:
            self.verify_row_count(connection, row_count)

    def verify_indexes(self, connection: sqlite3.Connection) -> None:
        """Raise if an index has lost an entry, which a deletion through it would miss."""
        if connection.execute(f"PRAGMA integrity_check({self.name})").fetchall() != [("ok",)]:
            raise ChecksumError(self.name)

    def verify_references(self, connection: sqlite3.Connection) -> None:
        """Raise if a row refers to a lost row of another table, which a join would omit."""
        if row := connection.execute(f"PRAGMA foreign_key_check({self.name})").fetchone():
            raise ChecksumError(row[2])

    def delete_damaged_rows(self, connection: sqlite3.Connection) -> int:
        """Delete the damaged rows of a derived table, and return their number."""
        return connection.execute(f"DELETE FROM {self.name} WHERE NOT {self.is_intact}").rowcount

    def _format_checksum(self) -> str:
        """Build the checksum expression, which is part of the file format."""
        fields, blobs = [], []
        for column, definition in self.columns.items():
            if definition.startswith("BLOB"):
                fields.append(f"typeof({column})")
                blobs.append(f"ifnull({column}, x'')")
            elif definition.startswith("REAL"):
                # The decimal text of a float differs between SQLite versions.
                fields.append(f"CAST({column} * 1048576 AS INTEGER)")
            else:
                fields.append(column)
        checksum = "0"
        for value in [f"printf('{'%Q,' * len(fields)}', {', '.join(fields)})", *blobs]:
            checksum = f"crc32(CAST({value} AS BLOB), {checksum})"
        return checksum
