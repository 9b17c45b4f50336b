import numpy as np
import pytest
import soundfile


@pytest.fixture
def rig(tmp_path):
    """Writes a folder per label, in which each label hums at its own pitch. Groups are shared by labels."""

    def write(labels=("normal", "worn"), count=2, axes=1, rates=(8_000,), seconds=0.7):
        random, rows = np.random.default_rng(0), ["file,scale,day"]
        for place, label in enumerate(labels):
            (tmp_path / "rig" / label).mkdir(parents=True)
            for number in range(count):
                rate = rates[number % len(rates)]
                t = np.arange(int(seconds * rate))[:, None] / rate
                signal = np.sin(2 * np.pi * 200 * 3**place * t) + random.normal(0, 0.3, (len(t), axes))
                soundfile.write(tmp_path / "rig" / label / f"{number}.wav", signal, rate, "FLOAT")
                rows.append(f"{label}/{number}.wav,0.5,day{number}")
        (tmp_path / "rig" / "manifest.csv").write_text("\n".join(rows))
        return tmp_path / "rig"

    return write
