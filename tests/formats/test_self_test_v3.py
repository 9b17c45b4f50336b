from pathlib import Path

from auvdiag.models.model import load_model

HERE = Path(__file__).parent


def test_a_stored_self_test_and_its_caution_are_read():
    card = load_model(HERE / "v3" / "self-tested-baseline.onnx").card
    assert (card.self_test.passed, card.self_test.dives, card.parts.caution) == (True, 1, 1.3)
    assert {each.part for each in card.self_test.catches} == {f"thruster{it}" for it in range(1, 9)}


def test_a_model_from_before_the_self_test_has_none():
    card = load_model(HERE / "v2" / "parts-baseline.onnx").card
    assert card.self_test is None and card.parts.caution == 0
