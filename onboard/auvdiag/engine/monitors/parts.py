"""The vehicle's model on the navigation stream: its verdicts become `fault.parts`, evidence and findings."""

from collections.abc import Iterator

from msgspec import field, structs

from auvdiag.engine.alarms.dive import VERSION, Dive
from auvdiag.engine.alarms.evidence import Evidence
from auvdiag.engine.alarms.policy import make_policy, rule
from auvdiag.engine.findings import Finding, Outcome, Recovery
from auvdiag.engine.monitors import parts_memory as memory
from auvdiag.engine.monitors.base import Monitor, MonitorState, Surroundings
from auvdiag.engine.monitors.other_motors import Frame
from auvdiag.engine.reasons import AT_SURFACE, DISARMED, Reason
from auvdiag.engine.rewiring import Rewiring
from auvdiag.events import NavSample
from auvdiag.messages import Alarm, Diagnosis, PartsDiagnosis, PartStatus, State
from auvdiag.models.card import Card
from auvdiag.vehicle.estimator import Estimator, EstimatorState
from auvdiag.vehicle.hull import AFLOAT
from auvdiag.vehicle.parts import LABELS
from auvdiag.vehicle.parts.part import BLOCK_S, SET_APART, SUSPECT, Block, Verdict

WARM_UP_S = 5.0
# The probabilities already sum the evidence, so the bar is their height: 95% for the costliest faults. They
# must then hold for two blocks, or three for the cheaper.
FALSE_ALARM_COST, THRESHOLD = 20.0, 1.0
# A part is seen to work below this probability of a fault.
SOUND = 0.02
# It speaks now if the next sample would come later than this after it last did.
PUBLISH_EVERY_S = 0.48


class PartsState(MonitorState, kw_only=True):
    # So that a snapshot restores the parts too.
    latest: PartsDiagnosis | None = None
    estimator: EstimatorState = field(default_factory=EstimatorState)
    evidence: dict[str, Evidence] = field(default_factory=dict)
    frame: Frame = field(default_factory=Frame)
    # On the navigation timeline.
    published_s: float = -1e9
    heard_s: float = 0.0
    started_s: float | None = None
    judged_s: float | None = None
    # Whether the vehicle has rested at the surface since then.
    surfaced: bool = False
    # The parts whose fault this run has seen. A level or an offset can only be seen to return for those.
    seen: list[str] = field(default_factory=list)
    suspicious: bool = False


class PartsMonitor(Monitor):
    state: PartsState

    def __init__(
        self, source: str, card: Card, state: PartsState, around: Surroundings, rewiring: Rewiring
    ) -> None:
        super().__init__(source, card, state, around)
        assert card.parts
        self._commands, self._rewiring, self.warm_up_s = card.parts.commands, rewiring, WARM_UP_S
        named, alarms = {each.channel: each.name for each in around.settings.thruster}, around.settings.alarms
        self._estimator = Estimator(card.parts, state.estimator, named)
        self._setting = self._estimator.setting
        self._kinds = {name: part for part in state.estimator.parts for name in part.names(self._setting)}
        # Outputs that it learnt, or was told to leave out.
        ignored = (name for name, why in card.origin.get("left_out", {}).items() if why == "ignored")
        self._known = {*card.channels, *self._commands, *ignored}
        rules = [rule(label.name, label.cost, THRESHOLD, alarms) for label in LABELS.values()]
        normal = rule("normal", 0.0, THRESHOLD, alarms)
        self._policy = make_policy([*rules, normal], len(rules), FALSE_ALARM_COST, alarms)
        for alarm in around.alarms.state.of(source) if state.judged_s is None else ():
            if alarm.part in self._kinds:
                self._kinds[alarm.part].resume(alarm, self._setting)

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
        under_way = (
            1.0
            if resting is None
            else AFLOAT
            if resting is AT_SURFACE and context.thrusting is not None
            else 0.0
        )
        for block in self._estimator.add(time_s, readings, under_way):
            (self._judge_afloat if block.surfaced else self._judge)(block)
        if resting:
            state.started_s = time_s
        if time_s == state.published_s or abs(next_s - state.published_s) < PUBLISH_EVERY_S:
            return
        if state.estimator.judging and state.judged and state.latest and not resting:
            self._say(structs.replace(state.latest, alarms=[]), weighed=False)
        elif resting:
            self.abstain("unknown", resting)
        elif time_s < state.started_s + self.warm_up_s:
            self.abstain("starting", Reason("warming_up", "gathering the first seconds of the dive"))
        else:
            missing = ", ".join(self._estimator.missing()) or "its channels"
            self.abstain(
                "unknown", Reason("missing_channel", f"the parts model has no recent readings of {missing}")
            )

    def abstain(self, state: State, reason: Reason, filled: float = 0.0) -> None:
        self.state.suspicious, self.state.published_s = False, self.time_s
        self.around.context.held = None
        parts = {name: PartStatus("unknown") for name in self._kinds}
        self.excuse(PartsDiagnosis(state=state, model=self.card.name, parts=parts), reason)

    def reset(self, alarm: Alarm) -> None:
        """The operator says that the part has been mended."""
        if alarm.source == self.source and alarm.part in self._kinds:
            self.state.evidence.pop(alarm.part, None)
            self._kinds[alarm.part].reset(alarm, self._setting)

    def _say(self, diagnosis: Diagnosis, weighed: bool) -> None:
        self.state.published_s = self.time_s
        self.say(diagnosis, weighed=weighed)

    def _misfit(self, readings: dict[str, float]) -> Reason | None:
        """Why the model is not this vehicle's."""
        pwms = self.around.context.pwms
        if self._known.issuperset(pwms):
            return None
        moved = self._rewiring.moved_to()
        others = [name for name in pwms if name not in self._known and name not in moved]
        found = self.state.frame.strangers(readings, self._commands, others, self._rewiring.heard.motors)
        said = f"the model knows {len(self._commands)} thrusters, and this vehicle has more, on "
        return Reason("wrong_vehicle", f"{said}{', '.join(found)}: learn a new baseline") if found else None

    def _judge(self, block: Block) -> None:
        state, alarms = self.state, self.around.alarms
        standing = {alarm.part: alarm for alarm in alarms.state.of(self.source)} if alarms.standing else {}
        self._follow_dive(standing)
        found: dict[str, Verdict] = {}
        for part in state.estimator.parts:
            found |= part.update(block, self._setting)
        outcomes = [
            outcome
            for name, verdict in found.items()
            if verdict.chance > SET_APART or name in state.evidence or name in standing
            for outcome in self._weigh(name, verdict, standing.get(name), block)
        ]
        if outcomes:
            alarms.apply(outcomes)
        self._note_dive()
        self.around.context.held = self._setting.tracker.is_held
        state.suspicious = sum(each.chance for each in found.values()) > SUSPECT
        self._say(self._diagnosis(found, block.current), weighed=True)

    def _judge_afloat(self, block: Block) -> None:
        """A thruster can be seen to fail there, but nothing can be seen to work."""
        standing = {alarm.part: alarm for alarm in self.around.alarms.state.of(self.source)}
        for name, verdict in self.state.estimator.parts.thrusters.update(block, self._setting).items():
            if verdict.chance > SET_APART:
                self.around.alarms.apply(self._weigh(name, verdict, standing.get(name), block))

    def _follow_dive(self, standing: dict[str | None, Alarm]) -> None:
        """At the first block, takes up what an earlier run knew of this dive. Later, sees a new one begin."""
        state, dive = self.state, self.around.alarms.state.dive
        if state.judged_s is None:
            if (
                dive
                and not state.surfaced
                and memory.is_same_dive(dive, state.sha256, self.at, self.t or 0.0)
            ):
                state.seen += dive.parts
                for name, figures in dive.figures.items():
                    self._kinds[name].recall(figures)
        elif memory.is_new_dive(self.time_s - state.judged_s, state.surfaced):
            for name in self._kinds.keys() - standing.keys():
                self._kinds[name].begin_dive()
        state.judged_s, state.surfaced = self.time_s, False

    def _note_dive(self) -> None:
        state, stored = self.state, self.around.alarms.state
        alarmed = tuple(name for name in state.seen if any(it.part == name for it in stored.of(self.source)))
        figures = {name: noted for name, part in self._kinds.items() if (noted := part.figures())}
        now = Dive(
            version=VERSION, model=state.sha256, at=self.at, t=self.t or 0.0, figures=figures, parts=alarmed
        )
        stored.dive = memory.noted(stored.dive, now)

    def _diagnosis(self, found: dict[str, Verdict], current: tuple[float, float] | None) -> PartsDiagnosis:
        statuses = {name: _status(found.get(name)) for name in self._kinds}
        faults = dict.fromkeys(LABELS, 0.0)
        for verdict in found.values():
            for label, probability in verdict.probabilities.items():
                faults[label] = max(faults[label], probability)
        total = sum(faults.values())
        worst = min(max((each.chance for each in found.values()), default=0.0), total, 1.0)
        probabilities = {"normal": 1 - worst} | {
            label: p * worst / total if total else 0.0 for label, p in faults.items()
        }
        label = max(faults, key=faults.__getitem__) if worst > SET_APART else "normal"
        return PartsDiagnosis(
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

    def _weigh(self, name: str, verdict: Verdict, alarm: Alarm | None, block: Block) -> Iterator[Outcome]:
        state, part, chance = self.state, self._kinds[name], verdict.chance
        chances = [verdict.probabilities.get(label, 0.0) * (chance > SET_APART) for label in LABELS]
        evidence = state.evidence.setdefault(name, Evidence())
        called = evidence.weigh(
            self._policy, [*chances, max(1 - sum(chances), 0.0)], BLOCK_S, self.time_s, alarm
        )
        if chance > SOUND:
            evidence.healthy_s = 0.0
        if alarm and evidence.healthy and (name in state.seen or not part.IS_RELATIVE):
            # An alarm on two suspects gives way to the alarm on one.
            yield Recovery(alarm, latched=state.evidence.keys().isdisjoint(alarm.suspects or ()))
        if not (evidence.total or alarm):
            del state.evidence[name]
        if called is None:
            return
        if name not in state.seen:
            state.seen.append(name)
        given = self.around.settings.alarms.labels.get(called.label)
        if called.severity == "critical" and not (verdict.is_corroborated or (given and given.severity)):
            called = called._replace(severity="warning")
        account = part.describe(name, called.label, verdict, block, self._setting)
        yield Finding(
            self.source,
            called.label,
            called.severity,
            account.evidence,
            called.advice,
            name,
            account.channels,
            ago_s=max(self.time_s - evidence.since_s + BLOCK_S, verdict.age_s),
            risk=sum(p * cost for p, cost in zip(chances, self._policy.costs, strict=False)),
            measured=account.measured,
            expected=account.expected,
            exclusive=True,
            suspects=verdict.suspects or None,
        )


def _status(verdict: Verdict | None) -> PartStatus:
    if verdict is None:
        return PartStatus("unknown")
    faults, chance = verdict.probabilities, verdict.chance
    state: State = "fault" if chance > SET_APART else "unknown" if chance > SUSPECT else "ok"
    label = max(faults, key=faults.__getitem__) if state == "fault" else "normal" if state == "ok" else None
    return PartStatus(state, label, verdict.estimate, verdict.uncertainty, verdict.current_share)
