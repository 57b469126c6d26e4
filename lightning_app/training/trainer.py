"""The Trainer of a run: the config's, with our defaults where the config sets nothing."""

import math
import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from io import BytesIO
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger
from lightning.pytorch.plugins import TorchCheckpointIO
from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.exceptions import SIGTERMException
from torch.nn.parameter import is_lazy

from faultshift.callbacks.progress import EpochProgressBar
from faultshift.core.atomic import write_atomically
from faultshift.core.threads import use_serial_kernels
from faultshift.models.method import Method

_MIN_GPU_PARAMETER_COUNT = 10**6
"""A smaller network's step on a GPU is mostly kernel launches, which gains nothing over the CPU."""

_MAX_SERIAL_WINDOW_LENGTH = 128
"""On windows this short, a small network's kernels gain nothing from a second thread."""


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning writes to the system's temporary directory, from which a move is not atomic."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None
    ) -> None:
        """Write ``checkpoint`` to ``path`` through a temporary file beside it."""
        content = BytesIO()
        torch.save(checkpoint, content)
        with write_atomically(Path(path)) as temporary_path:
            temporary_path.write_bytes(content.getbuffer())


def create_trainer(
    settings: dict[str, Any], model: Method, directory: Path, callbacks: list[Callback]
) -> Trainer:
    """Return a Trainer that logs to ``directory``, unless the config names its own logger.

    Args:
        settings: The Trainer's arguments from the config.
        model: The method to train, which decides the default accelerator, precision and strategy.
        directory: The run's directory.
        callbacks: The run's own, which follow the config's.
    """
    settings = settings | {"accelerator": choose_accelerator(settings, model)}
    callbacks = [*settings["callbacks"], *callbacks]
    has_progress_bar = any(isinstance(callback, ProgressBar) for callback in callbacks)
    if settings["enable_progress_bar"] is not False and not has_progress_bar:
        callbacks.append(EpochProgressBar(directory.name))
    overrides = {
        "callbacks": callbacks,
        "plugins": settings["plugins"] or AtomicCheckpointIO(),
        "precision": _choose_precision(settings, model),
    }
    if settings["logger"] in (None, True):
        overrides["logger"] = [
            TensorBoardLogger(directory, "", "", default_hp_metric=False),
            CSVLogger(directory, "", "curves", flush_logs_every_n_steps=10**9),
        ]
    # A module beside the network, such as a discriminator, gets no gradient in pretraining.
    has_other_modules = len([*model.parameters()]) > len([*model.net.parameters()])
    if (
        has_other_modules
        and settings["strategy"] in ("auto", "ddp")
        and not uses_one_device(settings)
    ):
        overrides["strategy"] = "ddp_find_unused_parameters_true"
    return Trainer(**settings | overrides)


def choose_accelerator(settings: dict[str, Any], model: Method) -> Any:
    """Return the accelerator of the Trainer arguments ``settings``, for training ``model``.

    For one process and a small ``model``, ``auto`` becomes ``cpu``.
    """
    is_automatic = settings["accelerator"] == settings["strategy"] == "auto"
    if is_automatic and uses_one_device(settings) and _is_small(model):
        return "cpu"
    return settings["accelerator"]


def limit_training_threads(model: Method) -> AbstractContextManager[object]:
    """Return a context with one thread if ``model`` can use no more, to free the other cores."""
    shape = model.schema["shape"]
    is_short = math.prod(shape[1:] or shape) <= _MAX_SERIAL_WINDOW_LENGTH
    return use_serial_kernels() if is_short and _is_small(model) else nullcontext()


@contextmanager
def translate_interrupts() -> Iterator[None]:
    """Give SIGTERM and Ctrl-C during ``Trainer.fit`` their usual exit statuses."""
    try:
        yield
    except SIGTERMException:  # whose own exit status is 0
        raise SystemExit(128 + signal.SIGTERM) from None
    except SystemExit as error:  # which is how Lightning reports Ctrl-C
        raise (
            error.__context__ if isinstance(error.__context__, KeyboardInterrupt) else error
        ) from None


def is_global_rank_zero() -> bool:
    """Return whether this is the first process. Lightning knows that before any Trainer exists."""
    return bool(rank_zero_only(lambda: True)())


def uses_one_device(settings: dict[str, Any]) -> bool:
    """Return whether the Trainer arguments ``settings`` ask for a single process."""
    return str(settings["devices"]) == "1" and settings["num_nodes"] == 1


def _is_small(model: Method) -> bool:
    parameter_count = sum(item.numel() for item in model.parameters() if not is_lazy(item))
    return parameter_count < _MIN_GPU_PARAMETER_COUNT


def _choose_precision(settings: dict[str, Any], model: Method) -> Any:
    precision = settings["precision"]
    if precision is not None or not model.prefers_bfloat16:
        return precision
    uses_gpu = settings["accelerator"] in ("auto", "gpu", "cuda") and torch.cuda.is_available()
    has_bfloat16 = uses_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
    return "bf16-mixed" if has_bfloat16 else None
