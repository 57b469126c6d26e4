"""Peak memory with 10 GB of cached features, and with 2 GB recordings. It needs 15 GB of disk."""

from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from measure import measure_command, parse_scale, print_table, use_temporary_directory
from scipy.io import savemat

from faultshift.datasets.bearing_simulator import Machine, simulate_vibration

RATE_HZ = 12_000


def write_manifest(source_seconds: float) -> None:
    """Write ``rig.csv``, and two recordings of each state in each of its two domains."""
    rng, rows = np.random.default_rng(), []
    for domain, seconds in (("old", source_seconds), ("new", 10)):
        for state in ("healthy", "inner_race", "outer_race", "ball"):
            for index in range(2):
                name = f"{domain}_{state}_{index}.npy"
                np.save(name, simulate_vibration(Machine(), state, seconds, rng).astype(np.float32))
                rows.append({"path": name, "domain": domain, "label": state, "rate": RATE_HZ})
    pd.DataFrame(rows).to_csv("rig.csv", index=False)


def main(scale: float) -> None:
    """Print the table, for inputs of ``scale`` times the full size."""
    write_manifest(1100 * scale)
    options = (
        "--config conf/cwru_source.yaml --data.manifest rig.csv --data.source old --data.target new"
        " --data.windows_per_recording null --trainer.max_epochs 2 --data.steps_per_epoch 200"
    )
    cost = measure_command("fit", *options.split())
    cache_bytes = sum(path.stat().st_size for path in Path("store").glob("*.h5"))
    rows = [["fit, filling its store", cache_bytes / 1e9, *cost]]

    segment = np.load("old_ball_0.npy")[: round(1e7 * scale)] / 9
    text = pd.Series(segment).to_csv(index=False, header=False)
    writers = {
        "long.wav": lambda name: soundfile.write(name, np.tile(segment, 50), RATE_HZ, "FLOAT"),
        "long.mat": lambda name: savemat(name, {"x": np.tile(segment, 50)}),
        "long.csv": lambda name: Path(name).write_text(text * int(2e9 * scale / len(text) + 1)),
    }
    for name, write_file in writers.items():
        write_file(name)
        cost = measure_command("diagnose", name, "--rate", RATE_HZ, "--model", "runs/cwru_source-0")
        rows.append([f"diagnose --model {name}", Path(name).stat().st_size / 1e9, *cost])
        Path(name).unlink()
    print_table("Large inputs", ["Task", "GB", "Seconds", "Peak MB"], rows)


if __name__ == "__main__":
    with use_temporary_directory():
        main(parse_scale(__doc__))
