"""Whether the serial links can carry the vibration that is configured."""

from auvdiag.config import Config, SerialInput
from auvdiag.engine.setup import Setup

# A byte takes ten bits on the wire, and framing adds about this much to 16-bit samples.
BITS_PER_SAMPLE = 2 * 10 * 1.05


def baud_warning(config: Config, setup: Setup) -> str | None:
    """Thrusters are not tied to inputs, so all the links that could carry them are judged together."""
    links = [each for each in config.input if isinstance(each, SerialInput) and each.format == "packets"]
    needed = 0.0
    for thruster in config.thruster:
        if not (model := thruster.model or thruster.baseline):
            continue
        card = setup.models[model].card
        needed += (thruster.rate_hz or card.rate_hz) * (thruster.axes or len(card.channels)) * BITS_PER_SAMPLE
    baud = sum(link.baud for link in links)
    if not links or baud >= needed:
        return None
    ports = ", ".join(link.port for link in links)
    return f"{baud} baud on {ports} cannot carry the thrusters' vibration, which needs {needed:.0f} baud"
