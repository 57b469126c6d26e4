"""Target compositions: which classes a benchmark's target holds, and in what proportion.

A composition builds a test case from labelled recordings. It reads the target's labels for that
purpose only; the method still receives none of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Self

import numpy as np

from faultshift.core.errors import FaultshiftError
from faultshift.core.hashing import compute_hash
from faultshift.core.intervals import count_samples, slice_intervals, subtract_intervals
from faultshift.core.labels import find_healthy_class
from faultshift.core.recording import Annotation, Recording

if TYPE_CHECKING:
    from faultshift.datamodules.recording_domain import RecordingDomain

HEALTHY_FRACTION = 0.95
"""Of the target's training windows, in the composition ``mostly_healthy``."""


class CompositionKind(StrEnum):
    """The values of ``--data.composition``."""

    ALL = "all"
    MOSTLY_HEALTHY = "mostly_healthy"
    HEALTHY_ONLY = "healthy_only"
    ONE_FAULT = "one_fault"
    UNSEEN_FAULT = "unseen_fault"
    NO_SHIFT = "no_shift"


@dataclass(frozen=True)
class Composition:
    """A selection from the source's and the target's recordings.

    Attributes:
        kind: Which selection it is.
        fault: The class for ``one_fault`` or ``unseen_fault``. None draws one at random.
    """

    kind: CompositionKind = CompositionKind.ALL
    fault: str | None = None

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Return the composition for ``KIND``, ``one_fault:LABEL`` or ``unseen_fault:LABEL``."""
        kind, _, fault = text.partition(":")
        takes_fault = kind in (CompositionKind.ONE_FAULT, CompositionKind.UNSEEN_FAULT)
        if kind not in CompositionKind or (fault and not takes_fault):
            raise FaultshiftError(
                f"composition is {text!r}. Choose from {', '.join(CompositionKind)}, "
                "one_fault:LABEL or unseen_fault:LABEL."
            )
        return cls(CompositionKind(kind), fault or None)

    def select_recordings(
        self, source: list[Recording], target: list[Recording], seed: int
    ) -> tuple[list[Recording], list[Recording]]:
        """Return ``source`` and ``target`` with only the segments that the composition keeps.

        Args:
            source: The source domain's recordings.
            target: The target domain's recordings. Their healthy references always stay.
            seed: With the domains' names, it determines the fault where none is named.
        """
        match self.kind:
            case CompositionKind.HEALTHY_ONLY:
                return source, keep_classes(target, _find_healthy_label(source, target))
            case CompositionKind.ONE_FAULT:
                return source, keep_classes(target, self._choose_fault(source, target, seed))
            case CompositionKind.UNSEEN_FAULT:
                fault = self._choose_fault(source, target, seed)
                return _filter_annotations(source, lambda item: item.label != fault), target
            case CompositionKind.NO_SHIFT:
                return _take_halves(source, 0), _take_halves(source, 1)
            case _:
                return source, target

    def select_windows(self, source: RecordingDomain, target: RecordingDomain) -> RecordingDomain:
        """Return ``target`` with only the windows that the composition keeps.

        ``mostly_healthy`` keeps one run of consecutive training windows of each fault, like a short
        event, and at least one window. It leaves the test windows alone: each is predicted by
        itself, so that fewer of them would only add noise to the scores.
        """
        if self.kind is not CompositionKind.MOSTLY_HEALTHY:
            return target
        healthy = _find_healthy_label(source.recordings, target.recordings)
        indices = target.get_indices("train")
        labels = target.ground_truth["health"].iloc[indices]
        healthy_count = (labels == healthy).sum()
        if not healthy_count:
            raise FaultshiftError(
                f"composition is mostly_healthy, but no training window of the target is {healthy}."
            )
        faults = set(labels.dropna()) - {healthy}
        fault_window_count = healthy_count * (1 - HEALTHY_FRACTION) / HEALTHY_FRACTION
        is_kept = np.ones(len(target.windows), bool)
        is_kept[indices[labels != healthy]] = False
        is_kept[target.find_reference_indices()] = True
        for fault in faults:
            fault_indices = indices[labels == fault]
            count = max(1, round(fault_window_count / len(faults)))
            is_kept[fault_indices[max(0, (len(fault_indices) - count) // 2) :][:count]] = True
        return replace(target, windows=target.windows[is_kept].reset_index(drop=True))

    def _choose_fault(self, source: list[Recording], target: list[Recording], seed: int) -> str:
        healthy = _find_healthy_label(source, target)
        faults = sorted((_get_classes(source) & _get_classes(target)) - {healthy})
        if not faults or self.fault not in (None, *faults):
            raise FaultshiftError(
                f"composition {self.kind} needs a fault that is labelled in both domains"
                + (f", not {self.fault!r}" if self.fault else "")
                + f". They share {', '.join(faults) or 'none'}."
            )
        if self.kind is CompositionKind.UNSEEN_FAULT and len(_get_classes(source)) < 3:
            raise FaultshiftError(
                "composition unseen_fault needs three classes in the source, so that two remain."
            )
        random_bits = int(compute_hash(seed, source[0].domain, target[0].domain), 16)
        return self.fault or faults[random_bits % len(faults)]


def _get_classes(recordings: Sequence[Recording]) -> set[str]:
    return {item.label for recording in recordings for item in recording.annotations if item.label}


def _find_healthy_label(source: Sequence[Recording], target: Sequence[Recording]) -> str:
    annotations = [item for recording in (*source, *target) for item in recording.annotations]
    references = [item.label for item in annotations if item.is_reference and item.label]
    classes = sorted(_get_classes(source))
    index = find_healthy_class(classes, references)
    if index is None:
        raise FaultshiftError(
            f"A composition needs a healthy class, but the source has {', '.join(classes)}. "
            "Label that class `healthy` or `normal`."
        )
    return classes[index]


def keep_classes(target: list[Recording], *labels: str) -> list[Recording]:
    """Return ``target`` with only its segments of ``labels`` and its healthy references."""
    if missing := set(labels) - _get_classes(target):
        raise FaultshiftError(
            f"The composition needs a target recording labelled {min(missing)!r}."
        )
    return _filter_annotations(target, lambda item: item.label in labels or item.is_reference)


def _filter_annotations(
    recordings: list[Recording], predicate: Callable[[Annotation], bool]
) -> list[Recording]:
    return [
        replace(recording, annotations=annotations)
        for recording in recordings
        if (annotations := tuple(filter(predicate, recording.annotations)))
    ]


def _take_halves(recordings: list[Recording], half_index: int) -> list[Recording]:
    """Return the first (0) or second (1) half in time of each label in each recording."""
    halves = []
    for recording in recordings:
        references = recording.reference_intervals
        annotations = [item for item in recording.annotations if item.is_reference]
        annotations = [] if half_index else annotations  # one copy, or the target would know them
        for label in _get_classes([recording]):
            intervals = subtract_intervals(recording.find_label_intervals(label), references)
            count = count_samples(intervals)
            bounds = (count // 2, count) if half_index else (0, count // 2)
            annotations += [
                Annotation(*item, label) for item in slice_intervals(intervals, *bounds)
            ]
        if annotations:
            annotations.sort(key=lambda item: item.start)
            halves.append(replace(recording, annotations=tuple(annotations)))
    return halves
