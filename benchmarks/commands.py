"""Each command from the shell, with start-up, and from Python, where the imports are done."""

import logging
import shutil
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from timeit import timeit

import numpy as np
import yaml
from inputs import write_plant, write_process_log, write_process_table, write_recordings
from measure import measure_command, parse_scale, print_table, use_temporary_directory

from faultshift import cli

RIG = (
    "--config conf/bearing.yaml --data.manifest rig{n}/manifest.csv --data.source small"
    " --data.target large --data.windows_per_recording {windows}"
)
PLANT = "--data.manifest plant{n}/manifest.csv --data.source a --data.target b"
RUN = "--config runs/fit{n}-0/config.yaml --ckpt_path runs/fit{n}-0/model.ckpt"
COMMANDS = {
    "--help": "--help",
    "simulate": "simulate bearing --out rig{n} --rpm 1490 --seconds {seconds} --seed {seed}",
    "inspect": "inspect rig{n}/manifest.csv",
    "prepare --out": f"prepare --config conf/mmec_oct_nov.yaml {PLANT} --data.dataset null"
    " --out arrays{n}",
    "prepare": f"prepare {RIG}",
    "fit, vibration": f"fit {RIG} --name fit{{n}}",
    "fit, process": f"fit --config conf/process.yaml {PLANT} --name plant{{n}} --figures false",
    "fit, precomputed": "fit --config conf/precomputed_windows.yaml --figures false"
    " --data.source arrays{n}/source.h5 --data.target arrays{n}/target.h5",
    "fit, healthy vibration": "fit --config conf/bearing_anomaly.yaml --data.healthy healthy{n}"
    " --name snapshots{n}",
    "fit, healthy process": "fit --config conf/process_anomaly.yaml --data.healthy healthy{n}.csv"
    " --name history{n}",
    "validate": f"validate {RUN}",
    "test": f"test {RUN}",
    "predict": f"predict {RUN}",
    "study": "study study.yaml --out study{n} --seeds {n}",
    "export": "export runs/fit{n}-0 --out model{n}.onnx",
    "diagnose, no model": "diagnose long{n}/0.wav --rpm 1490 --bearing 6205",
    "diagnose --model": "diagnose long{n}/0.wav --model runs/fit1-0",
    "diagnose --model, 10 files": "diagnose files{n} --model runs/fit1-0",
    "diagnose --model --report": "diagnose long{n}/0.wav --model runs/fit1-0 --report r.html",
    "diagnose --model, process": "diagnose log{n}.csv --model runs/plant1-0",
    "monitor, 10 files": "monitor files{n} --model runs/snapshots1-0",
    "monitor, process": "monitor log{n}.csv --model runs/history1-0",
}
"""``{n}`` is the factor on the input size."""

SIZE_INDEPENDENT_COMMANDS = ("--help", "export")


def write_inputs(sizes: list[int]) -> None:
    """Write the files that ``COMMANDS`` read, for each factor in ``sizes``."""
    for size in sizes:
        write_recordings(f"long{size}", "ball", 1, 10 * size)
        write_recordings(f"files{size}", "outer_race", 10 * size, 10)
        write_recordings(f"healthy{size}", "healthy", 30 * size, 1)
        write_plant(f"plant{size}", 1000 * size)
        write_process_log(f"log{size}.csv", 8000 * size)
        write_process_table(f"healthy{size}.csv", np.zeros(8000 * size))
    study = {
        "name": "timing",
        "data": "simulated bearings",
        "protocols": {"blocked": {"data.dataset": "simulated", "data.windows_per_recording": 40}},
        "transfers": [{"source": "small", "target": "large"}],
        "methods": {"spectrum_linear": {"config": "conf/mmec_cwru.yaml", "estimator": "logistic"}},
    }
    Path("study.yaml").write_text(yaml.safe_dump(study))


def time_in_process(command_line: str) -> float:
    """Return the seconds that ``command_line`` takes in this process, and exit if it fails."""

    def run_command() -> None:
        if cli.main(command_line.split()):
            raise SystemExit(f"{command_line} failed: {output.getvalue()}")

    with redirect_stdout(output := StringIO()), redirect_stderr(output):
        return timeit(run_command, number=1)


def main(scale: float) -> None:
    """Print the table, for the small inputs and for ``10 * scale`` times as much."""
    sizes, rows = sorted({1, max(1, round(10 * scale))}), []
    write_inputs(sizes)
    seed = np.random.default_rng().integers(1000)
    import_cost = min(measure_command("-c", "import torch", program="python") for _ in range(3))
    for name, template in COMMANDS.items():
        costs, python_seconds = [], []
        for size in sizes[:1] if name in SIZE_INDEPENDENT_COMMANDS else sizes:
            line = template.format(n=size, seconds=5 * size, windows=30 * size, seed=seed)
            costs.append(measure_command(*line.split()))
            if name.startswith("prepare"):
                shutil.rmtree("store")
            if name != "--help":
                python_seconds.append(time_in_process(line.replace("--out ", "--out again_")))
        shell_columns = [*(cost.seconds for cost in costs), ""][:2]
        python_columns = [*python_seconds, "", ""][:2]
        ratio = costs[0].seconds / import_cost.seconds
        rows.append([name, *shell_columns, ratio, *python_columns, costs[-1].megabytes])
    large = f"At {sizes[-1]}×"
    header = ["Command", "Shell, s", large, "Over `import torch`", "Python, s", large, "Peak MB"]
    print_table("Commands", header, rows)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with use_temporary_directory():
        main(parse_scale(__doc__))
