"""Training in two stages, of which the first is trained once and then reused."""

import glob
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from pkgutil import resolve_name

from filelock import FileLock

from faultshift import models
from faultshift.core.hashing import compute_code_hash, compute_hash, compute_source_hash
from faultshift.core.json_file import read_json
from faultshift.datamodules.transfer import TransferData
from faultshift.training.config import RunConfig, format_arguments
from faultshift.training.trainer import is_global_rank_zero

PROVENANCE_NAME = "provenance.json"
"""The last file that ``fit`` writes, so a run that has it is finished."""

_STAGE_SPECIFIC_OPTIONS = {"train_on", "batch_size", "steps_per_epoch", "learning_rate", "freeze"}
_LINKED_OPTIONS = {"seed", "schema"}
_RESULT_NEUTRAL_TRAINER_OPTIONS = (
    *("default_root_dir", "accelerator", "enable_progress_bar", "enable_checkpointing"),
)
_HARDWARE_OPTIONS = ("strategy", "devices", "num_nodes", "precision")


def create_stage_config(path: Path, run: RunConfig) -> RunConfig:
    """Return the config at ``path``, with the data, network, hardware and seed of ``run``."""
    options = {"data": run.config.data.class_path}
    options |= {
        f"{group}.{name}": value
        for group in ("data", "model")
        for name, value in run.config[group].as_dict().get("init_args", {}).items()
        if name not in _STAGE_SPECIFIC_OPTIONS | _LINKED_OPTIONS
    }
    options |= {
        f"trainer.{name}": run.config.trainer[name]
        for name in _RESULT_NEUTRAL_TRAINER_OPTIONS + _HARDWARE_OPTIONS
    }
    options |= {name: run.config[name] for name in ("seed_everything", "figures")}
    return RunConfig(
        [f"--config={path}", *format_arguments({**options, "init_from": None, "acceptance": False})]
    )


def compute_fingerprint(run: RunConfig) -> str:
    """Return a hash that two runs share only if they train the same weights."""
    config, data = run.config.as_dict(), run.datamodule
    trainer = {
        k: v for k, v in config["trainer"].items() if k not in _RESULT_NEUTRAL_TRAINER_OPTIONS
    }
    options = ("model", "optimizer", "lr_scheduler", "seed_everything", "init_from", "ckpt_path")
    specs = (config["model"], config["model"].get("init_args", {}).get("backbone"))
    return compute_hash(
        data.compute_training_hash() if isinstance(data, TransferData) else config["data"],
        [trainer, *(config.get(name) for name in options)],
        compute_code_hash(Path(models.__file__).parent),
        [compute_source_hash(resolve_name(spec["class_path"])) for spec in specs if spec],
    )


def find_or_train_stage(stage: RunConfig, train: Callable[[RunConfig], Path]) -> Path:
    """Return the directory of a finished run that equals ``stage``, calling ``train`` if needed."""
    if not isinstance(stage.datamodule, TransferData):  # its data may have changed since
        return train(stage)
    root, fingerprint = stage.root_directory, compute_fingerprint(stage)
    # Under DDP, rank 0 holds the lock for all, and the other ranks must join it in training.
    with FileLock(root / ".locks" / fingerprint) if is_global_rank_zero() else nullcontext():
        for path in sorted(root.glob(f"{glob.escape(stage.config.name)}-*/{PROVENANCE_NAME}")):
            is_equal = read_json(path)["fingerprint"] == fingerprint
            if is_equal and path.with_name("model.ckpt").exists():
                return path.parent
        return train(stage)
