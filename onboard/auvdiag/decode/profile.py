"""Profiles: what a foreign table's columns mean."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from auvdiag.channels import MAX_CHANNELS, MAX_NAME_LENGTH
from auvdiag.decode import units
from auvdiag.errors import FileError

VERSION = 2
MAX_BYTES = 64 * 1024
FOLDER = Path(__file__).parent / "profiles"
TIME_FORMATS = (*units.SECONDS, "iso", "hhmmss")

Finite = Annotated[float, Meta(ge=-1e12, le=1e12)]
Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]


class Column(Struct, frozen=True, forbid_unknown_fields=True):
    """The channel is cell * scale + offset, in `unit`, and then negated if asked."""

    column: str
    unit: str | None = None
    negate: bool = False
    scale: Finite = 1.0
    offset: Finite = 0.0


class Time(Struct, frozen=True, forbid_unknown_fields=True):
    column: str | None = None
    # One of TIME_FORMATS, or a strptime pattern.
    format: str = "s"
    # Rows count as this far apart. The column, if there is one, then only reveals missing rows.
    rate_hz: Annotated[float, Meta(ge=1e-3, le=1e6)] | None = None
    # The column that counts rows by one.
    seq: str | None = None

    def __post_init__(self) -> None:
        if self.column is None and self.rate_hz is None:
            raise ValueError("time needs a column, a rate_hz or both")
        if self.format not in TIME_FORMATS and "%" not in self.format:
            raise ValueError(
                f"the time format {self.format!r} is none of {', '.join(TIME_FORMATS)}, "
                "nor a pattern such as %d/%m/%Y %H:%M:%S"
            )


class Profile(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    version: int = VERSION
    name: str = ""
    time: Time
    # A bare string is short for a column that is already in our unit and sign.
    channels: Annotated[dict[Name, Column | str], Meta(max_length=MAX_CHANNELS)] = {}
    # The order of a table that has no header. By default: time, seq, then the channels as listed.
    columns: tuple[str, ...] = ()
    # Whether a table may lack some of the channels' columns.
    optional: bool = False
    # Whether columns not named above become channels under their own names.
    pass_through: bool = False
    decimal: Literal[".", ","] | None = None
    # Cells that mean "no reading", besides the usual ones.
    missing: tuple[str, ...] = ()
    pwm_stopped: Annotated[float, Meta(ge=0, le=3000)] | None = None
    absolute_pressure: bool = False
    # Channels that the vehicle is told, not what it measures: fins, r/min, ballast.
    commands: tuple[Name, ...] = ()
    # The column that names the flight mode.
    mode: str | None = None
    # The built-in model that knows this vehicle.
    model: str | None = None

    def __post_init__(self) -> None:
        if not self.channels and not self.pass_through:
            raise ValueError("it names no channels")
        if not self.pass_through and (unknown := [it for it in self.commands if it not in self.channels]):
            raise ValueError(f"the command {unknown[0]!r} is none of its channels")
        for channel, source in self.sources().items():
            units.factor(channel, source.unit)

    def sources(self) -> dict[str, Column]:
        return {name: Column(it) if isinstance(it, str) else it for name, it in self.channels.items()}

    def order(self) -> tuple[str, ...]:
        named = (self.time.column, self.time.seq, *(it.column for it in self.sources().values()), self.mode)
        return self.columns or tuple(dict.fromkeys(name for name in named if name is not None))


@cache
def builtin_profiles() -> dict[str, Profile]:
    return {path.stem: _load(path) for path in sorted(FOLDER.glob("*.toml"), key=lambda it: it.stem)}


def load_profile(name_or_path: str | Path) -> Profile:
    builtin = builtin_profiles()
    if isinstance(name_or_path, str) and name_or_path in builtin:
        return builtin[name_or_path]
    if not Path(name_or_path).is_file():
        raise FileError(name_or_path, f"no such profile; give a TOML file or one of {', '.join(builtin)}")
    return _load(Path(name_or_path))


def _load(path: Path) -> Profile:
    if path.stat().st_size > MAX_BYTES:
        raise FileError(path, f"a profile is at most {MAX_BYTES} bytes")
    return parse_profile(path.read_text(encoding="utf-8-sig", errors="replace"), path)


def parse_profile(text: str, path: Path) -> Profile:
    try:
        table = tomllib.loads(text)
        if isinstance(table.get("version"), int) and not 1 <= table["version"] <= VERSION:
            raise FileError(
                path, f"it is a version {table['version']!r} profile; we read versions 1 to {VERSION}"
            )
        return msgspec.convert({"name": path.stem, **table}, Profile)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise FileError(path, f"not a valid profile: {error}") from None
