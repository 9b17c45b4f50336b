from auvdiag.narration import Narrator
from rig import Rig


def told(rig):
    narrator = Narrator()
    return [line.text for message in rig.messages for line in narrator.tell(*message)]


def test_one_line_for_each_change():
    assert [line.split()[1].rstrip(",") for line in told(Rig().run(20).wait(4))] == [
        "starting",
        "ok",
        "stale",
    ]


def test_chatter_is_folded_and_the_final_state_is_told():
    rig = Rig().run(3)
    for _ in range(20):
        rig.model.say(weight=1)
        rig.run(0.05).model.say(normal=1)
        rig.run(0.05)
    lines = told(rig.run(12))
    assert len(lines) == 5
    assert lines[-1].startswith("nav: ok") and "38 folded" in lines[-1]


def test_reminders_come_until_an_alarm_is_acknowledged():
    rig = Rig()
    rig.model.say(severe=1)
    rig.run(70).control("ack", "nav-1")
    assert sum("standing" in line for line in told(rig.run(70))) == 2


def test_a_senders_text_cannot_add_lines_or_terminal_codes():
    name = "x\n\x1b[2J\u2028"
    lines = told(Rig().run(5, **{name: 1e30}))
    assert any("out of range" in line for line in lines)
    assert all(line.isprintable() for line in lines)
