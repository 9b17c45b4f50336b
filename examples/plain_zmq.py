"""The same as client.py, with nothing but pyzmq and msgpack.

Usage: plain_zmq.py SENSORS FAULTS, where the daemon's input has `connect = SENSORS`.
"""

import math
import sys

import msgpack
import zmq

sensors, faults = sys.argv[1:]
context = zmq.Context()
diagnoses = context.socket(zmq.SUB)
diagnoses.subscribe("fault.nav")
diagnoses.connect(faults)

# An XPUB socket is a PUB that can wait for its subscriber. What is sent before that is lost.
vehicle = context.socket(zmq.XPUB)
vehicle.bind(sensors)
if not vehicle.poll(10_000):
    sys.exit("the daemon did not connect")

for step in range(60):
    t = step / 20
    sample = {"seq": step, "t": t, "values": {"depth": 2 + math.sin(t), "roll": 3 * math.cos(t)}}
    vehicle.send_multipart([b"nav", msgpack.packb(sample)])
    while diagnoses.poll(50):
        diagnosis = msgpack.unpackb(diagnoses.recv_multipart()[1])
        print(diagnosis["t"], diagnosis["state"], diagnosis["label"] or diagnosis["reason"])
