"""The vehicle's folders, and changing from one release to another with a way back from each step.

Nothing here reads or writes /var/lib/auvdiag, so recordings and standing alarms are never at stake.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from host import Host, InstallError, say
from release import CONFIG, Release, is_local

SYSTEM_FILES = {
    "auvdiag.service": "etc/systemd/system/auvdiag.service",
    "auvdiag.sysusers": "etc/sysusers.d/auvdiag.conf",
    "70-auvdiag.rules": "etc/udev/rules.d/70-auvdiag.rules",
}


class Vehicle:
    def __init__(self, root: Path, host: Host) -> None:
        self._root, self._host = root, host
        self._opt, self._etc = root / "opt/auvdiag", root / "etc/auvdiag"
        self._config = self._etc / CONFIG

    @contextlib.contextmanager
    def lock(self) -> Iterator[None]:
        (self._opt / "releases").mkdir(parents=True, exist_ok=True)
        with (self._opt / "lock").open("w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InstallError("another install or rollback is under way") from None
            yield

    def install(self, bundle: Path, replace_config: bool) -> None:
        """The release that is running is not disturbed until the new one has passed its check."""
        self._prune()
        folder = Path(tempfile.mkdtemp(prefix="", dir=self._opt / "releases"))
        try:
            folder.chmod(0o755)
            release = Release.unpack(bundle, folder)
            say(f"Installing {release.name}")
            release.build()
            self._change_to(release, replace_config)
        finally:
            self._prune()

    def rollback(self, replace_config: bool) -> None:
        previous = self._release("previous")
        if previous is None:
            raise InstallError("there is no earlier release to go back to")
        previous.check_python()
        self._change_to(previous, replace_config)

    def _change_to(self, release: Release, replace_config: bool) -> None:
        current = self._release("current")
        if current:
            release.inherit(current)
        keep = self._config.exists() and not replace_config
        differs = self._config.exists() and self._config.read_bytes() != release.config.read_bytes()
        try:
            say(release.check(self._config if keep else release.config, self._etc))
        except InstallError as error:
            hint = f"; --replace-config would use {release.name}'s configuration" if keep and differs else ""
            raise InstallError(f"{error}\nNothing has changed{hint}.") from error
        started = False
        try:
            with contextlib.ExitStack() as undo:
                if current and self._config.exists():
                    _put(current.config, self._config.read_bytes(), undo)
                if not keep:
                    if differs:
                        _put(self._etc / f"{CONFIG}.old", self._config.read_bytes(), undo)
                    _put(self._config, release.config.read_bytes(), undo)
                self._point_at(release, current, undo)
                started = True
                try:
                    self._host.start()
                except BaseException:
                    with contextlib.suppress(InstallError):
                        self._host.stop()
                    raise
                undo.pop_all()
        except BaseException:
            if current and started:
                say(f"Going back to {current.name}")
                self._host.start()
            raise
        if keep and differs:
            say(f"{self._config} is kept, and differs from {release.config}; see --replace-config.")
        say(f"{release.name} is installed.")

    def _point_at(self, release: Release, current: Release | None, undo: contextlib.ExitStack) -> None:
        through = self._opt / "current"
        for place in release.files:
            if is_local(self._etc / place):
                say(f"{self._etc / place} is kept; delete it and install again to use the bundle's.")
            else:
                _put(self._etc / place, through / "files" / place, undo)
        for name, place_of in SYSTEM_FILES.items():
            _put(self._root / place_of, (release.folder / "systemd" / name).read_bytes(), undo)
        _put(self._root / "usr/local/bin/auvdiag", through / "venv/bin/auvdiag", undo)
        words = [sys.executable, str(through), "rollback"]
        words += ["--root", str(self._root)] if self._root != Path("/") else []
        script = self._root / "usr/local/sbin/auvdiag-rollback"
        _put(script, f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n'.encode(), undo)
        script.chmod(0o755)
        # Installing the same bundle twice must not cost the way back.
        if current and current.name != release.name:
            _put(self._opt / "previous", current.folder, undo)
        # If the power fails, `current` names one whole release or the other.
        self._host.flush()
        _put(through, release.folder, undo)
        self._host.flush()

    def _release(self, link: str) -> Release | None:
        path = self._opt / link
        return Release(path.resolve()) if path.exists() else None

    def _prune(self) -> None:
        wanted = {(self._opt / link).resolve() for link in ("current", "previous")}
        for folder in (self._opt / "releases").iterdir():
            if folder.resolve() not in wanted:
                shutil.rmtree(folder)


def _put(path: Path, content: bytes | Path, undo: contextlib.ExitStack) -> None:
    before = Path(os.readlink(path)) if path.is_symlink() else path.read_bytes() if path.exists() else None
    _replace(path, content)
    undo.callback(_replace, path, before)


def _replace(path: Path, content: bytes | Path | None) -> None:
    """Makes `path` a file, a symbolic link or nothing, in one step."""
    if content is None:
        path.unlink()
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.unlink(missing_ok=True)
    if isinstance(content, Path):
        partial.symlink_to(content)
    else:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            before = path.stat()
            os.chown(partial, before.st_uid, before.st_gid)
            partial.chmod(before.st_mode)
    partial.replace(path)
