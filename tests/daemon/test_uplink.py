import math
import socket
from types import SimpleNamespace

import pytest
from msgspec.structs import replace
from pymavlink.dialects.v20 import ardupilotmega as dialect

from auvdiag.config import Config, UdpInput
from auvdiag.daemon.rates import rate_advice, wanted_rates
from auvdiag.daemon.uplink import Uplink
from auvdiag.decode.mavlink import MavlinkDecoder
from auvdiag.engine.setup import Setup
from auvdiag.errors import AuvdiagError, FileError
from auvdiag.messages import Alarm, AlarmChange, ChannelStatus, Status
from auvdiag.replay.feeding import byte_sender, own_mavlink, play
from auvdiag.settings import Navigation, Sensors, Settings
from foreign import attitude, frame, navs, tlog
from live import Pty, auvdiag, daemon, eventually, serial_input, spare_udp_address

HEARTBEAT = frame("HEARTBEAT", system=7, type=12, autopilot=3, base_mode=128, system_status=4)
ALARM = {"id": "1", "source": "nav", "label": "no_thrust", "risk": None, "text": "", "advice": ""}


@pytest.fixture(scope="module")
def setup():
    return Setup.load(Settings(navigation=Navigation(model="sim-nav")))


class Link:
    """An uplink, with pymavlink at its far end."""

    def __init__(self, **keys):
        self.decoder, self._sent, self._station = MavlinkDecoder("udp"), bytearray(), dialect.MAVLink(None)
        self.uplink = Uplink(UdpInput(**keys), self.decoder, self._sent.extend)

    def heard(self):
        messages = self._station.parse_buffer(bytes(self._sent)) or []
        self._sent.clear()
        return messages

    def fly(self, seconds, at, boot_s=None, attitude_hz=20):
        """What is asked for meanwhile, in Hz by message."""
        for n in range(20 * seconds):
            streamed = boot_s is not None and n % (20 // attitude_hz) == 0
            self.decoder.feed(attitude(boot_s + n / 20, system=7) if streamed else HEARTBEAT, at + n / 20)
            self.uplink.tick(at + n / 20)
        commands = [it for it in self.heard() if it.get_type() == "COMMAND_LONG"]
        assert {(it.command, it.target_system, it.target_component) for it in commands} <= {(511, 7, 1)}
        return {dialect.mavlink_map[it.param1].msgname: round(1e6 / it.param2) for it in commands}


def test_the_pilot_hears_each_change_once_and_a_critical_alarm_until_it_is_acknowledged():
    link = Link(announce=True)

    def told(at, event=None, **keys):
        keys = ALARM | {"severity": "warning", "headline": "Thruster 5: no thrust"} | keys
        status = Status(streams={}, inputs={}, channels={}, alarms=[Alarm(**keys)])
        link.uplink.announce(AlarmChange(event=event, **keys) if event else status, at)
        return [(it.severity, it.text) for it in link.heard()]

    assert told(0, "raised") == []
    link.decoder.feed(HEARTBEAT, 0)
    assert (told(1), told(2), told(60)) == ([(4, "Thruster 5: no thrust")], [], [])
    assert told(61, "escalated", severity="critical") == [(2, "Thruster 5: no thrust")]
    assert [len(told(at, severity="critical")) for at in (62, 71, 72)] == [0, 1, 0]
    assert told(99, severity="critical", acknowledged=True) == []
    assert told(100, "cleared") == [(5, "Cleared: Thruster 5: no thrust")]
    assert told(101, "raised", headline="x" * 49 + "é") == [(4, "x" * 49)]


def test_rates_are_asked_for_at_first_when_they_fall_and_after_a_reboot(setup):
    link = Link(request_rates=True)
    link.uplink.want(wanted_rates(setup))
    asked = link.fly(2, at=0)
    assert (asked["ATTITUDE"], asked["GLOBAL_POSITION_INT"], asked["SCALED_PRESSURE"]) == (20, 20, 2)
    link.fly(10, at=2, boot_s=500)
    assert "ATTITUDE" not in link.fly(10, at=12, boot_s=510)
    assert link.fly(2, at=22, boot_s=3)["ATTITUDE"] == 20
    assert link.fly(10, at=24, boot_s=5, attitude_hz=4)["ATTITUDE"] == 20


def test_a_model_that_names_parts_gets_its_commands_and_battery_at_10_hz(setup):
    parts = SimpleNamespace(channels=("pwm1", "current"))
    card = replace(setup.models["sim-nav"].card, parts=parts)
    rates = wanted_rates(Setup(Settings(), {"own": SimpleNamespace(card=card)}))
    by_name = {source.name: hz for source, hz in rates.items()}
    assert (by_name["SERVO_OUTPUT_RAW"], by_name["SYS_STATUS"]) == (10, 10)


def test_a_rate_that_somebody_else_has_raised_is_left_alone():
    link = Link(request_rates=True)
    link.uplink.want(wanted_rates(Setup.load(Settings())))
    assert "ATTITUDE" not in (asked := link.fly(8, at=0, boot_s=50))
    assert asked["RAW_IMU"] == 2


def test_an_autopilot_that_cannot_set_single_rates_is_asked_for_streams(setup):
    link = Link(request_rates=True)
    link.uplink.want(wanted_rates(setup))
    link.decoder.feed(frame("COMMAND_ACK", system=7, command=511, result=3), 0)
    for at in range(3):
        link.uplink.tick(at)
    streams = {it.req_stream_id: it.req_message_rate for it in link.heard() if it.get_type() != "HEARTBEAT"}
    assert streams[dialect.MAV_DATA_STREAM_EXTRA1] == streams[dialect.MAV_DATA_STREAM_POSITION] == 20


@pytest.mark.parametrize("trouble", ["silence", "slowing"])
def test_a_controllers_faster_stream_is_not_lowered_after_a_passing_trouble(trouble):
    link = Link(request_rates=True)
    link.uplink.want(wanted_rates(Setup.load(Settings())))
    link.fly(8, at=0, boot_s=50)
    if trouble == "silence":
        for at in range(8, 60):
            link.uplink.tick(at)
        assert "ATTITUDE" not in link.fly(10, at=60, boot_s=110)
    else:
        assert "ATTITUDE" not in link.fly(20, at=8, boot_s=58, attitude_hz=5)
        assert link.fly(30, at=28, boot_s=78, attitude_hz=5)["ATTITUDE"] == 10


def test_the_first_barometer_is_asked_for_at_the_waters_rate_where_it_is_wet():
    link = Link(request_rates=True)
    link.uplink.want(wanted_rates(Setup.load(Settings(sensors=Sensors(min_rate_hz={"pressure": 10})))))
    link.decoder.feed(frame("PARAM_VALUE", system=7, param_id=b"BARO1_DEVID", param_value=0x127631), 0)
    assert link.fly(2, at=0)["SCALED_PRESSURE"] == 10


STOCK = {f"SERVO{output}_FUNCTION": 32 + output if output <= 6 else 0 for output in range(1, 17)}
STOCK |= {f"MOT_{motor}_DIRECTION": 1 for motor in range(1, 13)} | {"MOT_PWM_TYPE": 0, "GND_PRIMARY": 1}


def converse(link, parameters, seconds, at=0, boot_s=50, armed=True):
    """What an autopilot that has these parameters is sent, and what the decoder makes of its answers."""
    sent, events = [], []
    for n in range(4 * seconds):
        data = frame("HEARTBEAT", system=7, type=12, autopilot=3, base_mode=128 * armed)
        data += attitude(boot_s + n / 4, system=7) + frame("SERVO_OUTPUT_RAW", system=7, servo11_raw=1600)
        for message in link.heard():
            sent.append(message)
            if (name := getattr(message, "param_id", None)) in parameters and message.param_index == -1:
                data += frame("PARAM_VALUE", system=7, param_id=name.encode(), param_value=parameters[name])
        events += link.decoder.feed(data, at + n / 4)
        link.uplink.tick(at + n / 4)
    return sent, events


def names(sent):
    return [it.param_id for it in sent if it.get_type() == "PARAM_REQUEST_READ"]


def test_the_outputs_parameters_are_asked_for_once_and_again_after_a_restart_or_arming(setup):
    link = Link(request_rates=True)
    link.uplink.want(wanted_rates(setup))
    moved = STOCK | {"SERVO3_FUNCTION": 0, "SERVO11_FUNCTION": 35, "MOT_3_DIRECTION": -1}
    sent, events = converse(link, moved, 20)
    assert len(names(sent)) == len({*names(sent)}) < 30
    assert [it.directions for it in events if getattr(it, "directions", None)][-1]["pwm11"] == -1
    assert navs(events)[-1].values["pwm11"] == 1600
    assert "SERVO11_FUNCTION" in names(converse(link, moved, 10, at=24, boot_s=2, armed=False)[0])
    assert "SERVO11_FUNCTION" in names(converse(link, moved, 10, at=34, boot_s=12)[0])


def test_a_parameter_that_is_not_answered_is_asked_for_ever_more_seldom(setup):
    link = Link(request_rates=True)
    link.uplink.want(wanted_rates(setup))
    lacking = {name: value for name, value in STOCK.items() if name != "SERVO16_FUNCTION"}
    assert names(converse(link, lacking, 60)[0]).count("SERVO16_FUNCTION") == 5
    assert names(converse(link, lacking, 70, at=60, boot_s=110)[0]) == ["SERVO16_FUNCTION"] * 2


@pytest.mark.parametrize("ground_station", [{}, {"SYSID_MYGCS": 7}, {"MAV_GCS_SYSID": 255}])
def test_nothing_is_sent_that_an_autopilot_could_take_for_its_ground_station_or_an_order(
    setup, ground_station
):
    link = Link(request_rates=True, announce=True)
    link.uplink.want(wanted_rates(setup))
    for name, value in ground_station.items():
        link.decoder.feed(frame("PARAM_VALUE", system=7, param_id=name.encode(), param_value=value), 0)
    link.decoder.feed(HEARTBEAT, 0)
    link.uplink.announce(AlarmChange(event="raised", severity="critical", **ALARM), 0)
    kinds = {(it.get_type(), getattr(it, "command", None)) for it in converse(link, STOCK, 12)[0]}
    assert kinds == {("STATUSTEXT", None), ("PARAM_REQUEST_READ", None), ("COMMAND_LONG", 511)}


def test_check_is_told_that_a_thruster_beyond_output_8_needs_the_parameters(setup):
    card = setup.models["sim-nav"].card
    moved = replace(card, channels=("pwm11", *card.channels[1:]), max_slowdowns={})
    own = Setup(Settings(), {"own": SimpleNamespace(card=moved)})
    channels = {name: ChannelStatus("ok", 20, 0) for name in (*card.channels, "pwm1")}
    (advice,) = rate_advice(Config(input=(UdpInput(),)), own, channels)
    assert advice.startswith("pwm11 will be read once")


def test_check_is_told_which_rates_are_too_low_and_what_to_set(setup):
    def advice(rate_hz, names=setup.models["sim-nav"].card.channels):
        channels = {name: ChannelStatus("ok", rate_hz, 0) for name in (*names, "armed")}
        return list(rate_advice(Config(input=(UdpInput(),)), setup, channels))

    assert advice(20) == []
    assert advice(2)[0].startswith("ATTITUDE arrives at 2 Hz, and 20 Hz is needed: set request_rates = true")
    assert "SRn_EXTRA1 to 20" in advice(2)[0]
    assert advice(1, names=())[0].startswith("ATTITUDE gives no readings")


def leaking_dive(seconds=4, leak_at=1):
    for n in range(10 * seconds):
        yield n / 10, attitude(50 + n / 10, system=7, roll=0.1 * math.sin(n))
        if n % 10 == 0:
            yield n / 10, HEARTBEAT
        if n == 10 * leak_at:
            yield n / 10, frame("STATUSTEXT", system=7, severity=2, text=b"Leak Detected")


@pytest.mark.parametrize("keys", ["announce = true\nrequest_rates = true", ""])
def test_a_ground_station_hears_the_alarm_and_the_requests_only_if_configured(folder, keys):
    (folder / "dive.tlog").write_bytes(tlog(leaking_dive(seconds=2)))
    host, port = spare_udp_address()
    with (
        daemon(folder, f'[[input]]\ntype = "udp"\nbind = "{host}:{port}"\n{keys}') as live,
        socket.socket(type=socket.SOCK_DGRAM) as router,
    ):
        router.connect((host, port))
        play(own_mavlink(folder / "dive.tlog"), router.send, 1, 0, 0)
        leak = eventually(lambda: [alarm for alarm in live.alarms().values() if alarm.label == "leak"])[0]
        router.settimeout(20 if keys else 0)
        if not keys:
            with pytest.raises(BlockingIOError):
                router.recv(999)
            return
        station, heard = dialect.MAVLink(None), {}
        while not {"PARAM_REQUEST_READ", "COMMAND_LONG", leak.headline} <= heard.keys():
            router.send(HEARTBEAT)
            router.send(data := router.recv(999))
            message = station.parse_char(data)
            assert (data[0], message.get_srcSystem(), message.get_srcComponent()) == (0xFD, 7, 193)
            assert message.get_type() in ("PARAM_REQUEST_READ", "STATUSTEXT") or message.command == 511
            heard[getattr(message, "text", message.get_type())] = message
        assert heard[leak.headline].severity == dialect.MAV_SEVERITY_CRITICAL


def test_a_serial_autopilot_is_answered_on_its_port(folder):
    pty = Pty(folder / "line")
    with (
        daemon(folder, serial_input(pty.link, "mavlink", "announce = true")),
        open(pty.master, "rb", 0) as port,
    ):
        pty.write(HEARTBEAT + frame("STATUSTEXT", system=7, text=b"Leak Detected"))
        assert dialect.MAVLink(None).parse_buffer(port.read(99))[0].get_srcComponent() == 193


def test_feed_plays_the_chosen_seconds_of_a_log_as_mavlink(tmp_path):
    (tmp_path / "dive.tlog").write_bytes(tlog((n, attitude(50 + n)) for n in range(9)))
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        target = f"udp://127.0.0.1:{listener.getsockname()[1]}"
        done = auvdiag(
            "feed", tmp_path / "dive.tlog", "--to", target, "--from", 3, "--until", 5, "--speed", 0
        )
        assert (done.stdout.split()[1], [listener.recv(99) for _ in range(2)]) == (
            "2",
            [attitude(53), attitude(54)],
        )
    with pytest.raises(FileError, match="seconds selected"):
        own_mavlink(tmp_path / "dive.tlog", from_s=20)


def test_feed_leaves_out_all_that_was_sent_to_the_vehicle(tmp_path):
    orders = [
        frame("HEARTBEAT", system=255, type=6, autopilot=8),
        frame("HEARTBEAT", system=7, component=191, type=18, autopilot=8),
        frame("MANUAL_CONTROL", system=255, x=1000),
        frame("RC_CHANNELS_OVERRIDE", system=7, component=191, chan5_raw=1900),
        frame("COMMAND_LONG", system=255, command=400, param1=1),
        frame("COMMAND_ACK", system=255),
        frame("PARAM_SET", system=255, param_id=b"FS_GCS_ENABLE"),
    ]
    (tmp_path / "dive.tlog").write_bytes(tlog(enumerate([*orders, HEARTBEAT, attitude(5)])))
    assert list(own_mavlink(tmp_path / "dive.tlog")) == [(7, HEARTBEAT), (8, attitude(5))]


def test_feed_stops_where_an_autopilot_answers():
    with socket.socket(type=socket.SOCK_DGRAM) as router:
        router.bind(("127.0.0.1", 0))
        target = f"udp://127.0.0.1:{router.getsockname()[1]}"
        with pytest.raises(AuvdiagError, match="an autopilot answers"), byte_sender(target, 0) as send:
            for answer in (frame("HEARTBEAT", system=255, type=6, autopilot=8), HEARTBEAT, b""):
                send(attitude(1))
                router.sendto(answer, router.recvfrom(99)[1])
        assert answer == b""
