"""Thrusters on PWM outputs. All of a vehicle's share one curve of thrust and one of current."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from auvdiag.channels import PWMS
from auvdiag.estimation.store import Array
from auvdiag.vehicle.hull import COLUMN
from auvdiag.vehicle.steps import Positive

# No battery of the same vehicle is further than this share from the learnt voltage.
WRONG_VOLTAGE = 0.5


class Curve(Struct, frozen=True):
    """From a command, as a share of full, to thrust or current as a share of that at full ahead."""

    dead_band: Annotated[float, Meta(ge=0, le=0.5)]
    exponent: Annotated[float, Meta(ge=0.5, le=4)]
    # The share that grows in proportion, as friction does, and not by the exponent.
    linear: Annotated[float, Meta(ge=0, le=1)]
    # Full astern as a share of full ahead.
    reverse: Annotated[float, Meta(gt=0, le=4)]
    # The output grows as this power of the battery's voltage.
    voltage_exponent: Annotated[float, Meta(ge=0, le=4)]


class Thrusters(Struct, frozen=True, kw_only=True, tag="thruster", tag_field="kind"):
    channels: Annotated[tuple[str, ...], Meta(min_length=1, max_length=len(PWMS))]
    pwm_stopped: Positive
    # From stopped to full ahead.
    pwm_span: Positive
    thrust: Curve
    current: Curve
    # The voltage at which the curves hold.
    volts: Positive | None = None

    def __post_init__(self) -> None:
        if not set(self.channels) <= set(PWMS):
            raise ValueError("each thruster must be a PWM channel")

    @staticmethod
    def part(channel: str) -> str:
        return f"thruster{PWMS.index(channel) + 1}"

    def command(self, readings: Array) -> Array:
        """An output that reads zero is switched off, and so is taken one that is not known."""
        return np.where(readings > 0, (readings - self.pwm_stopped) / self.pwm_span, 0.0)

    def output(self, command: Array, rows: Array, of_current: bool) -> Array:
        """[..., row, thruster], as a share of that at full ahead. `rows` give the supply's voltage."""
        curve = self.current if of_current else self.thrust
        supply = rows[..., COLUMN["voltage"], None] / (self.volts or np.nan)
        supply = np.where(np.abs(supply - 1) < WRONG_VOLTAGE, supply, 1.0)
        size = np.maximum(np.abs(command) - curve.dead_band, 0) / (1 - curve.dead_band)
        size = curve.linear * size + (1 - curve.linear) * size**curve.exponent
        astern = curve.reverse if of_current else -curve.reverse
        return np.asarray(size * np.where(command < 0, astern, 1.0) * supply**curve.voltage_exponent)
