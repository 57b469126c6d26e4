"""The base of the data modules that compute features from recordings."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

from faultshift.core.errors import FaultshiftError
from faultshift.core.recording import Modality, Recording
from faultshift.datamodules.composition import Composition, keep_classes
from faultshift.datamodules.domain import ROLES, DomainRole
from faultshift.datamodules.loaders import WindowSubset
from faultshift.datamodules.memory_cache import load_cached_domain
from faultshift.datamodules.recording_domain import RecordingDomain
from faultshift.datamodules.splits import SPLITS, Split, Splitter
from faultshift.datamodules.transfer import TransferData
from faultshift.datasets.registry import DatasetLoader
from faultshift.datasets.user_files import load_manifest_recordings
from faultshift.dsp.resampling import resample_recording
from faultshift.features.pipeline import FeaturePipeline

log = logging.getLogger(__name__)


class RecordingData(TransferData[RecordingDomain]):
    """Loads recordings from a manifest or a data set. A subclass builds the pipeline.

    Args:
        manifest: A table that lists your own files.
        dataset: A public or simulated data set, where there is no manifest.
        withhold: A class to keep out of training, so that it is tested as an unseen fault.
        withhold_from: ``source`` leaves it among the target's unlabelled windows.
        composition: For benchmarks, the classes that the target holds: ``all``, ``mostly_healthy``,
            ``healthy_only``, ``one_fault[:LABEL]``, ``unseen_fault[:LABEL]`` or ``no_shift``.
        target_classes: For benchmarks, the only classes that the target keeps.
    """

    modality: ClassVar[Modality]
    datasets: ClassVar[Mapping[str, DatasetLoader]]

    def __init__(
        self,
        manifest: str | None = None,
        dataset: str | None = None,
        withhold: str | None = None,
        withhold_from: Literal["source", "both"] = "both",
        composition: str = "all",
        target_classes: list[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.manifest, self.dataset = manifest, dataset
        self.withhold, self.withhold_from = withhold, withhold_from
        self.composition = Composition.from_text(composition)
        if self.composition != Composition() and not self.target:
            raise FaultshiftError(f"composition is {composition!r}, which needs --data.target.")
        self.target_classes = target_classes
        if target_classes and not self.target:
            raise FaultshiftError(f"target_classes is {target_classes}, which needs --data.target.")

    def load_recordings(self) -> tuple[list[Recording], list[Recording]]:
        """Return the source's recordings and any target's, at the lowest rate among them."""
        names = [name for name in (self.source, self.target) if name]
        if self.manifest:
            domains = load_manifest_recordings(Path(self.manifest), names or None, self.modality)
        elif self.dataset and self.dataset in self.datasets and names:
            domains = [_load_dataset_domains(self.datasets[self.dataset], name) for name in names]
        else:
            raise FaultshiftError(
                "Give --data.manifest FILE, or --data.source and a --data.dataset: "
                f"{', '.join(self.datasets)}."
            )
        if self.target:
            domains = [*self.composition.select_recordings(domains[0], domains[1], self.seed)]
        if self.target_classes:
            domains[1] = keep_classes(domains[1], *self.target_classes)
        rates = {recording.rate_hz for domain in domains for recording in domain}
        if max(rates) > 1.001 * min(rates):
            log.warning("The recordings differ in rate, and are resampled to %g Hz.", min(rates))
        domains = [[resample_recording(item, min(rates)) for item in domain] for domain in domains]
        return domains[0], domains[1] if self.target else []

    def split_domains(
        self,
        source: Sequence[Recording],
        target: Sequence[Recording],
        splitter: Splitter,
        pipeline: FeaturePipeline,
    ) -> dict[DomainRole, RecordingDomain]:
        """Divide the recordings into windows, and check that each needed split has some."""
        source_windows = splitter.split_source(source, target)
        target_windows = splitter.split_target(target) if target else source_windows
        domains: dict[DomainRole, RecordingDomain] = {
            "source": RecordingDomain(source, source_windows, pipeline, self.max_memory_bytes),
            "target": RecordingDomain(
                target or source, target_windows, pipeline, self.max_memory_bytes
            ),
        }
        domains["target"] = self.composition.select_windows(domains["source"], domains["target"])
        if self.withhold:
            domains["source"] = domains["source"].exclude_label(self.withhold, SPLITS)
            if self.withhold_from == "both":
                domains["target"] = domains["target"].exclude_label(self.withhold, ("train", "val"))
        required: list[tuple[DomainRole, Split]] = [("source", "train")]
        required += [("target", "test")] if target else []
        for role, split in [*required, *((role, "train") for role in self.training_roles)]:
            if not len(domains[role].get_indices(split)):
                raise FaultshiftError(
                    f"The {role} domain has no window of {pipeline.window} samples to {split} on. "
                    "Give longer recordings (with labels, for the source), or a shorter "
                    "--data.window. A `reference` only trains."
                )
        for role in ROLES if target else ROLES[:1]:
            used = set(domains[role].windows["recording"])
            if unused := [r.path for i, r in enumerate(domains[role].recordings) if i not in used]:
                log.warning("No complete labelled window in the %s's %s.", role, ", ".join(unused))
        return domains

    def get_reference_labels(self) -> list[str]:
        """Return the labels of the annotations that are marked as a healthy reference."""
        return [
            annotation.label
            for domain in self.domains.values()
            for recording in domain.recordings
            for annotation in recording.annotations
            if annotation.is_reference and annotation.label
        ]

    def get_adaptation_subset(self) -> WindowSubset:
        """Return the target's training windows, with those of a reference labelled healthy."""
        subset, target = super().get_adaptation_subset(), self.domains["target"]
        if len(subset.indices) and any(item.reference_intervals for item in target.recordings):
            if not len(indices := target.find_reference_indices()):
                raise FaultshiftError(
                    "The target's `reference` is shorter than a window. Lengthen it."
                )
            source_indices = self.domains["source"].find_reference_indices()
            if not (self.label_set.is_healthy_named or len(source_indices)):
                raise FaultshiftError(
                    "Give the target's `reference` the label of the source's healthy class."
                )
            subset.labels["health"][indices] = self.label_set.healthy_index
        return subset


def _load_dataset_domains(load_domain: DatasetLoader, names: str) -> list[Recording]:
    """Join comma-separated domains, which may share a recording as CWRU's do their healthy ones."""
    recordings = [
        item for name in names.split(",") for item in load_cached_domain(load_domain, name)
    ]
    return list({recording.path: recording for recording in recordings}.values())
