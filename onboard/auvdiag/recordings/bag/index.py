"""One pass over a bag, for its topics, a sample of each, and whether it is in order."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from auvdiag.decode.ros.sampling import TopicSample
from auvdiag.errors import FileError
from auvdiag.recordings.bag import ROS1_MARK, SQLITE_MARK, SUFFIXES, mcap_file, ros1_file, sqlite_file
from auvdiag.recordings.bag.items import Connection, Damage, Item, Message
from auvdiag.recordings.blocks import Inflater
from auvdiag.recordings.chunks import LATE_S, ZSTD_MARK, chunks, natural, plain_name, seekable
from auvdiag.recordings.flight.layout import MCAP_MARK

# Larger messages are images and scans. They are counted, but not kept.
MAX_SAMPLED_BYTES = 8192
MAX_CONNECTIONS = 4096
_READERS = {MCAP_MARK: mcap_file.read, SQLITE_MARK: sqlite_file.read, ROS1_MARK: ros1_file.read}


class FileIndex(NamedTuple):
    path: Path
    connections: dict[int, Connection]
    # By connection, still serialised.
    samples: dict[int, TopicSample]
    # Whether its messages lie topic by topic, as a converter may write them, and not as they arrived.
    by_topic: bool


def index(path: Path) -> list[FileIndex]:
    files = [path]
    if path.is_dir():
        files = [
            it for it in sorted(path.iterdir(), key=natural) if plain_name(it).suffix.lower() in SUFFIXES
        ]
        files = [it for it in files if not it.name.startswith(".")]
    if not files:
        raise FileError(path, "the bag's folder holds no .mcap or .db3 file")
    return [_index(file, (file.stat().st_mtime_ns, file.stat().st_size), path.is_dir()) for file in files]


def items(path: Path, one_of_several: bool) -> Iterator[Item]:
    """A file with nothing to read spoils only itself if it is one of several."""
    head, inflater = next(chunks(path), b""), Inflater(path)
    read = next((read for mark, read in _READERS.items() if head.startswith(mark)), None)
    if read is None and not one_of_several:
        raise FileError(path, "it does not begin as a ROS bag does")
    if read is None:
        yield Damage("it does not begin as a ROS bag does")
        return
    size = path.stat().st_size
    with seekable(path) as plain:
        try:
            for item in read(plain):
                # ROS 2 can compress each message by itself.
                if type(item) is Message and read is not ros1_file.read and item.data.startswith(ZSTD_MARK):
                    item = item._replace(data=inflater.inflate("zstd", item.data, size))
                yield item
        except FileError as error:
            if not one_of_several:
                raise FileError(path, error.args[1]) from None
            yield Damage(error.args[1])


# Commands ask what a recording is before they read it.
@lru_cache(maxsize=8)
def _index(path: Path, _version: tuple[int, int], one_of_several: bool) -> FileIndex:
    connections: dict[int, Connection] = {}
    samples = defaultdict[int, TopicSample](TopicSample)
    latest_s: dict[int, float] = {}
    previous_s, steps_back, clock_was_set = 0.0, False, False
    for item in items(path, one_of_several):
        if type(item) is Connection:
            connections.setdefault(item.id, item)
        elif type(item) is Message:
            samples[item.connection].add(
                item.time_s, item.data if len(item.data) <= MAX_SAMPLED_BYTES else b""
            )
            steps_back |= item.time_s < previous_s - LATE_S
            clock_was_set |= item.time_s < latest_s.get(item.connection, 0.0) - LATE_S
            latest_s[item.connection] = previous_s = item.time_s
        if max(len(connections), len(samples)) > MAX_CONNECTIONS:
            raise FileError(path, f"it has over {MAX_CONNECTIONS} topics")
    return FileIndex(path, connections, dict(samples), steps_back and not clock_was_set)
