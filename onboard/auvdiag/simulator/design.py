"""What a simulated vehicle is built from, and how it is flown. The defaults are a small open-frame ROV's."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from auvdiag.errors import AuvdiagError

Vector = NDArray[np.float64]


class Mount(NamedTuple):
    """An effector's place, in metres on a vehicle of 13 kg, and the direction of its force."""

    place: tuple[float, float, float]
    direction: tuple[float, float, float]
    # A propeller's torque about that direction, for a newton of thrust.
    twist_m: float = 0.0
    # With a name, its channels are NAME_command and NAME. Without one, it is the next PWM output.
    name: str | None = None


_VECTORED = [Mount((0.16 * x, 0.11 * y, 0.01), (-x, y, 0)) for x in (1, -1) for y in (1, -1)]
FRAMES = {
    "eight": (*_VECTORED, *(Mount((0.12 * x, 0.22 * y, -0.06), (0, 0, 1)) for x in (1, -1) for y in (1, -1))),
    "six": (*_VECTORED, *(Mount((0, 0.11 * y, -0.06), (0, 0, 1)) for y in (1, -1))),
    # Two ahead, three vertical, and none sideways.
    "five": (
        *(Mount((-0.15, 0.14 * y, 0), (1, 0, 0)) for y in (1, -1)),
        *(Mount((0.12, 0.14 * y, 0), (0, 0, -1)) for y in (1, -1)),
        Mount((-0.22, 0, 0), (0, 0, 1)),
    ),
}


@dataclass(frozen=True)
class Design:
    # One of FRAMES, or the thrusters themselves.
    frame: str | tuple[Mount, ...] = "eight"
    mass_kg: float = 13.0
    # Multiples of the hull's drag, and of moderate weather.
    drag: float = 1.0
    weather: float = 1.0
    # One thruster at full ahead; its curve; and the lag of its speed.
    thrust_n: float = 40.0
    amps: float = 17.0
    dead_band: float = 0.06
    exponent: float = 1.6
    reverse: float = 0.8
    lag_s: float = 0.12
    battery_ohms: float = 0.03
    # The sea bed, on which the vehicle lands if the pilot goes that deep.
    bottom_m: float = math.inf
    start_m: float = 2.0
    # The hull's shape, at 13 kg. Inertia is for each kilogram, with the water that the hull drags along.
    inertia: tuple[float, ...] = (1.45, 1.7, 2.0, 0.03, 0.035, 0.04)
    linear_drag: tuple[float, ...] = (6, 8, 10, 0.4, 0.5, 0.4)
    quadratic_drag: tuple[float, ...] = (60, 90, 120, 1.2, 1.5, 1.4)
    buoyancy_n: float = 2.0
    # The arms by which a caught weight rolls and pitches it.
    load_arms_m: tuple[float, float] = (0.03, -0.02)
    # Full stick when it hovers: two shares of a thruster's thrust, a rate of dive, two angles and a turn.
    sticks: tuple[float, ...] = (1.2, 0.9, 0.4, 0, 0, 0.6)
    # That autopilot's gains on each axis; its command to a thruster when there is no error; and its least.
    gains: tuple[float, ...] = (0, 0, 2.5, 4, 4, 4)
    integral_gains: tuple[float, ...] = (0.5,) * 6
    hover: float = 0.0
    least: float = -0.9
    # A vehicle with fins cruises: an elevator, then a rudder.
    fins: tuple[Mount, ...] = ()
    # How far a sound propeller at full speed shakes the accelerometers, in m/s².
    shake: float = 0.0
    # Samples a second, and steps of the motion and the autopilot in each. A step may last up to 0.1 s.
    rate_hz: float = 10.0
    substeps: int = 3
    pwm_stopped: float = 1500.0
    pwm_span: float = 400.0
    # Standard channels for which it has no sensor.
    lacks: tuple[str, ...] = ("speed",)

    @property
    def thrusters(self) -> tuple[Mount, ...]:
        if isinstance(self.frame, str) and self.frame not in FRAMES:
            raise AuvdiagError(f"the simulator has no frame {self.frame!r}; it has {', '.join(FRAMES)}")
        return FRAMES[self.frame] if isinstance(self.frame, str) else self.frame

    @property
    def size(self) -> float:
        """Its lengths, as a multiple of those at 13 kg."""
        return float((self.mass_kg / 13) ** (1 / 3))

    @property
    def step_s(self) -> float:
        return 1 / self.rate_hz / self.substeps


DEFAULT = Design()
# A propeller, an elevator and a rudder behind a slender hull, which cruises at about 1.5 m/s.
TORPEDO = Design(
    frame=(Mount((-0.6, 0, 0), (1, 0, 0), twist_m=-0.01, name="propeller"),),
    fins=(Mount((-0.53, 0, 0), (0, 0, 1), name="elevator"), Mount((-0.53, 0, 0), (0, -1, 0), name="rudder")),
    mass_kg=30.0,
    inertia=(1.05, 1.9, 1.9, 0.005, 0.16, 0.16),
    linear_drag=(0.5, 25, 25, 0.1, 2, 2),
    quadratic_drag=(2.5, 75, 75, 0.02, 10, 10),
    weather=0.5,
    thrust_n=22.0,
    amps=6.0,
    start_m=10.0,
    substeps=1,
    lacks=(),
)
