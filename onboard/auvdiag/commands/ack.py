import click

from auvdiag.commands.connection import endpoint_options


@click.command("ack")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@endpoint_options("control")
@click.option("--all", "every", is_flag=True, help="Every standing alarm.")
@click.option("--reset", is_flag=True, help="After a repair: clear it now, and forget the evidence.")
@click.option("--shelve", type=float, metavar="SECONDS", help="Silence its reminders for so long instead.")
@click.option("--unshelve", is_flag=True, help="End the shelving instead.")
def command(
    ids: tuple[str, ...], endpoint: str, every: bool, reset: bool, shelve: float | None, unshelve: bool
) -> None:
    """Acknowledge alarms. A model's alarm then clears once its fault is no longer diagnosed."""
    from auvdiag.client import Controller
    from auvdiag.text import printable

    if bool(ids) == every:
        raise click.UsageError("Give alarm ids, as `auvdiag status` lists them, or --all.")
    if reset + unshelve + (shelve is not None) > 1:
        raise click.UsageError("Give only one of --reset, --shelve and --unshelve.")
    controller = Controller(endpoint)
    for alarm_id in ids or [alarm.id for alarm in controller.status().alarms]:
        if shelve is not None:
            controller.shelve(alarm_id, shelve)
            done = f"shelved for {shelve:g} s"
        elif unshelve:
            controller.unshelve(alarm_id)
            done = "unshelved"
        else:
            controller.ack(alarm_id, reset=reset)
            done = "reset" if reset else "acknowledged"
        click.echo(printable(f"{alarm_id} {done}"))
