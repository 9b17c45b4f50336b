"""Summaries for a terminal."""

from collections.abc import Sequence

from auvdiag.narration import describe
from auvdiag.replay.summary import Summary
from auvdiag.tables import table
from auvdiag.text import printable

MAX_ALARM_LINES = 40


def story(summary: Summary) -> str:
    lines = [
        f"{summary.name}: {summary.verdict}",
        f"  {summary.seconds:.1f} s, {summary.samples} packets, "
        f"{summary.lost} lost, {summary.skipped} skipped",
    ]
    for name, source in summary.sources.items():
        total = source.counts.total()
        shares = ", ".join(f"{what} {count / total:.0%}" for what, count in source.counts.most_common())
        lines.append(f"  {name} by {source.last.model}: {shares}")
        lines.append(f"  at the end, {describe(name, source.last).text}")
    shown = summary.changes[:MAX_ALARM_LINES]
    lines += [f"  {seconds:7.2f} s  {describe('alarm', change).text}" for seconds, change in shown]
    if summary.change_count > len(shown):
        lines.append(f"  and {summary.change_count - len(shown)} more changes, which --json lists")
    lines += [f"  {note}" for note in summary.notes]
    return "\n".join(printable(line, 2000) for line in lines)


def overview(summaries: Sequence[Summary]) -> str:
    rows = [
        (
            summary.name,
            f"{summary.seconds:.1f}",
            ", ".join(source.last.label or source.last.state for source in summary.sources.values()) or None,
            f"{summary.changes[0][0]:.1f}" if summary.changes else None,
            summary.verdict,
        )
        for summary in summaries
    ]
    notes = [printable(f"{summary.name}: {note}", 2000) for summary in summaries for note in summary.notes]
    return "\n".join([table(("FILE", "SECONDS", "AT THE END", "FIRST ALARM", "VERDICT"), rows), *notes])
