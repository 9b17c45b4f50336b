"""auvdiag inspect: what a log or a model holds, and a draft profile for a table that needs one."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from auvdiag.commands.options import read_options
from auvdiag.text import printable

if TYPE_CHECKING:
    from auvdiag.inspection.contents import ChannelContents, Contents
    from auvdiag.recordings import Identity, ReadOptions
    from auvdiag.replay.clock import Clock


@click.command("inspect")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="Write the draft profile to this new file.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@read_options
def command(file: Path, out: Path | None, as_json: bool, options: ReadOptions) -> None:
    """Say what a log holds: its channels, rates and gaps, and what the autopilot said.

    For a ROS bag, list its topics. For a CSV or a bag that needs a profile, draft one, and show the log as
    that draft reads it. For a model, by its file or built-in name, say what it watches and what each of its
    alarms takes.
    """
    if file.suffix.lower() == ".onnx" or not file.exists():
        from auvdiag.models.model import builtin_names

        if file.suffix.lower() == ".onnx" or str(file) in builtin_names():
            return _inspect_model(str(file), out, as_json)
    return _inspect_log(file, out, as_json, options)


def _inspect_model(name: str, out: Path | None, as_json: bool) -> None:
    import msgspec

    from auvdiag.inspection.model import describe_classifier, model_text
    from auvdiag.learn.description import describe_baseline
    from auvdiag.models.model import load_model

    if out is not None:
        raise click.UsageError("--out writes a profile, and a model has none.")
    card = load_model(name).card
    describe = describe_baseline if card.role == "baseline" else describe_classifier
    click.echo(msgspec.json.encode(card) if as_json else model_text(card, describe(card)))


def _inspect_log(file: Path, out: Path | None, as_json: bool, options: ReadOptions) -> None:
    import msgspec

    from auvdiag import recordings
    from auvdiag.decode.profile import parse_profile
    from auvdiag.errors import FileError
    from auvdiag.inspection.contents import contents_of
    from auvdiag.inspection.draft import draft_profile
    from auvdiag.recordings import bag
    from auvdiag.recordings.formats import format_of
    from auvdiag.replay.clock import Clock

    drafted, topics, readable = None, [], True
    if format_of(file) is bag:
        topics = bag.topics(file, options)
    try:
        identity = recordings.identify(file, options)
    except recordings.NeedsProfileError as error:
        identity = recordings.Identity("navigation", error.format, profile="draft")
        drafted = draft_profile(file, options)
        try:
            options = msgspec.structs.replace(options, profile=parse_profile(drafted, Path("draft")))
        except FileError:
            # A bag's draft may hold only lines to choose from.
            if not topics:
                raise
            readable = False
    if out is not None:
        text = drafted = drafted or draft_profile(file, options)
        with out.open("x", encoding="utf-8") as stream:
            stream.write(text)
    elif drafted is not None and not as_json:
        # Printed first, so that it is there to correct even if it cannot read the file.
        click.echo(drafted)
    clock = Clock()
    if readable:
        clock.start_with(file, options)
    found = contents_of(recordings.read(file, options) if readable else (), clock)
    if as_json:
        facts = msgspec.to_builtins(identity) | msgspec.to_builtins(found)
        del facts["clock"]
        facts |= {"began": clock.start, "autopilot": found.autopilot.entries}
        facts |= {"topics": topics} if topics else {}
        click.echo(msgspec.json.encode({"file": click.format_filename(file), **facts, "draft": drafted}))
        return
    listed = [(it.name, it.type, str(it.count), ", ".join(it.channels)) for it in topics]
    listing = ["", *_aligned([("topic", "type", "messages", "channels"), *listed], "<<><")] if topics else []
    for line in (*_describe(file, identity, found), *listing):
        click.echo(printable(line))
    if out is not None:
        click.echo(f"\nWrote {printable(str(out))}. Check it, then pass it as --profile.")
    elif drafted is not None:
        click.echo(
            "\nThis log needs a profile. Save the draft with --out, check it, and pass it as --profile."
        )


def _describe(file: Path, identity: Identity, found: Contents) -> list[str]:
    from auvdiag.replay.autopilot import autopilot_lines

    clock = found.clock
    facts = [
        identity.kind,
        identity.format,
        f"{found.seconds:.1f} s" + (f" from {clock.began}" if clock.began else ""),
    ]
    facts += [f"{name} {it}" for name, it in (("profile", identity.profile), ("model", identity.model)) if it]
    rows = [
        ("channel", "unit", "readings", "Hz", "min", "max", "gaps", ""),
        *(_row(each, clock) for each in found.channels),
    ]
    table = _aligned(rows, "<<>>>>><")
    totals = f"Lost from the sequence: {found.lost}. Restarts: {found.restarts}. Skipped: {found.skipped}."
    causes = [f"  {cause}" for cause in found.first_skipped]
    lines = [f"{file}: {', '.join(facts)}", *identity.notes, "", *table, "", totals, *causes]
    said = list(autopilot_lines(found.autopilot, clock))
    return [*lines, "", *said] if said else lines


def _aligned(rows: list[tuple[str, ...]], sides: str) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)
        ).rstrip()
        for row in rows
    ]


def _row(channel: ChannelContents, clock: Clock) -> tuple[str, ...]:
    notes = ["constant"] if channel.low == channel.high else []
    if channel.gaps:
        ended = clock.time(channel.longest_gap_end_s or 0)
        notes.append(f"longest gap {channel.longest_gap_s:.2f} s, ending at {ended}")
    return (
        channel.name,
        channel.unit,
        str(channel.readings),
        "" if channel.rate_hz is None else f"{channel.rate_hz:.1f}",
        *(f"{limit + 0.0:.5g}" for limit in (channel.low, channel.high)),
        str(channel.gaps),
        "; ".join(notes),
    )
