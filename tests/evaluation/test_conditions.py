from collections import Counter

import pytest

from auvdiag.evaluation.conditions import at_default_rates, with_loss
from auvdiag.events import NavSample


def test_logs_are_thinned_to_ardusubs_rates_and_lose_packets():
    values = dict.fromkeys(("roll", "depth", "pwm1", "accel_x", "dvl"), 1.0)
    log = [NavSample(values=values, t=step / 20, at=step / 20) for step in range(2000)]
    counts = Counter(name for sample in at_default_rates(log) for name in sample.values)
    assert counts == pytest.approx(
        {"roll": 1000, "depth": 300, "pwm1": 200, "accel_x": 200, "dvl": 2000}, abs=1
    )
    assert len(list(with_loss(log))) == pytest.approx(1200, abs=70)
