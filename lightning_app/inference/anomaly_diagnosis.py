"""A healthy-only model's verdict on one file, from the output of a new monitor."""

from collections import Counter
from dataclasses import replace

import numpy as np

from faultshift.core.errors import FaultshiftError
from faultshift.core.labels import UNKNOWN
from faultshift.core.recording import Recording
from faultshift.detectors.control_chart import LONG_WINDOW, SHORT_WINDOW
from faultshift.inference.diagnosis import MIN_ASSESSED_FRACTION, Diagnosis, Event, join_caveats
from faultshift.inference.intake import name_columns
from faultshift.inference.monitoring.monitor import MonitorOutput
from faultshift.inference.monitoring.process_monitor import ProcessMonitor
from faultshift.inference.monitoring.rows import RowBlock
from faultshift.inference.monitoring.tracker import ANOMALY, HEALTHY, STOPPED, AlarmTransition
from faultshift.inference.monitoring.trend import Trend
from faultshift.inference.monitoring.vibration_monitor import VibrationMonitor
from faultshift.io.reader import Source, read_recording

_FALSE_ALARM_ALLOWANCE = 5  # a file is healthy with up to this many times the budget in alarm


def diagnose_table(monitor: ProcessMonitor, source: Source, budget: float) -> Diagnosis:
    """Return the verdict of a new ``monitor`` on ``source``, given its false-alarm ``budget``."""
    variables = monitor.series_names
    recording = read_recording(
        name_columns(source, variables),
        monitor.rate_hz,
        variables,
        monitor.encoding,
        modality="process",
        keep_unusable=True,
    )
    if recording.is_rate_assumed and monitor.scorer.rate_hz:
        recording = replace(recording, rate_hz=monitor.scorer.rate_hz)
    if len(recording.signal) < SHORT_WINDOW:
        raise FaultshiftError(
            f"{recording.path} is too short: {len(recording.signal)} rows, where the model "
            f"needs {SHORT_WINDOW}. Use `faultshift monitor --state` for a few rows at a time."
        )
    outputs = list(monitor.score_block(RowBlock.from_recording(recording), recording.path))
    scores, is_alarm, states = _concatenate_outputs(outputs)
    events = _collect_events(outputs, recording, scores)
    assessed_count = max(1, np.isin(states, [HEALTHY, ANOMALY]).sum())
    alarm_fraction = is_alarm.sum() / assessed_count
    is_lasting = len(is_alarm) >= LONG_WINDOW and is_alarm[-LONG_WINDOW:].all()
    is_anomalous = is_lasting or alarm_fraction > min(0.5, _FALSE_ALARM_ALLOWANCE * budget)
    reason = (
        f"{is_alarm.sum()} of {len(scores)} rows are in alarm. Alarms: {len(events) or 'none'}."
    )
    diagnosis = _create_diagnosis(recording, outputs, is_alarm * is_anomalous, ANOMALY, reason)
    return replace(diagnosis, events=events)


def diagnose_vibration(monitor: VibrationMonitor, source: Source) -> Diagnosis:
    """Return the verdict of a new ``monitor`` on ``source``.

    A single file has no later snapshots to confirm an alarm, so its own scores decide.
    """
    monitor.tracker.machine.rule = replace(
        monitor.scorer.rule, warning_threshold=1, on_delay=0, change_delay=0
    )
    outputs, max_score, worst_snapshot = [], -np.inf, None
    for snapshot in monitor.read_snapshots(source):
        outputs.append(output := monitor.score_snapshot(snapshot))
        if not worst_snapshot or output.scores[0] > max_score:
            max_score, worst_snapshot = output.scores[0], snapshot
    assert worst_snapshot
    scores, is_alarm, states = _concatenate_outputs(outputs)
    is_anomalous = is_alarm.mean() > 0.5 or bool(np.convolve(is_alarm, np.ones(3)).max() == 3)
    faults = Counter(state for state in states[is_alarm] if state != ANOMALY)
    reason = f"Its score is {np.nan_to_num(scores).max():.2f}, where over 1 is anomalous."
    if len(scores) > 1:
        reason = f"{is_alarm.sum()} of its {len(scores)} snapshots exceed the limit."
    if is_anomalous:
        raised = [item for output in outputs for item in output.transitions if item.contributions]
        strongest = max(raised, key=lambda item: item.score or 0)
        reason += f" {'; '.join(item.format_text() for item in strongest.contributions)}."
    label = faults.most_common(1)[0][0] if faults else ANOMALY
    return _create_diagnosis(worst_snapshot, outputs, is_alarm * is_anomalous, label, reason)


def _concatenate_outputs(outputs: list[MonitorOutput]) -> tuple[np.ndarray, ...]:
    fields = ((output.scores, output.is_alarm, output.states) for output in outputs)
    return tuple(map(np.concatenate, zip(*fields, strict=True)))


def _compute_confidence(scores: np.ndarray) -> float:
    """Return a confidence that is 0.5 at the limit, and 0.94 at twice or half the limit."""
    scores = scores[~np.isnan(scores)]
    odds = np.clip(np.median(scores) if len(scores) else 1, 0.1, 10) ** 4
    return round(min(0.99, float(max(odds, 1) / (1 + odds))), 3)


def _create_diagnosis(
    recording: Recording,
    outputs: list[MonitorOutput],
    is_anomalous: np.ndarray,
    fault_label: str,
    reason: str,
) -> Diagnosis:
    scores, _, states = _concatenate_outputs(outputs)
    shares = {
        state: round(count / len(states), 4) for state, count in Counter(states).most_common()
    }
    stopped, unknown = shares.get(STOPPED, 0), shares.get(UNKNOWN, 0)
    unknown = 1 - (1 - unknown) * (1 - recording.missing_fraction)
    caveats = [f"the machine is stopped for {stopped:.0%} of it"] if stopped else []
    if unknown > 1 - MIN_ASSESSED_FRACTION:
        caveats.append(f"{unknown:.0%} of it could not be assessed")
    if is_anomalous.any():
        verdict, confidence = fault_label, _compute_confidence(scores[is_anomalous].clip(min=1))
    elif stopped + unknown <= 0.5:
        verdict = HEALTHY
        confidence = round(_compute_confidence(scores[states == HEALTHY]) * (1 - unknown), 3)
    else:
        verdict, confidence, caveats = UNKNOWN, round(min(1, stopped + unknown), 3), []
        reason = "Most of it cannot be assessed: it is too short, or lacks values."
        if stopped >= unknown:
            reason = "The machine is stopped, so its health cannot be assessed."
    trend = Trend()
    for output in outputs:
        trend.add_output(output)
    notes = [*recording.notes, *(note for output in outputs for note in output.notes)]
    return Diagnosis(
        file=recording.path,
        verdict=verdict,
        confidence=confidence,
        reason=reason,
        caveat=join_caveats(*caveats),
        shares=shares,
        notes=tuple(dict.fromkeys(notes)),
        recording=recording,
        trend=trend,
    )


def _collect_events(
    outputs: list[MonitorOutput], recording: Recording, scores: np.ndarray
) -> list[Event]:
    transitions: list[AlarmTransition] = [item for output in outputs for item in output.transitions]
    stops = [*(item.row for item in transitions[1::2]), len(scores)]
    return [
        Event(
            state=raised.state,
            start=raised.onset,
            raised=raised.time,
            end=recording.format_times(np.array([stop - 1]))[0],
            confidence=_compute_confidence(scores[raised.row : stop].clip(min=1)),
            variables={item.name: item.behavior for item in raised.contributions},
            contributions=raised.contributions,
            rows=(raised.row, stop),
        )
        for raised, stop in zip(transitions[::2], stops, strict=False)
    ]
