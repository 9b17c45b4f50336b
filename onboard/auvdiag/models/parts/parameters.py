"""What `auvdiag baseline` learns about a vehicle's parts, as the model's card stores it."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from auvdiag.channels import PWMS

Number = Annotated[float, Meta(ge=-1e9, le=1e9)]
Size = Annotated[float, Meta(ge=0, le=1e9)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
# Angular accelerations in rad/s², linear ones in m/s² and current in A. `sink` is the second derivative of
# depth, which stands in for `heave` while there is no accelerometer.
Axis = Literal["roll", "pitch", "yaw", "surge", "sway", "heave", "sink", "current"]
# The channels from which these are measured, in their order, and then the rest that the model reads.
SENSED = (
    *("roll_rate", "pitch_rate", "yaw_rate", "accel_x", "accel_y", "accel_z"),
    *("depth", "current", "voltage", "roll", "pitch"),
)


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


class Timing(Struct, frozen=True):
    """How a response follows its command."""

    # Negative where the commands are stamped later than the sensor's readings.
    delay_s: Annotated[float, Meta(ge=-1, le=2)]
    lag_s: Positive
    # The time in which drag comes to balance a thrust, for axes whose speed is not measured.
    washout_s: Positive | None = None


class Noise(Struct, frozen=True):
    """What the model leaves over, as variances a step: white noise, a disturbance that fades, and a drift."""

    white: Positive
    disturbance: Positive
    # The share of the disturbance that is left a step later.
    memory: Annotated[float, Meta(ge=0, le=1)]
    drift: Positive
    # What the first two gain for each cause of `physics.activity`.
    white_growth: tuple[Size, Size, Size, Size]
    disturbance_growth: tuple[Size, Size, Size, Size]


class Response(Struct, frozen=True):
    axis: Axis
    timing: Timing
    # Of each thruster at full ahead.
    effects: tuple[Number, ...]
    # How well they are known.
    covariance: tuple[tuple[Number, ...], ...]
    # Of damping, righting and the like, by their names in `physics.TERMS`.
    terms: dict[str, Number]
    noise: Noise
    # The usual `physics.gaps_squared` of the steps that the noise was learnt from.
    gaps_s2: Size

    def __post_init__(self) -> None:
        if [len(row) for row in self.covariance] != [len(self.effects)] * len(self.effects):
            raise ValueError("the covariance must have a row and a column for each effect")


class Buoyancy(Struct, frozen=True):
    """The vertical balance of forces. All is in units of one vertical thruster's full thrust, downwards."""

    timing: Timing
    effects: tuple[Number, ...]
    # For `physics.vertical_terms`, and of them.
    speed_scale: Number
    terms: tuple[Number, Number, Number, Number, Number]
    # A change beyond this is a fault.
    limit: Positive


class Wiring(Struct, frozen=True):
    """By output, as far as the autopilot's parameters say: its motor, and -1 if its command is mirrored."""

    motors: dict[str, int] = {}
    directions: dict[str, int] = {}


class Parts(Struct, frozen=True, kw_only=True):
    # The commands' channels.
    thrusters: Annotated[tuple[str, ...], Meta(min_length=1, max_length=16)]
    pwm_stopped: Number
    # From stopped to full ahead.
    pwm_span: Positive
    thrust: Curve
    current: Curve
    # The voltage at which the curves hold.
    volts: Positive | None = None
    responses: Annotated[tuple[Response, ...], Meta(min_length=1, max_length=8)]
    buoyancy: Buoyancy | None = None
    battery_ohms: Positive | None = None
    # That of the logs that it was learnt from.
    wiring: Wiring = Wiring()

    @property
    def channels(self) -> tuple[str, ...]:
        """What it reads. It does best with each at 10 Hz."""
        return (*SENSED, *self.thrusters)

    def __post_init__(self) -> None:
        if not set(self.thrusters) <= set(PWMS) or len(set(self.thrusters)) != len(self.thrusters):
            raise ValueError("each thruster must be a PWM channel of its own")
        axes = [each.axis for each in self.responses]
        if axes != [axis for axis in get_args(Axis) if axis in axes]:
            raise ValueError("the responses must be in the order of their axes, each once")
        for each in (*self.responses, self.buoyancy):
            if each and len(each.effects) != len(self.thrusters):
                raise ValueError("there must be one effect for each thruster")
