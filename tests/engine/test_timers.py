import pytest

from auvdiag.engine.alarms.timers import leaky


@pytest.mark.parametrize(
    ("changes_s", "held_s"), [([3, -1, 3], 5), ([1, -9, 2], 2), ([60, 1], 61), ([60, -1], 4), ([60, -5], 0)]
)
def test_a_leaky_timer_adds_up_across_breaks_and_drains_in_bounded_time(changes_s, held_s):
    timer_s = 0.0
    for change_s in changes_s:
        timer_s = leaky(timer_s, change_s, most_s=5)
    assert timer_s == held_s
