"""Scores of a monitor's alarms: sample by sample with no point adjustment, and by event."""

from collections.abc import Iterable

import numpy as np

from faultshift.core.intervals import find_true_intervals


def compute_monitoring_metrics(runs: Iterable[tuple[np.ndarray, np.ndarray]]) -> dict[str, float]:
    """Return metrics that are pooled over ``runs``.

    An event is a run of faulty samples, and is detected if the alarm is active in any of them. An
    alarm is false if it is raised at a healthy sample.

    Args:
        runs: For each, whether the alarm is active and whether the machine is faulty, as two
            boolean arrays of shape ``(samples,)``.

    Returns:
        ``f1``; ``detection_rate`` and ``false_alarm_rate``, in percent of the faulty and of the
        healthy samples; the counts ``events``, ``missed_events`` and ``false_alarms``; and
        ``median_delay``, in samples, where a missed event counts with its whole length.
    """
    counts, delays = np.zeros((2, 2)), []
    missed_count = false_alarm_count = 0
    for is_alarm, is_faulty in runs:
        np.add.at(counts, (is_faulty * 1, is_alarm * 1), 1)
        false_alarm_count += sum(not is_faulty[start] for start, _ in find_true_intervals(is_alarm))
        for start, stop in find_true_intervals(is_faulty):
            missed_count += not is_alarm[start:stop].any()
            delays.append(np.append(is_alarm[start:stop], True).argmax())
    (_, false_positives), (false_negatives, true_positives) = counts
    with np.errstate(invalid="ignore"):
        metrics = {
            "f1": 2 * true_positives / (2 * true_positives + false_positives + false_negatives),
            "detection_rate": 100 * true_positives / counts[1].sum(),
            "false_alarm_rate": 100 * false_positives / counts[0].sum(),
            "events": len(delays),
            "missed_events": missed_count,
            "false_alarms": false_alarm_count,
            "median_delay": np.median(delays) if delays else np.nan,
        }
    return {name: float(value) for name, value in metrics.items()}
