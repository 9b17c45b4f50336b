"""The vehicle is driven, but goes nowhere: it is aground, snagged or in a net. Needs a baseline."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.channels import wrapped
from auvdiag.engine.checks.view import CheckView
from auvdiag.engine.findings import Finding, Outcome, Recovery
from auvdiag.engine.modes import is_automatic, is_piloted, words_of
from auvdiag.messages import Alarm, Severity
from auvdiag.models.propulsion import POSITIONS, Propulsion

ADVICE = "Stop the thrust and back away; if it does not come free, end the dive."
# To stop a thrust that may be carrying a weight would sink the vehicle.
CLIMB_ADVICE = "Keep the thrust on, and drop any load; if it does not rise, end the dive and haul it up."
PILOT_LOST = ("no_pilot", "no_ground_station")
# Words in the name of a fin.
FINS = {"FIN", "RUDDER", "ELEVATOR", "PLANE"}
WORDS = {
    "depth": ("its depth changes by", "m/s"),
    "yaw": ("it turns at", "deg/s"),
    "speed": ("it makes", "m/s"),
}
# Thrust that is lost, or spent on carrying a weight, also moves nothing.
OTHER_CAUSES = ("no_power", "added_weight", "lost_weight")


class Stuck(Struct):
    # The present block, of the channels that have lasted through it: their first readings, and their sums.
    first: dict[str, float] = {}
    sums: dict[str, float] = {}
    block_s: float = 0.0
    thwarted_s: float = 0.0
    # For how much of that time it was seen to answer changes of its commands.
    answered_s: float = 0.0

    def run(self, view: CheckView) -> Iterator[Outcome]:
        learnt = next((card.propulsion for card in view.cards if card.propulsion), None)
        if learnt is None:
            return
        values = {name: value for name in learnt.channels if (value := view.value(name)) is not None}
        if not (view.seconds and self.first):
            self.first, self.sums, self.block_s, self.thwarted_s = values, {}, 0.0, 0.0
            return
        self.block_s += view.seconds
        self.first = {name: value for name, value in self.first.items() if name in values}
        self.sums = {name: self.sums.get(name, 0.0) + values[name] * view.seconds for name in self.first}
        if self.block_s + view.seconds / 2 >= learnt.block_s:
            yield from self._judge(view, learnt.using(self.first), values)
            self.first, self.sums, self.block_s = values, {}, 0.0

    def reset(self, alarm: Alarm) -> None:
        if alarm.label == "stuck":
            self.thwarted_s = 0.0

    def _judge(self, view: CheckView, learnt: Propulsion, values: dict[str, float]) -> Iterator[Outcome]:
        means = {name: total / self.block_s for name, total in self.sums.items()}
        rates = means.copy()
        for name in rates.keys() & POSITIONS:
            change = values[name] - self.first[name]
            rates[name] = (wrapped(change) if name == "yaw" else change) / self.block_s
        driven = view.context.diving and view.context.thrusting is not False
        motion = learnt.thwarted(means, rates) if driven else None
        self.thwarted_s = self.thwarted_s + self.block_s if motion else 0.0
        answered_s = self.block_s * (view.context.held is False)
        self.answered_s = self.answered_s + answered_s if self.thwarted_s > self.block_s else answered_s
        if any(abs(rates[each.channel]) >= each.least / 2 for each in learnt.motions):
            yield from (Recovery(alarm, for_s=0, latched=True) for alarm in view.standing("vehicle", "stuck"))
        explained = any(alarm.label in OTHER_CAUSES for alarm in view.alarms.standing.values())
        if motion is None or self.thwarted_s + view.seconds / 2 < learnt.for_s or explained:
            return
        name, (words, unit) = motion.channel, WORDS[motion.channel]
        measured, expected = round(rates[name], 3), round(motion.expected(means), 3)
        said = f"the vehicle is driven, but {words} {measured:.2f} {unit} (expected {expected:.2f} {unit})"
        causes = {cause for each in learnt.motions for cause in each.weights}
        flies = "pitch" in causes or any(words_of(cause) & FINS for cause in causes)
        climbs = name == "depth" and expected < 0 and not flies
        # One that answers its commands is free. It carries a weight, which is for `buoyancy` to tell.
        if climbs and self.answered_s > self.thwarted_s / 2:
            return
        severity, advice = _severity(view, flies), CLIMB_ADVICE if climbs else ADVICE
        key = f"{name} trend" if name in POSITIONS else name
        found = Finding("vehicle", "stuck", severity, said, advice, "propulsion", (name,), self.thwarted_s)
        yield found._replace(measured={key: measured}, expected={key: expected})


def _severity(view: CheckView, flies: bool) -> Severity:
    """A pilot may push on a wall or sit on the bottom on purpose. A vehicle that flies never does."""
    mode = view.context.mode
    if flies or is_automatic(mode):
        return "critical"
    is_cut_off = any(alarm.label in PILOT_LOST for alarm in view.alarms.standing.values())
    return "advisory" if is_piloted(mode) and not is_cut_off else "warning"
