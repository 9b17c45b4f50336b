"""Which of an autopilot's barometers is in the water, and which in the hull. Either may have any number.

The water's, taken for the hull's, makes every descent a leak. So one that could be either gives no reading.
"""

import math

from auvdiag.channels import HPA_PER_M
from auvdiag.decode.ardupilot_depth import JUMP_M, LEAST_AIR_HPA, MOST_AIR_HPA, SPEED_M_S, WAIT_S

# The barometer that gives depth, by its name since Sub 4.1 and before.
PRIMARY = ("BARO_PRIMARY", "GND_PRIMARY")
DEVICES = ("BARO1_DEVID", "BARO2_DEVID", "BARO3_DEVID")
# The third byte of a device's id, for a Keller LD and the two kinds of MS5837. Any other proves nothing,
# since Sub 4.1 calls an MS5837 by the name of a board's barometer.
WET_DEVICE_TYPES = (0x09, 0x12, 0x18)
# Two barometers in one hull usually agree within the first, and always within the second.
USUAL_GAP_HPA, LARGEST_GAP_HPA = 3.0, 15.0
# Moves a barometer in the water by more than twice that.
DIVED_M = 0.35
# Further than the estimated depth of a vehicle afloat wanders.
WANDER_M = 1.0
# A barometer follows depth if it moves by a share of the water's pressure within the first, and ignores it
# under the second. The estimated depth lags.
FOLLOWING, IGNORING = (0.6, 1.6), 0.3
# The usual depth sensor reads in tenths of a hPa, and a board's barometers far more finely. So many in a row
# are no accident.
COARSE_READINGS = 3
# An autopilot that has given no depth for this long gives none.
NO_DEPTH_S = 3 * WAIT_S


class Barometer:
    """What one barometer's readings show."""

    def __init__(self, hpa: float, dived_m: float) -> None:
        self.hpa = self._least_hpa = self._most_hpa = hpa
        self.readings, self.is_fine, self.has_fallen = 0, False, False
        # Its latest difference from barometer 0.
        self.gap_hpa: float | None = None
        # The ways in which it has followed depth, where True is down, and whether it has ever ignored it.
        self._followed: set[bool] = set()
        self._has_ignored = False
        self._since = hpa, dived_m

    @property
    def span_hpa(self) -> float:
        return self._most_hpa - self._least_hpa

    @property
    def follows_depth(self) -> bool | None:
        """A leak may happen to match a descent, but never a climb."""
        if self._has_ignored:
            return len(self._followed) == 2
        return True if self._followed else None

    def add(self, hpa: float, dived_m: float, depth_is_true: bool) -> None:
        self.is_fine = self.is_fine or not _is_coarse(hpa)
        self.has_fallen = self.has_fallen or hpa < self.hpa
        self.hpa, self.readings = hpa, self.readings + 1
        self._least_hpa, self._most_hpa = min(self._least_hpa, hpa), max(self._most_hpa, hpa)
        moved_m = dived_m - self._since[1]
        if abs(moved_m) <= DIVED_M:
            return
        share = (hpa - self._since[0]) / (moved_m * HPA_PER_M)
        if FOLLOWING[0] < share < FOLLOWING[1]:
            self._followed.add(moved_m > 0)
        elif abs(moved_m) <= WANDER_M:
            return
        elif abs(share) < IGNORING and depth_is_true:
            self._has_ignored = True
        self._since = hpa, dived_m


class Barometers:
    """It holds for one run of the autopilot, which numbers the barometers as it finds them."""

    def __init__(self) -> None:
        # Whether the autopilot calls its depth sensor healthy.
        self.has_depth_sensor: bool | None = None
        # PX4 sends the water's as its first, and may take its altitude from that as if it were in air.
        self.is_px4 = False
        self._primary: int | None = None
        self._wet_devices: set[int] = set()
        self._heard: dict[int, Barometer] = {}
        self._first_at = math.inf
        # The water's by its readings, and the hull's.
        self._proven: int | None = None
        self._likely: int | None = None
        self._hull: int | None = None
        self._depth_m: float | None = None
        self._dived_m = 0.0
        self._has_dived = False

    @property
    def is_sure(self) -> bool:
        return self._stated is not None or self._proven is not None

    @property
    def is_alone(self) -> bool:
        return len(self._heard) == 1

    def parameter(self, name: str, value: float) -> None:
        if name in PRIMARY and value in range(len(DEVICES)):
            self._primary = int(value)
        elif name in DEVICES and int(value) >> 16 in WET_DEVICE_TYPES:
            self._wet_devices.add(DEVICES.index(name))

    def channel(self, number: int, hpa: float, at: float) -> str | None:
        """Takes in a reading, and says what it is of: `pressure`, `hull_pressure`, or neither as yet."""
        self._first_at = min(self._first_at, at)
        waited_s = at - self._first_at
        if math.isfinite(hpa):
            if number not in self._heard:
                self._heard[number] = Barometer(hpa, self._dived_m)
            self._heard[number].add(hpa, self._dived_m, not self.is_px4)
            if self._stated is None and number:
                self._weigh_other(number, waited_s)
            elif self._stated is None:
                self._weigh_first(waited_s)
        if number == self.water:
            self._hull = None if number == self._hull else self._hull
            return "pressure"
        if self._hull is None and number in self._heard and self._is_dry(number, waited_s):
            self._hull = number
        return "hull_pressure" if number == self._hull else None

    def see_depth(self, depth_m: float) -> None:
        if self._depth_m is not None and abs(depth_m - self._depth_m) < JUMP_M + SPEED_M_S / 2:
            self._dived_m += depth_m - self._depth_m
            self._has_dived = self._has_dived or abs(self._dived_m) > DIVED_M
        self._depth_m = depth_m

    @property
    def _stated(self) -> int | None:
        """The water's, by the autopilot's word. With no depth sensor, its primary is the hull's number 0."""
        if self._primary or (self._primary == 0 and self.has_depth_sensor):
            return self._primary
        return min(self._wet_devices) if self._wet_devices else None

    @property
    def water(self) -> int | None:
        """The number of the water's."""
        if (stated := self._stated) is not None:
            return stated
        if self._proven is not None or not self._likely:
            return self._likely if self._proven is None else self._proven
        # One that has stood still through a change of depth is a second in the hull.
        likely = self._heard[self._likely]
        is_still = likely.follows_depth is False or (self._has_dived and likely.span_hpa <= USUAL_GAP_HPA)
        return None if is_still and not self._is_depth_sensor(likely) else self._likely

    def _others(self) -> list[Barometer]:
        return [each for number, each in self._heard.items() if number]

    def _weigh_first(self, waited_s: float) -> None:
        first = self._heard[0]
        still_hpa = IGNORING * DIVED_M * HPA_PER_M
        if first.follows_depth is False:
            self._proven, self._likely = self._proven or None, self._likely or None
        elif first.follows_depth and all(each.span_hpa < still_hpa for each in self._others()):
            self._proven = 0
        elif waited_s >= WAIT_S and first.readings >= COARSE_READINGS and self._first_seems_wet():
            self._likely = 0

    def _weigh_other(self, number: int, waited_s: float) -> None:
        """Most boards number their own barometer first, so another that reads unlike it is the water's."""
        this, first = self._heard[number], self._heard.get(0)
        if self._proven is not None or 0 in (self._primary, self._likely) or self._first_seems_wet():
            return
        if first is None:
            gap_hpa = LARGEST_GAP_HPA if waited_s >= WAIT_S else 0.0
        else:
            # One wild reading proves nothing.
            latest_hpa = abs(this.hpa - first.hpa)
            gap_hpa = latest_hpa if this.gap_hpa is None else min(latest_hpa, this.gap_hpa)
            this.gap_hpa = latest_hpa
        if gap_hpa > LARGEST_GAP_HPA or (first is None and this.hpa > MOST_AIR_HPA):
            self._proven = number
        elif gap_hpa > USUAL_GAP_HPA or self._is_depth_sensor(this):
            self._likely = max(number, self._likely or 0)

    def _first_seems_wet(self) -> bool:
        """Whether number 0 alone reads more than air can, or in coarse steps that no leak explains."""
        first, others = self._heard.get(0), self._others()
        if first is None or self._hull == 0 or first.follows_depth is False:
            return False
        if self.is_px4 and not others:
            return True
        if any(each.hpa > MOST_AIR_HPA for each in others):
            return False
        is_coarse = not first.is_fine and (first.has_fallen or first.readings < COARSE_READINGS)
        return first.hpa > MOST_AIR_HPA or (is_coarse and all(each.is_fine for each in others))

    def _is_depth_sensor(self, other: Barometer) -> bool:
        first = self._heard.get(0)
        return first is not None and first.is_fine and not other.is_fine and other.readings >= COARSE_READINGS

    def _is_dry(self, number: int, waited_s: float) -> bool:
        this, water = self._heard[number], self.water
        if number in self._wet_devices or this.follows_depth is not None:
            return number not in self._wet_devices and not this.follows_depth
        if water is not None:
            return number == 0 if water else self.is_sure
        if number or waited_s < WAIT_S or self._first_seems_wet():
            return False
        if not self.is_alone:
            return self._primary != 0 or self.has_depth_sensor is False
        if self._depth_m is None:
            return waited_s >= NO_DEPTH_S
        # A depth sensor that has failed reads the same throughout.
        is_sensorless = self.has_depth_sensor is False and this.span_hpa > 0
        return is_sensorless or this.hpa - self._depth_m * HPA_PER_M < LEAST_AIR_HPA


def _is_coarse(hpa: float) -> bool:
    """Whether it is a whole number of tenths, as nearly as a 32-bit float can say."""
    return abs(hpa - round(hpa, 1)) < 1e-4
