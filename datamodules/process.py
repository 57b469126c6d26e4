"""The data module for process tables."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from faultshift.core.errors import FaultshiftError
from faultshift.core.intervals import Intervals, count_samples, slice_intervals
from faultshift.core.labels import find_healthy_class
from faultshift.core.recording import Annotation, Modality, Recording, merge_references
from faultshift.core.validation import check_range
from faultshift.datamodules.domain import DomainRole
from faultshift.datamodules.recording_domain import RecordingDomain
from faultshift.datamodules.recordings import RecordingData
from faultshift.datamodules.splits import Splitter
from faultshift.datamodules.window_selection import MIN_WINDOW_ROWS, select_window
from faultshift.datasets.registry import PROCESS_DATASETS
from faultshift.features.pipeline import FeaturePipeline
from faultshift.features.process import CompressedWindow
from faultshift.features.registry import ExtractorSpec, create_extractor
from faultshift.features.scaling import Scaling
from faultshift.io.channel_order import order_channels
from faultshift.io.names import normalize_name


class ProcessData(RecordingData):
    """Windows of shape ``(variables, steps)``.

    Args:
        features: The extractor's ``name`` or ``class_path``, and its options.
        scaling: Whose median and IQR scale a domain: the ``source``'s, each ``domain``'s own, or
            those of its healthy ``reference``. Test rows are never used.
        healthy_reference: For a data set, mark the first fifth of each domain's first healthy
            recording as a reference. A manifest does that in its ``role`` column.
        window: Rows in a window. By default a whole cycle if the source repeats one, or else 35.
        train_hop: Rows between training windows. Test windows do not overlap.
    """

    modality = Modality.PROCESS
    datasets = PROCESS_DATASETS

    def __init__(
        self,
        features: ExtractorSpec | None = None,
        scaling: Literal["source", "domain", "reference"] = "domain",
        healthy_reference: bool = False,
        window: int | None = None,
        train_hop: int = 7,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_range(MIN_WINDOW_ROWS, window=window)
        check_range(1, train_hop=train_hop)
        self.extractor = create_extractor(features or CompressedWindow())
        self.scaling, self.healthy_reference = scaling, healthy_reference
        self.window, self.train_hop = window, train_hop

    def load_domains(self) -> dict[DomainRole, RecordingDomain]:
        """Read the tables, split them into windows, and fit each domain's scaling."""
        source, target = self.load_recordings()
        source, target = (
            [_select_channels(recording, source[0]) for recording in domain]
            for domain in (source, target)
        )
        if self.healthy_reference:
            source, target = _mark_reference(source), target and _mark_reference(target)
        window = self.window or select_window(source)
        splitter = Splitter(
            window=window,
            hop=window,
            train_hop=self.train_hop,
            target_labelled=self.target_labelled,
        )
        pipeline = FeaturePipeline(
            modality=self.modality,
            window=window,
            rate_hz=source[0].rate_hz,
            extractor=self.extractor,
            channels=list(source[0].channels),
        )
        domains = self.split_domains(source, target, splitter, pipeline)
        source_scaling = target_scaling = self._fit_scaling(domains["source"], "source")
        if self.scaling != "source":
            # A variable that is constant in the source can only mislead a model trained there.
            target_scaling = self._fit_scaling(domains["target"], "target")
            target_scaling = target_scaling.mask_constant_variables(source_scaling)
        domains["source"].pipeline = replace(pipeline, scaling=source_scaling)
        domains["target"].pipeline = replace(pipeline, scaling=target_scaling)
        return domains

    def _fit_scaling(self, domain: RecordingDomain, role: DomainRole) -> Scaling:
        training_rows = _stack_rows(
            (recording, domain.get_covered_intervals(starts))
            for recording, starts in domain.iterate_recordings("train")
        )
        if self.scaling != "reference":
            return Scaling.fit(training_rows)
        if not any(recording.reference_intervals for recording in domain.recordings):
            raise FaultshiftError(
                f"scaling is `reference`, but the {role} domain has none. Give a row of the "
                "manifest the role `reference`, or set --data.healthy_reference for a data set."
            )
        reference_rows = _stack_rows((item, item.reference_intervals) for item in domain.recordings)
        return Scaling.fit(reference_rows, training_rows)


def _stack_rows(segments: Iterable[tuple[Recording, Intervals]]) -> np.ndarray:
    return np.vstack(
        [item.signal[start:stop] for item, intervals in segments for start, stop in intervals]
    )


def _select_channels(recording: Recording, template: Recording) -> Recording:
    """Return ``recording`` with the variables of ``template``, matched by name."""
    names = [*map(normalize_name, recording.channels)]
    if missing := [name for name in template.channels if normalize_name(name) not in names]:
        raise FaultshiftError(
            f"{recording.path} lacks {', '.join(missing)}, which {template.path} has. Add them, or "
            "list the variables to use in the manifest's `channel` column."
        )
    return order_channels(recording, template.channels)


def _mark_reference(recordings: list[Recording]) -> list[Recording]:
    labels = sorted({a.label for item in recordings for a in item.annotations if a.label})
    if (healthy_index := find_healthy_class(labels)) is None:
        raise FaultshiftError(
            "healthy_reference needs a `normal` or `healthy` label in each domain."
        )
    label = labels[healthy_index]
    first = next(recording for recording in recordings if recording.find_label_intervals(label))
    intervals = first.find_label_intervals(label)
    references = [
        Annotation(*interval, label, is_reference=True)
        for interval in slice_intervals(intervals, 0, count_samples(intervals) // 5)
    ]
    marked = replace(first, annotations=merge_references(first.annotations, references))
    return [marked if recording is first else recording for recording in recordings]
