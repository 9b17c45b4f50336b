"""What an alarm on a part says: what was measured, against what was expected, and what to do."""

from typing import NamedTuple

from auvdiag.channels import HPA_PER_M
from auvdiag.models.parts.estimator import Block, EstimatorState
from auvdiag.models.parts.parameters import Parts
from auvdiag.models.parts.verdicts import REVERSED, Verdict

# A smaller share of current is within the error of none at all.
AS_NONE = 0.2


class Said(NamedTuple):
    evidence: str
    channels: tuple[str, ...]
    measured: dict[str, float] | None = None
    expected: dict[str, float] | None = None


def other_parts(parts: Parts) -> list[str]:
    """The names of those that are no thruster."""
    known = {"propulsion": True, "buoyancy": parts.buoyancy, "battery": parts.battery_ohms, "depth": True}
    return [name for name, learnt in known.items() if learnt]


def lack(missing: list[str]) -> str:
    return f"the parts model has no recent readings of {', '.join(missing) or 'its channels'}"


def misfit(count: int, strangers: list[str]) -> str:
    motors = ", ".join(strangers)
    return f"the model knows {count} thrusters, and this vehicle has more, on {motors}: learn a new baseline"


def thruster(verdict: Verdict, channel: str, amps: float) -> Said:
    """`amps` is what it should have drawn, at the most, while the evidence grew."""
    share = verdict.estimate or 0.0
    if share < REVERSED:
        said = f"it pushes the wrong way, with about {_percent(-share)} of its thrust"
    else:
        said = f"it gives about {_percent(share)} of its thrust"
    measured, expected = {"thrust_share": share}, {"thrust_share": 1.0}
    if verdict.current_share is not None:
        drawn = max(verdict.current_share, 0.0)
        draws = "no current" if drawn < AS_NONE else f"about {_percent(drawn)} of its current"
        said += f", and draws {draws} (expected {amps:.2g} A)"
        measured["current"], expected["current"] = drawn * amps, amps
    return Said(said, (channel,), measured, expected)


def either(names: tuple[str, ...], channels: tuple[str, ...]) -> Said:
    return Said(f"it is {' or '.join(names)}, which the manoeuvres so far do not tell apart", channels)


def other(name: str, verdict: Verdict, block: Block, parts: Parts, state: EstimatorState) -> Said:
    estimate = verdict.estimate or 0.0
    if name == "buoyancy":
        change = state.balance.change
        said = f"the vehicle is {'lighter' if change > 0 else 'heavier'} than earlier in the dive"
        said += f", by about {_percent(abs(change))} of one vertical thruster's full thrust"
        return Said(said, ("depth",), {"buoyancy": estimate}, {"buoyancy": estimate - change})
    if name == "battery":
        ohms = parts.battery_ohms or 0.0
        said = f"its resistance is about {estimate:.3f} ohms (expected {ohms:.3f})"
        volts, amps = state.battery.volts or 0.0, state.battery.amps
        return Said(
            said, ("voltage", "current"), {"voltage": volts}, {"voltage": volts + (estimate - ohms) * amps}
        )
    if name == "depth":
        step = state.depth
        said = f"the reading stepped {abs(estimate):.2f} m {'deeper' if estimate > 0 else 'shallower'}"
        scale = HPA_PER_M if step.channel == "pressure" else 1.0
        measured, expected = ({step.channel: scale * (step.depth_m - off)} for off in (0.0, estimate))
        return Said(f"{said}, and nothing else felt it", (step.channel,), measured, expected)
    measured_a, expected_a = block.current or (0.0, 0.0)
    said = f"no thruster draws current: it reads {expected_a - measured_a:.1f} A less than expected"
    return Said(said, ("current",), {"current": measured_a}, {"current": expected_a})


def _percent(share: float) -> str:
    """To the nearest five, which is as well as it is known."""
    return f"{5 * round(20 * max(share, 0.0))}%"
