"""What a baseline learns of how commands move the vehicle and its actuators, for the checks on both."""

from collections.abc import Collection, Mapping

from msgspec import Struct, structs

# A vehicle that makes less than this share of the expected way is going nowhere.
STILL_SHARE = 0.2
# These are levels, so their change per second is the motion. `speed` is a motion itself.
POSITIONS = ("depth", "yaw")


class Motion(Struct, frozen=True):
    """A rate of dive, a rate of turn or a speed, as a linear function of commands or of pitch."""

    channel: str
    weights: dict[str, float]
    offset: float
    # Less expected motion than this proves nothing: the vehicle may just be holding its place.
    least: float

    def expected(self, means: Mapping[str, float]) -> float:
        return self.offset + sum(weight * means[name] for name, weight in self.weights.items())


class Propulsion(Struct, frozen=True):
    motions: tuple[Motion, ...]
    # Each command that is always on under way: its value at rest, and how far from that it must be.
    drives: dict[str, tuple[float, float]]
    # Channels are averaged over blocks this long, and the vehicle is stuck after `for_s` of them.
    block_s: float
    for_s: float

    @property
    def channels(self) -> list[str]:
        used = (name for motion in self.motions for name in (motion.channel, *motion.weights))
        return list(dict.fromkeys((*used, *self.drives)))

    def using(self, channels: Collection[str]) -> "Propulsion":
        """What can still be judged with only these channels. Nothing can without the drives."""
        driven = all(name in channels for name in self.drives)
        motions = (
            each for each in self.motions if all(name in channels for name in (each.channel, *each.weights))
        )
        return structs.replace(self, motions=tuple(motions) if driven else ())

    def is_moving(self, rates: Mapping[str, float]) -> bool:
        return any(abs(rates[motion.channel]) >= STILL_SHARE * motion.least for motion in self.motions)

    def thwarted(self, means: Mapping[str, float], rates: Mapping[str, float]) -> Motion | None:
        """The motion that a block's commands call for, if the vehicle makes none at all."""
        if not self.motions or self.is_moving(rates):
            return None
        if any(abs(means[name] - rest) < on for name, (rest, on) in self.drives.items()):
            return None
        return next((each for each in self.motions if abs(each.expected(means)) >= each.least), None)


class Actuator(Struct, frozen=True):
    """A measured fin, pump or motor, which comes within `tolerance` of its command in under `for_s`."""

    channel: str
    command: str
    gain: float
    offset: float
    tolerance: float
    for_s: float
