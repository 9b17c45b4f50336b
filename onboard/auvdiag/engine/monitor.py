"""One model's view of one stream: predictions become diagnoses, and risk accumulates into an alarm."""

from collections.abc import Callable
from operator import mul

from msgspec import Struct, field, structs

from auvdiag import settings
from auvdiag.engine.alarms.lifecycle import Alarms, Finding
from auvdiag.engine.alarms.policy import rules
from auvdiag.engine.streams.navigation.window import WindowState
from auvdiag.engine.streams.vibration.frames import FramerState
from auvdiag.messages import Diagnosis, State
from auvdiag.models.model import Model, Prediction

# Evidence stops growing at this multiple of the threshold, so that it can drain in bounded time.
CEILING = 1.5
# Memory of the scores that relabel an alarm, and the lead that a new label needs.
LABEL_MEMORY_S = 1.0
RELABEL_LEAD = 2.0
# An acknowledged alarm clears after this much healthy data.
HEALTHY_S = 2.0
# Strange data alarms after this long, on a stream that had been diagnosed for as long.
STRANGE_S = 3.0


class MonitorState(Struct):
    sha256: str
    window: WindowState = field(default_factory=WindowState)
    framer: FramerState = field(default_factory=FramerState)
    latest: Diagnosis | None = None
    published_at: float = 0.0
    input_at: float = 0.0
    # Risk beyond the cost of a false alarm, summed over seconds of real data.
    evidence: float = 0.0
    since_t: float | None = None
    scores: list[float] = []
    healthy_s: float = 0.0
    diagnosed_s: float = 0.0
    strange_s: float = 0.0


class Monitor:
    def __init__(
        self,
        source: str,
        model: Model,
        policy: settings.Alarms,
        state: MonitorState,
        alarms: Alarms,
        publish: Callable[[str, Diagnosis], None],
    ) -> None:
        self.source, self.model, self.state = source, model, state
        self._alarms, self._publish, self._topic = alarms, publish, f"fault.{source}"
        self._strange_source = f"data.{source}"
        card = model.card
        self._rules = rules(card, policy)
        self._costs = [rule.cost for rule in self._rules]
        self._normal = card.normal
        self._false_alarm_cost = (
            card.false_alarm_cost if policy.false_alarm_cost is None else policy.false_alarm_cost
        )
        # The input that the next diagnosis answers.
        self.at = 0.0
        self.t: float | None = None
        self.seq: int | None = None

    def attend(self, at: float, t: float, seq: int | None) -> None:
        self.at = self.state.input_at = at
        self.t, self.seq = t, seq

    def judge(self, prediction: Prediction, filled: float, seconds: float) -> None:
        """`seconds` is how much new, real data the prediction rests on."""
        probabilities, card = prediction.probabilities, self.model.card
        risk = sum(map(mul, probabilities, self._costs))
        best = probabilities.index(max(probabilities))
        reason = None
        if prediction.blame and probabilities[self._normal] < 0.9:
            ranked = sorted(zip(prediction.blame, card.channels, strict=True), reverse=True)
            reason = "mostly " + ", ".join(name for share, name in ranked[:3] if share >= ranked[0][0] / 3)
        if seconds:
            self._weigh(probabilities, risk, seconds, filled, reason)
        self._say(
            Diagnosis(
                state="ok" if best == self._normal else "fault",
                label=card.labels[best],
                probabilities=dict(zip(card.labels, probabilities, strict=True)),
                risk=risk,
                filled=filled,
                reason=None if best == self._normal else reason,
                input_seq=self.seq,
                model=card.name,
            )
        )

    def abstain(self, state: State, reason: str, filled: float = 0.0) -> None:
        self.state.healthy_s = 0.0
        name = self.model.card.name
        self._say(Diagnosis(state=state, reason=reason, filled=filled, input_seq=self.seq, model=name))

    def puzzle(self, reason: str, filled: float, seconds: float) -> None:
        """The data is unlike what the model knows. If it was known before, that is an alarm."""
        state = self.state
        if state.diagnosed_s >= STRANGE_S or state.strange_s:
            state.strange_s += seconds
            state.diagnosed_s = 0.0
            if seconds and state.strange_s >= STRANGE_S:
                advice = "This model cannot diagnose now; check the vehicle and its sensors."
                since_t = None if self.t is None else self.t - state.strange_s
                finding = Finding("unfamiliar_data", "warning", reason, advice, since_t)
                self._alarms.report(self._strange_source, finding)
        self.abstain("unknown", reason, filled)

    def forget(self) -> None:
        """What was seen so far no longer bears on what comes: a new start, a repair, motors off."""
        state = self.state
        state.evidence, state.since_t, state.scores = 0.0, None, []
        state.diagnosed_s = state.strange_s = 0.0

    def idle(self, at: float, t: float | None, stale: str | None, stale_after_s: float) -> None:
        """Speaks up without input: on a change of state, and otherwise once a second."""
        state, latest = self.state, self.state.latest
        self.at, self.t, self.seq = at, t, None
        due = at - state.published_at >= 1
        if stale:
            state.input_at = at
            if due or latest is None or latest.state != "stale":
                self.abstain("stale", stale)
        elif latest is None:
            self.abstain("starting", "waiting for input")
        elif due and at - state.input_at > stale_after_s:
            self.abstain("unknown", "the input that arrives is of no use to the model")
        elif due and latest.state == "stale":
            self.abstain("starting", "the input has resumed")
        elif due:
            self._say(structs.replace(latest, input_seq=None))

    def _weigh(
        self, probabilities: list[float], risk: float, seconds: float, filled: float, blame: str | None
    ) -> None:
        state, alarms = self.state, self._alarms
        state.diagnosed_s += seconds
        if state.strange_s:
            state.strange_s = max(0.0, min(state.strange_s, STRANGE_S) - seconds)
        elif alarms.standing and state.diagnosed_s >= STRANGE_S:
            alarms.clear(self._strange_source)

        excess = risk - self._false_alarm_cost * probabilities[self._normal]
        healthy = excess <= 0 or probabilities[self._normal] > 0.99
        state.healthy_s = state.healthy_s + seconds if healthy else 0.0
        alarm = alarms.standing.get(self.source)
        if alarm and alarm.acknowledged and state.healthy_s >= HEALTHY_S:
            alarms.clear(self.source)
            state.evidence = 0.0
        state.evidence += excess * seconds
        if state.evidence <= 0:
            state.evidence, state.since_t, state.scores = 0.0, None, []
            return

        if state.since_t is None:
            state.since_t = self.t
        scores = list(map(mul, probabilities, self._costs))
        if state.scores and self.source in alarms.standing:
            pull = min(1.0, seconds / LABEL_MEMORY_S)
            scores = [old + (new - old) * pull for old, new in zip(state.scores, scores, strict=True)]
        state.scores = scores
        index = scores.index(max(scores))
        rule = self._rules[index]
        state.evidence = min(state.evidence, CEILING * rule.threshold)
        if state.evidence < rule.threshold or excess <= 0 or not self._is_news(index):
            return
        evidence = f"probability {probabilities[index]:.2f}, risk {risk:.2f} from {self.model.card.name}"
        evidence += f", {filled:.0%} filled" if filled else ""
        evidence += f", {blame}" if blame else ""
        finding = Finding(rule.label, rule.severity, evidence, rule.advice, state.since_t, risk)
        alarms.report(self.source, finding)

    def _is_news(self, index: int) -> bool:
        """A standing alarm changes its label only for a clear lead, so that it does not chatter."""
        alarm, labels = self._alarms.standing.get(self.source), self.model.card.labels
        if alarm is None or alarm.label not in labels:
            return True
        current, scores = labels.index(alarm.label), self.state.scores
        if current == index:
            return alarm.severity != self._rules[index].severity
        return scores[index] > RELABEL_LEAD * scores[current]

    def _say(self, diagnosis: Diagnosis) -> None:
        alarm = self._alarms.standing.get(self.source)
        diagnosis.t, diagnosis.alarms = self.t, [alarm.id] if alarm else []
        self.state.latest, self.state.published_at = diagnosis, self.at
        self._publish(self._topic, diagnosis)
