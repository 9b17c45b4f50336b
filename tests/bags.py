"""ROS messages and bags, written by the rosbags library."""

import math

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

START_S = 1_700_000_000
OWN = "std_msgs/Header header\nfloat64 depth_cm\nfloat64[] fin\nstring state"
DEFINITIONS = {
    "team_msgs/msg/Own": OWN,
    "mavros_msgs/msg/RCOut": "std_msgs/Header header\nuint16[] channels",
    "mavros_msgs/msg/StatusText": "std_msgs/Header header\nuint8 severity\nstring text",
    "mavros_msgs/msg/State": "std_msgs/Header header\nbool connected\nbool armed\nbool guided\n"
    "bool manual_input\nstring mode\nuint8 system_status",
}
STORES = {1: get_typestore(Stores.ROS1_NOETIC), 2: get_typestore(Stores.ROS2_HUMBLE)}
for store in STORES.values():
    for name, text in DEFINITIONS.items():
        store.register(get_types_from_msg(text, name))


def made(store, kind, given):
    """A message with zeros wherever `given` is silent. A tuple fills a vector or a quaternion."""
    fields = store.fielddefs[kind][1]
    if isinstance(given, tuple):
        given = dict(zip((name for name, _ in fields), given, strict=True))
    values = {}
    for name, (node, detail) in fields:
        if node.name == "NAME":
            values[name] = made(store, detail, given.get(name, {}))
        elif node.name == "BASE":
            values[name] = given.get(name, "" if detail[0] == "string" else 0)
        else:
            values[name] = np.array(given.get(name, [0] * detail[1]), detail[0][1][0])
    return store.types[kind](**values)


def quaternion(roll, pitch, yaw):
    """x, y, z and w, from degrees: turned about z, then y, then x."""
    w, vector = 1.0, np.zeros(3)
    for axis, angle in zip(np.eye(3)[::-1], np.radians([yaw, pitch, roll]) / 2, strict=True):
        c, s = math.cos(angle), math.sin(angle) * axis
        w, vector = w * c - vector @ s, w * s + c * vector + np.cross(vector, s)
    return *vector, w


def imu(roll=0.0, pitch=0.0, yaw=0.0, rates=(0.01, 0.02, 0.03), g=9.8):
    r, p = math.radians(roll), math.radians(pitch)
    gravity = (-g * math.sin(p), g * math.sin(r) * math.cos(p), g * math.cos(r) * math.cos(p))
    return "sensor_msgs/msg/Imu", {
        "orientation": quaternion(roll, pitch, yaw),
        "angular_velocity": rates,
        "linear_acceleration": gravity,
    }


def pose(z, orientation=(0, 0, 0, 1)):
    return "geometry_msgs/msg/PoseStamped", {"pose": {"position": (0, 0, z), "orientation": orientation}}


def launch(deck_s=10):
    """Seconds and depths: on deck, down to 15 m in half a minute, and there for 25 s."""
    return [(step / 4, min(15, max(0, step / 4 - deck_s) / 2)) for step in range(4 * (deck_s + 55))]


def pressure(hpa):
    return "sensor_msgs/msg/FluidPressure", {"fluid_pressure": 100 * hpa}


def mavros(depth, hpa):
    """Its topics of depth and of the first barometer."""
    return [
        ("/mavros/global_position/rel_alt", ("std_msgs/msg/Float64", {"data": -depth or -0.01})),
        ("/mavros/imu/diff_pressure", pressure(hpa - 1010)),
        ("/mavros/imu/static_pressure", pressure(hpa)),
        ("/mavros/imu/temperature_baro", ("sensor_msgs/msg/Temperature", {"temperature": 25})),
        *[("/mavros/imu/temperature_imu", ("sensor_msgs/msg/Temperature", {"temperature": 45}))] * 2,
    ]


def write(path, kind, messages, compression=None):
    """`messages` are (seconds, topic, (type, fields)). It returns what a user would name."""
    store, connections = STORES[1 if kind == "ros1" else 2], {}
    if kind == "ros1":
        writer = rosbag1.Writer(path := path.with_suffix(".bag"))
        writer.chunk_threshold = 8000
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[kind.upper()])
        if compression:
            writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    serialise = store.serialize_ros1 if kind == "ros1" else store.serialize_cdr
    with writer:
        for seconds, topic, (name, fields) in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, name, typestore=store)
            data = serialise(made(store, name, fields), name)
            writer.write(connections[topic], START_S * 10**9 + round(seconds * 1e9), bytes(data))
    return path
