"""What the vehicle is doing, as far as its channels say. None means that they do not."""

from msgspec import Struct

from auvdiag.channels import PWMS, SURFACE_M, is_running
from auvdiag.engine.streams.navigation.screen import Track

DISARMED = "the vehicle is disarmed"
MOTORS_OFF = "the motors are off"


class Context(Struct):
    armed: bool | None = None
    thrusting: bool | None = None
    submerged: bool | None = None
    pwms: list[str] = []
    known_channels: int = 0

    def update(self, tracks: dict[str, Track], pwm_stopped: float | None) -> None:
        if len(tracks) != self.known_channels:
            self.known_channels, self.pwms = len(tracks), [name for name in PWMS if name in tracks]
        armed, depth = tracks.get("armed"), tracks.get("depth")
        self.armed = None if armed is None or armed.value is None else armed.value > 0.5
        self.submerged = None if depth is None or depth.value is None else depth.value > SURFACE_M
        self.thrusting = False if self.armed is False else None
        if pwm_stopped is None or self.armed is False:
            return
        for name in self.pwms:
            # An unused output reads zero.
            if pwm := tracks[name].value:
                self.thrusting = is_running(pwm, pwm_stopped)
                if self.thrusting:
                    return

    def outside(self, needed: str) -> str | None:
        """Why a model that was trained in the `needed` context cannot judge now."""
        if needed != "any" and self.armed is False:
            return DISARMED
        if needed == "thrusting" and self.thrusting is False:
            return MOTORS_OFF
        return None
