from msgspec.structs import replace

from auvdiag.learn.survey import survey
from auvdiag.simulator.vehicle import dive


def test_logs_that_teach_nothing_have_no_say_in_channels_or_rate():
    good = list(dive(30, seed=1))
    brief = [replace(each, values={"depth": each.values["depth"]}) for each in good[:7]]
    on_deck = [replace(each, t=each.t * 5, values={"roll": each.t, "armed": False}) for each in good]
    assert survey([brief, good, on_deck, on_deck]) == survey([good])
