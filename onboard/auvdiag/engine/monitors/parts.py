"""The parts model on the navigation stream: its verdicts become `fault.parts`, evidence and findings."""

from collections.abc import Iterator

from msgspec import field, structs

from auvdiag.channels import PWMS
from auvdiag.engine.alarms.evidence import Evidence
from auvdiag.engine.alarms.policy import make_policy, rule
from auvdiag.engine.context import AT_SURFACE, DISARMED
from auvdiag.engine.findings import Finding, Outcome, Recovery
from auvdiag.engine.monitors import parts_memory as memory
from auvdiag.engine.monitors import parts_wording as wording
from auvdiag.engine.monitors.base import Monitor, MonitorState, Surroundings
from auvdiag.engine.monitors.parts_frame import Frame
from auvdiag.engine.rewiring import Rewiring
from auvdiag.events import NavSample
from auvdiag.messages import Alarm, Diagnosis, PartsDiagnosis, PartStatus, State
from auvdiag.models.card import Card
from auvdiag.models.parts import verdicts
from auvdiag.models.parts.battery import Battery
from auvdiag.models.parts.buoyancy import Balance
from auvdiag.models.parts.depth_step import DepthStep
from auvdiag.models.parts.estimator import BLOCK_S, WARM_UP_S, Block, Estimator, EstimatorState
from auvdiag.models.parts.verdicts import Verdict

# What it costs to miss each. A thruster that is lost, or may burn out, ends the dive.
COSTS = {
    "no_thrust": 1.0,
    "weak_thrust": 0.5,
    "fouled": 1.0,
    "reversed": 1.0,
    "no_power": 1.0,
    "added_weight": 0.7,
    "lost_weight": 0.6,
    "depth_sensor_bias": 0.6,
    "high_resistance": 0.5,
}
LABELS = tuple(COSTS)
# Only the current can show that these have passed.
BY_CURRENT = ("fouled", "no_power")
# The probabilities already sum the evidence, so the bar is their height: 95% for the costliest faults. They
# must then hold for two blocks, or three for the cheaper.
FALSE_ALARM_COST, THRESHOLD = 20.0, 1.0
# Whatever the costs are set to, a part is named only when it is set apart from the others as surely as this.
SET_APART = 0.9
# Evidence is building from this probability on, and a part is seen to work below this one.
SUSPECT, SOUND = 0.3, 0.02
# When the fault is surely on one of two thrusters, and this long has not told which, both are named.
EITHER, EITHER_S = 0.99, 20.0
# A thruster is too idle to judge once it has been asked for less than this share of full thrust for this
# long.
IDLE_LOAD, IDLE_S = 0.03, 15.0
# Of a peak of current, this share is remembered a block later.
PEAK_FADES = 0.95
# It speaks now if the next sample would come later than this after it last did.
PUBLISH_EVERY_S = 0.48
# An alarm from an earlier dive is relabelled only once the thruster's share is known this well.
KNOWN_SD = 0.1


class PartsState(MonitorState, kw_only=True):
    # So that a snapshot restores the parts too.
    latest: PartsDiagnosis | None = None
    estimator: EstimatorState = field(default_factory=EstimatorState)
    evidence: dict[str, Evidence] = field(default_factory=dict)
    # On the navigation timeline: when each thruster was last in use, and other such moments.
    used_s: dict[str, float] = field(default_factory=dict)
    published_s: float = -1e9
    judged_s: float | None = None
    # Whether the vehicle has rested at the surface since then.
    surfaced: bool = False
    frame: Frame = field(default_factory=Frame)
    heard_s: float = 0.0
    started_s: float | None = None
    either_s: float = 0.0
    # The parts whose fault this run has seen. A level or an offset can only be seen to return for those.
    seen: list[str] = field(default_factory=list)
    suspicious: bool = False
    # The greatest current that each thruster should lately have drawn.
    peak_amps: list[float] = field(default_factory=list)


class PartsMonitor(Monitor):
    state: PartsState

    def __init__(
        self, source: str, card: Card, state: PartsState, around: Surroundings, rewiring: Rewiring
    ) -> None:
        super().__init__(source, card, state, around)
        assert card.parts
        self._parts, self.warm_up_s, alarms = card.parts, WARM_UP_S, around.settings.alarms
        self._estimator = Estimator(card.parts, state.estimator)
        self._rewiring = rewiring
        # Outputs that it learnt, or was told to leave out.
        ignored = (name for name, why in card.origin.get("left_out", {}).items() if why == "ignored")
        self._known = {*card.channels, *card.parts.thrusters, *ignored}
        named = {each.channel: each.name for each in around.settings.thruster}
        self._thrusters = {
            named.get(name) or f"thruster{PWMS.index(name) + 1}": name for name in card.parts.thrusters
        }
        self._names = [*self._thrusters, *wording.other_parts(card.parts)]
        rules = [rule(label, cost, THRESHOLD, alarms) for label, cost in COSTS.items()]
        normal = rule("normal", 0.0, THRESHOLD, alarms)
        self._policy = make_policy([*rules, normal], len(rules), FALSE_ALARM_COST, alarms)
        for alarm in around.alarms.state.of(source):
            if alarm.part in self._thrusters and alarm.part not in state.seen:
                self._estimator.tracker.reopen(self._names.index(alarm.part), unknown=True)

    @property
    def suspicious(self) -> bool:
        return self.state.suspicious

    def listen(self, sample: NavSample, time_s: float, readings: dict[str, float], restarted: bool) -> None:
        state, context = self.state, self.around.context
        if context.failed or context.doubted:
            readings = {
                name: value
                for name, value in readings.items()
                if name not in context.failed and name not in context.doubted
            }
        if restarted or state.started_s is None:
            self._estimator.restart()
            state.started_s = time_s
        resting = DISARMED if context.armed is False else AT_SURFACE if context.submerged is False else None
        next_s, state.heard_s = 2 * time_s - state.heard_s, time_s
        self.attend(sample.at, time_s, sample.t, sample.seq)
        state.surfaced = state.surfaced or bool(resting and not context.deep)
        resting = self._misfit(readings) or resting
        blocks = self._estimator.add(time_s, readings, resting is None)
        for block in blocks:
            if block and not self._recall():
                self._judge(block)
        if resting:
            state.started_s = time_s
        if time_s == state.published_s or abs(next_s - state.published_s) < PUBLISH_EVERY_S:
            return
        if state.estimator.judging and state.judged and state.latest and not resting:
            self._say(structs.replace(state.latest, alarms=[]), weighed=False)
        elif resting:
            self.abstain("unknown", resting)
        elif time_s < state.started_s + self.warm_up_s:
            self.abstain("starting", "gathering the first seconds of the dive")
        else:
            self.abstain("unknown", wording.lack(self._estimator.missing()))

    def abstain(self, state: State, reason: str, filled: float = 0.0) -> None:
        self.state.suspicious, self.state.published_s = False, self.time_s
        parts = {name: PartStatus("unknown") for name in self._names}
        self.say(PartsDiagnosis(state=state, reason=reason, model=self.card.name, parts=parts), judged=False)

    def reset(self, alarm: Alarm) -> None:
        """The operator says that the part has been mended."""
        if alarm.source != self.source or alarm.part is None:
            return
        state = self.state.estimator
        self.state.evidence.pop(alarm.part, None)
        if alarm.part == "buoyancy":
            state.balance = Balance()
        elif alarm.part == "depth":
            state.depth = DepthStep()
        elif alarm.part == "battery":
            state.battery = Battery()
        else:
            for index, name in enumerate((*self._parts.thrusters, None)):
                if name in alarm.channels or (name is None and alarm.label == "no_power"):
                    self._estimator.tracker.reopen(index, unknown=False)

    def _say(self, diagnosis: Diagnosis, weighed: bool) -> None:
        self.state.published_s = self.time_s
        self.say(diagnosis, weighed=weighed)

    def _misfit(self, readings: dict[str, float]) -> str | None:
        """Why the model is not this vehicle's."""
        pwms, thrusters = self.around.context.pwms, self._parts.thrusters
        if self._known.issuperset(pwms):
            return None
        moved = self._rewiring.moved_to()
        others = [name for name in pwms if name not in self._known and name not in moved]
        found = self.state.frame.strangers(readings, thrusters, others, self._rewiring.heard.motors)
        return wording.misfit(len(thrusters), found) if found else None

    def _recall(self) -> bool:
        """At the first block, takes up what an earlier run knew of this dive. That block is then spent."""
        state, stored = self.state, self.around.alarms.state
        if state.judged_s is not None:
            return False
        state.judged_s, dive = self.time_s, stored.dive
        if not dive or state.surfaced or not memory.is_same_dive(dive, state.sha256, self.at, self.t or 0.0):
            stored.dive = None
            return False
        memory.recall(dive, self._estimator)
        state.seen += dive.parts
        return True

    def _judge(self, block: Block) -> None:
        state, alarms = self.state, self.around.alarms
        standing = {alarm.part: alarm for alarm in alarms.state.of(self.source)} if alarms.standing else {}
        if (
            memory.is_new_dive(self.time_s - (state.judged_s or 0.0), state.surfaced)
            and "buoyancy" not in standing
        ):
            state.estimator.balance = Balance()
        state.judged_s, state.surfaced = self.time_s, False
        if block.amps is not None:
            peaks = state.peak_amps or [0.0] * len(block.amps)
            state.peak_amps = [
                max(now, PEAK_FADES * peak) for now, peak in zip(block.amps.tolist(), peaks, strict=True)
            ]
        found = self._verdicts(block)
        statuses = {name: _status(found.get(name)) for name in self._names}
        faults = dict.fromkeys(LABELS, 0.0)
        outcomes: list[Outcome] = []
        either = self._either(found)
        if either:
            found["propulsion"] = either[0]
        for name, verdict in found.items():
            chance = verdict.chance
            if chance > verdicts.NEGLIGIBLE:
                for label, probability in verdict.probabilities.items():
                    faults[label] = max(faults[label], probability)
            if chance > SET_APART or name in state.evidence or name in standing:
                pair = either[1] if either and name == "propulsion" else ()
                outcomes += self._weigh(name, verdict, standing.get(name), block, pair)
        if outcomes:
            alarms.apply(outcomes)
        alarmed = [name for name in state.seen if any(it.part == name for it in alarms.state.of(self.source))]
        alarms.state.dive = memory.note(
            alarms.state.dive, self._estimator, self._thrusters, alarmed, state.sha256, self.at, self.t or 0.0
        )
        chances = [each.chance for each in found.values()]
        total = sum(faults.values())
        worst = min(max(chances, default=0.0), total, 1.0)
        state.suspicious = sum(chances) > SUSPECT
        probabilities = {"normal": 1 - worst} | {
            label: p * worst / total if total else 0.0 for label, p in faults.items()
        }
        label = max(faults, key=faults.__getitem__) if worst > SET_APART else "normal"
        current = block.current
        diagnosis = PartsDiagnosis(
            state="ok" if label == "normal" else "fault",
            label=label,
            probabilities=probabilities,
            risk=sum(probabilities[each.label] * each.cost for each in self._policy.rules),
            reason=", ".join(name for name, each in statuses.items() if each.state == "fault") or None,
            model=self.card.name,
            parts=statuses,
            measured=current and {"current": current[0]},
            expected=current and {"current": current[1]},
        )
        self._say(diagnosis, weighed=True)

    def _verdicts(self, block: Block) -> dict[str, Verdict]:
        """Of the parts that can be judged now."""
        state, parts, inner = self.state, self._parts, self.state.estimator
        has_current = block.current is not None
        thrusters, power = verdicts.thrusters(block.belief, has_current)
        found: dict[str, Verdict | None] = {}
        unpowered = power.chance
        for name, verdict, load in zip(self._thrusters, thrusters, block.load.tolist(), strict=True):
            if load > IDLE_LOAD:
                state.used_s[name] = self.time_s
            in_use = name in state.used_s and self.time_s < state.used_s[name] + IDLE_S
            # Without power, nothing shows whether a thruster is sound.
            if (in_use and unpowered < SET_APART) or verdict.chance > SUSPECT:
                found[name] = verdict
        found["propulsion"] = power if found or unpowered > SUSPECT else None
        if parts.buoyancy:
            found["buoyancy"] = verdicts.buoyancy(inner.balance, parts.buoyancy.limit)
        if parts.battery_ohms and has_current:
            found["battery"] = verdicts.battery(inner.battery, parts.battery_ohms)
        found["depth"] = verdicts.depth(inner.depth)
        return {name: verdict for name, verdict in found.items() if verdict}

    def _either(self, found: dict[str, Verdict]) -> tuple[Verdict, tuple[str, ...]] | None:
        """Two thrusters of which one has surely failed, once waiting has not told which."""
        chances = {name: found[name].chance for name in self._thrusters if name in found}
        pair = sorted((name for name in chances if chances[name] < SET_APART), key=chances.__getitem__)[-2:]
        if sum(chances[name] for name in pair) < EITHER:
            self.state.either_s = 0.0
            return None
        self.state.either_s += BLOCK_S
        if self.state.either_s < EITHER_S:
            return None
        first, second = (found[name].probabilities for name in pair)
        total = max(sum(chances[name] for name in pair), 1.0)
        together = Verdict({label: (first[label] + second[label]) / total for label in first})
        return together, tuple(sorted(pair))

    def _weigh(
        self, name: str, verdict: Verdict, alarm: Alarm | None, block: Block, pair: tuple[str, ...]
    ) -> Iterator[Outcome]:
        state = self.state
        if alarm and alarm.label in BY_CURRENT and block.current is None:
            return
        chance = verdict.chance
        chances = [verdict.probabilities.get(label, 0.0) * (chance > SET_APART) for label in LABELS]
        evidence = state.evidence.setdefault(name, Evidence())
        called = evidence.weigh(
            self._policy, [*chances, max(1 - sum(chances), 0.0)], BLOCK_S, self.time_s, alarm
        )
        if chance > SOUND:
            evidence.healthy_s = 0.0
        if alarm and evidence.healthy and (name in state.seen or name not in ("buoyancy", "depth")):
            # An alarm on two thrusters gives way to the alarm on one.
            narrowed = name == "propulsion" and any(part in state.evidence for part in self._thrusters)
            yield Recovery(alarm, latched=alarm.label == "no_power" or not narrowed)
        if not (evidence.total or alarm):
            del state.evidence[name]
        if called is None:
            return
        if name not in state.seen:
            if alarm and name in self._thrusters and (verdict.uncertainty or 0.0) > KNOWN_SD:
                return
            state.seen.append(name)
        if pair:
            said = wording.either(pair, tuple(self._thrusters[each] for each in pair))
        elif name in self._thrusters:
            said = wording.thruster(
                verdict,
                self._thrusters[name],
                state.peak_amps[self._names.index(name)] if state.peak_amps else 0.0,
            )
        else:
            said = wording.other(name, verdict, block, self._parts, state.estimator)
        yield Finding(
            self.source,
            called.label,
            called.severity,
            said.evidence,
            called.advice,
            name,
            said.channels,
            ago_s=max(self.time_s - evidence.since_s + BLOCK_S, verdict.age_s),
            risk=sum(p * cost for p, cost in zip(chances, self._policy.costs, strict=False)),
            measured=said.measured,
            expected=said.expected,
            exclusive=True,
        )


def _status(verdict: Verdict | None) -> PartStatus:
    if verdict is None:
        return PartStatus("unknown")
    faults = verdict.probabilities
    chance = verdict.chance
    state: State = "fault" if chance > SET_APART else "unknown" if chance > SUSPECT else "ok"
    label = max(faults, key=faults.__getitem__) if state == "fault" else "normal" if state == "ok" else None
    return PartStatus(state, label, verdict.estimate, verdict.uncertainty, verdict.current_share)
