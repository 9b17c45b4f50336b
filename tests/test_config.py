import pytest

from auvdiag.config import load_config, load_setup
from auvdiag.errors import FileError


def load(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "a.toml"
    path.write_bytes(text.encode(encoding))
    config = load_config(path)
    load_setup(config, path)
    return config


def thruster(name):
    return f'[[thruster]]\nname = "{name}"\nmodel = "sim-thruster"\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[navigation]\nmodle = 'haizhe'", "modle.*choices are model, baseline.*navigation"),
        ("[navigation]\nfill = 'mean'", "'mean'; the choices are forward, local_mean - at `navigation.fill`"),
        ("[[input]]\ntype = 'udp'\nformat = 'nmea'", "choices are csv, mavlink, packets"),
        ("[[input]]\ntype = 'udp'\nanounce = true", "anounce.*choices.*announce"),
        ("[[input]]\ntype = 'udp'\nformat = 'csv'\nannounce = true", 'need format = "mavlink"'),
        ("[[input]]\nport = 'x'", "choices are zmq, serial, udp"),
        ("[alarms.labels.x]\nseverity = 'high'", "choices are advisory, critical, warning"),
        ("state_dir = ''", "not empty - at `state_dir`"),
        (thruster("port side"), "Expected [^^]*letters[^^]*name"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("[alarms]\nthreshold = nan", "alarms.threshold"),
        ("[sensors]\nstale_after_s = inf", "sensors.stale_after_s"),
        ("[sensors.range]\ndepth = [5, 1]", "depth"),
        ("\n\nstate_dir = ", "end of document|line 3"),
        ("[[input]]\ntype = 'zmq'", "connect.*input"),
        ("[[input]]\ntype = 'can'", "'can'; the choices are zmq, serial, udp"),
        ("[[input]]\ntype = 'zmq'\nbind = 'ipc:///" + "x" * 108 + "'", "107 bytes"),
        ("[[input]]\ntype = 'udp'\n[[input]]\ntype = 'udp'", "used twice"),
        ("[output]\ncontrol = 'tcp://0.0.0.0:5000'", "control must be"),
        ("[output]\ncontrol = 'ipc://@anyone'", "ipc://PATH"),
        ("[navigation]\nmodel = 'absent.onnx'", "absent.onnx: no such model"),
        ("[navigation]\nmodel = 'a.toml'", "not an ONNX model"),
        ("[navigation]\nmodel = 'sim-thruster'", "vibration model"),
        ("[navigation]\nbaseline = 'haizhe'", "classifier"),
        ("[navigation]\nmodel = 'haizhe'\n[alarms.labels.sever]\ncost = 2", "sever.*propeller_severe"),
        (thruster("port") + thruster("port2"), "'port' begins 'port2'"),
        ("".join(thruster(f"t{n:02}") for n in range(65)), "64"),
    ],
)
def test_a_bad_configuration_is_refused_by_file_place_and_cause(tmp_path, text, cause):
    with pytest.raises(FileError, match=f"a.toml: .*({cause})"):
        load(tmp_path, text)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = "state_dir = 'state'\n" + thruster("port")
    assert load(tmp_path, text.replace("\n", "\r\n"), "utf-8-sig") == load(tmp_path, text)
    assert load(tmp_path, text).state_dir == str(tmp_path / "state")


def test_by_default_nothing_listens_beyond_this_computer(tmp_path):
    config = load(tmp_path, "[[input]]\ntype = 'udp'")
    assert config.input[0].bind.startswith("127.0.0.1:")
    assert {config.output.publish[:6], config.output.control[:6]} == {"ipc://"}
