import pytest

from auvdiag.errors import AuvdiagError
from auvdiag_training.navigation.segments import outline
from auvdiag_training.recipes import Choices


def only(*names):
    return lambda sample: {name: sample.values[name] for name in names}


def test_charge_clocks_air_pressure_and_heading_are_no_inputs(fleet, loaded):
    folder = fleet(
        edit=lambda each: each.values | {"uptime": 5 + each.t, "flow": each.values["roll"], "id": 7}
    )
    card, _ = outline(loaded(folder), Choices())
    assert {"depth", "roll", "yaw_rate", "accel_z", "flow"} <= set(card.channels)
    assert not {"voltage", "armed", "pressure", "yaw", "uptime", "id"} & set(card.channels)


def test_pressure_and_heading_stand_in_for_absent_depth_and_gyro(fleet, loaded):
    card, _ = outline(loaded(fleet(edit=only("pressure", "yaw"))), Choices())
    assert (card.channels, card.context) == (("pressure", "yaw"), "any")


def test_slow_short_recordings_set_the_rate_and_the_window(fleet, loaded):
    card, _ = outline(loaded(fleet(every=5)), Choices())
    assert (card.rate_hz, card.window, card.min_steps) == (4, 48, 24)


def test_time_spent_disarmed_is_not_trained_on(fleet, loaded):
    folder = fleet(seconds=20, edit=lambda each: each.values | {"armed": 5 <= each.t < 15})
    card, segments = outline(loaded(folder), Choices())
    assert card.context == "armed"
    assert [each.values.shape[1] for each in segments] == pytest.approx([200] * 4, abs=15)


def test_a_channel_that_one_file_lacks_is_left_out_unless_asked_for(fleet, loaded):
    folder = fleet()
    path = folder / "broken" / "1.csv"
    path.write_text(path.read_text().replace("accel_x", "other", 1))
    assert "accel_x" not in outline(loaded(folder), Choices())[0].channels
    with pytest.raises(AuvdiagError, match=r"broken/1\.csv: has no channel 'accel_x'"):
        outline(loaded(folder), Choices(channels=("accel_x",)))


def test_recordings_too_short_for_a_window_are_refused(fleet, loaded):
    with pytest.raises(AuvdiagError, match=r"too little data|long enough"):
        outline(loaded(fleet(seconds=0.3)), Choices())


@pytest.mark.parametrize("fixed", [False, True])
def test_commands_are_inputs_only_if_they_move_within_recordings(fleet, loaded, fixed):
    levels = []

    def hold(sample):
        # Set once for each dive, after a start from rest.
        levels.extend([1200 + 5 * len(levels)] * (sample.t == 0))
        return sample.values | {"pwm1": 1100 if sample.t < 3 else levels[-1]} if fixed else sample.values

    card, _ = outline(loaded(fleet(count=3, edit=hold)), Choices())
    assert ("pwm1" in card.channels, "pwm2" in card.channels) == (not fixed, True)


def test_a_fault_that_begins_mid_dive_keeps_some_healthy_steps_before_it(fleet, loaded):
    folder = fleet(count=1, seconds=40)
    (folder / "labels.csv").write_text(
        "file,from_s,to_s,label\nbroken/0.csv,20,30,broken\nbroken/0.csv,30,,ignore"
    )
    _, segments = outline(loaded(folder), Choices(window=80))
    own = [(it.label, it.onset, it.values.shape[1]) for it in segments if it.recording.name == "broken/0.csv"]
    assert own == [(0, 0, 400), (1, 60, 260)]
