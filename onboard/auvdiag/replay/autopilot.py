"""What the autopilot said in a recording: its texts and its changes of mode."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.events import AutopilotReport
from auvdiag.replay.clock import Clock

# A dive has dozens. Beyond this, a text is kept only in place of a less urgent one.
MAX_ENTRIES = 2000
# A text that comes again this soon is the same news. ArduSub sends some ten times a second.
REPEAT_S = 10.0
PRIORITIES = ("emergency", "alert", "critical", "error", "warning", "notice", "info", "debug")


class Entry(Struct, frozen=True):
    seconds: float
    # One of the two is None.
    text: str | None
    mode: str | None
    # On syslog's scale, where 0 is the most urgent.
    priority: int = PRIORITIES.index("notice")

    @property
    def level(self) -> str:
        return PRIORITIES[min(max(self.priority, 0), len(PRIORITIES) - 1)]

    @property
    def is_warning(self) -> bool:
        return self.priority <= PRIORITIES.index("warning")

    @property
    def line(self) -> str:
        return f"autopilot mode: {self.mode}" if self.text is None else f"autopilot {self.level}: {self.text}"


class AutopilotLog(Struct):
    entries: list[Entry] = []
    left_out: int = 0
    mode: str | None = None
    # The priority of the least urgent entry, once the log is full.
    least_urgent: int | None = None

    def add(self, seconds: float, report: AutopilotReport) -> list[Entry]:
        """What is new in this report."""
        news = []
        if report.mode is not None and report.mode != self.mode:
            self.mode = report.mode
            news.append(Entry(seconds, None, report.mode))
        if report.text is not None:
            news.append(Entry(seconds, report.text, None, report.priority))
        for entry in news:
            self._keep(entry)
        return news

    def _keep(self, entry: Entry) -> None:
        if self.least_urgent is not None:
            self.left_out += 1
            if entry.priority >= self.least_urgent:
                return
            self.entries.remove(max(reversed(self.entries), key=lambda each: each.priority))
        self.entries.append(entry)
        if len(self.entries) == MAX_ENTRIES:
            self.least_urgent = max(each.priority for each in self.entries)


def autopilot_lines(log: AutopilotLog, clock: Clock) -> Iterator[str]:
    runs: list[list[Entry]] = []
    latest: dict[str, list[Entry]] = {}
    for entry in log.entries:
        run = latest.get(entry.line)
        if run is None or entry.text is None or entry.seconds - run[-1].seconds > REPEAT_S:
            run = latest[entry.line] = []
            runs.append(run)
        run.append(entry)
    for first, *repeats in runs:
        again = f" ({1 + len(repeats)} times, until {clock.time(repeats[-1].seconds)})" if repeats else ""
        yield f"{clock.time(first.seconds):>8}  {first.line}{again}"
    if log.left_out:
        yield f"and {log.left_out} more from the autopilot, none more urgent, which replay --json lists"
