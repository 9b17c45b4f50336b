import gc
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from auvdiag.commands import GC_ALLOCATIONS

# As the command line sets them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(GC_ALLOCATIONS)
# Otherwise each of the hundreds of processes that the tests start compiles the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings, which is never committed."""
    folder = Path(os.environ.get("AUVDIAG_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no real data in {folder}; set AUVDIAG_DATA to its folder")
    return folder.resolve()


@pytest.fixture
def folder():
    from live import short_folder

    with short_folder() as made:
        yield made


@pytest.fixture(scope="module")
def browser():
    """To this browser, every name is this computer."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-quic", "--disable-sync", "--disable-background-networking"]
        names = ["--host-resolver-rules=MAP * 127.0.0.1", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=chromium, args=quiet + names)
