"""A release: a bundle unpacked into a folder of its own, with a virtual environment."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

from host import InstallError, run

CONFIG = "auvdiag.toml"


class Release:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        manifest = json.loads((folder / "manifest.json").read_text())
        self.name: str = manifest["name"]
        self._python: str = manifest["python"]
        # The bundle's configuration, and later the one that the release last ran with.
        self.config = folder / CONFIG

    @classmethod
    def unpack(cls, bundle: Path, folder: Path) -> Release:
        try:
            with zipfile.ZipFile(bundle) as archive:
                manifest = json.loads(archive.read("manifest.json"))
                archive.extractall(folder)
        except zipfile.BadZipFile as error:
            raise InstallError(f"{bundle} is damaged ({error}); copy it again") from error
        for name, digest in manifest["sha256"].items():
            if hashlib.sha256((folder / name).read_bytes()).hexdigest() != digest:
                raise InstallError(f"{bundle} is damaged ({name} has changed); copy it again")
        return cls(folder)

    def build(self) -> None:
        wheels, venv = self.folder / "wheels", self.folder / "venv"
        # The release must keep its own Python when `python3` comes to name a newer one.
        run(Path(sys.executable).resolve(), "-m", "venv", "--without-pip", venv)
        pip = [venv / "bin/python", next(wheels.glob("pip-*.whl")) / "pip", "install", "--quiet"]
        offline = ["--no-index", "--no-cache-dir", "--disable-pip-version-check", "--find-links", wheels]
        run(*pip, *offline, "--require-hashes", "--requirement", self.folder / "requirements.txt")
        shutil.rmtree(wheels)

    def check_python(self) -> None:
        """An upgrade of the system may have replaced the Python that the libraries were built for."""
        python = self.folder / "venv/bin/python"
        if not python.exists() or not run(python, "-V").startswith(f"Python {self._python}."):
            raise InstallError(
                f"{self.name} needs Python {self._python}, which has been removed or replaced. "
                "Nothing has changed. Install a bundle of that release built for the present Python."
            )

    @property
    def files(self) -> list[Path]:
        """The user's models and profiles, by their place beside the configuration."""
        top = self.folder / "files"
        return [path.relative_to(top) for path in sorted(top.rglob("*")) if path.is_file()]

    def inherit(self, current: Release) -> None:
        """A configuration that is kept may name models that this release did not bring."""
        for place in set(current.files) - set(self.files):
            (self.folder / "files" / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(current.folder / "files" / place, self.folder / "files" / place)

    def check(self, config: Path, etc: Path) -> str:
        """Runs `auvdiag check` on a likeness of `etc` as it would be with this release and `config`."""
        links = {place: self.folder / "files" / place for place in self.files}
        links.update({path.relative_to(etc): path for path in etc.rglob("*") if is_local(path)})
        links[Path(CONFIG)] = config
        with tempfile.TemporaryDirectory(dir=self.folder) as likeness:
            for place, target in links.items():
                Path(likeness, place).parent.mkdir(parents=True, exist_ok=True)
                Path(likeness, place).symlink_to(target)
            command = [self.folder / "venv/bin/auvdiag", "check", "--no-inputs", "--config"]
            try:
                return run(*command, Path(likeness, CONFIG)).replace(likeness, str(etc))
            except InstallError as error:
                raise InstallError(str(error).replace(likeness, str(etc))) from error


def is_local(path: Path) -> bool:
    """Whether the user put this in the configuration's folder, rather than the installer."""
    if path.is_symlink():
        return "/opt/auvdiag/current/files/" not in os.readlink(path) and path.exists()
    return path.is_file()
