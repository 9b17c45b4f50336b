"""Forwards alarms as MAVLink STATUSTEXT, so that a pilot sees them in the ground station.

    python examples/statustext.py udpout:127.0.0.1:14551

The address is any that pymavlink takes, usually a port of the vehicle's MAVLink router.
"""

import argparse
import contextlib
import time

from pymavlink import mavutil

from auvdiag.client import SILENCE_S, Subscriber
from auvdiag.endpoints import PUBLISH

mavlink = mavutil.mavlink
SEVERITIES = {
    "advisory": mavlink.MAV_SEVERITY_NOTICE,
    "warning": mavlink.MAV_SEVERITY_WARNING,
    "critical": mavlink.MAV_SEVERITY_CRITICAL,
}
TEXT_BYTES = 50
# STATUSTEXT is never acknowledged and may be lost, so what stands is said again.
REMIND_S = 30.0
SILENT = ("warning", "silent, health unknown")


def forward(subscriber, link):
    def say(severity, text):
        link.mav.statustext_send(
            SEVERITIES[severity], f"auvdiag: {text}".encode("ascii", "replace")[:TEXT_BYTES]
        )

    said_at = {}
    while True:
        # Each second's status lists the standing alarms, so none is missed by starting late.
        topic, body = subscriber.receive(SILENCE_S) or (None, None)
        if topic == "alarm" and body.event == "cleared":
            say("advisory", f"cleared {body.label} ({body.source})")
            continue
        alarms = body.alarms if topic == "status" else [body] if topic else []
        news = [
            (alarm.severity, f"{alarm.label} ({alarm.source})")
            for alarm in alarms
            if not alarm.acknowledged and alarm.shelved_until_s is None
        ]
        if topic is None:
            news = [SILENT]
        if topic != "alarm":
            # Routers and ground stations list a component by its heartbeat.
            link.mav.heartbeat_send(
                mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 0
            )
            said_at = {each: at for each, at in said_at.items() if each in news}
        for each in news:
            if each not in said_at or time.monotonic() - said_at[each] >= REMIND_S:
                said_at[each] = time.monotonic()
                say(*each)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("address", help="where to send MAVLink, such as udpout:HOST:PORT")
    parser.add_argument("--endpoint", default=PUBLISH, help="the daemon's `publish` endpoint")
    parser.add_argument("--system", type=int, default=1, help="the vehicle's MAVLink system id")
    arguments = parser.parse_args()
    connection = mavutil.mavlink_connection(
        arguments.address,
        source_system=arguments.system,
        source_component=mavlink.MAV_COMP_ID_ONBOARD_COMPUTER,
    )
    with (
        Subscriber(arguments.endpoint, ["alarm", "status"]) as daemon,
        contextlib.suppress(KeyboardInterrupt),
    ):
        forward(daemon, connection)
