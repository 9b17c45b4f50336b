"""Why there is no verdict. Programs read the code, and only people read the text."""

from typing import Literal, NamedTuple

# docs/protocol.md says what each means.
type Code = Literal[
    "disarmed", "motors_off", "at_surface", "thruster_stopped", "no_model", "no_input", "warming_up",
    "no_readings", "bad_clock", "bad_sequence", "lossy", "bad_rate", "bad_signal", "missing_channel",
    "in_doubt", "unfamiliar_data", "unknown_fault", "wrong_vehicle",
]  # fmt: skip


class Reason(NamedTuple):
    code: Code
    text: str
    # The channels concerned, which tell apart two causes with one code.
    subject: str = ""


DISARMED = Reason("disarmed", "the vehicle is disarmed")
MOTORS_OFF = Reason("motors_off", "the motors are off")
AT_SURFACE = Reason("at_surface", "the vehicle is at the surface")
STOPPED = Reason("thruster_stopped", "the thruster is stopped")
# The codes that mean there is nothing to judge.
RESTING = frozenset(each.code for each in (DISARMED, MOTORS_OFF, AT_SURFACE, STOPPED))
