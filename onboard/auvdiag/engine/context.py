"""What the vehicle is doing, worked out once for everyone. None means that nothing says."""

from statistics import median

from msgspec import Struct, field

from auvdiag.channels import BOTTOM_TRACKED, PWMS, SURFACE_M, is_running
from auvdiag.engine.reasons import AT_SURFACE, DISARMED, MOTORS_OFF, Reason
from auvdiag.engine.tracks import Track
from auvdiag.engine.waves import Waves
from auvdiag.models.card import Card

# A vehicle that reports only its depth, as a glider, is afloat within this share of its dive, up to this.
SWELL_SHARE = 0.07
SWELL_M = 2.0
# The zero of a sensor for deep dives may be off by more: this share of the dive, up to this.
ZERO_SHARE = 0.025
ZERO_M = 5.0
# Deeper than waves, or a day's change of air pressure, make a vehicle at the surface read.
DEEP_M = 1.0
# The resting current follows the median of so many looks this far apart, which a glitch does not move.
CURRENT_LOOKS = 5
CURRENT_EVERY_S = 0.5
# It rises by this share of the difference at each look, as when lights come on.
RESTING_GAIN = 0.05
# More than lights and a payload switch on at once. Four of a BlueROV2's lights draw 4 A.
MOTOR_A = 10.0
# The electronics' own draw, and so how far from an earlier rest the next may be.
ELECTRONICS_A = 3.0
# Longer than motors take to stop, and than a sensor's filter takes to show it.
SPIN_DOWN_S = 5.0


class Context(Struct):
    armed: bool | None = None
    thrusting: bool | None = None
    submerged: bool | None = None
    deep: bool = False
    deepest_m: float = 0.0
    waves: Waves = field(default_factory=Waves)
    # Whether something holds it, so that it does not answer its commands. Only a parts model can say.
    held: bool | None = None
    mode: str | None = None
    # Whether the autopilot is in its critical state.
    failsafe: bool = False
    pwm_stopped: float | None = None
    # The commands among the channels seen so far, and how many channels that was.
    pwms: list[str] = []
    bottom_tracked: list[str] = []
    known_channels: int = 0
    # Channels that models must not use, with the reason; and those that may be about to join them.
    failed: dict[str, str] = {}
    doubted: list[str] = []
    # By thruster, whether its latest vibration shows it turning.
    turning: dict[str, bool] = {}
    # What the current reads with the motors stopped: the sensor's offset, which may be anything, and the
    # electronics. Until they have been seen stopped, the least that it has read.
    resting_current_a: float | None = None
    # The most that it has rested at. A charger, or a sensor that drops out, takes it lower for a while.
    highest_rest_a: float | None = None
    was_armed: bool = False
    stopped_s: float | None = None
    currents_a: list[float] = []
    current_looked_s: float = 0.0

    @property
    def under_way(self) -> bool:
        """Whether there is a dive to watch. A vehicle that does not say is taken to be on one."""
        silent = self.submerged is None and self.thrusting is None
        return self.armed is not False and bool(self.submerged or self.thrusting or silent)

    @property
    def diving(self) -> bool:
        """Whether it is armed and submerged, as far as is known, so that its motion can be judged."""
        return self.armed is not False and self.submerged is not False

    @property
    def in_water(self) -> bool:
        """Whether it surely is. On deck, a depth may read a little more than zero."""
        return self.deep or (self.under_way and bool(self.submerged or self.thrusting))

    def load_a(self, current_a: float | None) -> float | None:
        """How much of a reading of the current the motors draw."""
        if current_a is None or self.resting_current_a is None:
            return None
        return current_a - self.resting_current_a

    def may_rest_at(self, current_a: float) -> bool:
        """Whether so much has been read at rest. Before any arming, less than zero may be a charger's."""
        if self.highest_rest_a is not None and current_a <= self.highest_rest_a + ELECTRONICS_A:
            return True
        return not self.was_armed and abs(current_a) <= ELECTRONICS_A

    def update(self, tracks: dict[str, Track]) -> None:
        """A failed channel says nothing, so its last reading cannot put the monitors to sleep."""
        if len(tracks) != self.known_channels:
            self.known_channels, self.pwms = len(tracks), [name for name in PWMS if name in tracks]
            self.bottom_tracked = sorted(tracks.keys() & BOTTOM_TRACKED)
        failed, stopped = self.failed, self.pwm_stopped
        for name in self.bottom_tracked:
            if tracks[name].value is None:
                failed.setdefault(name, f"the model needs {name}, whose sensor has lost the bottom")
        armed, depth = tracks.get("armed"), tracks.get("depth")
        self.armed = None if not armed or armed.value is None or "armed" in failed else armed.value > 0.5
        self.thrusting = False if self.armed is False else None
        if stopped is not None and self.armed is not False:
            for name in self.pwms:
                if (pwm := tracks[name].value) and name not in failed:
                    self.thrusting = is_running(pwm, stopped)
                    if self.thrusting:
                        break
        current = tracks.get("current")
        if current and current.read_s >= self.current_looked_s + CURRENT_EVERY_S:
            self._follow_resting_current(current)
        if depth:
            self.waves.follow(depth)
        if depth is None or depth.value is None or "depth" in failed:
            self.submerged, self.deep = None, False
            return
        if depth.value > self.deepest_m:
            self.deepest_m = depth.value
        self.submerged, self.deep = depth.value > SURFACE_M, depth.value > DEEP_M
        if self.armed is None and self.thrusting is None and self.submerged:
            swell_m = min(SWELL_M, SWELL_SHARE * self.deepest_m)
            self.submerged = depth.value > max(swell_m, min(ZERO_M, ZERO_SHARE * self.deepest_m))

    def _follow_resting_current(self, track: Track) -> None:
        live, self.current_looked_s = track.changed_s > self.current_looked_s, track.read_s
        self.was_armed = self.was_armed or bool(self.armed)
        if self.thrusting is not False:
            self.stopped_s = None
        elif self.stopped_s is None:
            self.stopped_s = track.read_s
        # A sensor may read zero until it has started.
        if track.value is None or "current" in self.failed or not (track.value or track.varied):
            return
        self.currents_a = [*self.currents_a[1 - CURRENT_LOOKS :], track.value]
        if len(self.currents_a) < CURRENT_LOOKS:
            return
        amps, resting = median(self.currents_a), self.resting_current_a
        if resting is None or amps < resting:
            resting = amps
        elif self.thrusting is False and amps - resting >= MOTOR_A:
            resting = amps if all(map(self.may_rest_at, self.currents_a)) else resting
        elif self.thrusting is False and live:
            resting += RESTING_GAIN * (amps - resting)
        self.resting_current_a = resting
        settled = self.stopped_s is not None and track.read_s - self.stopped_s >= SPIN_DOWN_S
        if settled and (self.highest_rest_a is None or resting > self.highest_rest_a):
            self.highest_rest_a = resting

    def outside(self, card: Card) -> Reason | None:
        """Why a model cannot judge now, having learnt only in another context."""
        needed = card.context
        if needed != "any" and self.armed is False:
            return DISARMED
        if needed == "thrusting" and self.thrusting is False:
            return MOTORS_OFF
        if card.submerged_only and self.submerged is False:
            return AT_SURFACE
        return None
