"""What no command explains: the day's trim, a current, a swell, a tether that tugs, and the lights."""

import math

import numpy as np

from auvdiag.simulator.body import Body
from auvdiag.simulator.design import Design

# The mean times between tugs, and between switches of the lights.
TUG_EVERY_S, LIGHTS_EVERY_S = 90, 120


class Disturbances:
    def __init__(self, design: Design, random: np.random.Generator) -> None:
        self._design, self._random, size = design, random, design.size
        arms = np.repeat([1, size], 3)
        self._gusts = design.weather * size**2 * (arms * [1.2, 1.2, 0.6, 0.05, 0.08, 0.12])
        self._trim = size**3 * random.uniform(-1, 1, 6) * [0, 0, 1.5, 0.05, 0.05, 0]
        self._trim[2] -= design.buoyancy_n
        self._current = design.weather * random.uniform(-0.1, 0.1, 2)
        self._swell = design.weather * random.uniform(0, 0.15), math.tau / random.uniform(5, 10)
        # `water` is the water's own speed, in the body's axes.
        self.force, self.water, self._tether, self._tug = np.zeros((4, 6))
        self.lights_a = self._tug_until_s = 0.0

    def stir(self, t: float, body: Body, weight_n: float) -> None:
        """Moves on by one sample. `weight_n` is what the vehicle has caught or lost."""
        random, rate_hz = self._random, self._design.rate_hz
        tenths = 10 / rate_hz
        gust = 0.2 * math.sqrt(tenths) * self._gusts * random.standard_normal(6)
        self._tether = 0.98**tenths * self._tether + gust
        tug, lights, length = random.random(3).tolist()
        if tug < 1 / (TUG_EVERY_S * rate_hz):
            self._tug, self._tug_until_s = 5 * self._gusts * random.standard_normal(6), t + 0.3 + 3 * length
        if lights < 1 / (LIGHTS_EVERY_S * rate_hz):
            self.lights_a = 0.0 if self.lights_a else 1 + 2 * length
        self.force = self._trim + self._tether + self._tug * (t < self._tug_until_s)
        self.force[2:5] += weight_n * np.array([1, *self._design.load_arms_m])
        swell, phase = self._swell[0] * math.exp(-body.depth_m / 8), self._swell[1] * t
        north, east = self._current[0] + swell * math.cos(phase), self._current[1]
        cosine, sine = math.cos(body.yaw), math.sin(body.yaw)
        self.water[:3] = north * cosine + east * sine, east * cosine - north * sine, swell * math.sin(phase)
