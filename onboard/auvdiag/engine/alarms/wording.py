"""An alarm in words for a person: what and where, since when, on what evidence, and what to do."""

import re
import time
from collections.abc import Sequence

from msgspec import Struct

from auvdiag.engine.findings import Finding

_NAMES = {"imu": "IMU", "blind": "cannot diagnose"}
MAX_LISTED = 5


class Moment(Struct):
    """The present, on each clock that an alarm is dated by."""

    uptime_s: float = 0.0
    # Seconds since the first sample, or None before it.
    dive_s: float | None = None
    utc_s: float | None = None


def headline(part: str | None, label: str) -> str:
    what = _NAMES.get(label, label).replace("_", " ")
    if part in (None, "vehicle"):
        return _sentence(what)
    where = re.sub(r"^thruster(\d+)$", r"thruster \1", _NAMES.get(part or "", part or "").replace("_", " "))
    return _sentence(f"{where}: {what}")


def text(finding: Finding, now: Moment, earlier_labels: tuple[str, ...]) -> str:
    if now.utc_s is not None:
        since = time.strftime("%H:%M:%S UTC", time.gmtime(now.utc_s - finding.ago_s))
    elif now.dive_s is not None:
        since = f"{max(0.0, now.dive_s - finding.ago_s):.1f} s into the dive"
    else:
        since = "start-up"
    earlier = ", ".join(earlier_labels).replace("_", " ")
    said = f"{headline(finding.part, finding.label)}, since {since}: {finding.evidence}. {finding.advice}"
    return f"{said} Earlier: {earlier}." if earlier else said


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_LISTED} more" if len(names) > MAX_LISTED else ""
    return ", ".join(names[:MAX_LISTED]) + more


def _sentence(words: str) -> str:
    return words[:1].upper() + words[1:]
