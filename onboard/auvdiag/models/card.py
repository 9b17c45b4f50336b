"""The card: everything about a model that is not its graph, stored as JSON in the ONNX metadata."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from auvdiag.models.propulsion import Actuator, Propulsion
from auvdiag.models.self_test import SelfTest
from auvdiag.vehicle.parameters import Vehicle

FORMAT = 3
METADATA_KEY = "auvdiag"
# The label of a fault that is unlike all of a model's own.
UNKNOWN_FAULT = "unknown_fault"

Fill = Literal["forward", "local_mean"]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Cost = Annotated[float, Meta(ge=0, le=1e9)]


class Ranges(Struct, frozen=True):
    """The span that each figure of the feature summary covered in training, with a margin."""

    names: tuple[str, ...] = ()
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    # With more figures than this outside their span, the diagnosis is `unknown`.
    tolerated: int = 0

    def __post_init__(self) -> None:
        if not len(self.names) == len(self.low) == len(self.high):
            raise ValueError("names, low and high differ in length")


class Card(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    name: str
    kind: Literal["navigation", "vibration"]
    role: Literal["classifier", "baseline"] = "classifier"
    labels: tuple[str, ...]
    # Whether the graph gives one more column after the labels: novelty, where over 1 is unlike them all.
    open_set: bool = False
    # Navigation channels, or the first one to three of the vibration axes x, y, z.
    channels: Annotated[tuple[str, ...], Meta(min_length=1, max_length=64)]
    units: tuple[str, ...]
    # The channels that a profile declared to be commands, which may rest for ever and are not frozen.
    commands: tuple[str, ...] = ()
    rate_hz: Positive
    min_rate_hz: Positive
    # For channels that have a limit: how many times slower than the fastest each may arrive.
    max_slowdowns: dict[str, Positive] = {}
    # Steps of the time grid, or samples in a vibration frame.
    window: Annotated[int, Meta(ge=2, le=65_536)]
    min_steps: Annotated[int, Meta(ge=1)] = 40
    fill: Fill = "forward"
    # What a channel is filled with when the window holds no reading of it. Zero where empty.
    means: tuple[float, ...] = ()
    # What the vehicle was doing in training. While it is known not to be, the diagnosis is `unknown`.
    context: Literal["any", "armed", "thrusting"] = "any"
    # Whether it learnt only from time under water. Then the surface is outside its context too.
    submerged_only: bool = False
    # Steps from one verdict to the next.
    hop: Annotated[int, Meta(ge=1)] = 1
    # The flight modes that a baseline tells apart.
    modes: tuple[str, ...] = ()
    pwm_stopped: float | None = None
    # Vibration weaker than this, in g RMS, comes from a stopped thruster.
    stopped_rms_g: float = 0.0
    # False for a vibration model learnt from integer WAVs of unknown scale, whose full scale counted as 1.
    in_g: bool = True
    # The module of `auvdiag.models.features` that turns a window or frame into the graph's input.
    features: Annotated[str, Meta(pattern="^[a-z][a-z_]*$")]
    # Parameters of that module, such as each channel's median and interquartile range.
    scaling: dict[str, tuple[float, ...]] = {}
    ranges: Ranges = Ranges()
    # The lowest and highest level that is accepted as healthy, for channels that have such, in their units.
    healthy: dict[str, tuple[float, float]] = {}
    # costs[true][predicted]. Where empty, missing any fault costs 1.
    costs: tuple[tuple[Cost, ...], ...] = ()
    # Evidence grows by risk - false_alarm_cost * p(normal) each second, and alarms at `threshold`.
    false_alarm_cost: Cost = 0.5
    threshold: Positive = 0.5
    # For labels that have a threshold of their own, UNKNOWN_FAULT among them.
    thresholds: dict[str, Positive] = {}
    # What each command does to this vehicle, where a baseline's logs showed that.
    parts: Vehicle | None = None
    # How `parts` fared on diving that it had not learnt from.
    self_test: SelfTest | None = None
    # For the checks that a vehicle makes way, and that its actuators follow their commands.
    propulsion: Propulsion | None = None
    actuators: tuple[Actuator, ...] = ()
    # Where it came from: data and its credit, architecture, seed, scores.
    origin: dict[str, Any] = {}

    def __post_init__(self) -> None:
        size = len(self.labels)
        if [label.lower() for label in self.labels].count("normal") != 1 or size < 2:
            raise ValueError("the labels must be one named 'normal' and at least one other")
        if self.costs and [len(row) for row in self.costs] != [size] * size:
            raise ValueError(f"the cost matrix must be {size} by {size}")
        if not self.max_slowdowns.keys() <= set(self.channels):
            raise ValueError("max_slowdowns names a channel that the model does not have")
        if self.means and len(self.means) != len(self.channels):
            raise ValueError("there must be one mean for each channel")

    @property
    def normal(self) -> int:
        return [label.lower() for label in self.labels].index("normal")

    @property
    def marginalises(self) -> bool:
        """Whether it can judge without some of its channels, as a navigation baseline can."""
        return self.features == "response"

    @property
    def miss_costs(self) -> tuple[float, ...]:
        """For each label, the cost of carrying on as if healthy."""
        normal = self.normal
        if self.costs:
            return tuple(row[normal] for row in self.costs)
        return tuple(float(index != normal) for index in range(len(self.labels)))
