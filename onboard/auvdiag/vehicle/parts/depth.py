"""Adds up the steps in the depth sensor's reading that the vehicle cannot have made."""

import math
from collections.abc import Mapping
from typing import ClassVar

from auvdiag.channels import HPA_PER_M
from auvdiag.vehicle.faults.fault import Label
from auvdiag.vehicle.parts.footing import AWASH_M
from auvdiag.vehicle.parts.part import Account, Block, Part, Setting, Verdict

ADVICE = "Distrust the depth, keep clear of the bottom, and zero the sensor at the surface."
# A smaller offset is no fault, in metres.
LEAST_M = 0.2
# A step also exceeds this many times the usual error of carrying the last readings forward.
USUAL_ERRORS = 8.0
# Accelerations in m/s²: what may pass between an accelerometer's readings, and what is allowed without one.
UNFELT, WITHOUT_ACCELEROMETER = 0.3, 1.5
# The speed is smoothed over this long, and a reading that only repeats the last is passed over for this long.
SPEED_S, REPEATS_S = 0.3, 2.0
# After a longer silence the vehicle could be anywhere.
MAX_GAP_S = 3.0
# A wild reading has passed within this time.
STEP_LASTS_S = 1.5
# An autopilot's depth takes this long to settle after its sensor steps.
SETTLING_S = 10.0
# A wave that washes over the sensor changes its reading with no motion. The next one comes within this time.
WAVE_S = 10.0


class DepthStep(Part):
    LABELS: ClassVar[tuple[Label, ...]] = (Label("depth_sensor_bias", 0.6, ADVICE),)
    IS_RELATIVE: ClassVar[bool] = True

    # The water's pressure where there is one: an autopilot's depth is filtered, which smears a step.
    channel: str = "depth"
    read_s: float | None = None
    depth_m: float = 0.0
    speed_m_s: float = 0.0
    usual_error_m: float = 0.05
    # The greatest recent acceleration, or None without an accelerometer.
    felt: float | None = None
    # When it was last near the surface.
    awash_s: float | None = None
    offset_m: float = 0.0
    stepped_s: float | None = None
    # The offset when it had last outlasted a wild reading.
    settled_m: float = 0.0

    def names(self, setting: Setting) -> list[str]:
        return ["depth"]

    def update(self, block: Block, setting: Setting) -> dict[str, Verdict]:
        self.feel(float(abs(block.measured["heave"]).max()))
        if self.read_s is None or (
            self.stepped_s is not None and self.read_s < self.stepped_s + STEP_LASTS_S
        ):
            return {}
        self.settled_m = self.offset_m
        return {
            "depth": Verdict(
                {"depth_sensor_bias": float(bool(self.offset_m))}, self.offset_m, self.usual_error_m
            )
        }

    def describe(self, name: str, label: str, verdict: Verdict, block: Block, setting: Setting) -> Account:
        said = (
            f"the reading stepped {abs(self.offset_m):.2f} m {'deeper' if self.offset_m > 0 else 'shallower'}"
        )
        scale = HPA_PER_M if self.channel == "pressure" else 1.0
        measured, expected = ({self.channel: scale * (self.depth_m - off)} for off in (0.0, self.offset_m))
        return Account(f"{said}, and nothing else felt it", (self.channel,), measured, expected)

    def interrupt(self) -> None:
        self.read_s = None

    def distrusted(self, time_s: float) -> tuple[str, ...]:
        return ("depth",) if self.stepped_s is not None and time_s < self.stepped_s + SETTLING_S else ()

    def figures(self) -> tuple[float, ...]:
        return (self.settled_m,)

    def recall(self, figures: tuple[float, ...]) -> None:
        self.offset_m = self.settled_m = self.offset_m + figures[0]

    def feel(self, acceleration: float) -> None:
        """The greatest of the last second, or NaN."""
        self.felt = None if math.isnan(acceleration) else max(acceleration, (self.felt or 0.0) / 2)

    def hear(self, time_s: float, readings: Mapping[str, float]) -> None:
        in_waves = self.awash_s is not None and 0 <= time_s - self.awash_s < WAVE_S
        if readings.get("depth", math.inf) - self.offset_m < AWASH_M:
            self.awash_s = time_s
        if self.channel == "depth" and "pressure" in readings:
            self.channel, self.read_s = "pressure", None
        if self.channel not in readings:
            return
        depth_m = readings[self.channel] / (HPA_PER_M if self.channel == "pressure" else 1.0)
        if self.read_s is None or abs(time_s - self.read_s) > MAX_GAP_S:
            self.read_s, self.depth_m, self.speed_m_s, self.usual_error_m = time_s, depth_m, 0.0, 0.05
            return
        gap_s = time_s - self.read_s
        if gap_s <= 0 or (depth_m == self.depth_m and gap_s < REPEATS_S and abs(self.speed_m_s) > 0.02):
            return
        error_m = depth_m - self.depth_m - self.speed_m_s * gap_s
        acceleration = WITHOUT_ACCELEROMETER if self.felt is None else UNFELT + self.felt
        possible_m = acceleration * gap_s * (gap_s / 2 + SPEED_S) + USUAL_ERRORS * self.usual_error_m
        if abs(error_m) > max(possible_m, LEAST_M) and not in_waves:
            self.offset_m += error_m
            self.stepped_s = time_s
            if abs(self.offset_m) < max(LEAST_M, abs(error_m) / 3):
                self.offset_m = 0.0
            # A run of wild readings is noise, not steps.
            self.usual_error_m *= 1.2
        else:
            self.speed_m_s += error_m / max(gap_s, SPEED_S)
            self.usual_error_m += (abs(error_m) - self.usual_error_m) * min(gap_s / 5, 0.1)
        self.read_s, self.depth_m = time_s, depth_m
