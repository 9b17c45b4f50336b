"""An autopilot's MAVLink messages into navigation samples, and reports of what it says of itself."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

from auvdiag.decode import ardupilot
from auvdiag.decode import mavlink_messages as mav
from auvdiag.decode.ardupilot_barometers import Barometers
from auvdiag.decode.ardupilot_depth import WAIT_S
from auvdiag.decode.ardupilot_motors import UNKNOWN
from auvdiag.decode.ardupilot_steps import Decoded
from auvdiag.decode.mavlink_frames import Message, Scanner
from auvdiag.decode.units import GRAVITY
from auvdiag.events import Skipped

DEGREES = math.degrees(1)
MILLI_G = GRAVITY / 1000
# The chunks of a long text are sent together. After this long, its end is lost, or it had none.
CHUNKS_S = 0.25


def _beats_as_autopilot(heartbeat: tuple[Any, ...]) -> bool:
    return bool(heartbeat[1] != mav.TYPE_GCS and heartbeat[2] != mav.AUTOPILOT_INVALID)


class Heartbeats:
    """Listens to a stream of bytes for an autopilot, and for nothing else."""

    def __init__(self) -> None:
        self._scanner = Scanner({mav.HEARTBEAT.id: mav.HEARTBEAT})

    def hears_autopilot(self, data: bytes) -> bool:
        frames = [found for found in self._scanner.feed(data) if not isinstance(found, str)]
        return any(_beats_as_autopilot(mav.HEARTBEAT.layout.unpack_from(found[2])) for found in frames)


class MavlinkDecoder:
    """Follows one sender: the one named, or else the first autopilot heard. Never raises.

    `feed` takes a serial line's or datagrams' bytes in chunks of any size. A sample waits for the rest of its
    step, so call `flush` at `due_at` if nothing has arrived by then.
    """

    def __init__(self, input_name: str, system: int | None = None, component: int | None = None) -> None:
        self.autopilot = ardupilot.Autopilot(input_name)
        # 256 * system + component, once chosen.
        self.sender: int | None = None
        # Whether it has told the time of day.
        self.knows_utc = False
        # Sub 3.5 cannot set the rate of a single message, and says so when asked.
        self.refuses_intervals = False
        # Whether the last bytes fed held a message of its, and how many all of them have held, by id.
        self.was_heard = False
        self.counts: Counter[int] = Counter()
        # Whether its heartbeat says that it runs ArduPilot, and the parameters heard since it last started.
        self.is_ardupilot = False
        self.parameters: set[str] = set()
        self._system, self._component = system, component
        self._steps, self._restarts = self.autopilot.steps, self.autopilot.restarts
        self._run = 0
        self._first_at: dict[Message, float] = {}
        self._text, self._text_id, self._text_priority, self._text_due_at = b"", 0, 0, math.inf
        readers: dict[Message, Callable[..., None]] = {
            mav.HEARTBEAT: self._heartbeat,
            mav.SYS_STATUS: self._status,
            mav.SYSTEM_TIME: self._time,
            mav.PARAM_VALUE: self._parameter,
            mav.RAW_IMU: self._first_imu,
            mav.SCALED_IMU2: self._second_imu,
            mav.SCALED_PRESSURE: self._barometer(0),
            mav.SCALED_PRESSURE2: self._barometer(1),
            mav.SCALED_PRESSURE3: self._barometer(2),
            mav.ATTITUDE: self._attitude,
            mav.GLOBAL_POSITION_INT: self._position,
            mav.VFR_HUD: self._display,
            mav.SERVO_OUTPUT_RAW: self._outputs,
            mav.EKF_STATUS_REPORT: self._variances,
            mav.STATUSTEXT: self._chunk,
            mav.COMMAND_ACK: self._answer,
        }
        self.wanted = {message.id: message for message in readers}
        self._readers = {message.id: (message.layout.unpack_from, read) for message, read in readers.items()}
        self._scanner = Scanner(self.wanted)

    @property
    def due_at(self) -> float:
        return min(self._steps.due_at, self._text_due_at)

    def feed(self, data: bytes, at: float) -> list[Decoded]:
        self.was_heard = False
        for found in self._scanner.feed(data):
            if isinstance(found, str):
                self.skip(found, at)
                continue
            message, sender, payload, _ = found
            self.read(message, sender, payload, at)
            if sender == self.sender:
                self.counts[message] += 1
                self.was_heard = True
        return self.flush(at)

    def flush(self, at: float) -> list[Decoded]:
        """All that is ready by `at`. At the end of a stream, that is infinity."""
        if self._text and at >= self._text_due_at:
            self._end_text(self._text_due_at)
        return self._steps.take(at)

    def skip(self, cause: str, at: float) -> None:
        if at >= self._text_due_at:
            self._end_text(self._text_due_at)
        self._steps.emit(Skipped(at, self._steps.input, "malformed", cause))

    def read(self, message: int, sender: int, payload: bytes, at: float) -> None:
        if at >= self._text_due_at:
            self._end_text(self._text_due_at)
        unpack, read = self._readers[message]
        if sender != self.sender:
            if self.sender is not None or not self._is_autopilot(message, sender, unpack(payload)):
                return
            self.sender = sender
        read(at, *unpack(payload))

    def _is_autopilot(self, message: int, sender: int, fields: tuple[Any, ...]) -> bool:
        system, component = divmod(sender, 256)
        if self._system not in (None, system) or self._component not in (None, component):
            return False
        if message == mav.HEARTBEAT.id:
            return _beats_as_autopilot(fields)
        return self._component is not None or component == mav.COMPONENT_AUTOPILOT

    def _stands_in(self, message: Message, preferred: Message, at: float) -> bool:
        """Two sources of one channel differ by an offset, so one counts only if the other never comes."""
        return preferred not in self._first_at and at - self._first_at.setdefault(message, at) >= WAIT_S

    def _stamp(self, boot_ms: int, at: float) -> float | None:
        if not boot_ms:
            return None
        self._restarts.stamp(boot_ms / 1e3, at)
        self._forget_last_run()
        return boot_ms / 1e3

    def _forget_last_run(self) -> None:
        """A barometer that is missed at a start leaves its number to the next."""
        if self._run != self._restarts.suspected:
            self._run, self.autopilot.barometers = self._restarts.suspected, Barometers()
            self.parameters.clear()

    def _heartbeat(self, at: float, mode: int, kind: int, make: int, flags: int, state: int, _: int) -> None:
        autopilot, critical = self.autopilot, state in mav.FAILSAFE_STATES
        autopilot.armed = bool(flags & mav.MODE_FLAG_ARMED)
        self._restarts.heartbeat(autopilot.armed, at)
        self.is_ardupilot = make == mav.AUTOPILOT_ARDUPILOT
        autopilot.barometers.is_px4 = make == mav.AUTOPILOT_PX4
        self._steps.add(autopilot.condition(critical, at), None, at)
        name = ardupilot.MODES.get(mode) if kind == mav.TYPE_SUBMARINE else None
        autopilot.report(at, mode=name or f"MODE_{mode}", critical=critical)

    def _status(
        self,
        at: float,
        present: int,
        enabled: int,
        healthy: int,
        millivolts: int,
        centiamps: int,
        *extended: int,
    ) -> None:
        if extended[0] & ~extended[1] & mav.EXTENDED_SENSOR_LEAK:
            self.autopilot.leak(at)
        volts = math.nan if millivolts == UNKNOWN else millivolts / 1000
        amps = math.nan if centiamps == -1 else centiamps / 100
        self._steps.add(self.autopilot.battery.readings(volts, amps), None, at)
        if self.is_ardupilot and present:
            self.autopilot.barometers.has_depth_sensor = bool(present & healthy & mav.SENSOR_DEPTH)
        bits = present & enabled & ~healthy
        self.autopilot.report(
            at, unhealthy=tuple(name for bit, name in mav.SENSORS.items() if bits & bit) if bits else ()
        )

    def _time(self, at: float, unix_us: int, boot_ms: int) -> None:
        self._steps.add({}, self._stamp(boot_ms, at), at)
        self.knows_utc = self.autopilot.date(unix_us / 1e6, at)

    def _parameter(self, at: float, value: float, name: bytes) -> None:
        text = ardupilot.text_of(name)
        if text in ardupilot.PARAMETERS:
            self.parameters.add(text)
            self.autopilot.parameter(text, value)
        if self.autopilot.is_rewired:
            self.autopilot.report(at)

    def _first_imu(self, at: float, boot_us: int, x: int, y: int, z: int, instance: int) -> None:
        if not instance and (x or y or z):
            self._first_at[mav.RAW_IMU] = at
            self._acceleration(x, y, z, self._steps.confirmed(boot_us / 1e6, at), at)

    def _second_imu(self, at: float, boot_ms: int, x: int, y: int, z: int) -> None:
        # A board with one IMU still sends this message, with zeros, for its compass.
        if (x or y or z) and self._stands_in(mav.SCALED_IMU2, mav.RAW_IMU, at):
            self._acceleration(x, y, z, self._stamp(boot_ms, at), at)

    def _acceleration(self, x: int, y: int, z: int, t: float | None, at: float) -> None:
        self._steps.add({"accel_x": x * MILLI_G, "accel_y": y * MILLI_G, "accel_z": z * MILLI_G}, t, at)

    def _barometer(self, number: int) -> Callable[..., None]:
        def read(at: float, boot_ms: int, hpa: float, centidegrees: int) -> None:
            t = self._stamp(boot_ms, at)
            self._steps.add(self.autopilot.barometer(number, hpa, centidegrees / 100, at), t, at)

        return read

    def _attitude(
        self, at: float, boot_ms: int, roll: float, pitch: float, yaw: float, p: float, q: float, r: float
    ) -> None:
        self._steps.add(
            {
                "roll": roll * DEGREES,
                "pitch": pitch * DEGREES,
                "yaw": yaw * DEGREES,
                "roll_rate": p * DEGREES,
                "pitch_rate": q * DEGREES,
                "yaw_rate": r * DEGREES,
            },
            self._stamp(boot_ms, at),
            at,
        )

    def _position(self, at: float, fix_ms: int, altitude_mm: int) -> None:
        # Sub 3.5 stamps this with the time of the last GPS fix.
        self._first_at[mav.GLOBAL_POSITION_INT] = at
        self._steps.add(
            self.autopilot.depth(altitude_mm / 1000, at), self._steps.confirmed(fix_ms / 1e3, at), at
        )

    def _display(self, at: float, altitude_m: float, throttle_percent: int) -> None:
        values = self.autopilot.climb(throttle_percent / 100)
        if self._stands_in(mav.VFR_HUD, mav.GLOBAL_POSITION_INT, at):
            values |= self.autopilot.depth(altitude_m, at)
        self._steps.add(values, None, at)

    def _outputs(self, at: float, boot_us: int, *fields: int) -> None:
        # ArduPilot's second port holds outputs 17 to 32, for which there are no channels.
        if not fields[8]:
            thrust = self.autopilot.motors.thrust(fields[:8] + fields[9:], self.autopilot.armed)
            self._steps.add(thrust, self._steps.confirmed(boot_us / 1e6, at), at)

    def _variances(self, at: float, *variances: float) -> None:
        self.autopilot.report(at, variances=dict(zip(ardupilot.VARIANCES, variances, strict=True)))

    def _answer(self, at: float, command: int, result: int) -> None:
        if command == mav.SET_MESSAGE_INTERVAL:
            self.refuses_intervals = result == mav.RESULT_UNSUPPORTED

    def _chunk(self, at: float, severity: int, chunk: bytes, number: int, index: int) -> None:
        if self._text and (number != self._text_id or not index):
            self._end_text(at)
        chunk = chunk.partition(b"\0")[0]
        self._text += chunk
        self._text_id, self._text_priority, self._text_due_at = number, min(severity, 7), at + CHUNKS_S
        if not number or len(chunk) < mav.TEXT_BYTES or len(self._text) >= ardupilot.MAX_TEXT_BYTES:
            self._end_text(at)

    def _end_text(self, at: float) -> None:
        text, self._text, self._text_due_at = ardupilot.text_of(self._text), b"", math.inf
        if text:
            self.autopilot.say(text, self._text_priority, at)
            self._forget_last_run()
