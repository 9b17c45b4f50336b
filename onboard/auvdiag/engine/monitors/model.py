"""A classifier or a baseline on one stream: predictions become diagnoses, evidence and findings."""

from operator import mul

from msgspec import field

from auvdiag.channels import CHANNELS, describe
from auvdiag.engine.alarms.evidence import Evidence
from auvdiag.engine.alarms.policy import Rule, card_policy, rule
from auvdiag.engine.alarms.timers import leaky
from auvdiag.engine.findings import Finding, Outcome, Recovery
from auvdiag.engine.monitors.base import Monitor, MonitorState, Surroundings
from auvdiag.engine.monitors.innocent import explain_away, share_counted
from auvdiag.engine.reasons import Reason
from auvdiag.messages import Alarm, Diagnosis, State, thruster_of
from auvdiag.models.card import UNKNOWN_FAULT
from auvdiag.models.features import View
from auvdiag.models.model import Model, Prediction

# Data that cannot be judged alarms after this long, on a stream that had been diagnosed for as long.
UNFAMILIAR_S = 3.0
UNFAMILIAR_ADVICE = "This model cannot diagnose now; check the vehicle and its sensors."
# A fault unlike any label alarms after this long, unless the model states otherwise.
NOVEL_S = 1.0
# Up to this many channels are named, if they bear this share of the leader's blame.
MAX_BLAMED = 3
BLAMED_SHARE = 1 / 3
# Blame wanders within one anomaly. A new sensor must lead this long to be a new condition.
NEW_LEAD_S = 1.5
# An anomaly waits this long for a part under suspicion to be named.
NAMING_S = 10.0
# After a step in the heading, the estimator settles and the autopilot turns back for up to this long. It
# takes as long to settle after being tossed about at the surface.
SETTLING_S = 15.0
# These parts explain only their own sensor's readings.
SENSOR_OF_PART: dict[str | None, str] = {"battery": "battery", "current_sensor": "battery", "depth": "depth"}


class ModelState(MonitorState, kw_only=True):
    evidence: Evidence = field(default_factory=Evidence)
    diagnosed_s: float = 0.0
    unfamiliar_s: float = 0.0
    novel_s: float = 0.0
    # The sensor most to blame, and for how long it has been.
    lead: str | None = None
    lead_s: float = 0.0
    # Whether the heading is lacking for a step in it, and when the attitude will have settled after that.
    stepped: bool = False
    settled_s: float = 0.0
    # Until when the window holds motion that another alarm explained.
    explained_s: float = 0.0


class ModelMonitor(Monitor):
    state: ModelState

    def __init__(self, source: str, model: Model, state: ModelState, around: Surroundings) -> None:
        super().__init__(source, model.card, state, around)
        self.model, alarms = model, around.settings.alarms
        self._policy = card_policy(model.card, alarms)
        self._novel = rule(UNKNOWN_FAULT, 1.0, model.card.thresholds.get(UNKNOWN_FAULT, NOVEL_S), alarms)
        self._thruster = thruster_of(source) or None
        self._data_source = f"data.{source}"

    def judge(self, view: View, filled: float, seconds: float) -> None:
        """`seconds` is how much new, real data the view holds."""
        card, policy = self.card, self._policy
        self._note_heading_step(view)
        view, prediction = explain_away(view, self.model, self.around.context)
        if prediction.nearest:
            self._apply(self._weigh_novelty(prediction, seconds))
            novel = Diagnosis(state="unknown", filled=filled, model=card.name)
            novel.reason, novel.reason_code = prediction.out_of_distribution, UNKNOWN_FAULT
            self.say(novel, weighed=seconds > 0)
            return
        if prediction.out_of_distribution:
            self.cannot_judge(Reason("unfamiliar_data", prediction.out_of_distribution), filled, seconds)
            return
        probabilities = prediction.probabilities
        risk = sum(map(mul, probabilities, policy.costs))
        best = probabilities.index(max(probabilities))
        blamed = self._blamed(prediction) if best != policy.normal else ()
        if seconds:
            is_odd_motion = prediction.explanation and blamed and not prediction.inconsistent
            share = share_counted(blamed[0], self.around.context) if is_odd_motion else 1.0
            self._apply(self._weigh(prediction, risk, filled, share * seconds))
        remarks = (("mostly", blamed), ("without", view.lacking))
        diagnosis = Diagnosis(
            state="ok" if best == policy.normal else "fault",
            label=card.labels[best],
            probabilities=dict(zip(card.labels, probabilities, strict=True)),
            risk=risk,
            filled=filled,
            reason="; ".join(f"{word} {', '.join(names)}" for word, names in remarks if names) or None,
            model=card.name,
        )
        self.say(diagnosis, weighed=seconds > 0)

    def cannot_judge(self, reason: Reason, filled: float, seconds: float) -> None:
        """Data that turns unfamiliar is an alarm soon. What always was is left to the watch."""
        state, context = self.state, self.around.context
        if state.diagnosed_s >= UNFAMILIAR_S or state.unfamiliar_s:
            # Surfacing changes every reading, and a thruster's vibration less so.
            counted = seconds if self._thruster or context.submerged is not False else 0.0
            state.unfamiliar_s, state.diagnosed_s = state.unfamiliar_s + counted, 0.0
            if counted and state.unfamiliar_s >= UNFAMILIAR_S:
                found = Finding(
                    self._data_source, "unfamiliar_data", "warning", reason.text, UNFAMILIAR_ADVICE
                )
                self._apply([found._replace(part=self._thruster, ago_s=state.unfamiliar_s)])
        self.abstain("unknown", reason, filled)

    def abstain(self, state: State, reason: Reason, filled: float = 0.0) -> None:
        self.state.evidence.healthy_s = 0.0
        if self.around.context.submerged is False:
            self.state.settled_s = self.time_s + SETTLING_S
        super().abstain(state, reason, filled)

    def forget(self) -> None:
        state = self.state
        state.evidence.forget()
        state.diagnosed_s = state.unfamiliar_s = state.novel_s = 0.0

    def _apply(self, outcomes: list[Outcome]) -> None:
        if outcomes:
            self.around.alarms.apply(outcomes)

    def _weigh(self, prediction: Prediction, risk: float, filled: float, seconds: float) -> list[Outcome]:
        state, alarms = self.state, self.around.alarms
        outcomes: list[Outcome] = []
        standing = alarms.state.of(self.source) if alarms.standing else []
        state.diagnosed_s += seconds
        state.novel_s = leaky(state.novel_s, -seconds, 2 * self._novel.threshold)
        if state.unfamiliar_s:
            state.unfamiliar_s = leaky(state.unfamiliar_s, -seconds, UNFAMILIAR_S)
        elif alarms.standing and state.diagnosed_s >= UNFAMILIAR_S:
            outcomes += map(Recovery, alarms.state.of(self._data_source))

        evidence, alarm = state.evidence, standing[-1] if standing else None
        called = evidence.weigh(self._policy, prediction.probabilities, seconds, self.time_s, alarm)
        if standing and evidence.healthy:
            outcomes += (Recovery(each, latched=True) for each in standing)
        if called is None:
            state.lead = None
            return outcomes
        found = self._finding(
            called, f"diagnosed by the model {self.card.name}", self.time_s - evidence.since_s
        )
        if self.card.role == "classifier":
            said = found.evidence + (f", with {filled:.0%} of its readings filled in" if filled else "")
            return [*outcomes, found._replace(evidence=said, risk=risk)]
        return [*outcomes, *self._anomaly(found._replace(risk=risk), prediction, seconds)]

    def _anomaly(self, found: Finding, prediction: Prediction, seconds: float) -> list[Finding]:
        """Each sensor's anomaly is a condition of its own, unless a named fault explains it."""
        state, alarms, blamed = self.state, self.around.alarms, self._blamed(prediction)
        said = prediction.explanation or f"unlike the healthy recordings, mostly in {', '.join(blamed)}"
        found = found._replace(
            evidence=said, channels=blamed, measured=prediction.measured, expected=prediction.expected
        )
        if self._thruster or not blamed:
            return [found]
        lead = describe(blamed[0]).sensor
        state.lead_s = state.lead_s + seconds if lead == state.lead else 0.0
        state.lead, standing = lead, alarms.state.of(self.source)
        explaining = [alarm for alarm in alarms.standing.values() if _explains(alarm, blamed[0])]
        if any(alarm.label == "stuck" for alarm in explaining):
            state.explained_s = self.time_s + self.card.window / self.card.rate_hz
        explained = explaining or self.time_s < state.explained_s
        pending = state.lead_s < NAMING_S and blamed[0] in CHANNELS and self.around.is_suspicious()
        # No failed part makes two sensors contradict each other.
        if (explained or pending) and not prediction.inconsistent:
            return []
        if (prediction.inconsistent or blamed[0] == "yaw_rate") and self.time_s < state.settled_s:
            return []
        if not standing:
            return [found._replace(exclusive=False)]
        known = any(alarm.channels and describe(alarm.channels[0]).sensor == lead for alarm in standing)
        if known or state.lead_s < NEW_LEAD_S:
            return []
        return [found._replace(exclusive=False, part=lead, ago_s=state.lead_s)]

    def _note_heading_step(self, view: View) -> None:
        standing = self.around.alarms.standing.values()
        stepped = "yaw" in view.lacking and any(alarm.label == "heading_step" for alarm in standing)
        if stepped and not self.state.stepped:
            self.state.settled_s = self.time_s + SETTLING_S
        self.state.stepped = stepped

    def _weigh_novelty(self, prediction: Prediction, seconds: float) -> list[Outcome]:
        """Named evidence drains meanwhile, so that the frames in between raise no wrong name."""
        state, novel = self.state, self._novel
        state.novel_s += seconds
        state.evidence.total, state.evidence.healthy_s = max(0.0, state.evidence.total - seconds), 0.0
        if not seconds or state.novel_s < novel.threshold:
            return []
        said = (
            f"a fault unlike any that the model {self.card.name} knows; the nearest is {prediction.nearest}"
        )
        return [self._finding(novel, said, state.novel_s)]

    def _finding(self, called: Rule, said: str, ago_s: float) -> Finding:
        found = Finding(self.source, called.label, called.severity, said, called.advice, self._thruster)
        return found._replace(ago_s=ago_s, exclusive=True)

    def _blamed(self, prediction: Prediction) -> tuple[str, ...]:
        if not prediction.blame:
            return ()
        ranked = sorted(zip(prediction.blame, self.card.channels, strict=True), reverse=True)[:MAX_BLAMED]
        return tuple(name for share, name in ranked if share >= ranked[0][0] * BLAMED_SHARE)


def _explains(alarm: Alarm, channel: str) -> bool:
    """A failed part explains odd motion. A vehicle that is stuck or out of control explains anything."""
    if alarm.source == "parts" or alarm.source.startswith("silent."):
        sensor = SENSOR_OF_PART.get(alarm.part)
        return describe(channel).sensor == sensor if sensor else channel in CHANNELS
    return alarm.source in ("vehicle", "actuator") and alarm.label != "disarmed_at_depth"
