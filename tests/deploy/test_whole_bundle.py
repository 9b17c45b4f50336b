import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from auvdiag.simulator import dataset, quadrotor

DEPLOY = Path(__file__).parents[2] / "deploy"


def run(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.skipif(not os.environ.get("AUVDIAG_WHOLE_BUNDLE"), reason="fetches wheels; run make bundle-test")
@pytest.mark.timeout(1200)
def test_a_real_bundle_installs_into_an_empty_root_and_diagnoses(tmp_path):
    bundle, root, python = tmp_path / "bundle.pyz", tmp_path / "root", "{}.{}".format(*sys.version_info)
    options = ["--arch", platform.machine(), "--python", python, "--config", DEPLOY / "examples/ardusub.toml"]
    run(sys.executable, DEPLOY / "bundle.py", *options, "--web", "--out", bundle)
    assert "is installed" in run(sys.executable, "-S", bundle, "install", "--root", root)

    dataset.write_csv(tmp_path / "dive.csv", quadrotor.dive(8, seed=1, fault="propeller_severe"))
    said = run(root / "usr/local/bin/auvdiag", "replay", tmp_path / "dive.csv", "--model", "sim-nav")
    assert "critical alarm" in said and "propeller_severe" in said
    assert not list(root.glob("opt/auvdiag/current/venv/lib/*/site-packages/tensorflow"))
    run(root / "opt/auvdiag/current/venv/bin/python", "-I", "-c", "import auvdiag.web.app")
    assert list(root.glob("opt/auvdiag/current/venv/lib/*/site-packages/auvdiag/web/static/index.html"))
