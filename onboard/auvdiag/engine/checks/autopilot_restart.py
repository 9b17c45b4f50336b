"""The autopilot has restarted under water, which disarms it and loses its estimates and its mission."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.engine.checks.view import CheckView
from auvdiag.engine.findings import Finding, Outcome, Recovery

RESTARTED = Finding(
    "autopilot",
    "restarted",
    "warning",
    "it started afresh under water",
    "Check its depth and heading before arming it again, and its power supply after the dive.",
    "autopilot",
)
# It takes the place where it starts for the surface, and the news may come this long after that reading.
NEWS_S = 5.0


class Restart(Struct):
    # For how long readings have shown it out of the water, or None if they never showed it under.
    surfaced_s: float | None = None
    is_news: bool = False

    def hear(self) -> None:
        self.is_news = self.is_news or (self.surfaced_s is not None and self.surfaced_s <= NEWS_S)

    def run(self, view: CheckView) -> Iterator[Outcome]:
        context = view.context
        if context.deep or (context.in_water and context.diving):
            self.surfaced_s = 0.0
        elif self.surfaced_s is not None:
            self.surfaced_s += view.seconds
        if self.is_news:
            self.is_news = False
            yield RESTARTED
        elif context.armed or context.submerged is False:
            for alarm in view.standing(RESTARTED.source, RESTARTED.label):
                yield Recovery(alarm, latched=True)
