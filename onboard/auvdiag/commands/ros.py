from pathlib import Path

import click

from auvdiag.commands.connection import CONFIG_FILE, INSTALLED_CONFIG


@click.command("ros", context_settings={"ignore_unknown_options": True})
@click.option("--config", type=CONFIG_FILE, default=INSTALLED_CONFIG, show_default=True, help="The daemon's.")
@click.option("--input", "input_name", metavar="NAME", help="The zmq input to feed.  [default: the first]")
@click.option(
    "--profile", metavar="FILE", help="The topics and fields to read.  [default: standard messages]"
)
@click.argument("ros_arguments", nargs=-1, type=click.UNPROCESSED, metavar="[--ros-args ...]")
def command(
    config: Path, input_name: str | None, profile: str | None, ros_arguments: tuple[str, ...]
) -> None:
    """Bridge a ROS 2 vehicle to a running daemon.

    It forwards the vehicle's topics, and publishes /diagnostics and /auvdiag/alarm.
    """
    from auvdiag.config import ZmqInput, load_config
    from auvdiag.decode.profile import load_profile
    from auvdiag.errors import FileError
    from auvdiag.ros.node import run

    if ros_arguments[:1] not in ((), ("--ros-args",)):
        raise click.UsageError(f"No such option or argument: {ros_arguments[0]}")
    loaded = load_profile(profile) if profile else None
    if loaded is not None and not loaded.is_for_ros:
        raise FileError(profile, "it names no topics; `auvdiag inspect` drafts a profile from a bag")
    settings = load_config(config)
    inputs = [it for it in settings.input if isinstance(it, ZmqInput) and input_name in (None, it.name)]
    if not inputs:
        named = f" named {input_name}" if input_name else ""
        raise FileError(config, f'it has no [[input]] of type "zmq"{named} for the node to feed')
    run(loaded, inputs[0].address, inputs[0].bind is None, settings.output.publish, list(ros_arguments))
