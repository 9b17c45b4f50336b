"""Depth below the surface, from an autopilot's altitude."""

from auvdiag.channels import HPA_PER_M, SURFACE_M

STANDARD_AIR_HPA = 1013.25
# From a lake at 4,500 m to the sea, with the 250 hPa by which a depth sensor's own zero may be out.
LEAST_AIR_HPA, MOST_AIR_HPA = 550.0, 1265.0
# How far the water's density may be from ours.
DENSITY_ERROR = 0.03
# Long enough to hear a message that comes once a second.
WAIT_S = 1.5
# A change of altitude from one reading to the next is a jump beyond this, plus what a vehicle travels.
JUMP_M, SPEED_M_S = 0.4, 1.5
# An altitude this far above the water is not measured from its surface.
ALOFT_M = 5.0


class Datum:
    """The autopilot measures from its home, from sea level or from where it booted, and may change its mind.

    We add an offset that the water's pressure bears out. It never changes under way except to undo a jump, so
    depth stays the autopilot's own estimate, which the sensor checks compare with the pressure.
    """

    def __init__(self) -> None:
        self._offset_m = 0.0
        # The air pressure that depth and pressure implied when they first agreed.
        self._air_hpa: float | None = None
        self._stated_m = self._stated_at = 0.0

    def depth(
        self, stated_m: float, hpa: float | None, sure: bool, armed: bool | None, at: float
    ) -> float | None:
        """`hpa` is the water's recent pressure, and `sure` says whether it is known to be the water's."""
        moved_m, waited_s = stated_m - self._stated_m, at - self._stated_at
        if hpa is None or hpa < LEAST_AIR_HPA:
            if self._air_hpa is None and armed is False and stated_m + self._offset_m < -ALOFT_M:
                self._offset_m = -stated_m
            # A jump is judged when the pressure is back.
            return None if stated_m + self._offset_m < -ALOFT_M else stated_m + self._offset_m
        self._stated_m, self._stated_at = stated_m, at
        if self._air_hpa is None:
            self._begin(stated_m, hpa, sure)
        else:
            if abs(moved_m) > JUMP_M + SPEED_M_S * min(waited_s, 1.0):
                self._undo_jump(
                    moved_m, (hpa - self._air_hpa) / HPA_PER_M - stated_m - self._offset_m, waited_s
                )
            if armed is False and self._offset_m:
                self._settle(stated_m, hpa)
        return stated_m + self._offset_m

    def _begin(self, stated_m: float, hpa: float, sure: bool) -> None:
        air_hpa, slack_hpa = hpa - stated_m * HPA_PER_M, DENSITY_ERROR * abs(hpa - STANDARD_AIR_HPA)
        too_deep = air_hpa < LEAST_AIR_HPA - slack_hpa
        if too_deep and not sure:
            return
        self._offset_m = 0.0
        if too_deep or air_hpa > MOST_AIR_HPA + slack_hpa:
            air_hpa = min(hpa, STANDARD_AIR_HPA)
            self._offset_m = (hpa - air_hpa) / HPA_PER_M - stated_m
        self._air_hpa = air_hpa

    def _undo_jump(self, moved_m: float, error_m: float, waited_s: float) -> None:
        """A jump towards what the pressure says is the estimator catching up, and stands."""
        if abs(error_m) > abs(error_m + moved_m) + JUMP_M:
            # The vehicle may have moved far during a gap in the data, and then only the pressure knows.
            self._offset_m += error_m if waited_s > 1.0 else -moved_m
            if abs(self._offset_m) < SURFACE_M:
                self._offset_m = 0.0

    def _settle(self, stated_m: float, hpa: float) -> None:
        """While disarmed, goes back to the autopilot's zero if that is the likelier, and never flies."""
        stated_air_hpa = hpa - stated_m * HPA_PER_M
        our_air_hpa = stated_air_hpa - self._offset_m * HPA_PER_M
        afloat = abs(stated_m) < SURFACE_M and hpa < STANDARD_AIR_HPA + SURFACE_M * HPA_PER_M
        if afloat or abs(stated_air_hpa - STANDARD_AIR_HPA) < abs(our_air_hpa - STANDARD_AIR_HPA):
            self._offset_m, self._air_hpa = 0.0, stated_air_hpa
        elif stated_m + self._offset_m < -SURFACE_M:
            self._offset_m, self._air_hpa = -stated_m, hpa
