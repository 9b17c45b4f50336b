"""A release: a bundle unpacked into a folder of its own, with a virtual environment."""

from __future__ import annotations

import hashlib
import json
import os
import platform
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
        self.name: str = json.loads((folder / "manifest.json").read_text())["name"]
        # The bundle's configuration, and later the one that the release last ran with.
        self.config = folder / CONFIG

    @classmethod
    def unpack(cls, bundle: Path, folder: Path) -> Release:
        if not zipfile.is_zipfile(bundle):
            raise InstallError(f"{bundle} is not a bundle; run the .pyz file that was built ashore")
        try:
            with zipfile.ZipFile(bundle) as archive:
                manifest = json.loads(archive.read("manifest.json"))
                _check_platform(manifest["arch"], manifest["python"])
                archive.extractall(folder)
        except zipfile.BadZipFile as error:
            raise InstallError(f"{bundle} is damaged ({error}); copy it again") from error
        for name, digest in manifest["sha256"].items():
            if hashlib.sha256((folder / name).read_bytes()).hexdigest() != digest:
                raise InstallError(f"{bundle} is damaged ({name} has changed); copy it again")
        return cls(folder)

    def build(self) -> None:
        wheels, venv = self.folder / "wheels", self.folder / "venv"
        run(sys.executable, "-m", "venv", "--without-pip", venv)
        pip = [venv / "bin/python", next(wheels.glob("pip-*.whl")) / "pip", "install", "--quiet"]
        offline = ["--no-index", "--no-cache-dir", "--disable-pip-version-check", "--find-links", wheels]
        run(*pip, *offline, "--require-hashes", "--requirement", self.folder / "requirements.txt")
        shutil.rmtree(wheels)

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


def _check_platform(arch: str, python: str) -> None:
    own_arch, own_python = platform.machine(), "{}.{}".format(*sys.version_info)
    if sys.maxsize < 2**32:
        raise InstallError("this Python is 32-bit, which a bundle cannot be; use the image of docs/blueos.md")
    if (arch, python) != (own_arch, own_python):
        raise InstallError(
            f"the bundle is for {arch} and Python {python}, but this is {own_arch} and Python {own_python}"
        )
