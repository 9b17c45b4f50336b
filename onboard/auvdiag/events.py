"""Everything that the engine can be told. The same events in the same order give the same messages.

`at` is the receiver's monotonic clock and `t` the sender's, both in seconds. A file with no
receive times sets `at` from `t`, and never lets it run backwards.
"""

from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]


class NavSample(Struct, kw_only=True, omit_defaults=True, gc=False):
    """Readings in our units and axes. A channel that is absent, None or NaN has no reading here."""

    values: dict[str, float | bool | None]
    t: float
    # Counts this input's samples by one. None where a gap would not mean a loss, as in MAVLink.
    seq: int | None = None
    at: float = 0.0
    # Names the sender: each has a sequence and a clock of its own.
    input: str = ""
    # Facts from the sender's profile, where it has one.
    pwm_stopped: float | None = None
    absolute_pressure: bool = False
    # An autopilot's outputs 7 and 8 where they drive no thruster. Models of format 1 may have learnt them.
    spare_outputs: dict[str, float | bool | None] | None = None


class VibPacket(Struct, kw_only=True, omit_defaults=True, gc=False):
    """Interleaved vibration samples; `t` is the time of the first."""

    thruster: str
    seq: int
    t: float
    rate_hz: float
    data: bytes
    axes: int = 1
    dtype: Literal["<i2", "<f4"] = "<i2"
    scale: float = 1.0
    speed_rpm: float | None = None
    at: float = 0.0

    def counts(self) -> NDArray[np.generic]:
        """The samples as sent, shaped [axis, time]."""
        return np.frombuffer(self.data, self.dtype).reshape(-1, self.axes).T


class AutopilotReport(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the autopilot says of itself. A field is None where this report does not speak of it."""

    at: float
    input: str = ""
    text: str | None = None
    # Of the text, on syslog's scale: 0 is an emergency, 4 a warning and 6 a notice.
    priority: int = 6
    # The flight mode, as the autopilot names it: "ALT_HOLD".
    mode: str | None = None
    # Whether it is in a failsafe state.
    critical: bool | None = None
    # The sensors that it has enabled and calls unhealthy, in words: "gyro", "compass", "depth sensor".
    unhealthy: tuple[str, ...] | None = None
    # Its estimator's variances by what they are of ("compass", "depth"), where 1 is its own limit.
    variances: dict[str, float] | None = None
    # Whether it has just started afresh, as after a loss of power. One report says so for each start.
    restarted: bool = False
    # From its parameters, as far as they have been heard. By output (`pwm11`), the motor that it drives.
    motors: dict[str, int] | None = None
    # By output, -1 where the autopilot mirrors that motor's command to match its wiring, and otherwise 1.
    directions: dict[str, int] | None = None


# The years 2010 to 2100. A clock that says otherwise has not been set.
UTC_RANGE_S = (1.26e9, 4.1e9)


class Utc(Struct, frozen=True):
    """The data's own word on the time of day at `at`, in seconds since 1970. It only dates alarms."""

    at: float
    utc_s: float


class Tick(Struct, frozen=True):
    at: float


class Control(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A request from an operator or from control software."""

    op: Literal["ack", "shelve", "unshelve", "status", "reload"]
    id: str | None = None
    reset: bool = False
    seconds: float | None = None
    at: float = 0.0


class Skipped(Struct, frozen=True):
    """Input that never became a sample: malformed, or shed under overload."""

    at: float
    input: str
    kind: Literal["malformed", "shed"]
    cause: str
    count: int = 1


class Trouble(Struct, frozen=True):
    """A fault in the service itself, such as a full disk. `problem` is None once it has passed."""

    at: float
    source: str
    problem: str | None


Sample = NavSample | VibPacket
Event = NavSample | VibPacket | AutopilotReport | Utc | Tick | Control | Skipped | Trouble
