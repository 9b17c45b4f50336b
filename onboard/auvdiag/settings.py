"""The part of the configuration that shapes diagnosis, with every default and its reason."""

from itertools import pairwise
from typing import Annotated

from msgspec import Meta, Struct, field

from auvdiag.messages import Severity
from auvdiag.models.card import Cost, Fill, Positive

MAX_THRUSTERS = 64

Number = Annotated[float, Meta(ge=-1e12, le=1e12)]
Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,32}\Z")]


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Navigation(Section, frozen=True, kw_only=True):
    model: str | None = None
    baseline: str | None = None
    # None takes the method that the model was trained with.
    fill: Fill | None = None


class Thruster(Section, frozen=True, kw_only=True):
    name: Name
    model: str
    baseline: str | None = None
    # Only for telling whether a serial link can carry the stream. None takes the model's.
    rate_hz: Positive | None = None
    axes: Annotated[int, Meta(ge=1, le=3)] | None = None


class Label(Section, frozen=True, kw_only=True):
    """Overrides for one fault label. None keeps the model's figure, or what follows from the cost."""

    cost: Cost | None = None
    threshold: Positive | None = None
    severity: Severity | None = None
    advice: Annotated[str, Meta(max_length=200)] | None = None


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


class Settings(Section, frozen=True, kw_only=True):
    navigation: Navigation | None = None
    thruster: Annotated[tuple[Thruster, ...], Meta(max_length=MAX_THRUSTERS)] = ()
    alarms: Alarms = field(default_factory=Alarms)
    sensors: Sensors = field(default_factory=Sensors)

    def __post_init__(self) -> None:
        names = sorted(thruster.name for thruster in self.thruster)
        for name, following in pairwise(names):
            if following.startswith(name):
                raise ValueError(f"thruster name '{name}' begins '{following}', and topics match by prefix")
