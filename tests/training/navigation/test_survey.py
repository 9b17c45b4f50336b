import pytest

from auvdiag.errors import AuvdiagError
from auvdiag_training.navigation.survey import survey
from auvdiag_training.request import Recipe


def only(*names):
    return lambda sample: {name: sample.values[name] for name in names}


def test_settings_clocks_air_pressure_and_heading_are_no_inputs(fleet, loaded):
    folder = fleet(
        edit=lambda each: each.values | {"uptime": 5 + each.t, "flow": each.values["roll"], "id": 7}
    )
    card, _ = survey(*loaded(folder), Recipe())
    assert {"depth", "roll", "yaw_rate", "accel_z", "flow"} <= set(card.channels)
    assert not {"pwm1", "voltage", "armed", "pressure", "yaw", "uptime", "id"} & set(card.channels)


def test_pressure_and_heading_stand_in_for_absent_depth_and_gyro(fleet, loaded):
    card, _ = survey(*loaded(fleet(edit=only("pressure", "yaw"))), Recipe())
    assert (card.channels, card.context) == (("pressure", "yaw"), "any")


def test_slow_short_recordings_set_the_rate_and_the_window(fleet, loaded):
    card, _ = survey(*loaded(fleet(every=5)), Recipe())
    assert (card.rate_hz, card.window, card.min_steps) == (4, 48, 24)


def test_time_spent_disarmed_is_not_trained_on(fleet, loaded):
    folder = fleet(seconds=20, edit=lambda each: each.values | {"armed": 5 <= each.t < 15})
    card, stretches = survey(*loaded(folder), Recipe())
    assert card.context == "armed"
    assert [stretch.cells.shape[1] for stretch in stretches] == [203] * 4


def test_a_channel_that_one_file_lacks_is_left_out_unless_asked_for(fleet, loaded):
    folder = fleet()
    path = folder / "broken" / "1.csv"
    path.write_text(path.read_text().replace("accel_x", "other", 1))
    assert "accel_x" not in survey(*loaded(folder), Recipe())[0].channels
    with pytest.raises(AuvdiagError, match=r"broken/1\.csv: has no channel 'accel_x'"):
        survey(*loaded(folder), Recipe(channels=("accel_x",)))


def test_recordings_too_short_for_a_window_are_refused(fleet, loaded):
    with pytest.raises(AuvdiagError, match="too few navigation readings"):
        survey(*loaded(fleet(seconds=0.3)), Recipe())
