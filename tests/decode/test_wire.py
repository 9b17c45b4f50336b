import msgpack
import pytest

from auvdiag.channels import PWMS
from auvdiag.decode.wire import MessageDecoder, encode
from auvdiag.errors import MalformedError
from auvdiag.events import AutopilotReport


def test_a_report_of_every_output_fits_in_a_message():
    motors = {name: number for number, name in enumerate(PWMS, 1)}
    report = AutopilotReport(
        at=3, input="in", motors=motors, directions=dict.fromkeys(PWMS, -1), restarted=True
    )
    assert MessageDecoder("in").report(encode(report)[1], 3) == report


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"motors": {"servo3": 3}}, "'servo3' is no output"),
        ({"motors": {"pwm3": 0}}, "numbered from 1"),
        ({"directions": {"pwm3": 0}}, "1 or -1"),
    ],
)
def test_outputs_that_cannot_be_are_refused(fields, cause):
    with pytest.raises(MalformedError, match=cause):
        MessageDecoder("in").report(msgpack.packb(fields), 0)
