import numpy as np
import pytest

from auvdiag.errors import AuvdiagError
from auvdiag.simulator.design import DEFAULT, Design
from auvdiag.simulator.effectors import NOMINAL_V, Thrusters
from auvdiag.simulator.faults import Condition, Fault
from auvdiag.simulator.rov import dive
from auvdiag.simulator.situations import Launch
from traces import traces


def on_the_bench(faults, commands, thruster=1, seed=0):
    """The force and the current at the end of each second, in which one thruster gets one command."""
    thrusters, forces, amps = Thrusters(DEFAULT), [], []
    for t, command in enumerate(commands):
        condition = Condition(8, faults, t, seed)
        for _ in range(30):
            force = thrusters.push(command * np.eye(8)[thruster - 1], NOMINAL_V, condition)
        forces.append(force)
        amps.append(thrusters.amps(condition))
    return np.column_stack([forces, amps])


def acts_as(fault, commands, sound_commands):
    return on_the_bench([fault], commands) == pytest.approx(on_the_bench([], sound_commands), abs=0.01)


def test_a_thruster_that_is_stuck_on_runs_whatever_it_is_told():
    assert acts_as(Fault("stuck_on", 1, size=-0.6), [0.3, 0.3, 0, 0.9], [0.3, -0.6, -0.6, -0.6])


def test_it_drives_even_a_disarmed_vehicle_under():
    log = traces(dive(4, seed=1, faults=[Fault("stuck_on", thruster=5)], situations=[Launch(4)]))
    assert set(log["pwm5"]) == {1500} and log["current"][-1] > 3 and log["depth"][-1] > 0.3


@pytest.mark.parametrize(("size", "obeyed"), [(1, [0.5, 0, 0.7]), (-1, [0, -0.5, 0])])
def test_a_one_way_thruster_stops_for_the_other_way(size, obeyed):
    assert acts_as(Fault("one_way", size=size), [0.5, -0.5, 0.7], obeyed)


def test_a_thruster_that_will_not_start_runs_slowly_only_once_it_has():
    told = [0.3, 0.6, 0.3, 0, 0.3, -0.6, -0.3, 0.3]
    assert acts_as(Fault("no_start", size=0.5), told, [0, 0.6, 0.3, 0, 0, -0.6, -0.3, 0])


def test_an_intermittent_thruster_cuts_out_for_its_share_of_the_time_in_spells_that_the_seed_picks():
    fault, sound = Fault("intermittent", 2, size=0.3), on_the_bench([], [0.5])[0]
    first, second = (on_the_bench([fault], [0.5] * 150, seed=seed) / sound[-1] for seed in (1, 2))
    shares = first[:, -1].round(2)
    assert shares[:3].tolist() == [1, 1, 0] and set(shares) == {0, 1}
    assert shares.mean() == pytest.approx(0.7, abs=0.1)
    assert first[:, 0] == pytest.approx(first[:, -1] * sound[0] / sound[-1], abs=0.01)
    assert first != pytest.approx(second, abs=0.1)


@pytest.mark.parametrize(("told", "runs"), [(2, 7), (7, 2), (3, 3)])
def test_swapped_plugs_run_each_others_thruster(told, runs):
    swapped = on_the_bench([Fault("swapped", thruster=2, other=7)], [0.5], told)
    assert swapped == pytest.approx(on_the_bench([], [0.5], runs))


def test_a_motors_fault_stays_with_it_when_the_plugs_are_swapped():
    faults = [Fault("one_way", thruster=7, size=-1), Fault("swapped", thruster=2, other=7)]
    assert not on_the_bench(faults, [0.5], 2).any()


def test_wear_takes_thrust_and_current_evenly_and_then_stays():
    worn = on_the_bench([Fault("weak_thrust", 1, size=0.2, grows_s=4)], [0.5] * 7)
    assert worn == pytest.approx(np.outer([1, 1, 0.8, 0.6, 0.4, 0.2, 0.2], on_the_bench([], [0.5])), rel=0.01)


def test_flooding_takes_ever_more_thrust_to_hold_the_depth():
    hovering = Design(weather=0.0, sticks=(0,) * 6)
    flooding, flooded = (
        traces(dive(30, seed=1, design=hovering, faults=[Fault("added_weight", size=12, grows_s=grows_s)]))
        for grows_s in (20, 0)
    )
    assert np.all(np.diff(flooding["pwm5"][20:200:40]) < 0)
    assert flooding["pwm5"][100] > flooded["pwm5"][100] + 20
    assert flooding["pwm5"][-1] == pytest.approx(flooded["pwm5"][-1], abs=3)


def test_a_current_sensors_scale_and_offset_change_only_its_reading():
    faults = [Fault("current_scale", size=1.5), Fault("current_offset", size=-11)]
    true, misread = (traces(dive(5, seed=1, faults=each)) for each in ([], faults))
    assert misread.pop("current") == pytest.approx(1.5 * true.pop("current") - 11, abs=0.02)
    np.testing.assert_equal(misread, true)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (Fault("leak"), "no fault 'leak'"),
        (Fault("no_thrust", thruster=0), "thruster 0 of a vehicle with 8"),
        (Fault("swapped", thruster=2), "thruster 2 and 2"),
        (Fault("swapped", other=9), "thruster 1 and 9"),
        (Fault("stuck_on", grows_s=5), "cannot grow"),
    ],
)
def test_a_fault_that_cannot_be_is_refused(fault, said):
    with pytest.raises(AuvdiagError, match=said):
        next(dive(1, seed=0, faults=[fault]))
