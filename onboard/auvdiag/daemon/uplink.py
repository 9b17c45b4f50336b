"""All that we ever send to a vehicle: texts for the pilot, and requests for message rates and parameters.

None of it reaches the autopilot's failsafes, arming or motion, whatever its parameters. That is why there is
no heartbeat: ArduPilot takes any from the system id in SYSID_MYGCS for its ground station's, and that id may
be ours, or become so at any time. Routers learn our address from whatever we send, and need none.
Nothing is sent before the autopilot has been heard.
"""

import math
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
# A text is never acknowledged and may be lost. Ground stations speak each aloud, which takes a few seconds.
REMIND_S = 10.0
PRIORITIES = {"advisory": 5, "warning": 4, "critical": 2}
# Rates are counted for this long after the autopilot is first heard, and then over the longer time.
FIRST_COUNT_S, COUNT_S = 1.0, 5.0
# A rate under this share of what we want is too low.
TOO_LOW = 0.7
# A message that somebody else wanted faster is left to them until it has been too slow for so many counts.
# ArduPilot slows every stream while a ground station fetches its parameters.
SPARED_COUNTS = 6
# Even heartbeats come more often than this, so rates are not counted across such a silence.
SILENT_S = 1.5
# A clock that goes back by more than this has rebooted.
REBOOT_S = 1.0
# So many parameters are asked for at a tick, which is well within the autopilot's queue of requests.
PARAMETERS_AT_ONCE = 2
# The wait for an answer doubles between these. A firmware says nothing of a parameter that it lacks.
FIRST_WAIT_S, LONGEST_WAIT_S = 2.0, 60.0


class Uplink:
    def __init__(self, spec: ByteInput, decoder: MavlinkDecoder, send: Callable[[bytes], None]) -> None:
        self._spec, self._decoder, self._send = spec, decoder, send
        self._seq = 0
        # What the pilot was last told of each alarm, and when.
        self._told: dict[str, tuple[tuple[str, str], float]] = {}
        self._wanted: dict[Source, float] = {}
        self._has_asked = False
        # When counting began, by our clock and the vehicle's, and the counts at that time.
        self._since: tuple[float, float | None, Counter[int]] | None = None
        self._spared: Counter[Source] = Counter()
        # How many messages had been heard, and when that last grew.
        self._heard, self._heard_at = 0, -math.inf
        # By each parameter that has been asked for, when to ask again and the wait after that.
        self._asked: dict[str, tuple[float, float]] = {}
        self._restarts, self._was_armed = 0, False

    def want(self, rates: dict[Source, float]) -> None:
        if self._spec.request_rates and rates != self._wanted:
            self._wanted, self._has_asked = rates, False

    def tick(self, at: float) -> None:
        heard = self._decoder.counts.total()
        if at - self._heard_at > SILENT_S:
            self._since = None
        if heard != self._heard:
            self._heard, self._heard_at = heard, at
        if not self._wanted or at - self._heard_at > SILENT_S:
            return
        if self._decoder.autopilot.restarts.suspected != self._restarts:
            self._restarts = self._decoder.autopilot.restarts.suspected
            self._start_afresh()
        self._watch_rates(at)
        if self._decoder.is_ardupilot:
            self._ask_for_parameters(at)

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

    def _start_afresh(self) -> None:
        self._has_asked, self._since = False, None
        self._spared.clear()
        self._asked.clear()

    def _ask_for_parameters(self, at: float) -> None:
        """One at a time by name, since asking for the whole list slows every stream for everyone."""
        decoder, armed = self._decoder, bool(self._decoder.autopilot.armed)
        if armed and not self._was_armed:
            # The autopilot tells everyone of a change, but only once, and that may have been lost.
            decoder.parameters.clear()
            self._asked.clear()
        self._was_armed = armed
        due = (
            name
            for name in decoder.autopilot.unheard_parameters(decoder.parameters)
            if name not in self._asked or at >= self._asked[name][0]
        )
        for name in sorted(due, key=self._asked.__contains__)[:PARAMETERS_AT_ONCE]:
            _, wait_s = self._asked.get(name, (at, FIRST_WAIT_S))
            self._asked[name] = at + wait_s, min(2 * wait_s, LONGEST_WAIT_S)
            self._put(mav.PARAM_REQUEST_READ, mav.BY_NAME, *self._target, name.encode())

    def _watch_rates(self, at: float) -> None:
        """Asks for everything at first and after a reboot, then for what falls short. It lowers no rate."""
        t, counts = self._decoder.autopilot.steps.stamp, self._decoder.counts
        if self._since is not None:
            since_at, since_t, earlier = self._since
            vehicle_s = 0.0 if t is None or since_t is None else t - since_t
            if vehicle_s < -REBOOT_S:
                self._start_afresh()
            elif at - since_at < (COUNT_S if self._has_asked else FIRST_COUNT_S):
                return
            else:
                self._ask_for_rates(counts - earlier, max(at - since_at, vehicle_s))
        self._since = at, t, counts.copy()

    def _falls_short(self, source: Source, count: int, wanted: float) -> bool:
        # Where a count begins and ends may add one message.
        if count >= wanted + 1:
            if count > wanted / TOO_LOW:
                self._spared[source] = SPARED_COUNTS
            return False
        if not self._has_asked:
            return True
        # Few vehicles have a third barometer, so its absence is no reason to ask again.
        if count >= TOO_LOW * wanted or (source.message is mav.SCALED_PRESSURE3 and not count):
            return False
        self._spared[source] -= 1
        return self._spared[source] < 0

    def _ask_for_rates(self, heard: Counter[int], seconds: float) -> None:
        target = self._target
        rates = {source: heard[source.message.id] / seconds for source in self._wanted}
        streams: dict[int, float] = {}
        for source, wanted_hz in self._wanted.items():
            if source.message is mav.SCALED_PRESSURE and self._decoder.autopilot.barometers.water == 0:
                wanted_hz = max(hz for each, hz in self._wanted.items() if "pressure" in each.channels)
            if not self._falls_short(source, heard[source.message.id], wanted_hz * seconds):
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

    @property
    def _target(self) -> tuple[int, int]:
        """The autopilot's system and component."""
        assert self._decoder.sender is not None
        return divmod(self._decoder.sender, 256)

    def _put(self, message: Message, *fields: object) -> None:
        system, theirs = self._target
        self._send(message.pack(256 * system + COMPONENT - (theirs == COMPONENT), self._seq, *fields))
        self._seq += 1


def _headline(alarm: Alarm) -> str:
    """Alarms stored by version 1 have none."""
    return alarm.headline or alarm.text
