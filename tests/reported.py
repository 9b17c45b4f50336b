"""Messages as an engine would publish them, for tests of summaries and pages."""

from auvdiag.events import Tick
from auvdiag.messages import AlarmChange, Diagnosis, Status, StreamStatus
from auvdiag.replay.summary import Summary

OK = ("fault.nav", Diagnosis(state="ok", label="normal", model="m"))


def alarm(label, severity="warning", event="raised", **fields):
    defaults = {"id": label, "source": "nav", "text": f"It is {label}.", "advice": "Surface.", "risk": None}
    return "alarm", AlarmChange(label=label, severity=severity, event=event, **defaults | fields)


def status(under_way_s=0, judged_s=0, alarms=()):
    facts = {"state": "ok", "label": None, "risk": None, "reason": None, "model": "m", "age_s": 0}
    row = StreamStatus(under_way_s=under_way_s, judged_s=judged_s, **facts)
    return "status", Status(streams={"nav": row}, inputs={}, channels={}, alarms=list(alarms))


def summary_of(*messages, name="dive"):
    """One message a second."""
    summary = Summary(name)
    for at, message in enumerate(messages):
        summary.add(Tick(at), [message])
    return summary
