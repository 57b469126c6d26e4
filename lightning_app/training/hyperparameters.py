"""A run's row in TensorBoard's HParams table."""

from contextlib import closing
from typing import Any

import pandas as pd
from lightning import Trainer
from lightning.pytorch.loggers import TensorBoardLogger
from torch.utils.tensorboard import FileWriter
from torch.utils.tensorboard.summary import hparams

from faultshift.datamodules.domain import ROLES
from faultshift.evaluation.classification import PRIMARY_METRICS
from faultshift.training.config import RunConfig


def log_hyperparameters(run: RunConfig, trainer: Trainer, metrics: dict[str, Any]) -> None:
    """Log the settings of ``run`` and its final ``metrics`` to every TensorBoard logger."""
    config = run.config.as_dict()
    groups = {name: config.get(name) for name in ("model", "data", "optimizer", "lr_scheduler")}
    (flattened,) = pd.json_normalize({k: v for k, v in groups.items() if v}).to_dict("records")
    settings = {
        name.replace(".init_args", ""): value if isinstance(value, int | float) else str(value)
        for name, value in flattened.items()
    }
    settings |= {
        "method": type(trainer.lightning_module).__name__,
        "epochs": trainer.current_epoch,
        "seed": config["seed_everything"],
    }
    scores = {
        f"{role}/{task}_{name}": values[name]
        for role in ROLES
        for task, values in metrics[role].items()
        for name in PRIMARY_METRICS
    }
    # `log_hyperparams` also writes the first summary, which lists the columns. TensorBoard would
    # take it from one run only, and hide the settings that other methods have.
    _, *session_summaries = hparams(settings, scores)
    for logger in trainer.loggers:
        if isinstance(logger, TensorBoardLogger):
            logger.log_metrics(scores)
            logger.finalize("success")
            with closing(FileWriter(logger.log_dir)) as writer:
                for summary in session_summaries:
                    writer.add_summary(summary)
