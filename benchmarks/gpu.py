"""Each method's training on a GPU, against the same machine's CPU."""

import logging
import time

import torch
from lightning import Callback, LightningModule, Trainer
from measure import print_table, use_temporary_directory

from faultshift.core.json_file import read_json
from faultshift.training.config import RunConfig
from faultshift.training.console import suppress_lightning_warnings
from faultshift.training.fit import fit_model

BEARINGS = ["--data.dataset=simulated", "--data.source=small", "--data.target=large"]
FURNACE = ["--data.dataset=simulated", "--data.source=oct", "--data.target=nov"]
MULTITASK = ["--config=conf/cwru_source.yaml", *BEARINGS]
WAVEFORM = ["--config=conf/cwru_waveform.yaml", *BEARINGS, "--trainer.max_epochs=2"]
METHODS = {
    "Multitask": MULTITASK,
    "Multitask, single precision": [*MULTITASK, "--trainer.precision=32-true"],
    "Multitask, features on disk": [*MULTITASK, "--data.memory_gb=0"],
    "MMEC": ["--config=conf/mmec_oct_nov.yaml"],
    **{
        f"DANN on {backbone}": [*WAVEFORM, f"--model.backbone={backbone}"]
        for backbone in ("WDCNN", "TCN", "ResNet18")
    },
    "recommended, bearings": ["--config=conf/bearing.yaml", *BEARINGS],
    "recommended, process": ["--config=conf/process.yaml", *FURNACE],
}


class TrainingTimer(Callback):
    """Records the ``seconds`` from the start of training to its end."""

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Start the timer."""
        self.start_time = time.perf_counter()

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Stop the timer."""
        self.seconds = time.perf_counter() - self.start_time


def measure_training(options: list[str], accelerator: str) -> tuple[float, float]:
    """Return the seconds of training, and the balanced accuracy on the last domain trained on."""
    fixed = ["--figures=false", "--acceptance=false", f"--trainer.accelerator={accelerator}"]
    run = RunConfig([*options, *fixed])
    metrics = read_json(fit_model(run, [timer := TrainingTimer()]) / "metrics.json")
    return timer.seconds, metrics[run.datamodule.training_roles[-1]]["health"]["balanced_accuracy"]


def main() -> None:
    """Print the table."""
    rows = []
    for name, options in METHODS.items():
        measure_training([*options, "--trainer.max_epochs=2"], "cuda")  # loads the kernels
        cpu_seconds, cpu_score = measure_training(options, "cpu")
        gpu_seconds, gpu_score = measure_training(options, "cuda")
        speedup = cpu_seconds / gpu_seconds
        rows.append([name, cpu_seconds, gpu_seconds, speedup, cpu_score, gpu_score])
    title = f"{torch.cuda.get_device_name()} against {torch.get_num_threads()} CPU threads"
    header = ["Method", "CPU, s", "GPU, s", "Speed-up", "CPU's score", "GPU's score"]
    print_table(title, header, rows)


if __name__ == "__main__":
    if not torch.cuda.is_available():
        raise SystemExit("This benchmark needs a CUDA device.")
    suppress_lightning_warnings()
    logging.disable(logging.WARNING)
    with use_temporary_directory():
        main()
