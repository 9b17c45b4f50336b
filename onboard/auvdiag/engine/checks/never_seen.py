"""A channel that the configuration relies on has never come, so its check cannot run."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.channels import BOTTOM_TRACKED, describe
from auvdiag.engine.checks.view import CheckView, SensorFault
from auvdiag.engine.findings import Outcome, Recovery
from auvdiag.settings import Settings

NEVER_SEEN = SensorFault("never_seen", "warning", "Check the sensor's cable and its driver.")
# An unwired battery input reads a fraction of a volt.
UNWIRED_V = 2.0
# A voltage that collapses for less than this has a bad contact. For longer, it is switched off or unwired.
DIP_S = 5.0


def relied_on(settings: Settings) -> dict[str, str]:
    """By channel, the key of the configuration that needs it."""
    sensors = settings.sensors
    return {
        **dict.fromkeys(sensors.range, "range"),
        **dict.fromkeys(sensors.min_rate_hz, "min_rate_hz"),
        **{each.channel: f"thruster {each.name}" for each in settings.thruster if each.channel},
        **{each.channel: f"the limit {each.name}" for each in settings.limit},
        **({"voltage": "low_voltage"} if sensors.low_voltage else {}),
        **dict.fromkeys(sensors.expect, "expect"),
    }


def may_come_and_go(name: str, settings: Settings) -> bool:
    """To lose the bottom is ordinary, unless the configuration relies on what is measured off it."""
    return name in BOTTOM_TRACKED and name not in relied_on(settings)


class NeverSeen(Struct):
    def run(self, view: CheckView) -> Iterator[Outcome]:
        absent = set()
        for name, key in relied_on(view.settings).items():
            track, for_s = view.tracks.get(name), 0.0
            if track is None:
                said = f"{name} has never been read"
            elif name == "voltage" and track.value is not None and _is_unwired(view):
                said = f"voltage reads {track.value:.1f} V, as an unwired input does"
                for_s = DIP_S if track.varied else 0.0
            elif _is_dead(name, view) and view.context.under_way:
                said = f"{name} has read nothing but zero"
            else:
                continue
            absent.add(name)
            if view.time_s >= view.limits.startup_grace_s:
                said += "" if key == "expect" else f", so {key} cannot be checked"
                yield NEVER_SEEN.on(name, said, 0.0 if track else view.time_s)._replace(for_s=for_s)
        for name, alarm in view.alarmed("never_seen"):
            if name not in absent and not (name in view.tracks and _is_dead(name, view)):
                yield Recovery(alarm, name)


def _is_dead(name: str, view: CheckView) -> bool:
    return view.tracks[name].always_zero and describe(name).motion is not None


def _is_unwired(view: CheckView) -> bool:
    volts = view.latest("voltage")
    return volts is not None and volts <= min(UNWIRED_V, (view.limits.low_voltage or 0) / 2)
