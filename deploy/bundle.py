"""Builds the offline bundle ashore: one file that installs auvdiag on a vehicle with no network."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipapp
import zipfile
from importlib.metadata import PathDistribution
from pathlib import Path

import click
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from auvdiag.config import Config, ZmqInput, load_config, load_setup
from auvdiag.decode.profile import load_profile
from auvdiag.engine.setup import uses
from auvdiag.errors import AuvdiagError, FileError
from auvdiag.models.model import load_model

HERE = Path(__file__).resolve().parent
PROJECT = tomllib.loads((HERE.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
# Also the default, since it is the python3 of Debian 13 and of the Raspberry Pi OS that is built on it.
OLDEST_PYTHON = PROJECT["requires-python"].removeprefix(">=")
# The oldest C library that numpy and onnxruntime publish wheels for: Debian 10, Ubuntu 20.04.
GLIBC_MINOR = 28
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def named_files(config: Config, path: Path) -> dict[Path, Path]:
    """The models and profiles that a configuration names, by their place beside it. Each is loaded."""
    load_setup(config, path)
    profiles = [spec.profile for spec in config.input if not isinstance(spec, ZmqInput) and spec.profile]
    for profile in profiles:
        load_profile(profile)
    folder, files = path.absolute().parent, {}
    # Loading has made every file's name absolute, and has left built-in names as they were.
    for file in map(Path, [*profiles, *(use.model for use in uses(config.settings))]):
        if file.is_absolute():
            if not file.is_relative_to(folder) or ".." in file.relative_to(folder).parts:
                raise FileError(path, f"{file} cannot be bundled; put it in or below this file's folder")
            files[file.relative_to(folder)] = file
    if f"{folder}/" in path.read_text(encoding="utf-8"):
        raise FileError(path, f"the vehicle has no {folder}; name the files in it by relative paths")
    return files


def pip(*arguments: object) -> None:
    command = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", *map(str, arguments)]
    if subprocess.run(command, check=False).returncode:
        raise AuvdiagError(f"pip {arguments[0]} failed, for the reason above")


def fetch_wheels(folder: Path, arch: str, python: str, web: bool, constraints: Path) -> None:
    """pip itself is among them, so that the vehicle needs neither pip nor ensurepip."""
    pip("wheel", "--no-deps", "--wheel-dir", folder, HERE.parent)
    [own] = folder.iterdir()
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, GLIBC_MINOR + 1))]
    options = [f"--platform={tag}_{arch}" for tag in tags]
    options += ["--only-binary=:all:", f"--python-version={python}", f"--constraint={constraints}"]
    wanted = [f"{own}[web]" if web else str(own), "pip"]
    while wanted:
        pip("download", "--dest", folder, "--find-links", folder, *options, *wanted)
        wanted = missing_requirements(folder, arch, python)


def missing_requirements(folder: Path, arch: str, python: str) -> list[str]:
    """pip judges conditional requirements by the computer that it runs on, which is not the vehicle."""
    vehicle = {
        "python_version": python,
        "python_full_version": f"{python}.0",
        "platform_machine": arch,
        "platform_system": "Linux",
        "sys_platform": "linux",
        "extra": "",
    }
    wheels = {parse_wheel_filename(wheel.name)[0]: wheel for wheel in folder.iterdir()}
    missing = []
    for wheel in wheels.values():
        [info] = (each for each in zipfile.Path(wheel).iterdir() if each.name.endswith(".dist-info"))
        for needed in map(Requirement, PathDistribution(info).requires or ()):
            if canonicalize_name(needed.name) not in wheels and (
                needed.marker is None or needed.marker.evaluate(vehicle)
            ):
                missing.append(f"{needed.name}{needed.specifier}")
    return missing


def assemble(stage: Path, config: Path, files: dict[Path, Path], arch: str, python: str) -> str:
    """Adds all else to a folder that holds `wheels`, and returns the bundle's name."""
    shutil.copytree(HERE / "installer", stage, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*cache*"))
    shutil.copytree(HERE.parent / "systemd", stage / "systemd")
    shutil.copyfile(config, stage / "auvdiag.toml")
    for place, file in files.items():
        (stage / "files" / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, stage / "files" / place)
    hashes = {
        path.relative_to(stage).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in sorted(stage.rglob("*"))
        if path.is_file()
    }
    versions, pins = {}, []
    for wheel in sorted((stage / "wheels").iterdir()):
        project, version, _, _ = parse_wheel_filename(wheel.name)
        versions[str(project)] = version
        pins.append(f"{project}=={version} --hash=sha256:{hashes[f'wheels/{wheel.name}']}\n")
    (stage / "requirements.txt").write_text("".join(pins))
    name = f"auvdiag-{versions['auvdiag']}-{hashlib.sha256(json.dumps(hashes).encode()).hexdigest()[:8]}"
    manifest = {
        "name": name,
        "arch": arch,
        "python": python,
        "oldest_python": OLDEST_PYTHON,
        "sha256": hashes,
    }
    (stage / "manifest.json").write_text(json.dumps(manifest, indent=1))
    return name


@click.command(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.option("--arch", type=click.Choice(["aarch64", "x86_64"]), default="aarch64", help="Its `uname -m`.")
@click.option("--python", default=OLDEST_PYTHON, metavar="3.N", help="The version of the vehicle's python3.")
@click.option("--config", type=FILE, help="Bundled with the models and profiles that it names.")
@click.option("--model", "models", type=FILE, multiple=True, help="A further model. May be repeated.")
@click.option("--web", is_flag=True, help="Add what `auvdiag web` needs.")
@click.option("--constraints", type=FILE, default=HERE / "constraints.txt", help="The libraries' versions.")
@click.option("--out", type=click.Path(path_type=Path), help="[default: dist/, named after its contents]")
def main(
    arch: str,
    python: str,
    config: Path | None,
    models: tuple[Path, ...],
    web: bool,
    constraints: Path,
    out: Path | None,
) -> None:
    """Build one file that installs auvdiag on a vehicle with no network."""
    if not re.fullmatch(r"3\.[1-9][0-9]", python) or Version(python) < Version(OLDEST_PYTHON):
        raise click.BadParameter(f"must be {OLDEST_PYTHON} or later, written as 3.N", param_hint="--python")
    if out and out.suffix != ".pyz":
        raise click.BadParameter("must end in .pyz", param_hint="--out")
    config = config or HERE / "examples" / "minimal.toml"
    loaded = load_config(config)
    files = named_files(loaded, config)
    for model in models:
        load_model(str(model.absolute()))
        if not files.setdefault(Path(model.name), model).samefile(model):
            raise FileError(model, "another file of the bundle has this name")
    with tempfile.TemporaryDirectory() as scratch:
        stage = Path(scratch)
        click.echo(f"Fetching wheels for {arch} and Python {python}", err=True)
        fetch_wheels(stage / "wheels", arch, python, web, constraints)
        name = assemble(stage, config, files, arch, python)
        out = out or Path("dist", f"{name}-{arch}-py{python}.pyz")
        out.parent.mkdir(parents=True, exist_ok=True)
        zipapp.create_archive(stage, out)
    click.echo(f"{out} ({out.stat().st_size / 1e6:.0f} MB). On the vehicle: sudo python3 {out.name} install")


if __name__ == "__main__":
    try:
        main()
    except (AuvdiagError, OSError) as error:
        click.echo(f"bundle: {error}", err=True)
        sys.exit(2)
