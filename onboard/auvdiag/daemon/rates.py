"""The MAVLink messages that diagnosis needs from an autopilot, and how often."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from auvdiag.channels import ACCELERATIONS, ATTITUDE, PWMS, RATES
from auvdiag.config import ByteInput, Config
from auvdiag.decode import mavlink_messages as mav
from auvdiag.decode.mavlink_frames import Message
from auvdiag.engine.setup import Setup
from auvdiag.messages import ChannelStatus
from auvdiag.models.card import Card

# An autopilot sends at most once in a few of its loops, and a serial link fills up.
MAX_RATE_HZ = 50.0
# What naming a part does best with. Under half of it, faults are named later.
PARTS_HZ = 10.0
# A measured rate is this share of the nominal one, or more, through jitter alone.
NEARLY = 0.9
# An output beyond these is known for a thruster only by its parameter.
USUAL_OUTPUTS = 8


class Source(NamedTuple):
    name: str
    message: Message
    # The group that it is streamed in: its number, and the parameter that sets its rate.
    stream: int
    parameter: str
    # ArduSub's own, which is enough for the checks.
    default_hz: float
    channels: tuple[str, ...] = ()


SOURCES = (
    Source("ATTITUDE", mav.ATTITUDE, 10, "EXTRA1", 10, (*ATTITUDE, *RATES)),
    Source("RAW_IMU", mav.RAW_IMU, 1, "RAW_SENS", 2, ACCELERATIONS),
    Source("SCALED_PRESSURE", mav.SCALED_PRESSURE, 1, "RAW_SENS", 2, ("hull_pressure", "hull_temperature")),
    Source("SCALED_PRESSURE2", mav.SCALED_PRESSURE2, 1, "RAW_SENS", 2, ("pressure",)),
    Source("SCALED_PRESSURE3", mav.SCALED_PRESSURE3, 1, "RAW_SENS", 2, ("pressure",)),
    Source("GLOBAL_POSITION_INT", mav.GLOBAL_POSITION_INT, 6, "POSITION", 3, ("depth",)),
    Source("SERVO_OUTPUT_RAW", mav.SERVO_OUTPUT_RAW, 3, "RC_CHAN", 2, PWMS),
    Source("VFR_HUD", mav.VFR_HUD, 11, "EXTRA2", 10, ("climb_command",)),
    Source("SYS_STATUS", mav.SYS_STATUS, 2, "EXT_STAT", 2, ("voltage", "current")),
    Source("EKF_STATUS_REPORT", mav.EKF_STATUS_REPORT, 12, "EXTRA3", 3),
    Source("SYSTEM_TIME", mav.SYSTEM_TIME, 12, "EXTRA3", 3),
)


def wanted_rates(setup: Setup) -> dict[Source, float]:
    """Each message at the rate of the fastest model or setting that reads it."""
    needs = [(name, card.rate_hz) for card in _cards(setup) for name in card.channels]
    needs += [(name, PARTS_HZ) for name in _read_by_parts(setup)]
    needs += setup.settings.sensors.min_rate_hz.items()
    return {
        source: min(
            MAX_RATE_HZ, max([source.default_hz, *(hz for name, hz in needs if name in source.channels)])
        )
        for source in SOURCES
    }


def rate_advice(config: Config, setup: Setup, channels: Mapping[str, ChannelStatus]) -> Iterator[str]:
    """A line for each message that arrives too slowly for a model, or not at all, saying what to set."""
    links = [each for each in config.input if isinstance(each, ByteInput) and each.format == "mavlink"]
    if not links or not channels:
        return
    rates = {name: status.rate_hz for name, status in channels.items() if status.rate_hz}
    # Every autopilot has these, so their absence means that it streams nothing until asked.
    lacking = {"roll", "depth", *(name for card in _cards(setup) for name in card.channels)} - channels.keys()
    for card in _cards(setup):
        known = {name: rates[name] for name in card.channels if name in rates}
        if known and sorted(known.values())[(len(known) - 1) // 2] < NEARLY * card.min_rate_hz:
            lacking |= {name for name, hz in known.items() if hz < NEARLY * card.min_rate_hz}
        fastest_hz = min(card.rate_hz, max(known.values(), default=0))
        lacking |= {name for name, hz in known.items() if hz * card.max_slowdowns.get(name, 1e9) < fastest_hz}
    lacking |= {name for name in _read_by_parts(setup) if rates.get(name, PARTS_HZ) < NEARLY * PARTS_HZ / 2}
    asks = any(link.request_rates for link in links)
    if not asks and (unknown := [name for name in PWMS[USUAL_OUTPUTS:] if name in lacking]):
        yield (
            f"{', '.join(unknown)} will be read once the autopilot has said which outputs drive motors: "
            "set request_rates = true on the input"
        )
    for source, wanted_hz in wanted_rates(setup).items():
        if lacking.isdisjoint(source.channels) or source.message is mav.SCALED_PRESSURE3:
            continue
        rate_hz = max((rates.get(name, 0) for name in source.channels), default=0)
        if rate_hz >= NEARLY * wanted_hz:
            continue
        found = f"arrives at {rate_hz:.2g} Hz" if rate_hz else "gives no readings"
        remedy = "see that nothing else sets its rate" if asks else "set request_rates = true on the input"
        yield (
            f"{source.name} {found}, and {wanted_hz:g} Hz is needed: {remedy}, "
            f"or set SRn_{source.parameter} to {wanted_hz:.0f} for the autopilot's port n"
        )


def _cards(setup: Setup) -> list[Card]:
    return [model.card for model in setup.models.values() if model.card.kind == "navigation"]


def _read_by_parts(setup: Setup) -> list[str]:
    return [name for card in _cards(setup) if card.parts for name in card.parts.channels]
