"""The real installer, pip and `auvdiag check`, on bundles whose wheels borrow this environment's code."""

import ast
import platform
import shutil
import site
import subprocess
import sys
import zipapp
import zipfile
from importlib.resources import files
from pathlib import Path

import pytest

CONFIG = 'input = [{type = "udp", format = "packets"}]\nnavigation.model = "models/own.onnx"\n'
BUILTIN = files("auvdiag.models") / "builtin"
INSTALLER = Path(__file__).parents[2] / "deploy/installer"
PYTHON = "{}.{}".format(*sys.version_info)


def write_wheel(folder, name, version, contents):
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
        for path, text in contents.items():
            wheel.writestr(path.format(info=info), text)


@pytest.fixture
def bundle(script, tmp_path):
    pip = Path(pytest.importorskip("pip").__file__).with_name("__pip-runner__.py")

    def build(version, config=CONFIG, model="sim-nav", arch=None):
        stage = tmp_path / f"stage{version}"
        (stage / "wheels").mkdir(parents=True)
        runner = f"import runpy; runpy.run_path({str(pip)!r}, run_name='__main__')"
        write_wheel(stage / "wheels", "pip", "99", {"pip/__main__.py": runner})
        contents = {
            "borrowed.pth": f"import site; site.addsitedir({site.getsitepackages()[0]!r})",
            "{info}/entry_points.txt": "[console_scripts]\nauvdiag = auvdiag.commands:main\n",
        }
        write_wheel(stage / "wheels", "auvdiag", version, contents)
        (tmp_path / "ashore.toml").write_text(config)
        own = {Path("models/own.onnx"): BUILTIN / f"{model}.onnx"} if model else {}
        script("bundle").assemble(stage, tmp_path / "ashore.toml", own, arch or platform.machine(), PYTHON)
        zipapp.create_archive(stage, tmp_path / f"{version}.pyz")
        return tmp_path / f"{version}.pyz"

    return build


@pytest.fixture
def root(tmp_path):
    return tmp_path / "a vehicle"


def run(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode, done.stdout


def install(bundle, root, *options):
    return run(sys.executable, bundle, "install", "--root", root, *options)


def model_in_use(root):
    return run(root / "usr/local/bin/auvdiag", "check", "--no-inputs", "--config", config_of(root))[1]


def config_of(root):
    return root / "etc/auvdiag/auvdiag.toml"


def snapshot(root):
    """Every file and link outside the releases, and which releases there are."""
    found = {path for top in ("etc", "usr", "var") for path in (root / top).rglob("*")}
    found |= {*root.glob("opt/auvdiag/*"), *root.glob("opt/auvdiag/releases/*")}
    return {path: (path.resolve(), path.is_file() and path.read_bytes()) for path in found}


def test_upgrade_and_rollback_swap_the_models_and_keep_configuration_and_recordings(bundle, root):
    assert install(bundle("1"), root)[0] == 0
    assert (root / "etc/systemd/system/auvdiag.service").is_file()
    config_of(root).write_text(CONFIG + "# edited aboard\n")
    recording = root / "var/lib/auvdiag/recordings/dive.mcap"
    recording.parent.mkdir(parents=True)
    recording.write_text("dive")

    status, said = install(bundle("2", model="haizhe"), root)
    assert (status, "is kept, and differs" in said) == (0, True), said
    assert "model haizhe" in model_in_use(root)
    assert run(root / "usr/local/sbin/auvdiag-rollback")[0] == 0
    assert "model sim-nav" in model_in_use(root)
    assert config_of(root).read_text().endswith("# edited aboard\n")
    assert recording.read_text() == "dive"


def test_an_install_that_fails_its_check_or_its_start_changes_nothing(script, bundle, root):
    assert install(bundle("1"), root)[0] == 0
    before = snapshot(root)
    status, said = install(bundle("2", config="colour = 1"), root, "--replace-config")
    assert (status, f"{config_of(root)}: unknown field `colour`" in said) == (2, True), said
    assert snapshot(root) == before

    host, started = script("host"), []

    class FirstStartFails(host.Host):
        def start(self):
            started.append(config_of(root).read_text())
            if len(started) == 1:
                raise host.InstallError("the service did not start")

    with pytest.raises(host.InstallError):
        script("vehicle").Vehicle(root, FirstStartFails()).install(bundle("3", CONFIG + "# new"), True)
    assert started == [CONFIG + "# new", CONFIG]
    assert snapshot(root) == before


def test_a_bundle_without_models_inherits_them_and_a_replaced_configuration_can_be_had_back(bundle, root):
    assert install(bundle("1"), root)[0] == 0
    assert install(bundle("2", CONFIG + "# new", model=None), root, "--replace-config")[0] == 0
    assert config_of(root).with_suffix(".toml.old").read_text() == CONFIG
    # A model put there by hand is the user's own.
    (root / "etc/auvdiag/models/own.onnx").unlink()
    shutil.copy(BUILTIN / "haizhe.onnx", root / "etc/auvdiag/models/own.onnx")
    assert run(root / "usr/local/sbin/auvdiag-rollback", "--replace-config")[0] == 0
    assert config_of(root).read_text() == CONFIG
    assert "model haizhe" in model_in_use(root)


def test_a_rollback_keeps_a_model_that_came_later_and_that_the_configuration_now_needs(bundle, root):
    assert install(bundle("1", CONFIG.replace("models/own.onnx", "haizhe"), model=None), root)[0] == 0
    assert install(bundle("2"), root, "--replace-config")[0] == 0
    assert run(root / "usr/local/sbin/auvdiag-rollback")[0] == 0
    assert "model sim-nav" in model_in_use(root)


def test_a_damaged_bundle_is_refused(bundle, root):
    path = bundle("1")
    data = bytearray(path.read_bytes())
    data[data.index((BUILTIN / "sim-nav.onnx").read_bytes()) + 100] ^= 1
    path.write_bytes(data)
    status, said = install(path, root)
    assert (status, "copy it again" in said) == (2, True)
    assert not list(root.glob("opt/auvdiag/releases/*"))


def test_a_bundle_for_another_processor_is_refused(bundle, root):
    status, said = install(bundle("1", arch="riscv64"), root)
    assert (status, "the bundle is for riscv64" in said) == (2, True)


def test_a_python_that_is_too_old_is_refused_before_anything_is_written(script, bundle, root, monkeypatch):
    monkeypatch.setattr(script("bundle"), "OLDEST_PYTHON", "3.99")
    status, said = install(bundle("1"), root)
    assert (status, f"needs Python 3.99 or later, but this is Python {PYTHON}" in said) == (2, True)
    assert not root.exists()


@pytest.mark.parametrize("path", sorted(INSTALLER.glob("*.py")), ids=lambda path: path.name)
def test_the_installer_parses_on_a_python_that_it_must_refuse_or_roll_back(path):
    entry = path.stem in ("__main__", "host", "suitability")
    ast.parse(path.read_text(), feature_version=(3, 6 if entry else 11))
    assert not (entry and "__future__" in path.read_text())


def test_a_rollback_to_a_release_whose_python_has_gone_says_so_and_changes_nothing(bundle, root):
    assert install(bundle("1"), root)[0] == install(bundle("2"), root)[0] == 0
    manifest = root / "opt/auvdiag/previous/manifest.json"
    manifest.write_text(manifest.read_text().replace(f'"python": "{PYTHON}"', '"python": "3.11"'))
    before = snapshot(root)
    status, said = run(root / "usr/local/sbin/auvdiag-rollback")
    assert (status, "needs Python 3.11, which has been removed or replaced" in said) == (2, True)
    assert snapshot(root) == before


def test_there_is_no_rollback_without_an_earlier_release(bundle, root):
    status, said = run(sys.executable, bundle("1"), "rollback", "--root", root)
    assert (status, "no earlier release" in said) == (2, True)


def test_two_installs_cannot_run_at_once(script, bundle, root):
    with script("vehicle").Vehicle(root, script("host").Host()).lock():
        assert install(bundle("1"), root) == (2, "install failed: another install or rollback is under way\n")
