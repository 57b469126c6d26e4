"""What a manifest's domains hold, and how they differ."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.signal import welch

from faultshift.core.intervals import compute_hop_starts, intersect_intervals
from faultshift.core.labels import find_healthy_class
from faultshift.core.recording import Modality, Recording
from faultshift.features.scaling import Scaling
from faultshift.io.names import normalize_name

type Domains = dict[str, list[Recording]]
type Segments = list[tuple[Recording, tuple[int, int]]]

MIN_WINDOW_COUNT = 8
"""A class with fewer windows gets a warning."""

_UNLABELLED = "(no label)"
_PROCESS_WINDOW_ROWS, _VIBRATION_WINDOW_SECONDS = 35, 0.5  # those of the recommended methods
_BAND_COUNT = 16
_LISTED_SHIFT_COUNT = 5
_MAX_SPECTRUM_SAMPLES = 2**20


def count_windows(domains: Domains) -> pd.DataFrame:
    """Return the number of non-overlapping windows of each class (row) in each domain (column)."""
    counts: dict[str, Counter[str]] = {name: Counter() for name in domains}
    for name, recordings in domains.items():
        for recording in recordings:
            window = max(1, round(_VIBRATION_WINDOW_SECONDS * recording.rate_hz))
            window = _PROCESS_WINDOW_ROWS if recording.modality is Modality.PROCESS else window
            for label in {annotation.label for annotation in recording.annotations}:
                starts = compute_hop_starts(recording.find_label_intervals(label), window, window)
                counts[name][label or _UNLABELLED] += len(starts)
    return pd.DataFrame(counts).sort_index()


def find_class_warnings(counts: pd.DataFrame) -> Iterator[str]:
    """Yield a sentence for each small or absent class in the result of ``count_windows``."""
    labelled = counts.drop(_UNLABELLED, errors="ignore").dropna(axis=1, how="all")
    for domain, column in labelled.items():
        for label, count in column[column < MIN_WINDOW_COUNT].items():
            yield f"The class {label} is too small to learn in {domain}: {count:.0f} windows."
        if column.isna().any():
            absent = ", ".join(column.index[column.isna()])
            yield f"{domain} has no {absent}, so a model with that source cannot learn it."


def find_duplicates(domains: Domains) -> Iterator[str]:
    """Yield a sentence for each recording that is listed twice, in any format or at any gain."""
    groups = defaultdict(list)
    for recordings in domains.values():
        for recording in recordings:
            sample = recording.signal[:: len(recording.signal) // 256 + 1]
            signs = (sample > np.median(sample, axis=0)).tobytes()
            groups[len(recording.signal), signs].append(recording)
    for group in groups.values():
        for first, second in pairwise(group):
            if intersect_intervals(first.contiguous_intervals, second.contiguous_intervals):
                yield (
                    f"The same recording is listed twice: {first.path} in {first.domain}, and "
                    f"{second.path} in {second.domain}."
                )


def find_missing_variables(domains: Domains) -> Iterator[str]:
    """Yield a sentence for each process recording that lacks a variable which another has."""
    recordings = [recording for items in domains.values() for recording in items]
    sources = {
        normalize_name(name): (name, recording)
        for recording in reversed(recordings)
        for name in recording.channels
    }
    for recording in recordings:
        if absent := sorted(sources.keys() - set(map(normalize_name, recording.channels))):
            other = sources[absent[0]][1]
            yield (
                f"{recording.path} ({recording.domain}) lacks "
                f"{', '.join(sources[key][0] for key in absent)}, which {other.path} "
                f"({other.domain}) has."
            )


def describe_shifts(domains: Domains) -> Iterator[str]:
    """Yield the variables or bands that differ most between the first domain and each other one.

    Faults would hide the shift, so healthy operation is compared where both domains have some.
    """
    (source_name, source), *targets = domains.items()
    is_process = source[0].modality is Modality.PROCESS
    compute_shifts = _compute_variable_shifts if is_process else _compute_band_shifts
    for target_name, target in targets:
        segments, basis = [*map(_find_healthy_segments, (source, target))], "healthy operation"
        if not all(segments):
            segments, basis = [*map(_list_segments, (source, target))], "all states together"
        shifts = compute_shifts(*segments).dropna()
        largest = shifts[shifts.abs().nlargest(_LISTED_SHIFT_COUNT).index]
        unit = "standard deviations" if is_process else "dB"
        listed = ", ".join(f"{name} {value:+.1f} {unit}" for name, value in largest.items())
        yield f"{source_name} to {target_name}, in {basis}: {listed or 'nothing to compare'}."


def _list_segments(recordings: list[Recording]) -> Segments:
    return [(item, interval) for item in recordings for interval in item.contiguous_intervals]


def _find_healthy_segments(recordings: list[Recording]) -> Segments:
    return [
        (recording, annotation[:2])
        for recording in recordings
        for annotation in recording.annotations
        if annotation.is_reference or find_healthy_class([annotation.label or ""]) is not None
    ]


def _compute_variable_shifts(source: Segments, target: Segments) -> pd.Series:
    """Return the change of each variable's median, in the source's robust standard deviations."""
    names = {normalize_name(name): name for item, _ in target + source for name in item.channels}
    source_rows, target_rows = (
        pd.concat(
            pd.DataFrame(item.signal[start:stop], columns=[*map(normalize_name, item.channels)])
            for item, (start, stop) in segments
        ).rename(columns=names)
        for segments in (source, target)
    )
    source_rows = source_rows.dropna(axis=1)
    statistics = pd.DataFrame(asdict(Scaling.fit(source_rows.to_numpy())), source_rows.columns)
    return (target_rows.median() - statistics["location"]) / statistics["scale"].replace(0, np.nan)


def _compute_band_shifts(source: Segments, target: Segments) -> pd.Series:
    """Return the change of the power in each frequency band, in dB."""
    max_hz = min(recording.rate_hz for recording, _ in source + target) / 2
    edges = np.linspace(0, max_hz, _BAND_COUNT + 1)

    def compute_levels(recording: Recording, start: int, stop: int) -> np.ndarray:
        signal = recording.signal[start : min(stop, start + _MAX_SPECTRUM_SAMPLES), 0]
        frequencies, density = welch(signal, recording.rate_hz, nperseg=min(4096, len(signal)))
        powers = density * frequencies[-1] / len(frequencies)
        return 10 * np.log10(np.histogram(frequencies, edges, weights=powers)[0] + 1e-30)

    source_levels, target_levels = (
        np.mean([compute_levels(recording, *interval) for recording, interval in segments], axis=0)
        for segments in (source, target)
    )
    names = [f"{low:.0f}–{high:.0f} Hz" for low, high in pairwise(edges)]
    return pd.Series(target_levels - source_levels, names)
