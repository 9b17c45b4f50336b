"""The command line. Each subcommand is a module with a `command`, imported only when it is used."""

import gc
import os
import sys
from importlib import import_module

import click

from auvdiag.errors import AuvdiagError

COMMANDS = {
    "demo": ("auvdiag.commands", "Watch a simulated dive go wrong and raise alarms."),
    "run": ("auvdiag.commands", "Run the daemon."),
    "check": ("auvdiag.commands", "Go or no-go before a dive."),
    "tail": ("auvdiag.commands", "Follow a running daemon."),
    "status": ("auvdiag.commands", "Show a running daemon's streams and alarms."),
    "ack": ("auvdiag.commands", "Acknowledge, reset or shelve an alarm."),
    "web": ("auvdiag.commands", "Serve a page of alarms, parts and recordings."),
    "ros": ("auvdiag.commands", "Bridge a ROS 2 vehicle to a running daemon."),
    "feed": ("auvdiag.commands", "Play a recording or the simulator into a daemon."),
    "replay": ("auvdiag.commands", "Diagnose recordings."),
    "season": ("auvdiag.commands", "Follow each part's wear over several dives."),
    "inspect": ("auvdiag.commands", "Say what a log holds, and draft a profile for it."),
    "baseline": ("auvdiag.commands", "Learn a model of normal from healthy recordings."),
    "train": ("auvdiag_training.commands", "Train a classifier on a folder per label."),
    "export": ("auvdiag_export.commands", "Convert a saved Keras run to a model file."),
    "evaluate": ("auvdiag.commands", "Score a model on missions, or cross-validate a recipe."),
    "simulate": ("auvdiag.commands", "Write simulated, labelled recordings."),
    "bench": ("auvdiag.commands", "Measure the cost of diagnosis on this computer."),
}
EXTRAS = {
    **dict.fromkeys(("tensorflow", "keras", "tf2onnx", "sklearn", "scipy", "matplotlib", "rich"), "train"),
    "jinja2": "report",
    **dict.fromkeys(("dask", "distributed"), "dask"),
    **dict.fromkeys(("flask", "waitress", "tomlkit"), "web"),
    "rosbags": "ros",
}

GC_ALLOCATIONS = 50_000


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{COMMANDS[cmd_name][0]}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="auvdiag")
def cli() -> None:
    """Onboard fault diagnosis for autonomous underwater vehicles."""


def main() -> None:
    # Our matrices are small: a BLAS thread pool would only spin, on cores that the control loop needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Samples make no cycles, so at Python's usual pace the collector only searches what was imported.
    gc.set_threshold(GC_ALLOCATIONS)
    try:
        cli(prog_name="auvdiag")
    except AuvdiagError as error:
        problem = str(error)
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except ModuleNotFoundError as error:
        extra = EXTRAS.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        problem = f'this needs the {extra} extra: run pip install ".[{extra}]" in the auvdiag checkout'
    from auvdiag.text import printable

    click.echo(f"auvdiag: {printable(problem, 2000)}", err=True)
    sys.exit(2)
