"""Plain tables for a terminal or a pipe."""

from collections.abc import Iterable, Sequence

from auvdiag.messages import Status
from auvdiag.text import printable


def table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [list(titles), *([printable("-" if cell is None else str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def status_text(status: Status) -> str:
    streams = [
        (
            name,
            stream.state,
            stream.label,
            None if stream.risk is None else f"{stream.risk:.2f}",
            stream.model,
            None if stream.age_s is None else f"{stream.age_s:.1f} s",
            stream.received,
            stream.lost,
            stream.reason or "",
        )
        for name, stream in status.streams.items()
    ]
    parts = [
        printable(f"run {status.run}, up {status.uptime_s:.0f} s"),
        table(("STREAM", "STATE", "LABEL", "RISK", "MODEL", "AGE", "RECEIVED", "LOST", "REASON"), streams),
    ]
    if status.inputs:
        counted = ("received", "lost", "late", "repeated", "restarts", "malformed", "shed")
        inputs = [(name, *(getattr(each, key) for key in counted)) for name, each in status.inputs.items()]
        parts.append(table(("INPUT", *map(str.upper, counted)), inputs))
    troubled = [
        (name, each.state, each.rate_hz) for name, each in status.channels.items() if each.state != "ok"
    ]
    if troubled:
        parts.append(table(("CHANNEL", "STATE", "HZ"), troubled))
    alarms = [
        (
            alarm.id,
            alarm.severity,
            "shelved" if alarm.shelved_until_s else "acknowledged" if alarm.acknowledged else "new",
            alarm.text,
        )
        for alarm in status.alarms
    ]
    parts.append(table(("ALARM", "SEVERITY", "STATE", "TEXT"), alarms) if alarms else "No alarm stands.")
    return "\n\n".join(parts)
