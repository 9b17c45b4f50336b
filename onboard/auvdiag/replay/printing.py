"""Summaries for a terminal."""

from collections.abc import Sequence

from auvdiag.narration import describe
from auvdiag.replay.autopilot import autopilot_lines
from auvdiag.replay.summary import Summary, percent
from auvdiag.tables import table
from auvdiag.text import printable

# A screenful.
MAX_ALARM_LINES = 40


def summary_text(summary: Summary) -> str:
    clock, alarms, judged = summary.clock, summary.alarms, summary.shares_judged
    lines = [f"{extent(summary)}; {summary.samples} packets, {summary.lost} lost, {summary.skipped} skipped"]
    for episode in alarms[:MAX_ALARM_LINES]:
        alarm = episode.alarm
        lines.append(
            f"{clock.time(episode.raised_s)}  ALARM {alarm.id}, {alarm.severity}: {episode.text(clock)}"
        )
        lines += [f"  {clock.time(stage.seconds)}  {stage.what}" for stage in episode.stages[1:]]
    if more := summary.alarms_left_out + len(alarms[MAX_ALARM_LINES:]):
        lines.append(f"and {more} more alarms, none graver, which --json lists")
    for name, source in summary.sources.items():
        total = source.counts.total()
        shares = ", ".join(f"{what} {count / total:.0%}" for what, count in source.counts.most_common())
        under_way = f"; it judged {percent(judged[name])} of the time under way" if name in judged else ""
        lines.append(f"{name} by {source.last.model}: {shares}{under_way}")
        lines.append(f"at the end, {describe(name, source.last).text}")
    lines += [*autopilot_lines(summary.autopilot, clock), *summary.notes]
    lines = [f"{summary.name}: {summary.verdict}", *(f"  {line}" for line in lines)]
    return "\n".join(printable(line, 2000) for line in lines)


def extent(summary: Summary) -> str:
    """How long the recording is and when it began, and which part of it an excerpt is."""
    clock = summary.clock
    text = f"{summary.seconds:.1f} s"
    if summary.from_s:
        text = f"an excerpt of {text}, from {clock.time(summary.from_s)} to {clock.time(summary.to_s)}"
        return text + (f" of a recording begun {clock.began}" if clock.began else "")
    return text + (f" from {clock.began}" if clock.began else "")


def overview_text(summaries: Sequence[Summary]) -> str:
    rows = [
        (
            summary.name,
            f"{summary.seconds:.1f}",
            ", ".join(source.last.label or source.last.state for source in summary.sources.values()) or None,
            None if summary.first_alarm_s is None else f"{summary.first_alarm_s:.1f}",
            summary.verdict,
        )
        for summary in summaries
    ]
    notes = [printable(f"{summary.name}: {note}", 2000) for summary in summaries for note in summary.notes]
    return "\n".join([table(("FILE", "SECONDS", "AT THE END", "FIRST ALARM", "VERDICT"), rows), *notes])
