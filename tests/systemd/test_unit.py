import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from auvdiag.config import Config

FOLDER = Path(__file__).parents[2] / "systemd"
UNIT = FOLDER / "auvdiag.service"


def run(program, *arguments):
    if shutil.which(program) is None:
        pytest.skip(f"{program} is not installed")
    return subprocess.run([program, *arguments], capture_output=True, text=True)


def settings():
    return dict(re.findall(r"^(\w+)=(.*)$", UNIT.read_text(), re.MULTILINE))


def test_the_unit_verifies_without_a_word(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/opt/auvdiag/current/venv/bin/auvdiag", sys.executable))
    done = run("systemd-analyze", "verify", "--recursive-errors=no", unit)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_exposure_is_at_most_2_5():
    done = run("systemd-analyze", "security", "--offline=true", UNIT)
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", done.stdout)[1]) <= 2.5


def test_sysusers_creates_the_user_and_groups_that_the_unit_names(tmp_path):
    (tmp_path / "etc").mkdir()
    done = run("systemd-sysusers", "--dry-run", f"--root={tmp_path}", FOLDER / "auvdiag.sysusers")
    unit = settings()
    for made in (f"user '{unit['User']}'", f"group '{unit['Group']}'", f"'{unit['SupplementaryGroups']}'"):
        assert made in done.stderr


def test_the_daemons_default_folders_are_the_ones_that_the_unit_lets_it_write():
    config, unit = Config(), settings()
    assert config.state_dir == f"/var/lib/{unit['StateDirectory']}"
    for endpoint in (config.output.publish, config.output.control):
        assert endpoint.startswith(f"ipc:///run/{unit['RuntimeDirectory']}/")


def test_nothing_hides_serial_ports_or_what_the_libraries_need():
    unit = settings()
    assert not unit.keys() & {"PrivateDevices", "DeviceAllow", "DevicePolicy", "ProtectClock", "ProcSubset"}
    assert {"AF_UNIX", "AF_INET", "AF_NETLINK"} <= set(unit["RestrictAddressFamilies"].split())


def test_the_socket_folder_outlives_a_restart_and_a_stop():
    assert settings()["RuntimeDirectoryPreserve"] == "yes"
