"""Parts, models and units as a person reads them."""

from auvdiag.channels import describe
from auvdiag.messages import Diagnosis
from auvdiag.replay.summary import plain

UNITS = {"m/s2": "m/s²", "us": "µs", "deg": "°", "deg/s": "°/s", "degC": "°C"}
SOURCES = {"nav": "Navigation", "parts": "Parts", "anomaly.nav": "Anomaly"}
# What alarms measure besides channels, and the units.
FIGURES = {
    "thrust_share": ("Share of healthy thrust", "%"),
    "buoyancy": ("Buoyancy gained, of one thruster's full thrust", "%"),
    "rate_hz": ("Rate of the readings", "Hz"),
}


def title_of(channel: str) -> str:
    return FIGURES[channel][0] if channel in FIGURES else part_name(channel)


def unit_of(channel: str) -> str:
    unit = FIGURES[channel][1] if channel in FIGURES else describe(channel).unit
    return UNITS.get(unit, unit)


def quantity(value: float, channel: str) -> str:
    unit = unit_of(channel)
    if unit == "%" and channel in FIGURES:
        return f"{value:z.0%}"
    return (
        f"{float(f'{value:.{3 if abs(value) < 100 else 6}g}') + 0:g}"
        + (unit if unit.startswith("°") else f" {unit}").rstrip()
    )


def part_name(part: str) -> str:
    return "IMU" if part == "imu" else part[:1].upper() + plain(part)[1:]


def reason_text(diagnosis: Diagnosis) -> str:
    """A fault's reason names parts. Any other names channels, which keep the names in their panels."""
    return plain(diagnosis.reason or "") if diagnosis.state == "fault" else diagnosis.reason or ""


def source_name(source: str) -> str:
    anomaly, _, thruster = source.partition("thruster.")
    if thruster:
        return f"Vibration of {thruster}" + (", anomaly" if anomaly else "")
    return SOURCES.get(source, source)
