import importlib
from pathlib import Path

import pytest

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.fixture(scope="session")
def script():
    """Imports one of the scripts in deploy/, or a module of the installer."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(DEPLOY)
        patch.syspath_prepend(DEPLOY / "installer")
        yield importlib.import_module
