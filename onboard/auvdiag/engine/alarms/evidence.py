"""Risk accumulates into an alarm: sooner for a costlier fault, never for one cheaper than alarming."""

from operator import mul

from msgspec import Struct

from auvdiag.engine.alarms.policy import Policy, Rule
from auvdiag.messages import Alarm

# Evidence stops growing at this multiple of the threshold, so that it can drain in bounded time.
CEILING = 1.5
# Memory of the scores that relabel an alarm, and the lead that a new label needs, against chatter.
LABEL_MEMORY_S = 1.0
RELABEL_LEAD = 2.0
# An alarm's condition has ended after this much healthy data.
HEALTHY_S = 2.0
# This probability is healthy even where a false alarm is set to cost nothing.
SURELY_NORMAL = 0.99


class Evidence(Struct):
    # Risk beyond the cost of a false alarm, summed over seconds of real data.
    total: float = 0.0
    # When it began to grow, on the caller's clock.
    since_s: float = 0.0
    scores: list[float] = []
    healthy_s: float = 0.0

    @property
    def healthy(self) -> bool:
        return self.healthy_s >= HEALTHY_S

    def forget(self) -> None:
        self.total, self.scores = 0.0, []

    def weigh(
        self, policy: Policy, probabilities: list[float], seconds: float, now_s: float, alarm: Alarm | None
    ) -> Rule | None:
        """Adds `seconds` of data. Returns the rule that now calls for an alarm, given the standing one."""
        scores, normal = list(map(mul, probabilities, policy.costs)), probabilities[policy.normal]
        excess = sum(scores) - policy.false_alarm_cost * normal
        self.healthy_s = self.healthy_s + seconds if excess <= 0 or normal > SURELY_NORMAL else 0.0
        if not self.total:
            self.since_s = now_s
        self.total += excess * seconds
        if self.total <= 0 or (alarm and self.healthy):
            self.forget()
            return None
        if self.scores and alarm:
            pull = min(1.0, seconds / LABEL_MEMORY_S)
            scores = [old + (new - old) * pull for old, new in zip(self.scores, scores, strict=True)]
        self.scores, best = scores, max(scores)
        rule = policy.rules[scores.index(best)]
        self.total = min(self.total, CEILING * rule.threshold)
        if self.total < rule.threshold or excess <= 0:
            return None
        for rival, score in zip(policy.rules, scores, strict=True):
            if alarm and rival.label == alarm.label != rule.label and best <= RELABEL_LEAD * score:
                return None
        return rule
