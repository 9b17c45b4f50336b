"""The part of the configuration that shapes diagnosis, with every default and its reason."""

from itertools import pairwise
from typing import Annotated

from msgspec import Meta, Struct, field

from auvdiag.channels import MAX_NAME_LENGTH
from auvdiag.messages import Severity
from auvdiag.models.card import Cost, Fill, Positive

MAX_THRUSTERS = 64
MAX_LIMITS = 64

Number = Annotated[float, Meta(ge=-1e12, le=1e12)]
Name = Annotated[
    str, Meta(pattern=r"^[A-Za-z0-9_-]{1,32}\Z", description="1 to 32 letters, digits, '_' or '-'")
]
ChannelName = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
Advice = Annotated[str, Meta(max_length=200)]


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Navigation(Section, frozen=True, kw_only=True):
    model: str | None = None
    baseline: str | None = None
    # None takes the method that the model was trained with.
    fill: Fill | None = None


class Thruster(Section, frozen=True, kw_only=True):
    name: Name
    # Without a model or a baseline, no vibration is expected: the section only names a `channel`.
    model: str | None = None
    baseline: str | None = None
    # Its command, or its speed in r/min.
    channel: ChannelName | None = None
    # Only for telling whether a serial link can carry the stream. None takes the model's.
    rate_hz: Positive | None = None
    axes: Annotated[int, Meta(ge=1, le=3)] | None = None

    def __post_init__(self) -> None:
        if self.model is None and self.baseline is None and self.channel is None:
            raise ValueError(f"thruster {self.name} needs a `model`, a `baseline` or a `channel`")


class Label(Section, frozen=True, kw_only=True):
    """Overrides for one fault label. None keeps the model's figure, or what follows from the cost."""

    cost: Cost | None = None
    threshold: Positive | None = None
    severity: Severity | None = None
    advice: Advice | None = None


class Alarms(Section, frozen=True, kw_only=True):
    # None takes each model's own, which were chosen on its training data.
    false_alarm_cost: Cost | None = None
    threshold: Positive | None = None
    labels: dict[str, Label] = {}


class Sensors(Section, frozen=True, kw_only=True):
    # Longer than any gap that 80% scattered loss leaves at 20 Hz.
    stale_after_s: Positive = 2.0
    # A short silence shows as `stale`; only one that lasts is worth an operator's attention.
    alarm_after_s: Positive = 5.0
    # Time for the rest of the vehicle to boot before a silent input is an alarm.
    startup_grace_s: Positive = 15.0
    # Longer than a restart or a burst of loss takes to pass. A model also gets time to fill its window.
    blind_after_s: Positive = 10.0
    # Healthy pressure sensors repeat a reading for up to 1.5 s.
    frozen_after_s: Positive = 5.0
    # Diagnosis works well up to about this share of lost readings.
    max_loss: Annotated[float, Meta(gt=0, le=1)] = 0.5
    # Allows for the two being read at different moments of a fast descent.
    depth_tolerance_m: Positive = 0.75
    # Channels whose absence is an alarm. Others are merely unavailable.
    expect: tuple[str, ...] = ()
    min_rate_hz: dict[str, Positive] = {}
    range: dict[str, tuple[Number, Number]] = {}
    low_voltage: Positive | None = None
    # For senders with no profile. None takes the model's.
    pwm_stopped: Positive | None = None

    def __post_init__(self) -> None:
        for name, (low, high) in self.range.items():
            if low >= high:
                raise ValueError(f"the range of {name} must run from low to high")


class Vehicle(Section, frozen=True, kw_only=True):
    # True for a vehicle that flies on its side or its back, which is then never `capsized`.
    any_attitude: bool = False
    # ArduSub's own default for its failsafe.
    max_hull_temperature: Number = 62.0


class Limit(Section, frozen=True, kw_only=True):
    name: Name
    channel: ChannelName
    above: Number | None = None
    below: Number | None = None
    # Whether the bounds are on the change per second.
    rate: bool = False
    # Longer than a wild reading lasts.
    for_s: Annotated[float, Meta(ge=0, le=1e6)] = 1.0
    severity: Severity = "warning"
    advice: Advice | None = None

    def __post_init__(self) -> None:
        if self.above is None and self.below is None:
            raise ValueError(f"limit {self.name} needs `above` or `below`")
        if self.above is not None and self.below is not None and self.below >= self.above:
            raise ValueError(f"limit {self.name} would always alarm: its `below` is not under its `above`")


class Settings(Section, frozen=True, kw_only=True):
    navigation: Navigation | None = None
    thruster: Annotated[tuple[Thruster, ...], Meta(max_length=MAX_THRUSTERS)] = ()
    alarms: Alarms = field(default_factory=Alarms)
    sensors: Sensors = field(default_factory=Sensors)
    vehicle: Vehicle = field(default_factory=Vehicle)
    limit: Annotated[tuple[Limit, ...], Meta(max_length=MAX_LIMITS)] = ()

    def __post_init__(self) -> None:
        for name, following in pairwise(sorted(limit.name for limit in self.limit)):
            if name == following:
                raise ValueError(f"two limits are named {name}")
        names = sorted(thruster.name for thruster in self.thruster)
        for name, following in pairwise(names):
            if following.startswith(name):
                raise ValueError(f"thruster name '{name}' begins '{following}', and topics match by prefix")
