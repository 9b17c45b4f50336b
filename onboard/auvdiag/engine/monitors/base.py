"""What every monitor does: publish on its own topic, also while it has nothing to judge."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct, structs

from auvdiag.engine.alarms.lifecycle import Alarms
from auvdiag.engine.context import Context
from auvdiag.engine.reasons import Reason
from auvdiag.messages import Alarm, Diagnosis, State
from auvdiag.models.card import Card
from auvdiag.settings import Settings

REPEAT_EVERY_S = 1.0
OF_NO_USE = Reason("no_readings", "the input that arrives is of no use to the model")


class Surroundings(NamedTuple):
    """What the engine shares with its streams and monitors."""

    settings: Settings
    context: Context
    alarms: Alarms
    publish: Callable[[str, Diagnosis], None]
    # Whether evidence is building against some part.
    is_suspicious: Callable[[], bool]


class MonitorState(Struct, kw_only=True):
    sha256: str
    latest: Diagnosis | None = None
    # Why it last abstained.
    reason: Reason | None = None
    published_at: float = 0.0
    input_at: float = 0.0
    # Whether the latest diagnosis is a verdict, and when one last rested on data that counts as evidence.
    judged: bool = False
    weighed_at: float = 0.0


class Monitor:
    def __init__(self, source: str, card: Card, state: MonitorState, around: Surroundings) -> None:
        self.source, self.card, self.state, self.around = source, card, state, around
        self._topic = f"fault.{source}"
        # Seconds of data that it needs before its first verdict.
        self.warm_up_s = (card.min_steps if card.kind == "navigation" else card.window) / card.rate_hz
        # A sound stream never leaves it longer without a diagnosis.
        self.patience_s = (2 + card.hop) / card.rate_hz
        # The input that the next diagnosis answers.
        self.at = self.time_s = 0.0
        self.t: float | None = None
        self.seq: int | None = None

    def attend(self, at: float, time_s: float, t: float, seq: int | None) -> None:
        self.at = self.state.input_at = at
        self.time_s, self.t, self.seq = time_s, t, seq

    def forget(self) -> None:
        """What was seen so far no longer bears on what comes: a new start, a repair, motors off."""

    def reset(self, alarm: Alarm) -> None:
        """An operator says that what this alarm was about has been repaired."""
        if alarm.source.removeprefix("data.") == self.source:
            self.forget()

    def abstain(self, state: State, reason: Reason, filled: float = 0.0) -> None:
        self.excuse(Diagnosis(state=state, filled=filled, model=self.card.name), reason)

    def excuse(self, diagnosis: Diagnosis, reason: Reason) -> None:
        """Says a diagnosis that is no verdict."""
        diagnosis.reason, diagnosis.reason_code, self.state.reason = reason.text, reason.code, reason
        self.say(diagnosis, judged=False)

    def say(self, diagnosis: Diagnosis, judged: bool = True, weighed: bool = True) -> None:
        state, alarms = self.state, self.around.alarms
        diagnosis.t, diagnosis.input_seq = self.t, self.seq
        if alarms.standing or alarms.state.ended:
            diagnosis.alarms = [alarm.id for alarm in alarms.gravest_first() if alarm.source == self.source]
        state.latest, state.published_at, state.judged = diagnosis, self.at, judged
        if judged and weighed:
            state.weighed_at = self.at
        self.around.publish(self._topic, diagnosis)

    def idle(
        self, at: float, t: float | None, stale: Reason | None, patience_s: float, cause: Reason | None
    ) -> None:
        """Speaks up without input: on a change of state, and otherwise once a second."""
        state, latest = self.state, self.state.latest
        due = at - state.published_at >= REPEAT_EVERY_S
        if not (due or stale or latest is None):
            return
        self.at, self.t, self.seq = at, t, None
        if stale:
            state.input_at = at
            if due or latest is None or latest.state != "stale":
                self.abstain("stale", stale)
        elif latest is None:
            self.abstain("starting", Reason("no_input", "waiting for input"))
        elif at - state.input_at > max(patience_s, self.patience_s):
            self.abstain("unknown", cause or OF_NO_USE)
        elif latest.state == "stale":
            self.abstain("starting", Reason("warming_up", "the input has resumed"))
        else:
            self.say(structs.replace(latest, alarms=[]), state.judged, weighed=False)
