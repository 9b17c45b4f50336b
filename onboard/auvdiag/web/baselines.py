"""Learning a baseline from recordings, and choosing the one that the daemon uses.

Baselines lie beside the configuration, and none is ever overwritten or deleted.
"""

import contextlib
import functools
import itertools
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import tomlkit
from msgspec import Struct

from auvdiag.client import Controller, NoAnswerError
from auvdiag.config import load_config, load_setup
from auvdiag.errors import AuvdiagError
from auvdiag.files import replacing
from auvdiag.models.model import load_model
from auvdiag.web.listener import Listener

# A small computer takes some seconds to load a model.
RELOAD_TIMEOUT_S = 20.0
# Learning yields the processor to the daemon, whose niceness is 5, and is the first to be killed for memory.
NICENESS, OOM_SCORE = 10, 1000


class Outcome(Struct):
    state: Literal["idle", "learning", "done", "failed"] = "idle"
    text: str = ""


class Baselines:
    def __init__(self, config: Path, control: str, listener: Listener) -> None:
        self._config, self._folder = config, config.absolute().parent
        self._controller, self._listener = Controller(control, RELOAD_TIMEOUT_S), listener
        self._busy = threading.Lock()
        self._learner: subprocess.Popen[str] | None = None
        self.outcome = Outcome()

    def names(self) -> list[str]:
        return sorted(path.name for path in self._folder.glob("*.onnx") if _is_baseline(path))

    def in_use(self) -> str | None:
        path = self._configured()[1]
        return None if path is None else path.name if path.parent == self._folder else str(path)

    def learn(self, recordings: Sequence[Path]) -> None:
        """Returns at once. `outcome` tells how it goes."""
        self._begin()
        self.outcome = Outcome("learning", "Learning. This can take some minutes; diagnosis goes on.")
        threading.Thread(target=self._learn, args=[recordings], daemon=True).start()

    def use(self, name: str | None) -> None:
        """None leaves the vehicle with no baseline."""
        if name is not None and name not in self.names():
            raise AuvdiagError(f"there is no baseline named {name} beside the configuration")
        self._begin()
        try:
            self.outcome = Outcome("done", self._switch(name))
        finally:
            self._busy.release()

    def close(self) -> None:
        if self._learner:
            self._learner.terminate()

    def _begin(self) -> None:
        if not (os.access(self._folder, os.W_OK) and os.access(self._config, os.W_OK)):
            raise AuvdiagError(f"the user who runs this page may not write {self._config} and its folder")
        if not self._busy.acquire(blocking=False):
            raise AuvdiagError("a model is being learnt or changed; wait for it to end")

    def _learn(self, recordings: Sequence[Path]) -> None:
        outcome, said = Outcome("failed", "Learning failed; see the log."), ""
        try:
            out = self._unused_path("learnt")
            # They are read where they lie. A copy or a link would hold room that the recorder needs.
            said = self._run_baseline(recordings, out)
            outcome = Outcome("done", f"{self._switch(out.name)}\n{said}")
        except (AuvdiagError, OSError) as error:
            outcome = Outcome("failed", f"The model in use has not changed. {error}\n{said}")
        finally:
            self.outcome = outcome
            self._busy.release()

    def _run_baseline(self, recordings: Sequence[Path], out: Path) -> str:
        command = [sys.executable, "-m", "auvdiag", "baseline", "--kind", "navigation", "--out", str(out)]
        self._learner = learner = subprocess.Popen(
            [*command, *recordings],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
        with contextlib.suppress(OSError):
            Path(f"/proc/{learner.pid}/oom_score_adj").write_text(str(OOM_SCORE))
            os.setpriority(os.PRIO_PROCESS, learner.pid, NICENESS)
        said = learner.communicate()[0].strip()
        if learner.returncode == -signal.SIGKILL:
            raise AuvdiagError(
                "Learning was killed, as happens when memory runs out; choose fewer recordings."
            )
        if learner.returncode < 0:
            raise AuvdiagError(f"Learning ended early: {signal.strsignal(-learner.returncode)}.\n{said}")
        if learner.returncode:
            raise AuvdiagError(said)
        return said

    def _switch(self, name: str | None) -> str:
        key, previous = self._configured()
        if previous and previous.parent != self._folder:
            self._keep_in_reach(previous)
        before = self._config.read_bytes()
        document = tomlkit.parse(before.decode("utf-8-sig"))
        section = document.setdefault("navigation", tomlkit.table())
        if name:
            section[key] = name
        else:
            section.pop(key, None)
        self._write(tomlkit.dumps(document).encode())
        try:
            load_setup(load_config(self._config), self._config)
            if not self._listener.silent:
                self._controller.reload()
                return f"{name or 'No baseline'} is in use."
        except NoAnswerError:
            pass
        except AuvdiagError:
            self._write(before)
            raise
        return f"The daemon is silent. It will start with {name or 'no baseline'}."

    def _configured(self) -> tuple[str, Path | None]:
        """The key of [navigation] that takes a baseline, and its file. A classifier is left where it is."""
        section = load_config(self._config).navigation
        if section and section.baseline:
            return "baseline", Path(section.baseline)
        if section and section.model and _is_baseline(Path(section.model)):
            return "model", Path(section.model)
        return "baseline", None

    def _keep_in_reach(self, model: Path) -> None:
        """A link beside the configuration puts a model from elsewhere on the page's list."""
        if model.is_file() and not any(model.samefile(self._folder / name) for name in self.names()):
            self._unused_path(model.stem).symlink_to(model)

    def _unused_path(self, stem: str) -> Path:
        """Numbered, since a vehicle's clock is often wrong."""
        paths = (self._folder / f"{stem}-{number}.onnx" for number in itertools.count(1))
        return next(path for path in paths if not os.path.lexists(path))

    def _write(self, content: bytes) -> None:
        with replacing(self._config) as partial:
            partial.write_bytes(content)


def _is_baseline(path: Path) -> bool:
    return not path.name.startswith(".") and path.is_file() and _holds_baseline(path, path.stat().st_mtime_ns)


@functools.cache
def _holds_baseline(path: Path, changed_ns: int) -> bool:
    try:
        card = load_model(path).card
    except (AuvdiagError, OSError):
        return False
    return (card.kind, card.role) == ("navigation", "baseline")
