"""Our own `nav`, `vib` and `autopilot` messages, as msgpack maps."""

import msgspec

from auvdiag.channels import MAX_CHANNELS, MAX_NAME_LENGTH, PWMS
from auvdiag.errors import MalformedError
from auvdiag.events import AutopilotReport, NavSample, Sample, VibPacket

MAX_MESSAGE_BYTES = 1 << 20
MAX_NAV_BYTES = 1 << 14
MAX_REPORT_BYTES = 1 << 10
MAX_SENDERS = 8
MAX_SECONDS = 1e12
MAX_SEQ = 2**63

TOPICS = {AutopilotReport: b"autopilot", NavSample: b"nav", VibPacket: b"vib"}

_read_nav = msgspec.msgpack.Decoder(NavSample).decode
_read_vib = msgspec.msgpack.Decoder(VibPacket).decode
_write = msgspec.msgpack.Encoder().encode


def encode(sample: Sample | AutopilotReport) -> tuple[bytes, bytes]:
    """The topic and the body."""
    return TOPICS[type(sample)], _write(msgspec.structs.replace(sample, at=0.0))


class MessageDecoder:
    def __init__(self, input_name: str) -> None:
        self._input = input_name
        self._senders: dict[str, str] = {"": input_name}

    def decode(self, topic: bytes, body: bytes) -> Sample:
        """Raises MalformedError."""
        try:
            if topic == b"nav":
                sample: Sample = self._nav(body)
            elif topic == b"vib":
                sample = _vib(body)
            else:
                raise MalformedError(f"unknown topic {topic[:32]!r}")
        except (ValueError, RecursionError, OverflowError) as error:
            raise MalformedError(f"bad {topic.decode()} message: {str(error)[:200]}") from None
        if not -MAX_SECONDS < sample.t < MAX_SECONDS:
            raise MalformedError(f"t is {sample.t}, which is no time in seconds")
        if not 0 <= (sample.seq or 0) < MAX_SEQ:
            raise MalformedError(f"seq is {sample.seq}, which is no count")
        return sample

    def report(self, body: bytes, at: float) -> AutopilotReport:
        """Raises MalformedError."""
        try:
            if len(body) > MAX_REPORT_BYTES:
                raise ValueError(f"larger than {MAX_REPORT_BYTES} bytes")
            fields = msgspec.msgpack.decode(body, type=dict) | {"at": at, "input": self._input}
            report = msgspec.convert(fields, AutopilotReport)
            if not 0 <= report.priority <= 7:
                raise ValueError(f"priority is {report.priority}, where 0 to 7 are allowed")
            _check_outputs(report.motors or {}, report.directions or {})
        except (ValueError, RecursionError) as error:
            raise MalformedError(f"bad autopilot message: {str(error)[:200]}") from None
        return report

    def _nav(self, body: bytes) -> NavSample:
        if len(body) > MAX_NAV_BYTES:
            raise ValueError(f"larger than {MAX_NAV_BYTES} bytes")
        sample = _read_nav(body)
        if len(sample.values) > MAX_CHANNELS:
            raise ValueError(f"more than {MAX_CHANNELS} channels")
        if max(map(len, sample.values), default=0) > MAX_NAME_LENGTH or len(sample.input) > MAX_NAME_LENGTH:
            raise ValueError(f"a name is longer than {MAX_NAME_LENGTH} characters")
        if sample.pwm_stopped is not None and not 0 < sample.pwm_stopped < 1e6:
            raise ValueError(f"pwm_stopped is {sample.pwm_stopped}")
        if sample.input not in self._senders:
            if len(self._senders) > MAX_SENDERS:
                raise ValueError(f"more than {MAX_SENDERS} senders on one input")
            self._senders[sample.input] = f"{self._input}/{sample.input}"
        sample.input = self._senders[sample.input]
        return sample


def _check_outputs(motors: dict[str, int], directions: dict[str, int]) -> None:
    if unknown := {*motors, *directions}.difference(PWMS):
        raise ValueError(f"{min(unknown)!r} is no output, where {PWMS[0]} to {PWMS[-1]} are")
    if not all(1 <= motor <= len(PWMS) for motor in motors.values()):
        raise ValueError(f"motors are numbered from 1 to {len(PWMS)}")
    if not {*directions.values()} <= {1, -1}:
        raise ValueError("a direction is 1 or -1")


def _vib(body: bytes) -> VibPacket:
    packet = _read_vib(body)
    if not 1 <= packet.axes <= 3:
        raise ValueError(f"{packet.axes} axes, where 1 to 3 are allowed")
    if not (0 < packet.rate_hz < 1e9 and 0 < packet.scale < 1e9):
        raise ValueError("rate_hz and scale must be positive numbers")
    if packet.speed_rpm is not None and not 0 <= packet.speed_rpm < 1e9:
        raise ValueError(f"speed_rpm is {packet.speed_rpm}")
    if len(packet.data) % (packet.axes * int(packet.dtype[2])):
        raise ValueError(f"{len(packet.data)} bytes are no whole number of samples")
    return packet
