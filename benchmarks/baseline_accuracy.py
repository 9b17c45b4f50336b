"""Measures `auvdiag baseline` through the whole engine, and prints the tables of docs/results/baseline.md.

python benchmarks/baseline_accuracy.py DATA [--only PART] [--seeds 10 11 12]

DATA holds the folders ardusub, haizhe, rotor and sea.
"""

import argparse
import itertools
import math
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx
from msgspec.structs import replace

from auvdiag import recordings
from auvdiag.channels import SURFACE_M
from auvdiag.engine import learning, offline
from auvdiag.evaluation.table import mission_tables
from auvdiag.evaluation.trials import score_dive
from auvdiag.events import NavSample
from auvdiag.learn.anomaly.navigation import learn_navigation
from auvdiag.learn.anomaly.vibration import learn_vibration
from auvdiag.learn.labels import NORMAL, Span
from auvdiag.models.save import assemble
from auvdiag.recordings import ReadOptions
from auvdiag.simulator import quadrotor, thruster

LIMIT_S = 15.0
HEEL_S = 2.0


def rov(data, _):
    logs = [list(recordings.read(path)) for path in recordings.find(data / "sea" / "rov")]
    delays = []
    for log in logs:
        model = learn_navigation([each for each in logs if each is not log])
        samples = [each for each in log if type(each) is NavSample]
        for number, start in enumerate(range(0, len(samples) - 60, 60)):
            before, after = samples[start : start + 30], samples[start + 30 : start + 60]
            if all(each.values.get("depth", 0) > SURFACE_M for each in before + after):
                listing = offset("roll", 20)
                after = [replace(each, values=listing(each.values, (-1) ** number, 0)) for each in after]
                delays.append(first_alarm(before + after, model) - after[0].at)
    caught = [delay for delay in delays if 0 <= delay <= LIMIT_S]
    print(f"A list of 20 deg: {len(caught)} of {len(delays)} within 15 s; median {np.median(caught):.0f} s")


def glider(data, _):
    folder = data / "sea" / "glider"
    options = ReadOptions(profile=folder / "glider.toml")
    paths = [path for path in recordings.find(folder) if path.name >= "2015-06-27"]
    logs = {path.name: list(recordings.read(path, options)) for path in paths}
    ends_s = np.cumsum([log[-1].at - log[0].at for log in logs.values()])
    third = int(ends_s.searchsorted(ends_s[-1] / 3))
    model = learn_navigation(list(logs.values())[:third])
    print(f"Learnt from {ends_s[third - 1] / 3600:.0f} h.")
    print(mission_tables([as_healthy(name, logs[name], model) for name in list(logs)[third:]]))


def as_healthy(name, events, model):
    return score_dive(name, events, [Span(0, math.inf, NORMAL)], model, events[0].at)


def robosub(data, seeds):
    samples = list(recordings.samples(data / "ardusub" / "robosub_dive.tlog"))
    wet = [each.at for each in samples if each.values.get("depth", 0) > SURFACE_M]
    start, middle, end = wet[0], (wet[0] + wet[-1]) / 2, wet[-1]
    model = learn_navigation([[each for each in samples if start <= each.at < middle]])
    model = assemble(onnx.load_from_string(model.graph), replace(model.card, parts=None))
    second = [each for each in samples if middle <= each.at <= end]
    raised = [f"{at:.0f} s: {alarm.text}" for at, alarm in alarms(second, model)]
    print(f"Learnt from {start:.0f} to {middle:.0f} s. Alarms from there to {end:.0f} s: {raised or 'none'}")

    faults = {"depth frozen": None}
    for axis, size in itertools.product(("roll", "pitch", "yaw"), (5, 10)):
        faults[f"{axis} gyro bias, {size} deg/s"] = offset(f"{axis}_rate", size)
    for size in (10, 20):
        faults[f"list of {size} deg, in roll alone"] = offset("roll", size)
    for size in (15, 20, 30, 45):
        faults[f"list of {size} deg, in every sensor"] = heel(size)
    onsets = [at for seed in seeds for at in np.random.default_rng(seed).uniform(middle + 10, end - 20, 12)]
    header("Injected fault", "Alarmed within 15 s", "By the baseline itself", "Median delay, s")
    for name, spoil in faults.items():
        delays, own = [], 0
        for number, onset in enumerate(onsets):
            before = [each for each in second if onset - 30 <= each.at < onset]
            change = spoil or freeze(before)
            after = [each for each in second if onset <= each.at <= onset + LIMIT_S]
            spoilt = [
                replace(each, values=change(each.values, (-1) ** number, each.at - onset)) for each in after
            ]
            # An alarm that the healthy log raises too is no catch.
            anyway = {alarm.source for _, alarm in alarms(before + after, model)}
            new = [(at, it.source) for at, it in alarms(before + spoilt, model) if it.source not in anyway]
            delays += [at - onset for at, _ in new[:1]]
            own += any(source == "nav" for _, source in new)
        row(name, f"{len(delays)} of {len(onsets)}", own, f"{np.median(delays):.1f}" if delays else "")


def freeze(before):
    depth = next(each.values["depth"] for each in reversed(before) if "depth" in each.values)
    return lambda values, *_: values | {"depth": depth} if "depth" in values else values


def offset(name, size):
    return lambda values, sign, _: values | {name: values[name] + sign * size} if name in values else values


def heel(degrees):
    """Rolls the hull over in two seconds, as every sensor would feel it. Thrust stays as logged."""

    def change(values, sign, age_s):
        turn = math.pi * min(age_s / HEEL_S, 1)
        angle = sign * degrees * (1 - math.cos(turn)) / 2
        values = dict(values)
        if "roll" in values:
            values["roll"] += angle
            values["roll_rate"] += sign * degrees * math.sin(turn) * math.pi / HEEL_S / 2
        cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        for y, z in (("accel_y", "accel_z"), ("pitch_rate", "yaw_rate")):
            if y in values:
                values[y], values[z] = cos * values[y] + sin * values[z], cos * values[z] - sin * values[y]
        return values

    return change


def haizhe(data, seeds):
    dives = {
        folder.name: [list(recordings.samples(path)) for path in recordings.find(folder)]
        for folder in sorted((data / "haizhe").iterdir())
        if folder.is_dir()
    }
    variants = {
        "Whole dive": lambda dive: dive,
        "Control: first 2 s removed": lambda dive: dive[40:],
    }
    faults = [label for label in dives if label != "Normal"]
    header("Input", "Score", *faults, "Mean", "Range over seeds")
    alarmed = defaultdict(list)
    for variant, cut in variants.items():
        areas = defaultdict(list)
        for seed in seeds:
            for held in np.array_split(np.random.default_rng(seed).permutation(len(dives["Normal"])), 5):
                model = learn_navigation([cut(it) for n, it in enumerate(dives["Normal"]) if n not in held])
                tested = dives | {"Normal": [dives["Normal"][number] for number in held]}
                runs = {label: [risks(cut(it), model) for it in each] for label, each in tested.items()}
                for score, reduce in (("last risk", lambda risk: risk[-1]), ("mean risk", np.mean)):
                    scores = {label: [reduce(risk) for risk, _ in each] for label, each in runs.items()}
                    areas[score].append([auroc(scores["Normal"], scores[label]) for label in faults])
                for label, each in runs.items():
                    alarmed[variant, label] += [alarm for _, alarm in each]
        for score, each in areas.items():
            by_seed = np.reshape(each, (len(seeds), -1)).mean(axis=1)
            row(
                variant,
                score,
                *np.mean(each, axis=0),
                by_seed.mean(),
                f"{min(by_seed):.3f}-{max(by_seed):.3f}",
            )
    header("Share of dives alarmed", *dives)
    row("Whole dive", *(np.mean(alarmed["Whole dive", label]) for label in dives))


def rotor(data, _):
    paths = recordings.find(data / "rotor")
    rows = {path: recordings.manifest.row_for(path) for path in paths}
    packets = {path: list(recordings.samples(path)) for path in paths}
    table = defaultdict(list)
    for column in ("speed_rpm", "load"):
        areas, alarmed = defaultdict(list), defaultdict(list)
        for value in sorted({each[column] for each in rows.values()}):
            known = [
                path for path in paths if rows[path]["class"] == "normal" and rows[path][column] != value
            ]
            model = learn_vibration([packets[path] for path in known])
            usual = np.mean([loudness(packets[path], model) for path in known])
            scores = defaultdict(lambda: ([], [], []))
            for path in (path for path in paths if rows[path][column] == value):
                (risk, alarm), level = risks(packets[path], model), loudness(packets[path], model)
                for each, more in zip(
                    scores[rows[path]["class"]], (risk, level, abs(level - usual)), strict=True
                ):
                    each.extend(more)
                alarmed[rows[path]["class"]].append(alarm)
            healthy = scores.pop("normal")
            for label, each in scores.items():
                areas[label].append(list(map(auroc, healthy, each)))
        for label, each in areas.items():
            table[label] += [*np.mean(each, axis=0), f"{sum(alarmed[label])} of {len(alarmed[label])}"]
        table["Mean"] += [*np.mean(list(areas.values()), axis=(0, 1)), ""]
        table["normal"] += ["", "", "", f"{sum(alarmed['normal'])} of {len(alarmed['normal'])}"]
    columns = ("RMS, louder", "RMS, either way", "Alarmed")
    header("Fault", "Unseen speed", *columns, "Unseen load", *columns)
    for label, cells in table.items():
        row(label, *cells)


def loudness(packets, model):
    return np.log([view.values.var(axis=1).sum() for view in learning.windows(packets, model.card)])


def simulated(_, seeds):
    header("Simulated", "Alarmed", "Median delay, s")
    for simulate, learn, faults, count, seconds, onset in (
        (quadrotor.dive, learn_navigation, quadrotor.FAULTS, 3, 200, 40),
        (thruster.spin, learn_vibration, thruster.FAULTS, 20, 3, 2),
    ):
        delays = defaultdict(list)
        for seed in seeds:
            model = learn([list(simulate(seconds, seed=1000 * seed + number)) for number in range(count)])
            for number in range(1000 * seed + 500, 1000 * seed + 506):
                healthy = list(simulate(3 * seconds, seed=number))
                delays[f"healthy, {3 * seconds} s"].append(first_alarm(healthy, model))
                if simulate is quadrotor.dive:
                    lossy = itertools.compress(
                        healthy, np.random.default_rng(number).random(len(healthy)) > 0.4
                    )
                    delays[f"healthy, {3 * seconds} s, 40% lost"].append(first_alarm(lossy, model))
                for fault in faults:
                    run = simulate(onset + 2 * LIMIT_S, seed=number, fault=fault, fault_at_s=onset)
                    delays[fault].append(first_alarm(run, model) - onset)
        for name, each in delays.items():
            caught = [delay for delay in each if 0 <= delay < math.inf]
            row(name, f"{len(caught)} of {len(each)}", f"{np.median(caught):.1f}" if caught else "")


def alarms(samples, model):
    """Each alarm that is raised, by the model or by a sensor check, with its time."""
    for event, messages in offline.run(samples, offline.setup_for(model, "port")):
        yield from ((event.at, it) for topic, it in messages if topic == "alarm" and it.event == "raised")


def first_alarm(samples, model):
    return next((at for at, alarm in alarms(samples, model) if is_learnt(alarm)), math.inf)


def is_learnt(alarm):
    """A named part takes the place of the anomaly that it causes."""
    return alarm.label == "anomaly" or alarm.source == "parts"


def risks(samples, model):
    """The risk at each diagnosis, and whether the baseline alarmed."""
    said = list(offline.diagnose(samples, model))
    risk = [
        it.risk
        for topic, it in said
        if topic.startswith(("fault.nav", "fault.thruster")) and it.risk is not None
    ]
    return risk or [0.0], any(topic == "alarm" and is_learnt(it) for topic, it in said)


def auroc(healthy, faulty):
    return float(np.mean(np.sign(np.subtract.outer(faulty, healthy))) + 1) / 2


def header(*titles):
    print()
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells):
    print("|", " | ".join(f"{it:.3f}" if isinstance(it, float) else str(it) for it in cells), "|", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rov, glider, robosub, haizhe, rotor, simulated)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--seeds", type=int, nargs="+", default=[10], help="0 to 9 chose the settings")
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else parts:
        print(f"\n## {name}\n")
        parts[name](arguments.data, arguments.seeds)
