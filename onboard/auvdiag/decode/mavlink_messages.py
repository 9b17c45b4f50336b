"""The MAVLink messages that we read or send. A comment names the fields that each layout unpacks."""

from struct import Struct

from auvdiag.decode.mavlink_frames import Message

# custom_mode, type, autopilot, base_mode, system_status, mavlink_version
HEARTBEAT = Message(0, 50, Struct("<IBBBBB"))
# The sensors present, enabled and healthy; voltage_battery, current_battery;
# the extended sensors enabled and healthy
SYS_STATUS = Message(1, 124, Struct("<III2xHh17xII"))
# time_unix_usec, time_boot_ms
SYSTEM_TIME = Message(2, 137, Struct("<QI"))
# param_index, target_system, target_component, param_id
PARAM_REQUEST_READ = Message(20, 214, Struct("<hBB16s"))
# param_value, param_id
PARAM_VALUE = Message(22, 220, Struct("<f4x16s"))
# time_usec, xacc, yacc, zacc, id
RAW_IMU = Message(27, 144, Struct("<Q3h12xB"))
# time_boot_ms, press_abs, temperature
SCALED_PRESSURE = Message(29, 115, Struct("<If4xh"))
SCALED_PRESSURE2 = Message(137, 195, SCALED_PRESSURE.layout)
SCALED_PRESSURE3 = Message(143, 131, SCALED_PRESSURE.layout)
# time_boot_ms, roll, pitch, yaw, rollspeed, pitchspeed, yawspeed
ATTITUDE = Message(30, 39, Struct("<I6f"))
# time_boot_ms, relative_alt
GLOBAL_POSITION_INT = Message(33, 104, Struct("<I12xi"))
# time_usec, servo1_raw to servo8_raw, port, servo9_raw to servo16_raw
SERVO_OUTPUT_RAW = Message(36, 222, Struct("<I8HB8H"))
# req_message_rate, target_system, target_component, req_stream_id, start_stop
REQUEST_DATA_STREAM = Message(66, 148, Struct("<HBBBB"))
# alt, throttle
VFR_HUD = Message(74, 20, Struct("<8xf6xH"))
# param1, param2, command, target_system, target_component
COMMAND_LONG = Message(76, 152, Struct("<ff20xHBB"))
# command, result
COMMAND_ACK = Message(77, 143, Struct("<HB"))
# time_boot_ms, xacc, yacc, zacc
SCALED_IMU2 = Message(116, 76, Struct("<I3h"))
# The variances of velocity, horizontal position, vertical position and the compass
EKF_STATUS_REPORT = Message(193, 71, Struct("<4f"))
# severity, text, id, chunk_seq
STATUSTEXT = Message(253, 83, Struct("<B50sHB"))

TEXT_BYTES = 50
TYPE_GCS, TYPE_SUBMARINE = 6, 12
AUTOPILOT_ARDUPILOT, AUTOPILOT_INVALID, AUTOPILOT_PX4 = 3, 8, 12
COMPONENT_AUTOPILOT = 1
SET_MESSAGE_INTERVAL = 511
# As an index, it asks for a parameter by its name.
BY_NAME = -1
RESULT_UNSUPPORTED = 3
MODE_FLAG_ARMED = 128
# MAV_STATE_CRITICAL and MAV_STATE_EMERGENCY.
FAILSAFE_STATES = (5, 6)
EXTENDED_SENSOR_LEAK = 0x2
SENSOR_DEPTH = 0x8
# SYS_STATUS's bits for sensors. The others are for controllers, the fence, logging and arming checks.
SENSORS = {
    0x1: "gyro",
    0x2: "accelerometer",
    0x4: "compass",
    SENSOR_DEPTH: "depth sensor",
    0x20: "gps",
    0x80: "vision position",
    0x100: "rangefinder",
    0x8000: "motor outputs",
    0x20000: "second gyro",
    0x40000: "second accelerometer",
    0x80000: "second compass",
    0x200000: "estimator",
    0x2000000: "battery",
}
