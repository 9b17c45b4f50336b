"""All that we ever send to a vehicle: a heartbeat, texts for the pilot, and requests for message rates.

None of it can move the vehicle, and nothing is sent before its autopilot has been heard.
"""

from collections import Counter
from collections.abc import Callable

from auvdiag.config import ByteInput
from auvdiag.daemon.rates import MAX_RATE_HZ, Source
from auvdiag.decode import mavlink_messages as mav
from auvdiag.decode.mavlink import MavlinkDecoder
from auvdiag.decode.mavlink_frames import Message
from auvdiag.messages import Alarm, AlarmChange, Status

# The third onboard computer of the vehicle's system, since BlueOS itself speaks as the first and the fourth.
COMPONENT = 193
HEARTBEAT_S = 1.0
# A text is never acknowledged and may be lost. Ground stations speak each aloud, which takes a few seconds.
REMIND_S = 10.0
PRIORITIES = {"advisory": 5, "warning": 4, "critical": 2}
# Rates are counted for this long after the autopilot is first heard, and then over the longer time.
FIRST_COUNT_S, COUNT_S = 1.0, 5.0
# A rate under the first share of what we want is too low. Over the second, somebody else wants more.
TOO_LOW, HIGHER = 0.7, 1.4
# A clock that goes back by more than this has rebooted.
REBOOT_S = 1.0


class Uplink:
    def __init__(self, spec: ByteInput, decoder: MavlinkDecoder, send: Callable[[bytes], None]) -> None:
        self._spec, self._decoder, self._send = spec, decoder, send
        self._seq = 0
        self._beat_at = 0.0
        # What the pilot was last told of each alarm, and when.
        self._told: dict[str, tuple[tuple[str, str], float]] = {}
        self._wanted: dict[Source, float] = {}
        self._has_asked = False
        # When counting began, by our clock and the vehicle's, and the counts at that time.
        self._since: tuple[float, float | None, Counter[int]] | None = None

    def want(self, rates: dict[Source, float]) -> None:
        if self._spec.request_rates and rates != self._wanted:
            self._wanted, self._has_asked = rates, False

    def tick(self, at: float) -> None:
        if self._decoder.sender is None:
            return
        if at >= self._beat_at:
            # Routers and ground stations list a component by its heartbeat.
            self._beat_at = max(self._beat_at + HEARTBEAT_S, at + HEARTBEAT_S / 2)
            self._put(
                mav.HEARTBEAT, 0, mav.TYPE_ONBOARD_CONTROLLER, mav.AUTOPILOT_INVALID, 0, mav.STATE_ACTIVE, 3
            )
        if self._wanted:
            self._watch_rates(at)

    def announce(self, body: AlarmChange | Status, at: float) -> None:
        """Each status lists the standing alarms, so those from before the link was up are told too."""
        if not self._spec.announce or self._decoder.sender is None:
            return
        if isinstance(body, Status):
            for alarm in sorted(body.alarms, key=lambda alarm: PRIORITIES[alarm.severity]):
                self._tell(alarm, at)
        elif body.event != "cleared":
            self._tell(body, at)
        elif self._told.pop(body.id, None):
            self._say("advisory", f"Cleared: {_headline(body)}")

    def _tell(self, alarm: Alarm, at: float) -> None:
        if alarm.acknowledged or alarm.shelved_until_s is not None:
            return
        news = alarm.severity, _headline(alarm)
        told, told_at = self._told.get(alarm.id, (None, at))
        if news != told or (alarm.severity == "critical" and at - told_at >= REMIND_S):
            self._told[alarm.id] = news, at
            self._say(*news)

    def _say(self, severity: str, text: str) -> None:
        whole_characters = text.encode()[: mav.TEXT_BYTES].decode(errors="ignore")
        self._put(mav.STATUSTEXT, PRIORITIES[severity], whole_characters.encode(), 0, 0)

    def _watch_rates(self, at: float) -> None:
        """Asks for everything at first and after a reboot, then for what falls short. It lowers no rate."""
        t, counts = self._decoder.autopilot.steps.stamp, self._decoder.counts
        if self._since is not None:
            since_at, since_t, earlier = self._since
            vehicle_s = 0.0 if t is None or since_t is None else t - since_t
            if vehicle_s < -REBOOT_S:
                self._has_asked = False
            elif at - since_at < (COUNT_S if self._has_asked else FIRST_COUNT_S):
                return
            else:
                seconds, heard = max(at - since_at, vehicle_s), counts - earlier
                self._ask({source: heard[source.message.id] / seconds for source in self._wanted})
        self._since = at, t, counts.copy()

    def _ask(self, rates: dict[Source, float]) -> None:
        assert self._decoder.sender is not None
        target = divmod(self._decoder.sender, 256)
        streams: dict[int, float] = {}
        for source, wanted_hz in self._wanted.items():
            # Few vehicles have a third barometer, so its absence is no reason to ask again.
            optional = source.message is mav.SCALED_PRESSURE3 and not rates[source]
            share = HIGHER if not self._has_asked else 0 if optional else TOO_LOW
            if rates[source] >= share * wanted_hz:
                continue
            if self._decoder.refuses_intervals:
                streams[source.stream] = max(streams.get(source.stream, 0), wanted_hz)
            else:
                self._put(
                    mav.COMMAND_LONG, source.message.id, 1e6 / wanted_hz, mav.SET_MESSAGE_INTERVAL, *target
                )
        for stream, wanted_hz in streams.items():
            fastest_hz = max(wanted_hz, *(hz for source, hz in rates.items() if source.stream == stream))
            self._put(mav.REQUEST_DATA_STREAM, round(min(fastest_hz, MAX_RATE_HZ)), *target, stream, 1)
        self._has_asked = True

    def _put(self, message: Message, *fields: object) -> None:
        assert self._decoder.sender is not None
        system, theirs = divmod(self._decoder.sender, 256)
        self._send(message.pack(256 * system + COMPONENT - (theirs == COMPONENT), self._seq, *fields))
        self._seq += 1


def _headline(alarm: Alarm) -> str:
    """Alarms stored by version 1 have none."""
    return alarm.headline or alarm.text
