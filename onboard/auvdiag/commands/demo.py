import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from auvdiag.commands.connection import show
from auvdiag.commands.options import Number

if TYPE_CHECKING:
    from auvdiag.messages import PartsDiagnosis

LEARNING_S, SECONDS = 300.0, 32.0
LOSS, LOSS_FROM_S, LOSS_TO_S = 0.3, 7.0, 12.0
PROPELLER_AT_S, ROPE_AT_S = 16.0, 25.0
BROKEN, SHARE_LEFT = 3, 0.4
LEARNING_SEED, SEED = 0, 1
SCRIPT = {
    0.0: "The same vehicle dives again, with its port thruster's vibration monitored too.",
    LOSS_FROM_S: f"The link starts to lose {LOSS:.0%} of the navigation packets.",
    LOSS_TO_S: "The link recovers.",
    PROPELLER_AT_S: f"A propeller breaks: thruster {BROKEN} keeps {SHARE_LEFT:.0%} of its thrust.",
    ROPE_AT_S: "A rope winds round the port thruster.",
}
SECTIONS = '[navigation]\nbaseline = "vehicle.onnx"\n[[thruster]]\nname = "port"\nmodel = "sim-thruster"'
SHARES_EVERY_S = 3.0


@click.command("demo")
@click.option("--speed", type=Number(0.1, 20), default=1.5, help="Times real time.")
def command(speed: float) -> None:
    """Learn a simulated vehicle from one healthy dive, then name the propeller that breaks in the next.

    The samples go through a real daemon and its sockets, in a temporary folder.
    """
    import random

    from auvdiag.client import Controller, Publisher
    from auvdiag.daemon.launch import launch
    from auvdiag.events import NavSample, Sample
    from auvdiag.messages import PartsDiagnosis
    from auvdiag.narration import Narrator
    from auvdiag.replay import feeding
    from auvdiag.simulator import rov, thruster
    from auvdiag.tables import status_text

    broken = rov.Fault("weak_thrust", PROPELLER_AT_S, BROKEN, SHARE_LEFT)
    samples = feeding.merged(
        [
            rov.dive(SECONDS, seed=SEED, faults=[broken]),
            thruster.spin(SECONDS, seed=SEED, fault="entangled", fault_at_s=ROPE_AT_S),
        ]
    )
    chance, narrator, script = random.Random(SEED), Narrator(), dict(SCRIPT)
    shown_t = 0.0

    def watch(timeout_s: float) -> None:
        nonlocal shown_t
        while message := daemon.subscriber.receive(timeout_s):
            topic, body = message
            if body.t is None or topic == "fault.anomaly.nav":
                continue
            if not isinstance(body, PartsDiagnosis):
                for line in narrator.tell(topic, body):
                    show(f"{body.t:5.1f} s", line)
            elif body.label and body.t >= shown_t + SHARES_EVERY_S:
                shown_t = body.t
                click.echo(f"{body.t:5.1f} s  share of thrust, by thruster:{_shares(body)}")

    def send(sample: Sample) -> None:
        if script and sample.t >= min(script):
            click.secho(f"{sample.t:5.1f} s  >>> {script.pop(min(script))}", bold=True)
        lossy = isinstance(sample, NavSample) and LOSS_FROM_S <= sample.t < LOSS_TO_S
        if not (lossy and chance.random() < LOSS):
            publisher.send(sample)
        watch(0)

    with (
        tempfile.TemporaryDirectory(prefix="auvdiag-") as folder,
        launch(_learn(Path(folder)), SECTIONS) as daemon,
        Publisher(daemon.sensors, bind=False) as publisher,
    ):
        publisher.wait()
        feeding.play(feeding.as_messages(samples), send, speed, 0.0, SEED)
        watch(0.3)
        click.echo("\nThe dive ends. All of it was simulated. `auvdiag status` would now show:\n")
        click.echo(status_text(Controller(daemon.control).status()))


def _learn(folder: Path) -> Path:
    """Leaves the model in the folder, as `auvdiag baseline` would."""
    from auvdiag.learn.sources import learn_files
    from auvdiag.models.save import save_model
    from auvdiag.recordings import ReadOptions
    from auvdiag.simulator import rov
    from auvdiag.simulator.dataset import write_csv

    told = f"Learning an eight-thruster vehicle from {LEARNING_S / 60:g} minutes of healthy diving."
    click.secho(f"{'':7}  >>> {told}", bold=True)
    write_csv(folder / "healthy.csv", rov.dive(LEARNING_S, seed=LEARNING_SEED))
    model = learn_files([folder / "healthy.csv"], ReadOptions(), "vehicle", report=False)
    save_model(model, folder / "vehicle.onnx")
    return folder


def _shares(diagnosis: "PartsDiagnosis") -> str:
    shares = (part.estimate for name, part in diagnosis.parts.items() if name.startswith("thruster"))
    return "".join("  idle" if share is None else f"{share:6.0%}" for share in shares)
