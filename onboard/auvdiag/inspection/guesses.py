"""What the drafts of profiles share: the channel that a name suggests, and TOML's spelling."""

import json
import re

from auvdiag.channels import CHANNELS, MAX_NAME_LENGTH
from auvdiag.decode import units
from auvdiag.decode.header import channel_named, key, name_and_unit

# What people call our channels, as patterns for a title with its spaces and underscores removed.
ALIASES = {
    r"(water|vehicle)depth": "depth",
    r"(water)?press(ure)?(abs)?": "pressure",
    r"phi": "roll",
    r"theta": "pitch",
    r"heading|hdg|psi": "yaw",
    r"(?:g|gyro?|w|omega)x|rollspeed": "roll_rate",
    r"(?:g|gyro?|w|omega)y|pitchspeed": "pitch_rate",
    r"(?:g|gyro?|w|omega)z|yawspeed": "yaw_rate",
    r"(?:a|acc|acceleration)([xyz])": r"accel_\1",
    r"([xyz])acc(?:el)?": r"accel_\1",
    r"(?:motor|thruster|servo|esc)(\d+)(?:raw|pwm)?": r"pwm\1",
    r"volts?|vbatt?|batt(ery)?v(olts?|oltage)?": "voltage",
    r"amps|curr|ibatt?|batt(ery)?(a|current)": "current",
}
SIGNS = """\
# A draft. Check each unit and sign: depth is positive down and the body axes are forward-right-down,
# so a level vehicle's accel_z is -9.8. Add `negate = true` to a channel that runs the other way."""


def split_unit(title: str, known: list[str]) -> tuple[str, str | None]:
    """`Depth (ft)` and `depth_ft` are both depth, in ft."""
    name, unit = name_and_unit(title)
    for spelling in sorted(known, key=len, reverse=True) if unit is None else ():
        ending = re.escape(spelling.casefold()).replace("/", "(/|_|p|_per_)?")
        if match := re.fullmatch(f"(.+?)_{ending}", name):
            return match[1], spelling
    return name, unit


def guess_channel(title: str) -> tuple[str, str | None]:
    spellings = [spelling for factors in units.FACTORS.values() for spelling in factors]
    for name, unit in (name_and_unit(title), split_unit(title, spellings)):
        if channel := channel_named(name):
            return channel, unit
        for pattern, template in ALIASES.items():
            if (match := re.fullmatch(pattern, key(name))) and match.expand(template) in CHANNELS:
                return match.expand(template), unit
    return name_and_unit(title)[0][:MAX_NAME_LENGTH] or "unnamed", None


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[a-z0-9_]+", name) else quote(name)


def quote(text: str) -> str:
    """A TOML string that is also safe to print."""
    escaped = json.dumps(text, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08X}" for char in escaped)
