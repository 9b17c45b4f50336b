from msgspec.structs import replace

from auvdiag.learn.channel_choice import choose_channels, summarise
from auvdiag.simulator.quadrotor import dive

GOOD = list(dive(20, seed=1))


def choose(*logs, **options):
    return choose_channels([summarise("log", log) for log in logs], lambda _: 32, **options)


def test_logs_that_teach_nothing_have_no_say_in_channels_or_rate():
    brief = [replace(each, values={"depth": each.values["depth"]}) for each in GOOD[:7]]
    on_deck = [replace(each, t=each.t * 5, values={"roll": each.t, "armed": False}) for each in GOOD]
    assert choose(brief, GOOD, on_deck, on_deck) == choose(GOOD)


def test_what_gives_a_label_away_is_left_out():
    def more(sample):
        noise = sample.values["accel_x"]
        own = {"battery_remaining": 80 + noise, "odometer": sample.t + noise / 99, "dvl": noise, "fin": noise}
        own["temperature"] = 11 + noise
        return replace(sample, values=sample.values | own)

    log = [more(each) for each in GOOD]
    chosen = choose(log, declared_commands=["fin"])
    assert {"battery_remaining", "temperature", "odometer", "voltage", "pwm1", "fin"} <= set(chosen.left_out)
    assert "dvl" in chosen.channels
    assert choose(log, declared_commands=["fin"], with_commands=True).commands[-2:] == ("pwm4", "fin")
