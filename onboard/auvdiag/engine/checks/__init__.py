"""Checks that need no window. Each is a struct that holds its own memory, and has `run(view)`."""

from collections.abc import Iterator
from typing import Protocol

from msgspec import Struct, field, structs

from auvdiag.engine.checks.actuators import Actuators
from auvdiag.engine.checks.autopilot import Autopilot
from auvdiag.engine.checks.bad_clock import BadClock
from auvdiag.engine.checks.blocked_port import BlockedPort
from auvdiag.engine.checks.capsized import Capsized
from auvdiag.engine.checks.disagreement import Disagreement
from auvdiag.engine.checks.disarmed_at_depth import DisarmedAtDepth
from auvdiag.engine.checks.flickering import Flickering
from auvdiag.engine.checks.frozen import Frozen
from auvdiag.engine.checks.heading_step import HeadingStep
from auvdiag.engine.checks.leak import Leak
from auvdiag.engine.checks.limits import Limits
from auvdiag.engine.checks.low_battery import LowBattery
from auvdiag.engine.checks.never_seen import NeverSeen
from auvdiag.engine.checks.out_of_range import OutOfRange
from auvdiag.engine.checks.overheating import Overheating
from auvdiag.engine.checks.rate import Rate
from auvdiag.engine.checks.runs_disarmed import RunsDisarmed
from auvdiag.engine.checks.silent_thruster import SilentThruster
from auvdiag.engine.checks.sinking import Sinking
from auvdiag.engine.checks.spiking import Spiking
from auvdiag.engine.checks.stale import Stale
from auvdiag.engine.checks.stuck import Stuck
from auvdiag.engine.checks.view import CheckView
from auvdiag.engine.findings import Finding, Outcome
from auvdiag.messages import Alarm

__all__ = ["CHECK_EVERY_S", "CheckView", "Checks"]

# Well within the shortest time for which any finding must last.
CHECK_EVERY_S = 0.5


class Check(Protocol):
    def run(self, view: CheckView) -> Iterator[Outcome]: ...


class Checks(Struct):
    """In order. A channel that one distrusts is left alone by those after it, so one cause is one alarm."""

    never_seen: NeverSeen = field(default_factory=NeverSeen)
    stale: Stale = field(default_factory=Stale)
    out_of_range: OutOfRange = field(default_factory=OutOfRange)
    frozen: Frozen = field(default_factory=Frozen)
    disagreement: Disagreement = field(default_factory=Disagreement)
    blocked_port: BlockedPort = field(default_factory=BlockedPort)
    heading_step: HeadingStep = field(default_factory=HeadingStep)
    flickering: Flickering = field(default_factory=Flickering)
    spiking: Spiking = field(default_factory=Spiking)
    rate: Rate = field(default_factory=Rate)
    bad_clock: BadClock = field(default_factory=BadClock)
    low_battery: LowBattery = field(default_factory=LowBattery)
    leak: Leak = field(default_factory=Leak)
    overheating: Overheating = field(default_factory=Overheating)
    autopilot: Autopilot = field(default_factory=Autopilot)
    capsized: Capsized = field(default_factory=Capsized)
    sinking: Sinking = field(default_factory=Sinking)
    disarmed_at_depth: DisarmedAtDepth = field(default_factory=DisarmedAtDepth)
    runs_disarmed: RunsDisarmed = field(default_factory=RunsDisarmed)
    silent_thruster: SilentThruster = field(default_factory=SilentThruster)
    stuck: Stuck = field(default_factory=Stuck)
    actuators: Actuators = field(default_factory=Actuators)
    limits: Limits = field(default_factory=Limits)

    def run(self, view: CheckView) -> list[Outcome]:
        outcomes = []
        checks: tuple[Check, ...] = structs.astuple(self)
        for check in checks:
            for outcome in check.run(view):
                outcomes.append(outcome)
                if isinstance(outcome, Finding) and outcome.distrust:
                    view.distrusted.extend(outcome.channels)
        view.end()
        return outcomes

    def reset(self, alarm: Alarm) -> None:
        """A check that remembers its evidence has `reset(alarm)`, for after a repair."""
        for check in structs.astuple(self):
            if hasattr(check, "reset"):
                check.reset(alarm)
