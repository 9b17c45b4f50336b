"""The units that a foreign column may be in."""

import math

from auvdiag.channels import describe

GRAVITY = 9.80665
DEGREES = 180 / math.pi

# For each of our units: the other spellings and units, and what one of them is worth.
FACTORS: dict[str, dict[str, float]] = {
    "m": {"m": 1, "cm": 0.01, "mm": 0.001, "ft": 0.3048},
    "hPa": {"hPa": 1, "mbar": 1, "Pa": 0.01, "kPa": 10, "dbar": 100, "bar": 1000, "psi": 68.94757},
    "deg": {"deg": 1, "°": 1, "degrees": 1, "cdeg": 0.01, "rad": DEGREES},
    "deg/s": {"deg/s": 1, "°/s": 1, "dps": 1, "rad/s": DEGREES, "mrad/s": DEGREES / 1000},
    "m/s2": {"m/s2": 1, "m/s^2": 1, "m/s²": 1, "g": GRAVITY, "mg": GRAVITY / 1000},
    "us": {"us": 1, "µs": 1, "ms": 1000},
    "m/s": {"m/s": 1, "cm/s": 0.01, "mm/s": 0.001, "ft/s": 0.3048, "km/h": 1 / 3.6}
    | dict.fromkeys(("kn", "kt", "knots"), 1852 / 3600),
    "V": {"V": 1, "mV": 0.001},
    "A": {"A": 1, "cA": 0.01, "mA": 0.001},
}
# Format 1 knew these as users' own channels, so a log or a profile may give them in any unit.
ONCE_OWN = frozenset({"speed", "hull_pressure"})
SECONDS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


def worth(channel: str, unit: str) -> float | None:
    """One of the unit, in the channel's own. None if the channel cannot be in it."""
    known = FACTORS.get(describe(channel).unit, {})
    return next((float(it) for name, it in known.items() if name.casefold() == unit.casefold()), None)


def factor(channel: str, unit: str | None) -> float:
    """What to multiply by to reach the channel's own unit. Users' own channels are never converted."""
    known = FACTORS.get(describe(channel).unit)
    if not unit or known is None:
        return 1.0
    if (found := worth(channel, unit)) is None and channel not in ONCE_OWN:
        raise ValueError(f"{channel} cannot be in {unit!r}; its units are {', '.join(known)}")
    return found or 1.0
