"""The pre-dive check. It publishes nothing, and changes nothing in the state folder."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from auvdiag.channels import BOTTOM_TRACKED
from auvdiag.client import Controller
from auvdiag.config import Config, ZmqInput, load_config, load_setup
from auvdiag.daemon.alarm_store import AlarmStore
from auvdiag.daemon.capacity import baud_warning
from auvdiag.daemon.inputs import make_decoder
from auvdiag.daemon.intake import Intake
from auvdiag.daemon.rates import rate_advice
from auvdiag.endpoints import is_listening
from auvdiag.engine.checks.never_seen import may_come_and_go, relied_on
from auvdiag.engine.core import Engine, EngineState
from auvdiag.engine.reasons import RESTING
from auvdiag.engine.setup import Setup, uses
from auvdiag.errors import AuvdiagError, FileError
from auvdiag.messages import Status, StreamStatus

OK, WARNING, NO_GO = "ok", "warning", "no-go"
LEAST_FREE_MB = 20
NO_BOTTOM = "no readings, as when the bottom is out of reach"

Result = tuple[str, str]


def examine(path: Path, listen_s: float | None) -> Iterator[Result]:
    config = load_config(path)
    setup = load_setup(config, path)
    for spec in config.input:
        if not isinstance(spec, ZmqInput):
            make_decoder(spec, spec.address)
    if not config.input:
        raise FileError(path, "there is no [[input]] to listen to")
    yield OK, f"configuration {path}"
    for use in uses(setup.settings):
        model = setup.models[use.model]
        yield OK, f"{use.source}: model {model.card.name} ({model.sha256[:8]})"
    if warning := baud_warning(config, setup):
        yield WARNING, warning
    if listen_s is None:
        return
    try:
        if is_listening(config.output.control):
            status = Controller(config.output.control).status()
            yield OK, f"the daemon answers, up {status.uptime_s:.0f} s"
        else:
            yield WARNING, "the daemon is not running, so the inputs are read directly"
            yield from _storage(config)
            news: list[Result] = []
            status = _listen(config, setup, listen_s, news)
            yield from news
    except AuvdiagError as error:
        yield NO_GO, str(error)
        return
    yield from _judge(status, setup)
    yield from ((WARNING, line) for line in rate_advice(config, setup, status.channels))


def _storage(config: Config) -> Iterator[Result]:
    folder = Path(config.state_dir)
    nearest = next(each for each in (folder, *folder.parents) if os.path.exists(each))
    free_mb = shutil.disk_usage(nearest).free / 1e6
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        yield NO_GO, f"{folder} cannot be written by this user"
    else:
        yield OK if free_mb >= LEAST_FREE_MB else NO_GO, f"{folder} has {free_mb:.0f} MB free"


def _listen(config: Config, setup: Setup, seconds: float, news: list[Result]) -> Status:
    store = AlarmStore(Path(config.state_dir))
    engine = Engine(setup, EngineState(time.monotonic(), store.load()))
    news += [(NO_GO, f"{path} cannot be read, so an alarm may be missing") for path in store.damaged]
    with contextlib.closing(Intake(lambda name, text: news.append((NO_GO, f"{name}: {text}")))) as intake:
        intake.configure(config)
        intake.request_rates(setup)
        while time.monotonic() - engine.state.started_at < seconds:
            intake.turn(engine.handle)
        # A model that is still starting has proved nothing, and neither has a sender that has restarted.
        until = time.monotonic() + setup.settings.sensors.blind_after_s
        while time.monotonic() < until and _is_unsettled(engine.status(time.monotonic())):
            intake.turn(engine.handle)
    return engine.status(time.monotonic())


def _is_unsettled(status: Status) -> bool:
    streams = [stream for stream in status.streams.values() if stream.age_s is not None]
    return any(stream.state == "starting" or stream.restarts == 1 for stream in streams)


def _judge(status: Status, setup: Setup) -> Iterator[Result]:
    for name, stream in status.streams.items():
        yield _stream(name, stream)
    for name, counters in status.inputs.items():
        if counters.malformed or counters.shed:
            yield WARNING, f"{name}: {counters.malformed} malformed, {counters.shed} shed"
    optional = {name for name in BOTTOM_TRACKED if may_come_and_go(name, setup.settings)}
    if status.channels:
        cards = (setup.models[use.model].card for use in uses(setup.settings) if use.stream == "nav")
        needed = {*relied_on(setup.settings), *(name for card in cards for name in card.channels)}
        absent = needed - status.channels.keys()
        if lacking := sorted(absent - optional):
            yield NO_GO, f"needed but absent: {', '.join(lacking)}"
        yield from ((WARNING, f"{name}: {NO_BOTTOM}") for name in sorted(absent & optional))
    for name, channel in status.channels.items():
        if channel.state == "stale" and name in optional:
            yield WARNING, f"{name}: {NO_BOTTOM}"
        elif channel.state not in ("ok", "unavailable"):
            yield WARNING if channel.state in ("slow", "lossy") else NO_GO, f"{name}: {channel.state}"
    for name in status.unhealthy:
        # An estimator may want motion, or a position, before it is content.
        yield WARNING if name == "estimator" else NO_GO, f"the autopilot calls its {name} unhealthy"
    for alarm in status.alarms:
        accepted = alarm.severity == "advisory" and alarm.acknowledged
        yield WARNING if accepted else NO_GO, f"alarm {alarm.id} stands: {alarm.text}"


def _stream(name: str, stream: StreamStatus) -> Result:
    if stream.age_s is None:
        return NO_GO, f"{name}: no input has arrived"
    text = f"{name}: {stream.received} packets, {stream.lost} lost; {stream.label or stream.reason or ''}"
    if stream.state in ("fault", "starting") or stream.reason_code == "unfamiliar_data":
        return WARNING, text
    # On deck a model has nothing to judge, and that is no reason to stay ashore.
    resting = stream.reason_code in RESTING or stream.reason_code == "no_model"
    return NO_GO if stream.state == "stale" or (stream.state == "unknown" and not resting) else OK, text
