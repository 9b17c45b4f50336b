"""The pre-dive check, ashore."""

import pytest
from click.testing import CliRunner

from auvdiag.commands.check import command

THRUSTER = '[[thruster]]\nname = "port"\nmodel = "sim-thruster"\n'
PACKETS = '[[input]]\ntype = "udp"\nformat = "packets"\n'
MAVLINK = '[[input]]\ntype = "udp"\n'
LOW_VOLTAGE = "[sensors]\nlow_voltage = 12\n"


@pytest.mark.parametrize(
    ("text", "go"),
    [
        (PACKETS + THRUSTER + LOW_VOLTAGE, False),
        (PACKETS + THRUSTER + LOW_VOLTAGE + "[navigation]\n", True),
        (MAVLINK + THRUSTER + LOW_VOLTAGE, True),
        (PACKETS + THRUSTER + 'channel = "pwm1"\n', True),
        (PACKETS + LOW_VOLTAGE, True),
    ],
)
def test_a_setting_that_needs_navigation_data_is_a_no_go_with_vibration_alone(tmp_path, text, go):
    path = tmp_path / "vehicle.toml"
    path.write_text(text)
    result = CliRunner().invoke(command, ["--config", str(path), "--no-inputs"])
    assert (result.exit_code == 0, "low_voltage cannot be checked" not in result.output) == (go, go)
