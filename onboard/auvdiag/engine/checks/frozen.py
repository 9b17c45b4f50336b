"""A reading stays exactly the same where its own noise, or motion that must move it, says it cannot."""

import math
from collections.abc import Iterator

from msgspec import Struct

from auvdiag.channels import ANGLES, COMMAND_SUFFIX, PWMS, SWITCHES, describe, is_command, wrapped
from auvdiag.engine.checks.view import SUSPECT, CheckView, SensorFault, amount
from auvdiag.engine.findings import Outcome, Recovery
from auvdiag.engine.tracks import DOUBT_S, PER_METRE, Track
from auvdiag.messages import Alarm

ADVICE = "Distrust this sensor, and end the dive if control needs it."
FROZEN = SensorFault("frozen", "warning", ADVICE, distrust="wrong")
# A change must be this many steps of a channel's resolution to be sure to show.
STEPS = 2.5
# A channel is noisy while it wobbles by that much at this share of its last few looks.
NOISY_SHARE = 0.7
NOISE_MEMORY = 10
RESTED_LOOKS = 1.75
# A channel of which we know nothing must also have changed at so many looks in a row.
STREAK = 12
# A still reading needs this many readings, and this much motion: a few times the most that proved harmless.
READINGS = 8
MOTION_S = 1.5
HARMLESS_TIMES = 3
# Without noise or a witness, far more motion. Less for what has never changed at all.
QUIET_MOTION_S = 120.0
UNCHANGED_MOTION_S = 5.0
# A channel that has never rested in motion, over so many looks, is overdue after this much.
RESTLESS_STREAK = 20
RESTLESS_MOTION_S = 15.0
# Faster than any vehicle surfaces.
LEAP_M_S = 1.5
# So many noisy channels never stop together, however calm the water.
MANY = 3
# A frozen sensor may jump once, as to zero. It works again after this many changes.
THAW_CHANGES = 3
# Beyond this tilt in degrees, an angle's change is no longer its gyro's rate.
LEVEL_DEG = 30.0
# The mean command must move this many µs to be sure to move the current, unless the motors draw next to none.
THRUST_US = 60.0
NO_CURRENT_A = 0.5
# The least that a tilt which counts as motion does to an accelerometer, in m/s2.
GRAVITY_STEP = 0.7
# The channel whose motion must move each.
WITNESSES = {"depth": "pressure", "pressure": "depth", "accel_x": "pitch", "accel_y": "roll"}
# Temperature, commands and switches may rest for minutes whatever the vehicle does.
EXEMPT = frozenset({"hull_temperature", *SWITCHES, *PWMS})


class Stillness(Struct):
    """What is remembered of one channel from look to look."""

    value: float
    read_s: float
    # The change that counts as moving, where it last did, and its extremes, at which it may be clamped.
    motion: float
    anchor: float
    low: float
    high: float
    step: float = 0.0
    slope: float = 0.0
    noise: float = 0.0
    # Looks at which it had changed: in all, up to NOISE_MEMORY, and in a row up to the last.
    looks: int = 0
    streak: int = 0
    changed_s: float = 0.0
    # Since it last changed: seconds of any motion, and of motion that must have moved it.
    motion_s: float = 0.0
    witnessed_s: float = 0.0
    harmless_s: float = 0.0
    # Changes still needed before it is trusted.
    thaw: int = 0
    leapt: bool = False


class Frozen(Struct):
    channels: dict[str, Stillness] = {}
    thrust_us: float = 0.0

    def run(self, view: CheckView) -> Iterator[Outcome]:
        alarmed = dict(view.alarmed("frozen"))
        excused = [*view.distrusted, *(name for card in view.cards for name in card.commands)]
        moved: dict[str, float] = {}
        still: dict[str, Stillness] = {}
        for name, track in view.tracks.items():
            if name in EXEMPT or name in excused or (value := track.value) is None:
                continue
            if (memory := self.channels.get(name)) is None:
                if is_command(name):
                    continue
                motion = describe(name).motion or math.inf
                memory = self.channels[name] = Stillness(value, track.read_s, motion, value, value, value)
                memory.changed_s, memory.thaw = track.changed_s, THAW_CHANGES * (name in alarmed)
            if track.read_s > memory.read_s and _look(name, track, value, memory, moved):
                if name in alarmed and not memory.thaw:
                    yield Recovery(alarmed[name], name, for_s=0.0)
            else:
                still[name] = memory
        self._note_thrust(view, moved)
        if not (still or alarmed):
            return
        if still and view.context.armed is not False:
            self._freeze(view, still, moved)
        for name, memory in self.channels.items():
            if name in view.distrusted or not (memory.thaw or (name in still and memory.motion_s)):
                continue
            if not (memory.thaw or _is_suspect(name, memory, view)):
                continue
            track = view.tracks[name]
            said = f"{name} stays at {amount(name, memory.value)} while the vehicle moves"
            found = FROZEN.on(name, said, view.time_s - track.changed_s)._replace(
                measured={name: memory.value}
            )
            yield found if memory.thaw else found._replace(for_s=SUSPECT)

    def reset(self, alarm: Alarm) -> None:
        for name in alarm.channels if alarm.label == "frozen" else ():
            self.channels.pop(name, None)

    def _note_thrust(self, view: CheckView, moved: dict[str, float]) -> None:
        stopped, pwms = view.context.pwm_stopped, view.context.pwms
        if stopped and pwms:
            thrust_us = sum(abs((view.tracks[name].value or stopped) - stopped) for name in pwms) / len(pwms)
            if abs(thrust_us - self.thrust_us) > THRUST_US:
                self.thrust_us, moved["thrust"] = thrust_us, 0.0

    def _freeze(self, view: CheckView, still: dict[str, Stillness], moved: dict[str, float]) -> None:
        context, moving = view.context, bool(moved.keys() - {"thrust"})
        stopped = [
            name for name, memory in still.items() if _is_long(view, name) and _is_noisy(name, memory, view)
        ]
        all_stopped = len(stopped) >= MANY and context.under_way
        for name, memory in still.items():
            track = view.tracks[name]
            if memory.thaw or not (track.varied or memory.value):
                continue
            witnessed = self._is_witnessed(name, memory, track, moved, view)
            # At the surface a depth may be clamped, but no vehicle leaps there.
            leapt = memory.leapt and "pressure" not in view.distrusted
            afloat = name == "depth" and context.submerged is False and not leapt
            shaken = moving or all_stopped or (context.thrusting and not track.per_metre)
            memory.witnessed_s += view.seconds * witnessed
            memory.motion_s += view.seconds * bool(witnessed or (shaken and not afloat))
            still_s = track.read_s - track.changed_s
            if (memory.witnessed_s >= MOTION_S and still_s >= view.limits.frozen_after_s) or (
                memory.motion_s >= max(MOTION_S, HARMLESS_TIMES * memory.harmless_s)
                and _is_long(view, name)
                and (_is_noisy(name, memory, view) or _is_overdue(name, memory, view) or self._is_with(name))
            ):
                memory.thaw = THAW_CHANGES

    def _is_with(self, name: str) -> bool:
        """Whether it was lively until the moment at which another channel of its sensor froze."""
        memory, sensor = self.channels[name], describe(name).sensor
        return memory.streak >= NOISE_MEMORY / 2 and any(
            other.thaw
            and describe(key).sensor == sensor
            and abs(other.changed_s - memory.changed_s) < DOUBT_S
            for key, other in self.channels.items()
        )

    def _is_witnessed(
        self, name: str, memory: Stillness, track: Track, moved: dict[str, float], view: CheckView
    ) -> bool:
        """Whether another channel has just shown a change that this one cannot miss."""
        least = STEPS * track.resolution if track.varied else 0.0
        if name == "current":
            # That no current flows under thrust is for a parts model to name, where there is one.
            dead = self.thrust_us > THRUST_US and not any(card.parts for card in view.cards)
            load_a = view.context.load_a(memory.high if dead else memory.value)
            return "thrust" in moved and load_a is not None and load_a > NO_CURRENT_A
        if track.per_metre:
            other = WITNESSES[name]
            # An autopilot holds its depth at zero in the air, while the pressure follows the waves.
            wet = name == "pressure" or view.context.submerged or view.context.thrusting
            return bool(wet) and moved.get(other, 0.0) / PER_METRE[other] > least / track.per_metre
        if name in WITNESSES:
            return WITNESSES[name] in moved and self._is_level() and least < GRAVITY_STEP
        angle = name.removesuffix("_rate")
        if angle not in ANGLES or not self._is_level():
            return False
        turning, gyro = self.channels.get(angle), self.channels.get(f"{angle}_rate")
        if turning is None or gyro is None:
            return False
        fast = max(describe(name).motion or 0.0, least)
        if name == angle:
            return abs(gyro.value) > fast and not gyro.motion_s
        return angle in moved and abs(turning.slope - gyro.value) > fast

    def _is_level(self) -> bool:
        tilts = (self.channels.get(name) for name in ("roll", "pitch"))
        return all(abs(tilt.value) < LEVEL_DEG for tilt in tilts if tilt)


def _look(name: str, track: Track, value: float, memory: Stillness, moved: dict[str, float]) -> bool:
    """Notes a fresh reading. Returns whether the channel has changed since the last look."""
    step, seconds = value - memory.value, track.read_s - memory.read_s
    memory.value, memory.read_s = value, track.read_s
    if track.changed_s == memory.changed_s:
        memory.slope = 0.0
        return False
    travel = value - memory.anchor
    if name in ANGLES:
        step, travel = wrapped(step), wrapped(travel)
    if abs(travel) > memory.motion:
        memory.anchor, moved[name] = value, abs(travel)
    # Steady travel may end at any time, as on the bottom. Only a wobble is noise.
    wobbled = abs(step - memory.step) > STEPS * track.resolution
    if memory.thaw:
        memory.thaw -= 1
    else:
        if memory.motion_s > memory.harmless_s:
            memory.harmless_s = memory.motion_s
        rested = track.changed_s - memory.changed_s > RESTED_LOOKS * seconds
        memory.streak = 0 if rested else memory.streak + 1
        memory.looks += memory.looks < NOISE_MEMORY
        memory.noise += ((wobbled and not rested) - memory.noise) / memory.looks
    if value < memory.low:
        memory.low = value
    elif value > memory.high:
        memory.high = value
    memory.leapt = name == "depth" and abs(step) > LEAP_M_S * max(seconds, 0.5)
    memory.step, memory.slope, memory.changed_s = step, step / seconds, track.changed_s
    memory.motion_s = memory.witnessed_s = 0.0
    return True


def _is_noisy(name: str, memory: Stillness, view: CheckView) -> bool:
    """Whether it was too lively to stop by itself. An actuator moves briskly, and then parks."""
    if memory.looks < NOISE_MEMORY / 2 or memory.noise < NOISY_SHARE:
        return False
    if _is_calm(name, memory, view):
        return False
    if describe(name).motion:
        return True
    parked = memory.value in (memory.low, memory.high, 0.0) or name + COMMAND_SUFFIX in view.tracks
    return memory.streak >= STREAK and not parked


def _is_calm(name: str, memory: Stillness, view: CheckView) -> bool:
    """A level vehicle at a steady speed feels nothing, and an idle battery holds still."""
    if name in ("voltage", "current"):
        load_a = view.context.load_a(view.latest("current"))
        if load_a is None:
            return not view.context.thrusting
        # Unless the motors are known to be stopped, the least current yet may be that of a steady cruise.
        floored = name == "voltage" or memory.value - memory.low <= STEPS * view.tracks[name].resolution
        return load_a <= NO_CURRENT_A and (floored or view.context.thrusting is False)
    return name in ("accel_x", "accel_y") and abs(memory.value) <= STEPS * view.tracks[name].resolution


def _is_overdue(name: str, memory: Stillness, view: CheckView) -> bool:
    track, context = view.tracks[name], view.context
    if not context.under_way or name + COMMAND_SUFFIX in view.tracks:
        return False
    if describe(name).motion and not track.varied:
        # A heading in whole degrees may hold from the start.
        rounded = name == "yaw" and memory.value.is_integer()
        return memory.motion_s >= (QUIET_MOTION_S if rounded else UNCHANGED_MOTION_S)
    # Depth and heading are held on purpose, and have witnesses instead.
    restless = memory.streak >= RESTLESS_STREAK and memory.harmless_s < DOUBT_S
    restless = restless and name not in ("depth", "pressure", "yaw") and not _is_calm(name, memory, view)
    # Any other constant may be a setting, unless it is known or said to be a sensor.
    if (restless or memory.leapt or (not track.varied and name in ("speed", *view.limits.expect))) and (
        context.thrusting is not False
    ):
        return memory.motion_s >= RESTLESS_MOTION_S
    return bool(describe(name).motion) and memory.motion_s >= QUIET_MOTION_S


def _is_long(view: CheckView, name: str) -> bool:
    track = view.tracks[name]
    return track.read_s - track.changed_s >= max(
        view.limits.frozen_after_s, READINGS * (track.period_s or 0.0)
    )


def _is_suspect(name: str, memory: Stillness, view: CheckView) -> bool:
    track = view.tracks[name]
    if track.read_s - track.changed_s <= track.doubt_s:
        return False
    return bool(memory.witnessed_s) or (memory.motion_s > memory.harmless_s and _is_noisy(name, memory, view))
