"""Presents thrust commands in the wiring that the models were learnt under, whatever it is today."""

from collections.abc import Collection

from msgspec import Struct, structs

from auvdiag.channels import PWMS
from auvdiag.events import AutopilotReport, NavSample
from auvdiag.vehicle.parameters import Wiring

# Where no profile says otherwise, an autopilot mirrors a command about this.
CENTRE_US = 1500.0
# The motors' directions are neighbours in a list of parameters, and so come closer together than this.
APART_S = 2.0


class Rewiring(Struct):
    # What the autopilot has said.
    heard: Wiring = Wiring()
    # The outputs whose reversal was announced; one that may yet prove to start a list; and when an output's
    # direction was last heard for the first time.
    announced: list[str] = []
    lone: str | None = None
    added_at: float = -1e9
    # By learnt output, where that differs today: the output that stands for it, if any, and its sign.
    routes: dict[str, tuple[str | None, int]] = {}

    def hear(self, report: AutopilotReport) -> bool:
        """Returns whether it is news.

        An autopilot tells its parameters all together when it is asked, and one alone when that is set. So
        a lone reversal is a change from the default.
        """
        before, lone, is_apart = self.heard, self.lone, report.at - self.added_at >= APART_S
        self.heard = Wiring(
            before.motors if report.motors is None else report.motors,
            before.directions if report.directions is None else report.directions,
        )
        added = [name for name in self.heard.directions if name not in before.directions]
        if lone and is_apart:
            self.announced, self.lone = [*self.announced, lone], None
        if added:
            is_lone = is_apart and len(added) == 1 and not self.heard.motors
            self.lone = added[0] if is_lone and self.heard.directions[added[0]] < 0 else None
            self.added_at = report.at
        return self.heard != before or self.lone != lone

    def former(self) -> Wiring:
        """What has been heard, less the changes that were announced."""
        defaults = {name: 1 for name in (*self.announced, self.lone) if name}
        return Wiring(self.heard.motors, self.heard.directions | defaults)

    def route(self, learnt: Wiring) -> None:
        today, self.routes = self.heard, {}
        outputs = {motor: name for name, motor in today.motors.items()}
        for name in {*learnt.motors, *learnt.directions}:
            source: str | None = name
            motor = learnt.motors.get(name)
            if motor is not None and today.motors.get(name) != motor:
                source = outputs.get(motor, None if name in today.motors else name)
            is_mirrored = learnt.directions.get(name, 0) * today.directions.get(source or "", 0) < 0
            if source != name or is_mirrored:
                self.routes[name] = (source, -1 if is_mirrored else 1)

    def present(self, sample: NavSample) -> NavSample:
        """An output that a motor has moved to keeps its own name too, for the settings that use it."""
        values, centre = sample.values.copy(), sample.pwm_stopped or CENTRE_US
        for name, (source, sign) in self.routes.items():
            pwm = sample.values.get(source or "")
            if pwm is None:
                values.pop(name, None)
            else:
                values[name] = pwm and centre + sign * (pwm - centre)
        return structs.replace(sample, values=values)

    def moved_to(self) -> set[str]:
        return {source for name, (source, _) in self.routes.items() if source and source != name}


def completed(learnt: Wiring, heard: Wiring, outputs: Collection[str]) -> Wiring:
    """What is not known of the learnt wiring is taken to be as it is first heard.

    But a motor on none of the learnt `outputs` is taken to have moved there from that of its own number.
    """
    motors, directions = learnt.motors.copy(), learnt.directions.copy()
    for name, motor in sorted(heard.motors.items(), key=lambda pair: pair[0] not in outputs):
        usual = f"pwm{motor}"
        home = usual if name not in outputs and usual in outputs and usual not in motors else name
        if motor not in motors.values() and home in PWMS:
            motors.setdefault(home, motor)
    homes = {motor: name for name, motor in motors.items()}
    for name, sign in heard.directions.items():
        directions.setdefault(homes.get(heard.motors.get(name, 0), name), sign)
    return Wiring(motors, directions)
