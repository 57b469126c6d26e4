"""Splitting recordings into training, validation and test windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from faultshift.core.errors import FaultshiftError
from faultshift.core.intervals import (
    Intervals,
    compute_even_starts,
    compute_hop_starts,
    count_samples,
    intersect_intervals,
    slice_intervals,
    subtract_intervals,
)
from faultshift.core.recording import Recording
from faultshift.core.validation import check_range

type Split = Literal["train", "val", "test"]
type SplitProtocol = Literal["blocked", "paper"]
type Blocks = dict[Split, Intervals]

SPLITS: tuple[Split, ...] = ("train", "val", "test")
SOURCE_FRACTIONS = (0.81, 0.09, 0.10)  # the bearing paper's 1944 / 216 / 240
TARGET_VALIDATION_FRACTION = 0.05


@dataclass(frozen=True, kw_only=True)
class Splitter:
    """Divides recordings into windows, and assigns each window to one split.

    Neither protocol reads the target's labels.

    Attributes:
        window: Samples in a window.
        hop: Samples between validation or test windows.
        train_hop: Samples between training windows.
        count: Windows for each recording. If set, it replaces the hops.
        target_labelled: The fraction of each target recording that trains with its labels. At 0,
            the first half adapts without them and the second half tests.
        fold: Which consecutive fraction of that size is labelled, from 0.
        protocol: ``blocked`` splits each recording in time, so that no sample is in two splits.
            ``paper`` assigns overlapping windows at random.
        seed: Of protocol ``paper``.
    """

    window: int
    hop: int
    train_hop: int
    count: int | None = None
    target_labelled: float = 0.0
    fold: int = 0
    protocol: SplitProtocol = "blocked"
    seed: int = 0

    def __post_init__(self) -> None:
        check_range(1, window=self.window, train_hop=self.train_hop)
        check_range(1, hop=self.hop, windows_per_recording=self.count)
        if self.fold < 0 or (self.fold + 1) * self.target_labelled > 1.001:
            raise FaultshiftError(
                f"fold is {self.fold}, which target_labelled {self.target_labelled} does not have."
            )

    def split_target(self, recordings: Sequence[Recording]) -> pd.DataFrame:
        """Return one row for each window: ``recording`` (its index), ``start`` and ``split``."""
        labelled = self.target_labelled
        fractions = (0.9 * labelled, 0.1 * labelled, 1 - labelled) if labelled else (0.5, 0.0, 0.5)
        blocks = [[self._compute_target_blocks(recording)] for recording in recordings]
        return self._tabulate_windows(recordings, blocks, fractions)

    def split_source(
        self, recordings: Sequence[Recording], target: Sequence[Recording]
    ) -> pd.DataFrame:
        """Return a table as ``split_target`` does. Samples also in ``target`` keep its bounds."""
        blocks = [self._compute_source_blocks(recording, target) for recording in recordings]
        return self._tabulate_windows(recordings, blocks, SOURCE_FRACTIONS)

    def _compute_target_blocks(self, recording: Recording) -> Blocks:
        usable = recording.contiguous_intervals
        total = count_samples(usable)
        if not self.target_labelled:
            return _split_intervals(usable, total // 2, total // 2)
        train_stop = max(int(self.target_labelled * total), self.window)
        earlier = slice_intervals(usable, 0, int(self.fold * self.target_labelled * total))
        val_stop = train_stop + int(TARGET_VALIDATION_FRACTION * total)
        blocks = _split_intervals(subtract_intervals(usable, earlier), train_stop, val_stop)
        return blocks | {"test": earlier + blocks["test"]}

    def _compute_source_blocks(
        self, recording: Recording, target: Sequence[Recording]
    ) -> list[Blocks]:
        """Split each label's samples separately, so that a fault late in a file is trained on."""
        duplicates = [other for other in target if other.content_hash == recording.content_hash]
        blocks: list[Blocks] = []
        for label in dict.fromkeys(item.label for item in recording.annotations if item.label):
            intervals = recording.find_label_intervals(label)
            for duplicate in duplicates:
                if intersect_intervals(intervals, duplicate.contiguous_intervals):
                    bounds = self._compute_target_blocks(duplicate)
                    blocks.append({s: intersect_intervals(intervals, bounds[s]) for s in SPLITS})
                    intervals = subtract_intervals(intervals, duplicate.contiguous_intervals)
            total = count_samples(intervals)
            train_stop = max(int(SOURCE_FRACTIONS[0] * total), self.window)
            val_stop = train_stop + int(SOURCE_FRACTIONS[1] * total)
            blocks.append(_split_intervals(intervals, train_stop, val_stop))
        return blocks

    def _tabulate_windows(
        self,
        recordings: Sequence[Recording],
        blocks: list[list[Blocks]],
        fractions: Sequence[float],
    ) -> pd.DataFrame:
        rows = []
        for index, (recording, label_blocks) in enumerate(zip(recordings, blocks, strict=True)):
            if self.protocol == "paper":
                starts = self._split_randomly(recording, fractions)
            else:
                merged = _merge_blocks(label_blocks, recording)
                starts = {
                    split: self._compute_window_starts(merged[split], split, fraction)
                    for split, fraction in zip(SPLITS, fractions, strict=True)
                }
            rows += [(index, start, split) for split in SPLITS for start in starts[split].tolist()]
        table = pd.DataFrame(sorted(rows), columns=["recording", "start", "split"])
        return table.astype({"recording": int, "start": int})

    def _compute_window_starts(self, block: Intervals, split: Split, fraction: float) -> np.ndarray:
        if self.count:
            return compute_even_starts(block, self.window, round(fraction * self.count))
        hop = self.train_hop if split == "train" else self.hop
        return compute_hop_starts(block, self.window, hop)

    def _split_randomly(
        self, recording: Recording, fractions: Sequence[float]
    ) -> dict[Split, np.ndarray]:
        starts = self._compute_window_starts(recording.contiguous_intervals, "train", 1.0)
        seed = [self.seed, int(recording.content_hash, 16), *recording.domain.encode()]
        shuffled = np.random.default_rng(seed).permutation(starts)
        if fractions != SOURCE_FRACTIONS:
            shuffled = np.roll(shuffled, -int(self.fold * self.target_labelled * len(starts)))
        bounds = np.cumsum([round(fraction * len(starts)) for fraction in fractions[:2]])
        return dict(zip(SPLITS, np.split(shuffled, bounds), strict=True))


def _merge_blocks(label_blocks: list[Blocks], recording: Recording) -> Blocks:
    """Join the blocks of all labels. A healthy reference always trains, and is never scored."""
    train, val, test = (
        sorted(interval for blocks in label_blocks for interval in blocks[split])
        for split in SPLITS
    )
    references = intersect_intervals(recording.reference_intervals, recording.contiguous_intervals)
    return {
        "train": sorted(train + subtract_intervals(references, train)),
        "val": subtract_intervals(val, references),
        "test": subtract_intervals(test, references),
    }


def _split_intervals(intervals: Intervals, train_stop: int, val_stop: int) -> Blocks:
    return {
        "train": slice_intervals(intervals, 0, train_stop),
        "val": slice_intervals(intervals, train_stop, val_stop),
        "test": slice_intervals(intervals, val_stop, count_samples(intervals)),
    }
