import tempfile
from pathlib import Path

import click

from auvdiag.commands.connection import show
from auvdiag.commands.options import Number

SECONDS = 30.0
LOSS, LOSS_FROM_S, LOSS_TO_S = 0.3, 6.0, 11.0
PROPELLER_AT_S, ROPE_AT_S = 16.0, 23.0
SEED = 1
SCRIPT = {
    0.0: "A healthy vehicle dives, with its port thruster's vibration monitored too.",
    LOSS_FROM_S: f"The link starts to lose {LOSS:.0%} of the navigation packets.",
    LOSS_TO_S: "The link recovers.",
    PROPELLER_AT_S: "A propeller breaks.",
    ROPE_AT_S: "A rope winds round the port thruster.",
}
SECTIONS = '[navigation]\nmodel = "sim-nav"\n[[thruster]]\nname = "port"\nmodel = "sim-thruster"'


@click.command("demo")
@click.option("--speed", type=Number(0.1, 20), default=1.5, help="Times real time.")
def command(speed: float) -> None:
    """Watch a simulated dive lose packets, break a propeller and foul a thruster.

    The samples go through a real daemon and its sockets, in a temporary folder.
    """
    import random

    from auvdiag.client import Controller, Publisher
    from auvdiag.daemon.launch import launch
    from auvdiag.events import NavSample, Sample
    from auvdiag.messages import Diagnosis
    from auvdiag.narration import Narrator, describe
    from auvdiag.replay import feeding
    from auvdiag.simulator import thruster, vehicle
    from auvdiag.tables import status_text

    samples = feeding.merged(
        [
            vehicle.dive(SECONDS, seed=SEED, fault="propeller_severe", fault_at_s=PROPELLER_AT_S),
            thruster.spin(SECONDS, seed=SEED, fault="entangled", fault_at_s=ROPE_AT_S),
        ]
    )
    chance, narrator, script = random.Random(SEED), Narrator(), dict(SCRIPT)
    shown_t = 0.0

    def watch(timeout_s: float) -> None:
        nonlocal shown_t
        while message := daemon.subscriber.receive(timeout_s):
            topic, body = message
            lines = narrator.tell(topic, body) if body.t is not None else []
            if (
                isinstance(body, Diagnosis)
                and topic == "fault.nav"
                and body.t
                and (lines or body.t >= shown_t + 2)
            ):
                shown_t, lines = body.t, [describe(topic, body)]
            for line in lines:
                show(f"{body.t:5.1f} s", line)

    def send(sample: Sample) -> None:
        if script and sample.t >= min(script):
            click.secho(f"{sample.t:5.1f} s  >>> {script.pop(min(script))}", bold=True)
        lossy = isinstance(sample, NavSample) and LOSS_FROM_S <= sample.t < LOSS_TO_S
        if not (lossy and chance.random() < LOSS):
            publisher.send(sample)
        watch(0)

    with (
        tempfile.TemporaryDirectory(prefix="auvdiag-") as folder,
        launch(Path(folder), SECTIONS) as daemon,
        Publisher(daemon.sensors, bind=False) as publisher,
    ):
        publisher.wait()
        feeding.play(feeding.as_messages(samples), send, speed, 0.0, SEED)
        watch(0.3)
        click.echo("\nThe dive ends. All of it was simulated. `auvdiag status` would now show:\n")
        click.echo(status_text(Controller(daemon.control).status()))
