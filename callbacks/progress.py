"""A progress bar that counts epochs."""

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from tqdm import tqdm


class EpochProgressBar(ProgressBar):
    """One bar, labelled ``title``. Epochs here are too short for Lightning's bar for each."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.title, self.is_disabled = title, False

    def disable(self) -> None:
        """Hide the bar, as Lightning does on all ranks but the first."""
        self.is_disabled = True

    def enable(self) -> None:
        """Show the bar, if the output is a terminal."""
        self.is_disabled = False

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Open the bar at the current epoch."""
        self.bar = tqdm(
            desc=self.title,
            total=trainer.max_epochs if trainer.max_epochs != -1 else None,
            initial=trainer.current_epoch,
            unit="epoch",
            disable=self.is_disabled or None,
        )

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Advance the bar."""
        self.bar.update()

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Close the bar."""
        self.bar.close()
