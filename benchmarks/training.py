"""``fit``'s loop against a bare one, each backbone's step, and how an epoch grows with the data."""

import logging
import time
from functools import partial
from statistics import median

import torch
from lightning import Callback, LightningModule, Trainer
from measure import parse_scale, print_table, time_tasks, use_temporary_directory
from torch.optim.lr_scheduler import LambdaLR

from faultshift.callbacks.co_training import CoTraining
from faultshift.datamodules.batch import Batch
from faultshift.models.backbones.conv import ConvBackbone
from faultshift.models.backbones.resnet import ResNet18
from faultshift.models.backbones.tcn import TCN
from faultshift.models.backbones.wdcnn import WDCNN
from faultshift.training.config import RunConfig
from faultshift.training.console import suppress_lightning_warnings
from faultshift.training.fit import fit_model

BEARINGS = ["--data.dataset=simulated", "--data.source=small", "--data.target=large"]
NETWORKS = {
    "Multitask": ["--config=conf/cwru_source.yaml", *BEARINGS],
    "MMEC": ["--config=conf/mmec_oct_nov.yaml", "--model.pretraining=0"],
}


class LoopTimer(Callback):
    """Times each epoch, and a bare loop in which a second model of ``run`` takes the same batches.

    Attributes:
        step_seconds: For each epoch, the time until its last step ends.
        epoch_seconds: For each epoch but the last, the time until the next one starts.
        bare_seconds: For each epoch, the time of the bare loop.
    """

    def __init__(self, run: RunConfig) -> None:
        self.model = run.create_model()
        self.optimizer = self.model.optimiser()
        self.scheduler = LambdaLR(self.optimizer, lambda step: self.model.compute_lr_factor(0.5))
        self.step_seconds: list[float] = []
        self.epoch_seconds: list[float] = []
        self.bare_seconds: list[float] = []
        self.start_time = 0.0

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """End the previous epoch's measurement, and run the bare loop."""
        if self.start_time:
            self.epoch_seconds.append(time.perf_counter() - self.start_time)
        batches = list(trainer.train_dataloader or ())
        self.bare_seconds += time_tasks(partial(self._run_bare_loop, batches), rounds=1)
        self.start_time = time.perf_counter()

    def on_train_batch_end(self, trainer: Trainer, *_: object) -> None:
        """Record the time of the epoch's steps."""
        if trainer.is_last_batch:
            self.step_seconds.append(time.perf_counter() - self.start_time)

    def _run_bare_loop(self, batches: list[Batch]) -> None:
        for batch in batches:
            output = self.model(batch.features)
            losses = [
                self.model.compute_task_loss(task, output[task], batch.labels[task])
                for task in output
            ]
            losses += self.model.compute_auxiliary_losses(batch, output).values()
            self.optimizer.zero_grad()
            torch.stack(losses).sum().backward()
            self.optimizer.step()
            self.scheduler.step()


class TimedCoTraining(CoTraining):
    """Records the best seconds of one round of pseudo-labelling."""

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Repeat the last epoch's pseudo-labelling."""
        with torch.no_grad():
            (self.seconds,) = time_tasks(partial(self.update_labels, trainer, pl_module))


def time_fit(options: list[str], *callbacks: Callback) -> LoopTimer:
    """Run ``fit`` on the CPU with ``options`` and ``callbacks``, and return its timings."""
    run = RunConfig([*options, "--figures=false", "--trainer.accelerator=cpu"])
    fit_model(run, [timer := LoopTimer(run), *callbacks])
    return timer


def print_loop_overhead(epoch_count: int) -> None:
    """Print each network's throughput over ``epoch_count`` epochs, relative to the bare loop."""
    rows = []
    for name, options in NETWORKS.items():
        timer = time_fit([*options, f"--trainer.max_epochs={epoch_count}"])
        percentages = [
            100
            * median(bare / total for bare, total in zip(timer.bare_seconds, seconds, strict=False))
            for seconds in (timer.step_seconds, timer.epoch_seconds)
        ]
        rows.append([name, *percentages])
    print_table("Training", ["Network", "Steps, % of bare", "Whole epochs, % of bare"], rows)


def print_backbone_steps() -> None:
    """Print each backbone's forward and backward time for 16 waveforms, at two lengths."""
    columns = []
    for length in (2048, 20_480):
        backbones, batch = (
            [ConvBackbone([length]), WDCNN(), TCN(), ResNet18()],
            torch.randn(16, length),
        )
        steps = [lambda net=net, x=batch: net(x).sum().backward() for net in backbones]
        columns.append(time_tasks(*steps, rounds=3))
    rows = [
        [type(backbone).__name__, 1000 * small, small / columns[0][0], large / small]
        for backbone, small, large in zip(backbones, *columns, strict=True)
    ]
    print_table(
        "Backbones", ["Backbone", "ms", "Over ConvBackbone", "10× the length, over 1×"], rows
    )


def print_data_scaling(window_count: int) -> None:
    """Print MMEC's times for ``window_count`` windows of each recording, and ten times as many."""
    columns = []
    for count in (window_count, 10 * window_count):
        options = [
            "--config=conf/mmec_cwru.yaml",
            *BEARINGS,
            f"--data.windows_per_recording={count}",
            "--data.steps_per_epoch=null",
            "--data.features.band=8",
            "--model.pretraining=0",
            "--trainer.max_epochs=2",
        ]
        timer = time_fit(options, co_training := TimedCoTraining())
        columns.append([min(timer.step_seconds), co_training.seconds])
    names = ["An epoch of MMEC", "Pseudo-labelling"]
    rows = [
        [name, small, large, large / small]
        for name, small, large in zip(names, *columns, strict=True)
    ]
    print_table("Ten times the windows", ["Task", "Seconds", "Seconds at 10×", "Ratio"], rows)


if __name__ == "__main__":
    scale = parse_scale(__doc__)
    suppress_lightning_warnings()
    logging.disable(logging.WARNING)
    with use_temporary_directory():
        print_loop_overhead(max(2, round(12 * scale)))
        print_backbone_steps()
        print_data_scaling(max(10, round(200 * scale)))
