"""The recorder's files, as the page lists them."""

import contextlib
from pathlib import Path

from msgspec import Struct

from auvdiag.recordings.flight.layout import FileName


class Recording(Struct):
    name: str
    number: int
    run: str
    kind: str
    alarm: bool
    size_bytes: int
    # Seconds since 1970, by the vehicle's clock.
    ended: float


def list_recordings(folder: Path) -> list[Recording]:
    """Newest first. Links, and files that the recorder did not name, are not offered."""
    found = []
    for path in sorted(folder.iterdir(), reverse=True) if folder.is_dir() else ():
        if (name := FileName.parse(path)) and not path.is_symlink():
            # The recorder renames and deletes files as it goes.
            with contextlib.suppress(FileNotFoundError):
                stat = path.stat()
                found.append(
                    Recording(
                        path.name, name.number, name.run, name.part, name.alarm, stat.st_size, stat.st_mtime
                    )
                )
    return found
