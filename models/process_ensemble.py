"""The recommended method for process tables."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from faultshift.core.errors import FaultshiftError
from faultshift.core.labels import UNLABELLED
from faultshift.core.validation import check_positive, check_range
from faultshift.datamodules.batch import Batch, Schema
from faultshift.datamodules.loaders import WindowSubset
from faultshift.datamodules.transfer import TransferData
from faultshift.features.process import DYNAMICS_BLOCKS
from faultshift.models.method import Method
from faultshift.models.nets.offset_ensemble import OffsetEnsemble, expand_features
from faultshift.models.offset_search import OffsetSearch
from faultshift.models.process_fitting import (
    PERCEPTRON_AUGMENTATIONS,
    LabelledWindows,
    assign_folds,
    complete_ensemble,
    estimate_labelled_offset,
    fit_class_statistics,
)

_MAX_WINDOWS_PER_CLASS = 1000
_MAX_TARGET_WINDOWS = 400
_MAX_TARGET_LABELS_PER_CLASS = 20
_PLAIN_SPARSITY_FACTOR = 2.0  # without augmentation, only the penalty regularizes a member
_WARNING_CONFIDENCE = 0.7

log = logging.getLogger(__name__)


class ProcessEnsemble(Method):
    """Trains an ``OffsetEnsemble`` on labelled windows, and then estimates the target's offset.

    Args:
        schema: The feature shape and the health classes. The features must be ``dynamics``.
        members: Members of each of the three kinds. Each holds out one of that many time blocks.
        hidden: The width of each perceptron.
        sparsity: The weight of a group lasso, which makes a perceptron use few features.
        learning_rate: AdamW's initial learning rate, which then falls linearly.
    """

    is_refitted_for_acceptance = True

    net: OffsetEnsemble
    seed: Tensor
    noise_scale: Tensor
    labelled_offset: Tensor
    folds: Tensor

    def __init__(
        self,
        schema: Schema,
        members: int = 3,
        hidden: int = 64,
        sparsity: float = 0.012,
        learning_rate: float = 0.01,
    ) -> None:
        super().__init__(schema)
        self.save_hyperparameters(logger=False)
        check_range(2, members=members)
        check_range(0, sparsity=sparsity)
        check_positive(hidden=hidden, learning_rate=learning_rate)
        if list(schema.get("views", ())) != list(DYNAMICS_BLOCKS):
            raise FaultshiftError("ProcessEnsemble needs --data.features '{name: dynamics}'.")
        self.fold_count, self.sparsity, self.learning_rate = members, sparsity, learning_rate
        self.net = OffsetEnsemble(schema, members, hidden)
        self.register_buffer("seed", torch.randint(2**31, ()))
        for name in ("noise_scale", "labelled_offset", "folds"):
            self.register_buffer(name, torch.zeros(()), persistent=False)
        self._is_complete = False

    @property
    def data(self) -> TransferData:
        """The data module, from which the closed-form steps take whole subsets."""
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        if not isinstance(data, TransferData):
            raise FaultshiftError("ProcessEnsemble needs a ProcessData as its data module.")
        return data

    def on_fit_start(self) -> None:
        """Assign the folds, and fit the scaling and the class models to the labelled windows."""
        subsets = self.data.get_training_subsets()
        folds = np.zeros((2, max(len(subset.labels["health"]) for subset in subsets)), int)
        for subset in subsets:
            labels = subset.labels["health"][subset.indices]
            folds[int(subset.is_target), subset.indices] = assign_folds(labels, self.fold_count)
        self.folds = torch.from_numpy(folds).to(self.device)
        first, *others = map(self._sample_labelled_windows, subsets)
        offset = torch.zeros(self.schema["shape"])
        for target in others:
            offset += estimate_labelled_offset(first, target)
        aligned = [target._replace(features=target.features - offset) for target in others]
        self._windows = LabelledWindows(*map(torch.cat, zip(first, *aligned, strict=True)))
        self._healthy_index, self._is_complete = self.data.label_set.healthy_index, False
        with self._edit_network() as net:
            noise_scale = fit_class_statistics(net, self._windows, self._healthy_index)
        self.noise_scale, self.labelled_offset = noise_scale.to(self.device), offset.to(self.device)

    def training_step(self, batch: Batch) -> Tensor:
        """Return the perceptrons' mean cross-entropy on the labelled windows, plus the lasso."""
        batch = batch.select_rows(batch.labels["health"] != UNLABELLED)
        labels, net = batch.labels["health"], self.net
        offsets = batch.is_target[:, None, None] * self.labelled_offset
        deviations = net.standardize_features(batch.features - offsets).repeat(self.fold_count, 1)
        step = self.global_step * self.trainer.world_size + self.global_rank
        generator = torch.Generator(self.device).manual_seed(int(self.seed) + step)
        inputs = [
            augmentation.perturb_deviations(deviations, self.noise_scale, generator)
            for augmentation in PERCEPTRON_AUGMENTATIONS
        ]
        member_inputs = expand_features(torch.cat(inputs)).unflatten(0, (-1, len(labels)))
        logits = net.output_layer(net.hidden_layer(member_inputs).relu())
        member_folds = torch.arange(len(logits), device=self.device)[:, None] % self.fold_count
        is_held_out = self.folds[batch.is_target.long(), batch.indices] == member_folds
        member_labels = labels.where(~is_held_out, UNLABELLED)
        health_loss = cross_entropy(logits.mT, member_labels, ignore_index=UNLABELLED)
        plain, augmented = net.hidden_layer.weight.norm(dim=2).sum(dim=1).view(2, -1).mean(dim=1)
        lasso = self.sparsity * (_PLAIN_SPARSITY_FACTOR * plain + augmented) / 2
        losses = {"health_loss": health_loss, "lasso": lasso, "loss": health_loss + lasso}
        for name, value in losses.items():
            self.epoch_metrics["train"].add_value(name, value)
        self.epoch_metrics["train"].add_predictions("health", logits.mean(dim=0), labels)
        return losses["loss"]

    def on_train_batch_end(self, outputs: Any, batch: Batch, batch_idx: int) -> None:
        """Complete the network after the last planned step, before it is validated or saved."""
        if self.global_step >= self.trainer.estimated_stepping_batches:
            self._complete_network()

    def on_train_end(self) -> None:
        """Complete the network if training stopped early."""
        self._complete_network()

    def optimiser(self) -> torch.optim.Optimizer:
        """Create AdamW."""
        parameters = self.parameters()
        return torch.optim.AdamW(parameters, self.learning_rate, weight_decay=0.05, fused=True)

    def compute_lr_factor(self, progress: float) -> float:
        """Return a factor that falls linearly from 1 to 0.05 with ``progress``."""
        return 1 - 0.95 * progress

    def _complete_network(self) -> None:
        if self._is_complete or not self.net.hidden_layer.weight.isfinite().all():
            return
        with self._edit_network() as net:
            complete_ensemble(net, self._windows, self.noise_scale.float().cpu())
            if len((subset := self.data.get_adaptation_subset()).indices):
                batch = subset.sample_each_class(_MAX_TARGET_LABELS_PER_CLASS, _MAX_TARGET_WINDOWS)
                deviations, labels = (
                    net.standardize_features(batch.features),
                    batch.labels["health"],
                )
                OffsetSearch(net, deviations, labels, self._healthy_index).adapt_network()
        self._is_complete = True
        if self.net.confidence_caps.min() < _WARNING_CONFIDENCE and self.trainer.is_global_zero:
            log.warning(
                "The target seems to be in one state, at another operating point than the source. "
                "The data cannot tell that from a fault, so that state's verdict is `unknown`. "
                "Give the manifest a `reference` row with healthy data of the target."
            )

    @contextmanager
    def _edit_network(self) -> Iterator[OffsetEnsemble]:
        """Yield a float32 copy of ``net`` on the CPU, and then take over its state."""
        net = deepcopy(self.net).float().cpu().requires_grad_(False)
        yield net
        self.net.load_state_dict(net.state_dict())

    def _sample_labelled_windows(self, subset: WindowSubset) -> LabelledWindows:
        batch = subset.sample_each_class(_MAX_WINDOWS_PER_CLASS, 1)
        batch = batch.select_rows(batch.labels["health"] != UNLABELLED)
        folds = self.folds[int(subset.is_target)].cpu()[batch.indices]
        return LabelledWindows(batch.features, batch.labels["health"], folds)
