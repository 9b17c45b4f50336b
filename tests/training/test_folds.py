import pytest

from auvdiag.errors import AuvdiagError
from auvdiag.recordings import ReadOptions, manifest
from auvdiag_training.dataset import load_dataset
from auvdiag_training.evaluation.folds import make_folds


def folds_of(folder, **options):
    folds = make_folds(load_dataset(folder, ReadOptions()), 5, 0, **options)
    return {fold.name: [folder / each.name for each in fold.held] for fold in folds}


def test_every_recording_is_tested_once_in_as_many_folds_as_the_data_allows(rig):
    folder = rig(count=3)
    folds = folds_of(folder)
    assert sorted(path for held in folds.values() for path in held) == sorted(folder.glob("*/*.wav"))
    assert [[path.parent.name for path in held] for held in folds.values()] == [["normal", "worn"]] * 3


def test_only_the_named_values_are_held_out(rig):
    folds = folds_of(rig(count=3), group_by="day", hold_out=("day2",))
    assert {name: [path.name for path in held] for name, held in folds.items()} == {"day day2": ["2.wav"] * 2}


def test_a_group_of_pump_recordings_is_never_split(data):
    first, second = (
        {manifest.row_for(path)["group"] for path in held} for held in folds_of(data / "pumps").values()
    )
    assert not first & second


@pytest.mark.parametrize(
    ("count", "options", "cause"),
    [
        (1, {}, "only one independent recording"),
        (1, {"group_by": "day"}, "leaves no normal to train on"),
        (2, {"group_by": "load"}, "0.wav: neither a manifest.csv nor a labels.csv gives its 'load'"),
        (2, {"group_by": "day", "hold_out": ("day7",)}, "no recording has day 'day7'"),
        (2, {"hold_out": ("day1",)}, "needs --group-by"),
    ],
)
def test_impossible_folds_are_refused_with_the_cause(rig, count, options, cause):
    with pytest.raises(AuvdiagError, match=cause):
        folds_of(rig(count=count), **options)
