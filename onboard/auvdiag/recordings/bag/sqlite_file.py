"""ROS 2's SQLite files. The library's reader gives nothing from one that is cut off or has a bad page."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path

from auvdiag.errors import FileError
from auvdiag.recordings.bag.items import Connection, Damage, Item, Message

# After so many unreadable rows on end, the rest of the file counts as lost.
MAX_LOST_ROWS = 10_000
MIN_PAGE_BYTES = 512
_ROWS = "SELECT id, topic_id, timestamp, data FROM messages WHERE id {} ? ORDER BY id"


def read(path: Path) -> Iterator[Item]:
    with _opened(path) as database:
        try:
            # With this, SQLite accepts a file that is shorter than its header says.
            database.execute("PRAGMA writable_schema = ON")
            tables = {
                name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            }
            if not {"topics", "messages"} <= tables:
                raise FileError(path, "it is an SQLite database, but not a whole ROS 2 bag")
            topics = database.execute("SELECT id, name, type FROM topics").fetchall()
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise FileError(path, f"its list of topics cannot be read: {error}") from None
        definitions, cut = {}, []
        with suppress(sqlite3.Error):
            definitions = dict(
                database.execute("SELECT topic_type, encoded_message_definition FROM message_definitions")
            )
        for number, topic, kind in topics:
            yield Connection(number, str(topic), str(kind), "cdr", str(definitions.get(kind, "")))
        if path.stat().st_size % MIN_PAGE_BYTES:
            cut = [Damage("it is cut off")]
        for row in chain(_rows(database), cut):
            if isinstance(row, Damage):
                yield row
            elif isinstance(row[2], int) and isinstance(row[3], bytes):
                yield Message(row[1], row[2] / 1e9, row[3])
            else:
                yield Damage(f"message {row[0]} is damaged")


def _rows(database: sqlite3.Connection) -> Iterator[tuple[int, int, object, object] | Damage]:
    last = 0
    while True:
        try:
            for row in database.execute(_ROWS.format(">"), (last,)):
                if row[0] <= last:
                    raise sqlite3.DatabaseError("rows are out of order")
                last = row[0]
                yield row
            return
        except sqlite3.Error:
            pass
        # Row by row, to the next that can be read.
        for number in range(last + 1, last + MAX_LOST_ROWS):
            with suppress(sqlite3.Error):
                if row := database.execute(_ROWS.format("="), (number,)).fetchone():
                    break
        else:
            yield Damage(f"it is cut off or damaged after message {last}")
            return
        # The row that borders on damage may reach into it.
        yield Damage(f"messages {last + 1} to {number} are damaged") if number > last + 1 else row
        last = number


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    """It never writes beside the bag. A recorder that was killed leaves its last messages in a -wal file."""
    log = path.with_name(f"{path.name}-wal")
    if not (log.is_file() and log.stat().st_size):
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as database:
            yield database
        return
    with tempfile.TemporaryDirectory(prefix="auvdiag-") as folder:
        for each in (path, log):
            shutil.copyfile(each, Path(folder, each.name))
        with closing(sqlite3.connect(Path(folder, path.name))) as database:
            yield database
