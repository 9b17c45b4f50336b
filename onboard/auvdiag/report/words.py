"""Parts, models and units as a person reads them."""

import re

from auvdiag.channels import describe

UNITS = {"m/s2": "m/s²", "us": "µs", "deg": "°", "deg/s": "°/s", "degC": "°C"}
SOURCES = {"nav": "Navigation", "parts": "Parts", "anomaly.nav": "Anomaly"}


def unit_of(channel: str) -> str:
    unit = describe(channel).unit
    return UNITS.get(unit, unit)


def quantity(value: float, channel: str) -> str:
    if channel == "thrust_share":
        return f"{value:.0%}"
    unit = unit_of(channel)
    return (
        f"{float(f'{value:.{3 if abs(value) < 100 else 6}g}') + 0:g}"
        + (unit if unit.startswith("°") else f" {unit}").rstrip()
    )


def part_name(part: str) -> str:
    part = re.sub(r"^thruster([0-9]+)$", r"thruster \1", part)
    return "IMU" if part == "imu" else part[:1].upper() + part[1:]


def source_name(source: str) -> str:
    anomaly, _, thruster = source.partition("thruster.")
    if thruster:
        return f"Vibration of {thruster}" + (", anomaly" if anomaly else "")
    return SOURCES.get(source, source)
