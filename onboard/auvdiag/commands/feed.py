from pathlib import Path
from typing import TYPE_CHECKING

import click

from auvdiag.commands.options import Number, reading

if TYPE_CHECKING:
    from collections.abc import Iterator

    from auvdiag.events import Sample
    from auvdiag.recordings import ReadOptions

SIMULATORS = ("sim", "sim-nav", "sim-thruster")


@click.command("feed")
@click.argument("sources", nargs=-1, required=True, metavar="FILE|sim-nav|sim-thruster...")
@click.option(
    "--to", "target", required=True, metavar="WHERE", help="ipc://, tcp://, udp:// or a serial port."
)
@click.option(
    "--speed", type=Number(0, 1e6), default=1.0, help="Times real time; 0 does not wait, and may overload it."
)
@click.option("--loss", type=Number(0, 1), default=0.0, help="The share of packets to drop, from 0 to 1.")
@click.option("--seed", default=0, help="For the losses and the simulator.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["packets", "csv", "mavlink"]),
    help="For a port or UDP.  [default: packets, or mavlink for a .tlog over UDP]",
)
@click.option("--baud", type=click.IntRange(50), default=115_200, help="For a serial port.")
@click.option("--bind/--connect", default=None, help="For ZeroMQ.  [default: connect if something listens]")
@click.option("--fault", "faults", multiple=True, metavar="LABEL", help="A fault for a simulator to suffer.")
@click.option("--fault-at", type=Number(0), default=10.0, help="Seconds until that fault.")
@click.option("--seconds", type=Number(0.05), default=60.0, help="How long a simulator runs.")
@reading("--until")
def command(
    sources: tuple[str, ...],
    target: str,
    speed: float,
    loss: float,
    seed: int,
    form: str | None,
    baud: int,
    bind: bool | None,
    faults: tuple[str, ...],
    fault_at: float,
    seconds: float,
    options: "ReadOptions",
) -> None:
    """Play recordings or the simulators into a running daemon. Several sources play at once.

    With --format csv, a CSV file's lines are sent as they stand, so the daemon needs the file's profile.
    """
    from msgspec import structs

    from auvdiag import recordings
    from auvdiag.events import AutopilotReport, NavSample, VibPacket
    from auvdiag.recordings.missions import Mission, thruster_name
    from auvdiag.replay import feeding
    from auvdiag.simulator import quadrotor, thruster

    paths = tuple(Path(source) for source in sources if source not in SIMULATORS)
    found = [recordings.identify(path, options) for path in paths]
    for note in dict.fromkeys(note for each in found for note in each.notes):
        click.echo(note, err=True)
    streams: list[Iterator[Sample | AutopilotReport]] = []
    unused = set(faults)
    for source in set(sources) & set(SIMULATORS):
        simulator = thruster if source == "sim-thruster" else quadrotor
        fault = next((fault for fault in faults if fault in simulator.FAULTS), None)
        unused.discard(fault or "")
        if simulator is quadrotor:
            streams.append(quadrotor.dive(seconds, seed=seed, fault=fault, fault_at_s=fault_at))
        else:
            name = options.thruster
            streams.append(thruster.spin(seconds, seed=seed, fault=fault, fault_at_s=fault_at, thruster=name))
    if unused:
        known = f"sim-nav has {', '.join(quadrotor.FAULTS)}; sim-thruster has {', '.join(thruster.FAULTS)}"
        raise click.UsageError(f"--fault {min(unused)} fits no source, and each takes one: {known}.")
    if paths:
        several = sum(each.kind == "vibration" for each in found) > 1
        each_options = [
            structs.replace(options, thruster=thruster_name(p)) if several else options for p in paths
        ]
        events = Mission(paths).events(each_options)
        streams.append(
            event for event in events if isinstance(event, NavSample | VibPacket | AutopilotReport)
        )
    messages = feeding.merged(streams)

    if target.startswith(("ipc://", "tcp://")):
        if form not in (None, "packets"):
            raise click.UsageError(f"--format {form} is for a serial port or UDP.")
        with feeding.zmq_sender(target, bind) as send:
            sent, dropped = feeding.play(feeding.as_messages(messages), send, speed, loss, seed)
    else:
        samples = (each for each in messages if not isinstance(each, AutopilotReport))
        own = found[0].format if len(sources) == len(paths) == 1 else None
        whole = options.from_s is None and options.to_s is None
        logged = any(each.format == "tlog" for each in found)
        form = form or ("mavlink" if logged and target.startswith("udp://") else "packets")
        if form == "mavlink" and own != "tlog":
            raise click.UsageError(
                "MAVLink is played from one .tlog file; for anything else, use --format packets."
            )
        if form == "mavlink":
            items = feeding.own_mavlink(paths[0], options.from_s, options.to_s)
        elif form == "csv" and own == "csv" and whole and found[0].kind == "navigation":
            items = feeding.own_lines(paths[0], options.loaded_profile())
        else:
            items = feeding.as_lines(samples) if form == "csv" else feeding.as_frames(samples)
        with feeding.byte_sender(target, baud) as write:
            sent, dropped = feeding.play(items, write, speed, loss, seed)
    click.echo(f"sent {sent} packets, and dropped {dropped}")
