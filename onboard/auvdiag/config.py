"""The configuration file: the engine's settings, and where the daemon listens, speaks and stores."""

import ipaddress
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field, structs

from auvdiag.decode.profile import builtin_profiles
from auvdiag.endpoints import CONTROL, PUBLISH, check_endpoint, host_and_port
from auvdiag.engine.setup import Setup
from auvdiag.errors import AuvdiagError, FileError
from auvdiag.models.model import builtin_names
from auvdiag.settings import Name, Navigation, Section, Settings, Thruster

MAX_INPUTS = 16
MAX_CONFIG_BYTES = 1 << 20

Format = Literal["packets", "csv", "mavlink"]
Megabytes = Annotated[float, Meta(ge=1, le=1e7)]
MavlinkId = Annotated[int, Meta(ge=1, le=255)]
Text = Annotated[str, Meta(pattern=r"^[^\x00]+\Z", description="a path or name that is not empty")]


class ZmqInput(Section, frozen=True, kw_only=True, tag="zmq"):
    name: Name | None = None
    connect: str | None = None
    bind: str | None = None

    def __post_init__(self) -> None:
        if (self.connect is None) == (self.bind is None):
            raise ValueError("a zmq input needs either `connect` or `bind`")
        check_endpoint(self.address)

    @property
    def address(self) -> str:
        return self.connect or self.bind or ""


class ByteInput(Section, frozen=True, kw_only=True):
    name: Name | None = None
    profile: Text | None = None
    # None follows the first autopilot that is heard.
    system: MavlinkId | None = None
    component: MavlinkId | None = None
    format: Format
    # Nothing is sent to a vehicle unless its owner asks.
    announce: bool = False
    request_rates: bool = False

    def __post_init__(self) -> None:
        if (self.announce or self.request_rates) and self.format != "mavlink":
            raise ValueError('`announce` and `request_rates` need format = "mavlink"')


class SerialInput(ByteInput, frozen=True, kw_only=True, tag="serial"):
    port: Text
    baud: Annotated[int, Meta(ge=50, le=20_000_000)] = 115_200
    format: Format = "packets"

    @property
    def address(self) -> str:
        return self.port


class UdpInput(ByteInput, frozen=True, kw_only=True, tag="udp"):
    bind: str = "127.0.0.1:14550"
    format: Format = "mavlink"

    def __post_init__(self) -> None:
        super().__post_init__()
        host_and_port(self.bind)

    @property
    def address(self) -> str:
        return self.bind


Input = ZmqInput | SerialInput | UdpInput


class Output(Section, frozen=True, kw_only=True):
    publish: str = PUBLISH
    control: str = CONTROL

    def __post_init__(self) -> None:
        check_endpoint(self.publish)
        check_endpoint(self.control)
        if self.control.startswith("tcp://") and not _is_loopback(host_and_port(self.control)[0]):
            raise ValueError(f"control must be ipc, or tcp on 127.0.0.1, not {self.control}")


class Recording(Section, frozen=True, kw_only=True):
    enabled: bool = True
    cap_mb: Megabytes = 1000
    vibration_cap_mb: Megabytes = 1000


class Config(Settings, frozen=True, kw_only=True):
    state_dir: Text = "/var/lib/auvdiag"
    input: Annotated[tuple[Input, ...], Meta(max_length=MAX_INPUTS)] = ()
    output: Output = field(default_factory=Output)
    recorder: Recording = field(default_factory=Recording)

    def __post_init__(self) -> None:
        super().__post_init__()
        names = [each.name for each in self.input if each.name]
        names += [*(each.address for each in self.input), self.output.publish, self.output.control]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"{twice[0]} is used twice")

    @property
    def settings(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in Settings.__struct_fields__})


def load_config(path: Path) -> Config:
    """Relative paths in the file are taken from its own folder."""
    with path.open("rb") as file:
        data = file.read(MAX_CONFIG_BYTES + 1)
    if len(data) > MAX_CONFIG_BYTES:
        raise FileError(path, "larger than the 1 MB limit for a configuration")
    try:
        document = tomllib.loads(data.decode("utf-8-sig"))
        config = msgspec.convert(document, Config)
    except UnicodeDecodeError as error:
        raise FileError(path, f"not UTF-8 text (at byte {error.start})") from error
    except tomllib.TOMLDecodeError as error:
        raise FileError(path, str(error)) from error
    except RecursionError as error:
        raise FileError(path, "its values are nested too deeply") from error
    except msgspec.ValidationError as error:
        raise FileError(path, _explained(str(error), document)) from error
    folder = path.absolute().parent
    return structs.replace(
        config,
        state_dir=str(folder / os.path.expanduser(config.state_dir)),
        input=tuple(_anchor_input(each, folder) for each in config.input),
        navigation=config.navigation and _anchor_models(config.navigation, folder),
        thruster=tuple(_anchor_models(each, folder) for each in config.thruster),
    )


def load_setup(config: Config, path: Path) -> Setup:
    try:
        setup = Setup.load(config.settings)
        setup.check_labels()
    except AuvdiagError as error:
        raise FileError(path, str(error)) from error
    return setup


def _explained(problem: str, document: dict[str, Any]) -> str:
    """msgspec's message, with what would have been accepted."""
    from msgspec import inspect

    what, _, place = problem.partition(" - at `$")
    choices, description = _choices(inspect.type_info(Config), document, re.findall(r"\w+|\.\.\.", place))
    if "matching regex" in what:
        what = f"Expected {description or 'other characters'}"
    elif choices and what.startswith(
        ("Invalid", "Object contains unknown", "Object missing required field `type`")
    ):
        what = what.replace("enum ", "").replace("Object contains ", "")
        what += f"; the choices are {', '.join(choices)}"
    return f"{what} - at `{place.lstrip('.')}" if place else what


def _choices(kind: Any, value: Any, keys: list[str]) -> tuple[list[str], str]:
    """The keys or values allowed at a place in the document, and the description of its type."""
    if hasattr(kind, "extra_json_schema"):
        choices, description = _choices(kind.type, value, keys)
        return choices, description or (kind.extra_json_schema or {}).get("description", "")
    if hasattr(kind, "types"):
        tagged = {each.tag: each for each in kind.types if getattr(each, "tag", None)}
        if not tagged:
            return _choices(kind.types[0], value, keys)
        tag = value.get("type") if isinstance(value, dict) else None
        return (
            _choices(tagged[tag], value, keys)
            if isinstance(tag, str) and tag in tagged
            else (list(tagged), "")
        )
    fields = {each.encode_name: each.type for each in getattr(kind, "fields", ())}
    if not keys:
        return [*map(str, getattr(kind, "values", fields))], ""
    if keys[0] in fields:
        return _choices(fields[keys[0]], value.get(keys[0]) if isinstance(value, dict) else None, keys[1:])
    if hasattr(kind, "item_type"):
        return _choices(kind.item_type, value[int(keys[0])] if value else None, keys[1:])
    return _choices(kind.value_type, None, keys[1:]) if hasattr(kind, "value_type") else ([], "")


def _anchor_models[Modelled: (Navigation, Thruster)](section: Modelled, folder: Path) -> Modelled:
    paths = {key: getattr(section, key) for key in ("model", "baseline")}
    own = {key: str(folder / name) for key, name in paths.items() if name and name not in builtin_names()}
    return structs.replace(section, **own)


def _anchor_input(spec: Input, folder: Path) -> Input:
    if isinstance(spec, SerialInput):
        spec = structs.replace(spec, port=str(folder / spec.port))
    if isinstance(spec, ZmqInput) or not spec.profile or spec.profile in builtin_profiles():
        return spec
    return structs.replace(spec, profile=str(folder / spec.profile))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
