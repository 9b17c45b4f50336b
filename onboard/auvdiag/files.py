"""Writing a file so that a reader, a crash or a full disk never finds half of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from auvdiag.errors import FileError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write, which takes the place of `path` in one step if the block ends without error.

    It makes missing folders, writes through links, keeps owner and mode, and turns an OSError into FileError.
    """
    try:
        if path.exists() and not path.is_file():
            # A device or a pipe, such as /dev/stdout, has no content to protect. A folder fails when opened.
            yield path
            return
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{os.urandom(4).hex()}.partial{target.suffix}")
        try:
            yield partial
            with partial.open("rb") as file:
                os.fsync(file.fileno())
            if target.exists():
                with suppress(OSError):
                    os.chown(partial, target.stat().st_uid, target.stat().st_gid)
                partial.chmod(target.stat().st_mode)
            partial.replace(target)
        finally:
            with suppress(OSError):
                partial.unlink()
    except OSError as error:
        raise FileError(path, f"it cannot be written ({error.strerror})") from error
