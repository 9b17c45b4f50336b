import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from auvdiag import recordings
from auvdiag.engine.offline import diagnose, last_diagnosis
from auvdiag.models.model import load_model
from auvdiag.simulator.dataset import write_csv
from auvdiag.simulator.quadrotor import dive
from auvdiag_training.navigation.segments import outline
from auvdiag_training.navigation.trials import lose
from auvdiag_training.navigation.windows import draw_windows
from auvdiag_training.packet_loss import PATTERNS, SHARES, lost
from auvdiag_training.recipes import Choices


@given(st.integers(10, 300), st.sampled_from(PATTERNS), st.sampled_from(SHARES), st.integers(0, 99))
def test_exact_counts_are_lost_and_the_first_and_last_packet_arrive(length, pattern, share, seed):
    mask = lost(length, pattern, share, np.random.default_rng(seed))
    assert mask.sum() == round(share * length)
    assert not mask[0] and not mask[-1]
    assert pattern != "block" or np.count_nonzero(np.diff(mask)) <= 2


def test_windows_are_finite_and_of_every_kind(fleet, loaded):
    card, segments = outline(loaded(fleet(seconds=25)), Choices())
    card = replace(card, scaling={"launch": (), "noise": (1.0,) * len(card.channels)})
    windows = list(draw_windows(segments[0], 300, [], card, 1.0, np.random.default_rng(0)))
    assert all(np.isfinite(view.values).all() for view, _ in windows)
    assert len({(start > 0, view.values.shape[1] < 196, view.real is None) for view, start in windows}) == 8


@pytest.mark.parametrize(("pattern", "share"), [("packets", 0.4), ("block", 0.6), ("block", 0.8)])
def test_blank_rows_absent_rows_and_the_evaluators_loss_agree(tmp_path, pattern, share):
    model, samples = load_model("sim-nav"), list(dive(4, seed=5, fault="propeller_severe"))
    kept = lose(samples, pattern, share, model.card, np.random.default_rng(0))
    write_csv(tmp_path / "absent.csv", kept)
    write_csv(
        tmp_path / "blank.csv",
        (it if it in kept else replace(it, values=dict.fromkeys(it.values)) for it in samples),
    )
    scored = last_diagnosis(kept, model)
    assert scored.label == "propeller_severe"
    for name in ("absent.csv", "blank.csv"):
        replayed = dict(diagnose(recordings.samples(tmp_path / name), model))["fault.nav"]
        assert replayed.probabilities == pytest.approx(scored.probabilities, abs=1e-4)
