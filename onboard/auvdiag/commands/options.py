"""The options of every command that reads recordings."""

import functools
import math
from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., Any]


class Number(click.FloatRange):
    """A range that also keeps out NaN, which passes every comparison."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number

    def _describe_range(self) -> str:
        return ""


def reading(end_flag: str = "--to") -> Callable[[Command], Command]:
    """Adds the options and passes them on as `options`. A command with a --to of its own renames ours."""
    positive, seconds = Number(1e-15, 1e9), Number(0)
    flags: dict[str, tuple[str, Any, str, str]] = {
        "profile": (
            "--profile",
            str,
            "NAME|FILE",
            "What a CSV or a bag means: haizhe, qgc, qgc-feet or a file.",
        ),
        "rate_hz": (
            "--rate",
            Number(1e-3, 1e6),
            "HZ",
            "Rows a second, for a CSV of vibration or with no usable time.",
        ),
        "scale": ("--scale", positive, "G", "g per count of a vibration recording."),
        "columns": ("--columns", str, "A,B,C", "The vibration axes, by title or by number from 1."),
        "thruster": ("--thruster", str, "NAME", "Whose vibration a WAV or CSV holds.  [default: port]"),
        "system": ("--system", click.IntRange(1, 255), "ID", "The MAVLink system to follow in a .tlog."),
        "from_s": ("--from", seconds, "SECONDS", "Start this long after the recording's start."),
        "to_s": (end_flag, seconds, "SECONDS", "Stop this long after the recording's start."),
    }

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_options(*args: Any, **kwargs: Any) -> Any:
            from auvdiag.decode.profile import load_profile
            from auvdiag.recordings import ReadOptions

            given = {name: it for name in flags if (it := kwargs.pop(f"read_{name}")) is not None}
            if given.get("from_s", 0) >= given.get("to_s", math.inf):
                raise click.UsageError(f"{end_flag} must be later than --from.")
            if "profile" in given:
                given["profile"] = load_profile(given["profile"])
            if "columns" in given:
                given["columns"] = tuple(column.strip() for column in given["columns"].split(","))
            return command(*args, options=ReadOptions(**given), **kwargs)

        for name, (flag, kind, metavar, text) in reversed(flags.items()):
            click.option(flag, f"read_{name}", type=kind, metavar=metavar, help=text)(with_options)
        return with_options

    return decorate


read_options = reading()
