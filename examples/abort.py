"""Aborts the dive on a critical alarm, or if the daemon falls silent.

Usage: abort.py FAULTS, the daemon's `publish` endpoint. Start it when the dive starts.
"""

import sys

from auvdiag.client import SILENCE_S, Subscriber


def reason_to_abort(daemon):
    # Each second's status lists the standing alarms, so one raised before we joined is not missed.
    while message := daemon.receive(timeout_s=SILENCE_S):
        topic, body = message
        alarms = body.alarms if topic == "status" else [] if body.event == "cleared" else [body]
        for alarm in alarms:
            if alarm.severity == "critical" and alarm.shelved_until_s is None:
                return alarm.text
    return "auvdiag is silent, so nothing watches the vehicle"


with Subscriber(sys.argv[1], topics=["alarm", "status"]) as daemon:
    print("ABORT:", reason_to_abort(daemon))  # Your vehicle's abort goes here.
