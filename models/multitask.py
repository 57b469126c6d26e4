"""Multitask learning with fine-tuned transfer (Hasan, Sohaib and Kim, 2020)."""

from collections.abc import Mapping
from typing import Self

import torch
from torch import Tensor, nn

from faultshift.core.errors import FaultshiftError
from faultshift.core.validation import check_positive
from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.method import Method
from faultshift.models.nets.multitask_cnn import SPEED_LAYERS, TRANSFERRED_LAYERS, MultitaskCNN
from faultshift.models.nets.network import Output
from faultshift.models.schedules import compute_warmup_cosine


class Multitask(Method):
    """One trunk for speed and health. The loss is both cross-entropies, and L2 on F1 and F3.

    Args:
        schema: The image shape and each task's classes.
        kernels: The number of kernels in C1, in C2, and in each of C3 to C5.
        hidden: The width of F1 to F3.
        l2: The weight of the squared weights before each output; 0.04 is the paper's.
        freeze: Layers whose weights and statistics never change, such as ``[C1, C2]``.
        learning_rate: The peak rate of Adam.
        backbone: Any module to replace C1 to C5. Its name in ``freeze`` is ``backbone``.
    """

    net: MultitaskCNN
    prefers_bfloat16 = True

    def __init__(
        self,
        schema: Schema,
        kernels: tuple[int, int, int] = (8, 16, 16),
        hidden: int = 64,
        l2: float = 0.04,
        freeze: tuple[str, ...] = (),
        learning_rate: float = 0.003,
        backbone: nn.Module | None = None,
    ) -> None:
        super().__init__(schema)
        self.save_hyperparameters(ignore="backbone", logger=False)
        check_positive(kernels=min(kernels), hidden=hidden, learning_rate=learning_rate)
        self.l2, self.learning_rate = l2, learning_rate
        self.net = MultitaskCNN(schema, kernels, hidden, backbone)
        # The speed branch may be named even where that task does not run.
        if unknown := set(freeze) - {*self.net.layers, *SPEED_LAYERS}:
            names = ", ".join(sorted(self.net.layers))
            raise FaultshiftError(f"Cannot freeze {min(unknown)!r}. The layers are {names}.")
        self.frozen_layers = [layer for name, layer in self.net.layers.items() if name in freeze]
        if len(self.frozen_layers) == len(self.net.layers):
            raise FaultshiftError("freeze names every layer, so nothing would train. Freeze fewer.")
        for layer in self.frozen_layers:
            layer.requires_grad_(False).eval()

    def transfer_weights(self, state_dict: Mapping[str, Tensor]) -> None:
        """Copy C1 to C5, or the backbone. The other layers keep their initial weights."""
        for name in TRANSFERRED_LAYERS:
            prefix = f"net.layers.{name}."
            weights = {
                k.removeprefix(prefix): v for k, v in state_dict.items() if k.startswith(prefix)
            }
            # The earlier stage may have run without the speed task.
            if name in self.net.layers and (weights or name not in SPEED_LAYERS):
                self.net.layers[name].load_state_dict(weights)

    def train(self, mode: bool = True) -> Self:
        """Set the training ``mode``, but keep the frozen layers' batch norms in evaluation mode."""
        super().train(mode)
        for layer in self.frozen_layers:
            layer.eval()
        return self

    def compute_auxiliary_losses(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return the L2 penalty."""
        squares = [weight.square().sum() for weight in self.net.get_penalized_weights()]
        return {"l2": self.l2 * torch.stack(squares).sum()}

    def optimiser(self) -> torch.optim.Optimizer:
        """Create Adam."""
        return torch.optim.Adam(self.parameters(), self.learning_rate, fused=True)

    def compute_lr_factor(self, progress: float) -> float:
        """Return the warm-up and cosine decay at ``progress``."""
        return compute_warmup_cosine(progress)
