"""An engine on the bench, with a model whose answers the test dictates."""

import math

from auvdiag.engine.core import TICK_S, Engine, EngineState
from auvdiag.engine.setup import Setup
from auvdiag.events import Control, NavSample, Tick
from auvdiag.models.card import Card
from auvdiag.models.model import Prediction
from auvdiag.settings import Navigation, Settings

LABELS = ("normal", "weight", "severe", "slight")
COSTS = tuple((cost, 0.0, 0.0, 0.0) for cost in (0.0, 0.2, 1.0, 0.6))


def card(**changes):
    fields = {
        "name": "puppet",
        "kind": "navigation",
        "labels": LABELS,
        "channels": ("depth", "roll", "accel_z"),
        "units": ("m", "deg", "m/s2"),
        "rate_hz": 20.0,
        "min_rate_hz": 8.0,
        "window": 196,
        "features": "none",
        "costs": COSTS,
    }
    return Card(**fields | changes)


class Puppet:
    sha256 = "puppet"

    def __init__(self, **changes):
        self.card, self.views, self.unfamiliar = card(**changes), [], None
        self.say(normal=1.0)

    def say(self, **probabilities):
        self.probabilities = [probabilities.get(label, 0.0) for label in LABELS]

    def predict(self, view):
        self.views.append(view._replace(values=view.values.copy()))
        return Prediction([], self.unfamiliar) if self.unfamiliar else Prediction(self.probabilities)


def swimming(t):
    depth = 5 + math.sin(t / 2)
    return {
        "depth": depth,
        "pressure": 1013 + 99 * depth,
        "roll": 8 * math.sin(2 * t),
        "roll_rate": 16 * math.cos(2 * t),
        "accel_z": -9.8 + math.sin(37 * t),
    }


class Rig:
    def __init__(self, model=None, **settings):
        self.model = model or Puppet()
        settings.setdefault("navigation", Navigation(model="puppet"))
        self.engine = Engine(Setup(Settings(**settings), {"puppet": self.model}), EngineState(0.0))
        self.messages, self.step, self._tick_at = [], 0, 0.0

    @property
    def now(self):
        return self.step / 20

    def handle(self, event):
        while self._tick_at <= event.at:
            self.messages += self.engine.handle(Tick(self._tick_at))
            self._tick_at += TICK_S
        self.messages += self.engine.handle(event)

    def run(self, seconds, change=None, keep=None, **fixed):
        """Swims on at 20 Hz. `change(t)` and `fixed` replace readings; `keep(step)` lets a packet through."""
        for _ in range(round(seconds * 20)):
            t = self.now
            if keep is None or keep(self.step):
                values = swimming(t) | fixed | (change(t) if change else {})
                self.handle(NavSample(values=values, t=t, seq=self.step, at=t))
            self.step += 1
        return self

    def wait(self, seconds):
        self.step += round(seconds * 20)
        self.handle(Tick(self.now - 0.01))
        return self

    def control(self, op, alarm_id, **more):
        self.handle(Control(op=op, id=alarm_id, at=self.now, **more))

    def on(self, topic):
        return [body for name, body in self.messages if name == topic]

    @property
    def last(self):
        return self.on("fault.nav")[-1]

    @property
    def changes(self):
        return [(alarm.event, alarm.source, alarm.label) for alarm in self.on("alarm")]

    @property
    def standing(self):
        return {alarm.source: alarm.label for alarm in self.engine.state.alarms.every().values()}

    @property
    def raised(self):
        return [(source, label) for event, source, label in self.changes if event == "raised"]
