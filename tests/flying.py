"""The daemon's service, flown faster than real time."""

import threading
import time

from msgspec.structs import replace

from auvdiag.config import Config, Recording
from auvdiag.daemon.service import Service
from auvdiag.engine.offline import ticked
from auvdiag.engine.setup import Setup
from auvdiag.recordings import ReadOptions
from auvdiag.recordings.missions import gather
from auvdiag.replay.feeding import merged
from auvdiag.replay.player import Choices, Player
from auvdiag.settings import Navigation, Thruster
from auvdiag.simulator.quadrotor import dive
from auvdiag.simulator.thruster import spin
from live import plain, without


def configured(folder, model="sim-nav", **recorder):
    config = Config(
        state_dir=str(folder),
        navigation=Navigation(model=model),
        thruster=(Thruster(name="port", model="sim-thruster"),),
        recorder=Recording(**recorder),
    )
    return config, Setup.load(config.settings)


def mission(seconds, fault_at_s=1e9, seed=4):
    nav = dive(seconds, seed=seed, fault="propeller_severe", fault_at_s=fault_at_s)
    vibration = spin(seconds, seed=seed, fault="entangled", fault_at_s=fault_at_s)
    return (replace(sample, at=sample.at + 1000) for sample in merged([nav, vibration]))


def exact(records):
    return [without(each, "run", "utc", "file") for each in records]


def replay(*paths, **choices):
    (found,) = gather(paths, together=False)
    player = Player(found, Choices(ReadOptions(), **choices))
    return exact(plain(message) for _, messages in player.play() for message in messages), player.notes


class Flight:
    def __init__(self, folder, keep=True, **recorder):
        self.published, self.folder = [], folder / "recordings"
        self.logged = []
        publish = (lambda *message: self.published.append(plain(message))) if keep else (lambda *_: None)
        self.service = Service(*configured(folder, **recorder), 1000.0, publish, self.logged.append)

    def fly(self, events):
        for event in ticked(events):
            self.service.handle(event)
            self.settle(1 << 20)
        return self

    def settle(self, unwritten=0):
        """A real mission leaves the disk time to keep up."""
        worker = self.service._worker
        if not unwritten:
            done = threading.Event()
            worker.submit(done.set, 0)
            done.wait()
        while worker._given - worker._done > unwritten:
            time.sleep(0.001)

    def alarms(self, source):
        return [each for each in self.published if each["topic"] == "alarm" and each["source"] == source]

    def files(self, part):
        return sorted(self.folder.glob(f"[0-9]*.{part}.mcap"))
