import pytest

from auvdiag.errors import FileError
from auvdiag.recordings import ReadOptions
from auvdiag_training.dataset import load_dataset


def listed(root, *folders, **options):
    for folder in folders:
        (root / folder).mkdir(parents=True, exist_ok=True)
        (root / folder / "dive.csv").write_text("t,depth\n0,1\n50,2\n")
    return load_dataset(root, ReadOptions(), **options)


def test_haizhe_folders_get_their_labels_costs_credit_and_split(tmp_path):
    folders = [
        f"{half}/{name}" for half in ("train", "test") for name in ("Normal", "PropellerDamage_slight")
    ]
    dataset = listed(tmp_path, *folders)
    assert (dataset.labels, dataset.costs) == (("normal", "propeller_slight"), ((0, 0), (0.6, 0)))
    assert [each.test for each in dataset.recordings] == [False, False, True, True]
    assert "CC BY 4.0" in dataset.origin()["credit"]
    assert str(tmp_path) not in str(dataset.origin())


def test_stated_costs_replace_the_default_of_one(tmp_path):
    (tmp_path / "costs.toml").write_text("leak = 5\nnormal = { leak = 0.1 }")
    dataset = listed(tmp_path, "leak", "NORMAL", "weed", ".cache", costs=tmp_path / "costs.toml")
    assert dataset.labels == ("normal", "leak", "weed")
    assert dataset.costs == ((0, 0.1, 0), (5, 0, 0), (1, 0, 0))


@pytest.mark.parametrize(
    "text", ["leek = 1", "leak = -1", "leak = nan", "leak = 'x'", "normal = 1", "leak ="]
)
def test_bad_costs_are_refused_by_file(tmp_path, text):
    (tmp_path / "costs.toml").write_text(text)
    with pytest.raises(FileError, match=r"costs\.toml: "):
        listed(tmp_path, "leak", "normal", costs=tmp_path / "costs.toml")


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        ((), "a folder of recordings for each label"),
        (("good", "bad"), "named 'normal'"),
        (("normal",), "auvdiag baseline"),
        (("train/normal", "test/leak"), "'leak' is in test/ but not in train/"),
    ],
)
def test_folders_that_cannot_be_learnt_from_are_refused(tmp_path, folders, message):
    with pytest.raises(FileError, match=message):
        listed(tmp_path, *folders)


def test_a_labels_file_times_faults_and_leaves_out_two_at_once(tmp_path):
    rows = ["file,from_s,to_s,label", "dive.csv,10,40,leak", "dive.csv,30,,weed", "weed/dive.csv,5,8,normal"]
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    dataset = listed(tmp_path, "", "normal", "weed")
    mixed, _, corrected = ([(it.from_s, it.label) for it in each.spans] for each in dataset.recordings)
    assert mixed == [(0, "normal"), (10, "leak"), (40, "weed")]
    assert dataset.recordings[0].spans[1].to_s == 30
    assert corrected == [(0, "weed"), (5, "normal"), (8, "weed")]


def test_a_fault_that_begins_after_the_recording_ends_is_refused(tmp_path):
    (tmp_path / "labels.csv").write_text("file,from_s,label\ndive.csv,60,leak\n")
    with pytest.raises(FileError, match=r"leak begins at 60 s, but dive\.csv ends after 50\.0 s"):
        listed(tmp_path, "")
