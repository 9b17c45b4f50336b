import math

import msgspec
import numpy as np
import pytest

from auvdiag import recordings
from auvdiag.learn.parts import stretches
from auvdiag.simulator import effectors, rov
from auvdiag.vehicle.parameters import Vehicle
from hovering import edited, healthy, model, taught

SHORT = 1200


def test_the_frame_and_the_curve_are_found():
    parts, design = model().card.parts, rov.DEFAULT
    layout = effectors.layout(design.thrusters, design.size)
    effects = {response.axis: np.array(response.effects) for response in parts.responses}
    for axis, true in zip(("surge", "sway", "heave", "roll", "pitch", "yaw"), layout, strict=True):
        assert effects[axis] @ true > 0.95 * np.linalg.norm(effects[axis]) * np.linalg.norm(true), axis
    assert parts.effectors[0].thrust.dead_band == pytest.approx(design.dead_band, abs=0.03)
    assert parts.effectors[0].thrust.reverse == pytest.approx(design.reverse, abs=0.1)
    assert parts.battery_ohms == pytest.approx(design.battery_ohms, rel=0.2)


def test_lights_and_a_levelled_camera_are_no_thrusters():
    def extras(t, values):
        return {"pwm9": 1100 + 400 * (t // 7 % 2), "pwm10": round(1500 - 9 * values["pitch"])}

    parts, notes = taught(edited(healthy()[:SHORT], extras))
    assert parts.commands == tuple(f"pwm{n}" for n in range(1, 9))
    assert "cannot name pwm9, pwm10" in notes


def test_a_thruster_that_is_dead_in_the_logs_is_pointed_out():
    parts, notes = taught(rov.dive(150, seed=1, faults=[rov.Fault("no_thrust", thruster=4)]))
    assert "pwm4" not in parts.commands and "pwm4: it draws next to no current" in notes


def test_it_says_what_missing_channels_cost():
    lost = dict.fromkeys(("current", "accel_x", "accel_y", "accel_z"))
    parts, notes = taught(edited(healthy()[:SHORT], lambda t, _: lost))
    assert len(parts.commands) == 8 and parts.buoyancy and not parts.battery_ohms
    assert (
        "without a current" in notes and "without accelerations" in notes and "weak_thrust, reversed" in notes
    )


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda t, _: {f"pwm{n}": None for n in range(1, 9)}, "no thrust commands"),
        (lambda t, _: {f"pwm{n}": 1600 for n in range(1, 9)}, "hardly vary"),
        (lambda t, _: {"roll_rate": None, "pitch_rate": None, "yaw_rate": None}, "no turn rates"),
        (lambda t, _: {"armed": t < 20}, "s of usable diving"),
        (lambda t, _: {"depth": 0.1 + 0.05 * math.sin(t), "pressure": None}, "s of usable diving"),
    ],
)
def test_logs_that_cannot_teach_are_declined_with_the_reason(change, reason):
    parts, notes = taught(edited(healthy()[:700], change))
    assert parts is None and reason in notes


def test_ten_second_dives_are_declined(data):
    from auvdiag.learn.sources import learn_files

    card = learn_files([data / "haizhe" / "Normal"], recordings.ReadOptions(), "own").card
    assert card.parts is None and card.origin["parts"][0][0] == "cannot"


def test_a_long_log_is_sampled_evenly_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(stretches, "MAX_STRETCHES", 8)
    kept = stretches.Stretches(())
    for second in range(3600):
        kept.add(second, {"depth": second}, True)
    depths = kept.planes()[0, :, 100, stretches.CHANNELS.index("depth")]
    assert 4 <= len(depths) <= 8 and np.ptp(np.diff(depths)) < 1 and depths[-1] > 2700


@pytest.mark.parametrize(
    "spoil",
    [
        lambda it: it["effectors"][0]["channels"].pop(),
        lambda it: it["effectors"][0]["channels"].__setitem__(0, "depth"),
        lambda it: it["responses"][0]["terms"].update(added_mass=1.0),
        lambda it: it.update(version=3),
        lambda it: it["responses"].reverse(),
    ],
)
def test_a_spoilt_model_is_refused(spoil):
    stored = msgspec.json.decode(msgspec.json.encode(model().card.parts))
    spoil(stored)
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(stored, Vehicle)
