"""Profiles: what a foreign table's columns, or a ROS vehicle's topics, mean."""

import os
import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from auvdiag.channels import ANGLES, MAX_CHANNELS, MAX_NAME_LENGTH
from auvdiag.decode import units
from auvdiag.decode.quaternion import Axes
from auvdiag.errors import FileError

VERSION = 2
MAX_BYTES = 64 * 1024
FOLDER = Path(__file__).parent / "profiles"
TIME_FORMATS = (*units.SECONDS, "iso", "hhmmss")

Finite = Annotated[float, Meta(ge=-1e12, le=1e12)]
Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
# Such as pose.position.z or channels[2]. No name begins with an underscore.
_FIELD = re.compile(r"[A-Za-z]\w*(\.[A-Za-z]\w*|\[\d{1,6}\])*", re.ASCII)


class Column(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The channel is cell * scale + offset, in `unit`, and then negated if asked."""

    # A table's column, or else a ROS topic and a field of its messages.
    column: str = ""
    topic: str = ""
    field: str = ""
    unit: str | None = None
    negate: bool = False
    scale: Finite = 1.0
    offset: Finite = 0.0

    def conversion(self, channel: str) -> tuple[float, float]:
        """The gain and offset that give the channel in its own unit and sign."""
        worth = units.factor(channel, self.unit) * (-1 if self.negate else 1)
        return self.scale * worth, self.offset * worth


class Quaternion(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """It gives roll, pitch and yaw: from a topic's field, or from four columns."""

    topic: str = ""
    field: str = ""
    w: str = ""
    x: str = ""
    y: str = ""
    z: str = ""
    axes: Axes

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.w, self.x, self.y, self.z)))


class Time(Struct, frozen=True, forbid_unknown_fields=True):
    column: str | None = None
    # One of TIME_FORMATS, or a strptime pattern.
    format: str = "s"
    # Rows count as this far apart. The column, if there is one, then only reveals missing rows.
    rate_hz: Annotated[float, Meta(ge=1e-3, le=1e6)] | None = None
    # The column that counts rows by one.
    seq: str | None = None

    def __post_init__(self) -> None:
        if self.format not in TIME_FORMATS and "%" not in self.format:
            raise ValueError(
                f"the time format {self.format!r} is none of {', '.join(TIME_FORMATS)}, "
                "nor a pattern such as %d/%m/%Y %H:%M:%S"
            )


class Profile(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    version: int = VERSION
    name: str = ""
    # For a table. ROS messages bring their own.
    time: Time = Time()
    # A bare string is short for a column that is already in our unit and sign.
    channels: Annotated[dict[Name, Column | str], Meta(max_length=MAX_CHANNELS)] = {}
    quaternion: Quaternion | None = None
    # The order of a table that has no header. By default: time, seq, then the channels as listed.
    columns: tuple[str, ...] = ()
    # Whether a table may lack some of the channels' columns.
    optional: bool = False
    # Whether other columns become channels under their own names; or standard messages are read.
    pass_through: bool = False
    decimal: Literal[".", ","] | None = None
    # Cells that mean "no reading", besides the usual ones.
    missing: tuple[str, ...] = ()
    pwm_stopped: Annotated[float, Meta(ge=0, le=3000)] | None = None
    absolute_pressure: bool = False
    # Channels that the vehicle is told, not what it measures: fins, r/min, ballast.
    commands: tuple[Name, ...] = ()
    # The column or field that names the flight mode.
    mode: Column | str | None = None
    # MAVROS's topics of state, outputs and texts.
    autopilot: tuple[str, ...] = ()
    # Folders of ROS packages, for a bag that lacks the definitions of their messages.
    packages: tuple[str, ...] = ()
    # The built-in model that knows this vehicle.
    model: str | None = None

    def __post_init__(self) -> None:
        if not (self.channels or self.pass_through or self.quaternion or self.autopilot):
            raise ValueError("it names no channels")
        if self.quaternion and not ANGLES.isdisjoint(self.channels):
            raise ValueError("its quaternion gives roll, pitch and yaw, so no channel may")
        self._check_topics() if self.is_for_ros else self._check_columns()
        if not self.pass_through and (unknown := [it for it in self.commands if it not in self.channels]):
            raise ValueError(f"the command {unknown[0]!r} is none of its channels")
        for channel, source in self.sources().items():
            units.factor(channel, source.unit)

    @property
    def is_for_ros(self) -> bool:
        """A profile that only passes standard messages through is known by having no time."""
        return any(it.topic for it in self._places()) or (self.time == Time() and not self._places())

    def sources(self) -> dict[str, Column]:
        return {name: Column(it) if isinstance(it, str) else it for name, it in self.channels.items()}

    def mode_column(self) -> str | None:
        return self.mode.column if isinstance(self.mode, Column) else self.mode

    def order(self) -> tuple[str, ...]:
        named = [self.time.column, self.time.seq, *(it.column for it in self.sources().values())]
        named += [*(self.quaternion.columns if self.quaternion else ()), self.mode_column()]
        return self.columns or tuple(dict.fromkeys(name for name in named if name is not None))

    def _places(self) -> list[Column | Quaternion]:
        mode = Column(self.mode) if isinstance(self.mode, str) else self.mode
        return [*self.sources().values(), *(it for it in (self.quaternion, mode) if it is not None)]

    def _check_topics(self) -> None:
        for place in self._places():
            if not place.topic or not _FIELD.fullmatch(place.field):
                raise ValueError(
                    "each channel from ROS needs a `topic`, and a `field` such as pose.z or fin[0]"
                )

    def _check_columns(self) -> None:
        if self.time.column is None and self.time.rate_hz is None:
            raise ValueError("time needs a column, a rate_hz or both")
        if self.quaternion and len(self.quaternion.columns) < 4:
            raise ValueError("its quaternion needs the columns w, x, y and z")
        if unnamed := [name for name, source in self.sources().items() if not source.column]:
            raise ValueError(f"the channel {unnamed[0]!r} needs a `column`")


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
        profile = msgspec.convert({"name": path.stem, **table}, Profile)
        packages = tuple(str(path.parent / os.path.expanduser(it)) for it in profile.packages)
        return msgspec.structs.replace(profile, packages=packages)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise FileError(path, f"not a valid profile: {error}") from None
