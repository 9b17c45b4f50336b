import pytest

from auvdiag.decode.profile import load_profile
from auvdiag.errors import FileError

GOOD = 'version = 1\n[time]\ncolumn = "clock"\n[channels]\ndepth = "d"\n'


def test_the_haizhe_profile_states_its_vehicles_conventions():
    profile = load_profile("haizhe")
    assert (profile.pwm_stopped, profile.absolute_pressure, profile.model) == (1100, False, "haizhe")


def test_the_column_order_is_the_time_and_then_the_channels(tmp_path):
    (tmp_path / "boat.toml").write_text(GOOD + 'roll = { column = "r", unit = "rad" }\n')
    assert load_profile(tmp_path / "boat.toml").order() == ("clock", "d", "r")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("colour = 1\n" + GOOD, "colour"),
        (GOOD + 'roll = { column = "r", sign = -1 }', "sign"),
        (GOOD + 'roll = { column = "r", unit = "ft" }', "roll cannot be in 'ft'"),
        (GOOD + 'roll = { column = "r", scale = nan }', "scale"),
        (GOOD.replace("version = 1", "version = 3\nnovelty = 1"), "version 3"),
        (GOOD.replace("[channels]", 'format = "weeks"\n[channels]'), "weeks"),
        (GOOD.replace('column = "clock"', ""), "time needs a column"),
        (GOOD.replace('depth = "d"', ""), "no channels"),
        (GOOD + "roll = ", "not a valid profile"),
    ],
)
def test_a_bad_profile_is_refused_with_its_cause(tmp_path, text, named):
    (tmp_path / "boat.toml").write_text(text)
    with pytest.raises(FileError, match=f"boat.toml.*{named}"):
        load_profile(str(tmp_path / "boat.toml"))


def test_an_unknown_name_lists_the_built_in_profiles():
    with pytest.raises(FileError, match="haizhe, qgc"):
        load_profile("hazhe")
