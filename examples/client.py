"""Sends three seconds of samples with the Python client, and prints the diagnoses.

Usage: client.py SENSORS FAULTS, where the daemon's input has `connect = SENSORS`.
"""

import math
import sys

from auvdiag.client import Publisher, Subscriber

sensors, faults = sys.argv[1:]
with Subscriber(faults, ["fault.nav"]) as diagnoses, Publisher(sensors) as vehicle:
    vehicle.wait()
    for step in range(60):
        t = step / 20
        vehicle.nav(t, {"depth": 2 + math.sin(t), "roll": 3 * math.cos(t)})
        while message := diagnoses.receive(timeout_s=0.05):
            _, diagnosis = message
            print(diagnosis.t, diagnosis.state, diagnosis.label or diagnosis.reason)
