"""The checkpoint from which an interrupted run resumes."""

from pathlib import Path

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint

from faultshift.callbacks.postprocessing import Postprocessing


class LastCheckpoint(Checkpoint):
    """Saves to ``path`` after every epoch, without fitting ``postprocessing``.

    ``ModelCheckpoint`` skips a method that takes no optimizer step, and stores its own directory.
    """

    def __init__(self, path: Path, postprocessing: Postprocessing) -> None:
        self.path, self.postprocessing = path, postprocessing

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Replace the checkpoint."""
        with self.postprocessing.disable_fitting():
            trainer.save_checkpoint(self.path, weights_only=False)
