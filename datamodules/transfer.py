"""The base of all data modules: a source and a target domain, served as batches."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import torch
from lightning import LightningDataModule
from lightning.pytorch.utilities import move_data_to_device

from faultshift.core.errors import FaultshiftError
from faultshift.core.hashing import compute_hash
from faultshift.core.intervals import TrainingIntervals, merge_training_intervals
from faultshift.core.labels import UNKNOWN, LabelSet
from faultshift.core.validation import check_range
from faultshift.datamodules.batch import TARGET_DOMAIN, Batch, Schema
from faultshift.datamodules.domain import ROLES, TASKS, Domain, DomainRole
from faultshift.datamodules.loaders import (
    DomainBatchSampler,
    SequentialLoader,
    WindowSubset,
    move_subsets_to_device,
)
from faultshift.datamodules.splits import Split


class TransferData[DomainT: Domain](LightningDataModule):
    """Serves two domains without their hidden labels. A subclass implements ``load_domains``.

    Args:
        source: The domain whose labels are known. Join several with commas.
        target: The domain to diagnose. Without one, the source's test windows are scored.
        target_labelled: The fraction of the target that trains with its labels, up to 0.9.
        train_on: The domains that training batches hold.
        batch_size: Windows of each domain in a training batch.
        steps_per_epoch: Batches in an epoch. The default is one pass over the data.
        balance: Whether training draws each labelled class equally often.
        memory_gb: A domain's features stay on disk if they are larger than this.
        seed: Of the splits and the order of batches.
    """

    allows_leakage = False
    """Whether the split protocol shares samples between training and test windows by design."""

    def __init__(
        self,
        source: str | None = None,
        target: str | None = None,
        target_labelled: float = 0.0,
        train_on: Literal["source", "target", "both"] = "both",
        batch_size: int = 32,
        steps_per_epoch: int | None = None,
        balance: bool = False,
        memory_gb: float = 0.75,
        seed: int = 0,
    ) -> None:
        super().__init__()
        check_range(2, batch_size=batch_size)
        check_range(1, steps_per_epoch=steps_per_epoch)
        check_range(0, memory_gb=memory_gb)
        check_range(0, 0.9, target_labelled=target_labelled)
        if target and not source:
            raise FaultshiftError(f"--data.target is {target!r}, so --data.source is required too.")
        if train_on == "target" and not (target and target_labelled):
            raise FaultshiftError(
                "This config trains on the target's labels. Give --data.target, and "
                "--data.target_labelled above 0."
            )
        self.source, self.target = source, target
        self.target_labelled, self.seed = target_labelled if target else 0.0, seed
        train_on = train_on if target else "source"
        self.training_roles: tuple[DomainRole, ...] = ROLES if train_on == "both" else (train_on,)
        self.batch_size, self.steps_per_epoch = batch_size, steps_per_epoch
        self.balance, self.max_memory_bytes = balance, memory_gb * 1e9

    def load_domains(self) -> Mapping[DomainRole, DomainT]:
        """Read and split both domains. Without a target, both roles get the source."""
        raise NotImplementedError

    def get_speed_classes(self) -> list[str]:
        """Return the classes of the speed task, or an empty list if it does not run."""
        return []

    def get_reference_labels(self) -> list[str]:
        """Return the labels of the data that is marked as a healthy reference."""
        return []

    @property
    def target_name(self) -> str | None:
        """The target's name in a model file."""
        return self.target

    @cached_property
    def domains(self) -> Mapping[DomainRole, DomainT]:
        """Both domains, which are loaded on first use."""
        return self.load_domains()

    @cached_property
    def schema(self) -> Schema:
        """The feature shape and each task's classes, from the visible labels alone."""
        labels = pd.concat(self.get_visible_labels(role)["health"] for role in ROLES)
        tasks = {"health": sorted(labels.dropna().unique())}
        if len(tasks["health"]) < 2:
            raise FaultshiftError(
                f"The source has only the classes {tasks['health']}. Label at least two or, for "
                "healthy data alone, use --config conf/process_anomaly.yaml or "
                "conf/bearing_anomaly.yaml."
            )
        if UNKNOWN in map(str.casefold, tasks["health"]):
            raise FaultshiftError("`unknown` is a verdict, not a class. Leave such a label blank.")
        if speed_classes := self.get_speed_classes():
            tasks["speed"] = speed_classes
        layout = self.domains["source"].layout
        schema = Schema(shape=list(layout.shape), tasks=tasks)
        if len(layout.blocks) > 1:
            schema["views"] = layout.blocks
        if (source_count := int(self.domains["source"].subdomain_indices.max()) + 1) > 1:
            schema["source_count"] = source_count
        return schema

    @cached_property
    def label_set(self) -> LabelSet:
        """The health classes, and which of them is healthy."""
        most_frequent = self.get_visible_labels("source")["health"].mode()[0]
        classes = self.schema["tasks"]["health"]
        return LabelSet.from_classes(classes, most_frequent, self.get_reference_labels())

    def get_visible_labels(self, role: DomainRole) -> pd.DataFrame:
        """Return each window's label in each task, with NaN where a method may not see it."""
        domain = self.domains[role]
        is_labelled = role == "source" or self.target_labelled > 0
        return domain.ground_truth[TASKS].where((domain.windows["split"] != "test") & is_labelled)

    def get_subset(self, role: DomainRole, split: Split) -> WindowSubset:
        """Return the windows of ``split`` in the domain ``role``, with their visible labels."""
        domain, visible_labels = self.domains[role], self.get_visible_labels(role)
        labels = {
            task: pd.Index(classes).get_indexer(visible_labels[task])
            for task, classes in self.schema["tasks"].items()
        }
        is_target, indices = role == "target", domain.get_indices(split)
        subdomains = np.where(is_target, TARGET_DOMAIN, domain.subdomain_indices)
        return WindowSubset(domain.features, labels, indices, is_target, subdomains)

    def get_training_subsets(self) -> list[WindowSubset]:
        """Return the training windows of each domain that training batches hold."""
        return [self.get_subset(role, "train") for role in self.training_roles]

    def get_adaptation_subset(self) -> WindowSubset:
        """Return the target's training windows, or none if the run does not train on a target."""
        subset = self.get_subset("target", "train")
        is_used = "target" in self.training_roles
        return subset if is_used else replace(subset, indices=subset.indices[:0])

    def get_training_intervals(self) -> TrainingIntervals:
        """Return the parts of the raw data that this run trains on."""
        domains = [self.domains[role] for role in self.training_roles]
        return merge_training_intervals(*(domain.get_training_intervals() for domain in domains))

    def check_leakage(self, trained_on: TrainingIntervals) -> dict[str, float]:
        """Return the percentage of each domain's test windows that overlap ``trained_on``.

        Raises:
            FaultshiftError: If any of the target's do, unless the protocol ``allows_leakage``.
        """
        leaked = {role: self.domains[role].find_leaked_windows(trained_on) for role in ROLES}
        if leaked["target"].any() and not self.allows_leakage:
            raise FaultshiftError(
                f"{leaked['target'].sum()} of the target's test windows hold samples that the "
                "model trains on, in this stage or an earlier one. Train every stage with the "
                "same protocol and target_labelled, and list each recording once."
            )
        return {role: float(100 * mask.sum() / max(1, len(mask))) for role, mask in leaked.items()}

    def compute_training_hash(self) -> str:
        """Return a hash of everything that training takes from the data."""
        subsets = self.get_training_subsets()
        return compute_hash(
            [self.domains[role].cache_key for role in self.training_roles],
            *(array for subset in subsets for array in (subset.indices, *subset.labels.values())),
            self.domains["source"].subdomain_indices,
            [self.schema["tasks"], self.batch_size, self.steps_per_epoch, self.seed, self.balance],
        )

    def setup(self, stage: str | None = None) -> None:
        """Fill the feature cache for both domains."""
        for domain in self.domains.values():
            domain.features  # noqa: B018

    def transfer_batch_to_device(
        self, batch: Batch, device: torch.device, dataloader_idx: int
    ) -> Batch:
        """Move ``batch`` to ``device``. Skipping that on the CPU saves 2% of a small step."""
        return batch if device.type == "cpu" else move_data_to_device(batch, device)

    def train_dataloader(self) -> DomainBatchSampler:
        """Return random batches of the training domains."""
        subsets, rank, world_size = self.get_training_subsets(), 0, 1
        if trainer := self.trainer:
            subsets = move_subsets_to_device(subsets, trainer.strategy.root_device)
            rank, world_size = trainer.global_rank, trainer.world_size
        return DomainBatchSampler(
            subsets,
            self.batch_size,
            self.steps_per_epoch,
            self.seed,
            self.balance,
            rank,
            world_size,
        )

    def val_dataloader(self) -> SequentialLoader:
        """Return the validation windows of the training domains."""
        return SequentialLoader([self.get_subset(role, "val") for role in self.training_roles])

    def predict_dataloader(self) -> SequentialLoader:
        """Return the target's test windows, without labels."""
        return SequentialLoader([self.get_subset("target", "test")])

    def test_dataloader(self) -> SequentialLoader:
        """Return the target's test windows with their labels, for scoring only."""
        subset = self.get_subset("target", "test")
        ground_truth = self.domains["target"].ground_truth
        for task, classes in self.schema["tasks"].items():
            # Classes that the model lacks get indices past its own, and so count as errors.
            all_classes = dict.fromkeys([*classes, *ground_truth[task].dropna().unique()])
            subset.labels[task] = pd.Index(list(all_classes)).get_indexer(ground_truth[task])
        return SequentialLoader([subset])
