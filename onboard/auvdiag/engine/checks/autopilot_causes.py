"""What an autopilot's texts and states mean, and what to do about each."""

from typing import NamedTuple

from auvdiag.messages import Severity


class Cause(NamedTuple):
    part: str
    label: str
    severity: Severity
    advice: str
    # Where a check of our own finds the same condition, the two share an alarm.
    source: str = "autopilot"
    # Whether it also matters on deck.
    disarmed: bool = True


SURFACE = "End the dive and surface."
LEAK = Cause("hull", "leak", "critical", "End the dive and surface at once.", "hull")
DEPTH = Cause("depth", "sensor_failed", "critical", "Surface in manual mode, and check the depth sensor.")
ESTIMATOR = Cause(
    "estimator", "unhealthy", "warning", "Distrust attitude and heading; fly in manual mode.", disarmed=False
)
POSITION = ESTIMATOR._replace(
    label="no_position", advice="Distrust position and velocity, and leave any mode that steers by them."
)
NO_PILOT = Cause("link", "no_pilot", "warning", "Check the joystick, then the tether.", disarmed=False)
NO_GROUND_STATION = Cause("link", "no_ground_station", "warning", "Check the tether.", disarmed=False)
BATTERY = Cause("battery", "low_battery", "critical", SURFACE, "sensor.battery")
FAILSAFE = Cause("autopilot", "failsafe", "warning", "Read the autopilot's messages.", disarmed=False)
# The first that a text matches. Every other text is chatter, whatever priority it claims.
TEXTS = {
    r"leak detected": LEAK,
    r"internal pressure critical": Cause("hull", "high_pressure", "warning", "Check for a leak or heat."),
    r"internal temperature critical": Cause("hull", "overheating", "warning", "Cool the vehicle.", "hull"),
    r"depth sensor (error|is not connected)": DEPTH,
    r"ekf (bad|variance|failsafe)": ESTIMATOR,
    r"low battery|battery( \d+)? is (low|critical)": BATTERY,
    r"crash detected": Cause("vehicle", "crashed", "critical", "It has disarmed itself; recover it."),
    r"lost manual control": NO_PILOT,
    r"heartbeat lost|gcs failsafe": NO_GROUND_STATION,
}
SPOKEN = {(cause.part, cause.label) for cause in (*TEXTS.values(), POSITION)}
