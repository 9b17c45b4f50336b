"""Whether a bundle suits this computer. This runs on Python 3.6, to refuse it in plain words."""

import json
import platform
import sys
import zipfile
from pathlib import Path

from host import InstallError


def check_suitable(bundle: Path) -> None:
    if not zipfile.is_zipfile(bundle):
        raise InstallError(f"{bundle} is not a bundle; run the .pyz file that was built ashore")
    try:
        with zipfile.ZipFile(bundle) as archive:
            manifest = json.loads(archive.read("manifest.json"))
    except zipfile.BadZipFile as error:
        raise InstallError(f"{bundle} is damaged ({error}); copy it again") from error
    arch, python, oldest = manifest["arch"], manifest["python"], manifest["oldest_python"]
    own_arch, own_python = platform.machine(), "{}.{}".format(*sys.version_info)
    if sys.maxsize < 2**32:
        raise InstallError("this Python is 32-bit, which a bundle cannot be; use the image of docs/blueos.md")
    if sys.version_info < tuple(map(int, oldest.split("."))):
        raise InstallError(
            f"auvdiag needs Python {oldest} or later, but this is Python {own_python}. Nothing has changed.\n"
            f"Install Python {python} beside it and run the bundle with python{python}, "
            "or use the image of docs/blueos.md."
        )
    if (arch, python) != (own_arch, own_python):
        raise InstallError(
            f"the bundle is for {arch} and Python {python}, but this is {own_arch} and Python {own_python}; "
            f"build it with --arch {own_arch} --python {own_python}"
        )
