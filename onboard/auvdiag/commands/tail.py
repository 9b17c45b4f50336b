import sys
import time

import click

from auvdiag.commands.connection import endpoint_options, show


@click.command("tail")
@endpoint_options("publish")
@click.option("--topic", "topics", multiple=True, metavar="PREFIX", help="Only these: fault.nav, alarm...")
@click.option("--source", "sources", multiple=True, metavar="PREFIX", help="Only these: nav, thruster...")
@click.option(
    "--severity", type=click.Choice(["advisory", "warning", "critical"]), help="Only such alarms or worse."
)
@click.option("--all", "everything", is_flag=True, help="Every message, not only changes.")
@click.option("--json", "as_lines", is_flag=True, help="Every message, as a line of JSON with its topic.")
@click.option("--count", type=click.IntRange(1), metavar="N", help="Stop after this many lines.")
def command(
    endpoint: str,
    topics: tuple[str, ...],
    sources: tuple[str, ...],
    severity: str | None,
    everything: bool,
    as_lines: bool,
    count: int | None,
) -> None:
    """Follow a running daemon: a line for each change, starting with the alarms that stand."""
    from auvdiag.client import SILENCE_S, Subscriber
    from auvdiag.messages import SEVERITIES, Alarm, AlarmChange, Diagnosis, Status
    from auvdiag.narration import Narrator, as_json, describe
    from auvdiag.text import printable

    def wanted(topic: str, body: Alarm | AlarmChange | Diagnosis | Status) -> bool:
        if not topic.startswith(topics or ""):
            return False
        if isinstance(body, Alarm | AlarmChange):
            grave = SEVERITIES.index(body.severity) >= SEVERITIES.index(severity or "advisory")
            return grave and body.source.startswith(sources or "")
        return not severity and topic.removeprefix("fault.").startswith(sources or "")

    narrator, printed = Narrator(), 0
    with Subscriber(endpoint, (*topics, "status") if topics else ("",)) as subscriber:
        try:
            while count is None or printed < count:
                message = subscriber.receive(SILENCE_S)
                if message is None:
                    now = time.strftime("%H:%M:%S", time.gmtime())
                    click.echo(f"{now}  no heartbeat on {endpoint}: nothing is known", err=True)
                    message = next(iter(subscriber))
                topic, body = message
                if as_lines:
                    if wanted(topic, body):
                        click.echo(as_json(topic, body), nl=False)
                        printed += 1
                    continue
                if everything:
                    lines = [describe(topic, body)] if wanted(topic, body) else []
                elif isinstance(body, Status):
                    body.alarms = [alarm for alarm in body.alarms if wanted("alarm", alarm)]
                    lines = narrator.tell(topic, body)
                    lines += [describe(topic, body)] if topics and wanted(topic, body) else []
                else:
                    lines = narrator.tell(topic, body) if wanted(topic, body) else []
                for line in lines[: count and count - printed]:
                    show(printable(body.utc[11:19]), line)
                    printed += 1
        except KeyboardInterrupt:
            sys.exit(0)
