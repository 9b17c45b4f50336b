"""The vehicle of the built-in `sim-nav` model, and its faults under that model's labels."""

from collections.abc import Iterator
from random import Random

from auvdiag.errors import AuvdiagError
from auvdiag.events import NavSample
from auvdiag.simulator import rov
from auvdiag.simulator.design import Design, Mount
from auvdiag.simulator.faults import Fault, Label

# It starts at the surface, holds itself down with four one-way thrusters, and leans to go ahead. Its
# autopilot leaves a list uncorrected.
QUADROTOR = Design(
    frame=tuple(Mount((0.16 * x, 0.16 * y, 0), (0, 0, 1), 0.08 * x * y) for x in (1, -1) for y in (x, -x)),
    buoyancy_n=8.0,
    load_arms_m=(0.22, 0.0),
    sticks=(0, 0, 0.2, 0, 0.2, 0.3),
    gains=(0, 0, 0.8, 1.2, 1.2, 1.5),
    integral_gains=(0, 0, 0.3, 0, 0, 0),
    hover=0.4,
    least=0.15,
    drag=0.4,
    weather=0.15,
    thrust_n=8.0,
    dead_band=0.0,
    start_m=0.0,
    shake=0.14,
    rate_hz=20.0,
    substeps=1,
    pwm_stopped=1100.0,
    pwm_span=800.0,
    lacks=("current", "speed"),
)
# What each label is, and the range of its size. A steady offset in depth could not be seen under water.
FAULTS: dict[str, tuple[Label, float, float]] = {
    "added_weight": ("added_weight", 3.5, 4.0),
    "depth_sensor_bias": ("depth_flicker", 0.15, 0.3),
    "propeller_severe": ("chipped", 0.55, 0.7),
    "propeller_slight": ("chipped", 0.84, 0.92),
}


def dive(
    seconds: float | None, *, seed: int, fault: str | None = None, fault_at_s: float = 0.0
) -> Iterator[NavSample]:
    """The seed also picks the fault's size and thruster. It may be negative."""
    chance, faults = Random(f"quadrotor {seed}"), []
    own_seed = chance.getrandbits(64)
    if fault in FAULTS:
        label, least, most = FAULTS[fault]
        faults.append(Fault(label, fault_at_s, chance.randint(1, 4), chance.uniform(least, most)))
    elif fault is not None:
        raise AuvdiagError(f"the simulated vehicle has no fault {fault!r}; it has {', '.join(FAULTS)}")
    return rov.dive(seconds, seed=own_seed, design=QUADROTOR, faults=faults)
