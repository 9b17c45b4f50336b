"""ROS bags: ROS 2's MCAP and SQLite files, bare or in their folder, and ROS 1's."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from auvdiag.events import Event
from auvdiag.recordings.flight.layout import MCAP_MARK
from auvdiag.recordings.options import Identity, ReadOptions

SUFFIXES = (".bag", ".db3", ".mcap")
ROS1_MARK = b"#ROSBAG V2.0\n"
SQLITE_MARK = b"SQLite format 3\0"
# What marks a folder as one bag.
FOLDER_FILE = "metadata.yaml"
FOLDER_MARK = b"rosbag2_bagfile_information"
# An MCAP file that is shorter may be one of ours, cut off before it says so.
MIN_MCAP_BYTES = 128


class Topic(Struct, frozen=True):
    name: str
    type: str
    count: int
    # The channels that it feeds.
    channels: tuple[str, ...]


def recognises(head: bytes) -> bool:
    is_mcap = head.startswith(MCAP_MARK) and len(head) >= MIN_MCAP_BYTES
    return is_mcap or head.startswith((ROS1_MARK, SQLITE_MARK))


def is_folder(path: Path) -> bool:
    if not (path / FOLDER_FILE).is_file():
        return False
    with (path / FOLDER_FILE).open("rb") as file:
        return FOLDER_MARK in file.read(4096)


def identify(path: Path, options: ReadOptions) -> Identity:
    from auvdiag.recordings.bag.reader import Bag

    return Bag(path, options).identity()


def read(path: Path, options: ReadOptions) -> Iterator[Event]:
    from auvdiag.recordings.bag.reader import Bag

    return Bag(path, options).events()


def topics(path: Path, options: ReadOptions) -> list[Topic]:
    """It lists them even for a bag that needs a profile."""
    from auvdiag.recordings.bag.reader import Bag

    return Bag(path, options).topics()
