"""A finished trial, and the inference on its target that extra metrics need."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from faultshift.core.errors import FaultshiftError
from faultshift.core.intervals import intersect_intervals, merge_intervals
from faultshift.core.labels import LabelSet
from faultshift.datamodules.loaders import WindowSubset
from faultshift.datamodules.recordings import RecordingData
from faultshift.evaluation.alarms import AlarmTimeline
from faultshift.evaluation.verdicts import FileVerdict
from faultshift.inference import events
from faultshift.inference.loading import create_model
from faultshift.inference.predictor import WindowPredictor
from faultshift.inference.streaming import slice_recording
from faultshift.models.nets.network import TaskOutput
from faultshift.study.records import read_predictions
from faultshift.study.spec import Trial


@dataclass(frozen=True)
class TrialResult:
    """What a trial produced.

    Attributes:
        trial: The trial.
        directory: Its run directory, with ``predictions.csv``.
        metrics: As in a run's ``metrics.json``.
        seconds: The duration of the run, with that of any first stage.
        data: Its data module.
        create_predictor: Returns the predictor that ``diagnose`` would use. Few metrics need it.
        predict_subset: Returns the health task's uncalibrated output for some windows.
    """

    trial: Trial
    directory: Path
    metrics: dict[str, Any]
    seconds: float
    data: RecordingData
    create_predictor: Callable[[], WindowPredictor]
    predict_subset: Callable[[WindowSubset], TaskOutput]

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The health task's rows of ``predictions.csv`` that have a label."""
        table = read_predictions(self.directory)
        return table[table["task"] == "health"]

    @cached_property
    def labels(self) -> LabelSet:
        """The health classes that the model was trained on."""
        return self.data.label_set

    @cached_property
    def predictor(self) -> WindowPredictor:
        """The result of ``create_predictor``, for data that consists of recordings."""
        if not isinstance(self.data, RecordingData):
            raise FaultshiftError(
                f"also_score is {self.trial.extra_metrics}, but `unknown` and `alarms` need "
                f"recordings, which {type(self.data).__name__} does not have."
            )
        return self.create_predictor()

    def compute_novelty(self) -> np.ndarray:
        """Return the novelty score for each row of ``predictions``."""
        predictor, target = self.predictor, self.data.domains["target"]
        scores = [
            predictor.predict_windows(*windows).anomaly_score
            for windows in target.iterate_recordings("test")
        ]
        return np.concatenate(scores)[
            target.ground_truth["health"].iloc[target.get_indices("test")].notna()
        ]

    def find_alarms(self) -> Iterator[AlarmTimeline]:
        """Yield the alarms in each target recording's test rows, ``unknown`` ones included."""
        target, healthy = self.data.domains["target"], self.labels.healthy
        window = self.predictor.pipeline.window
        for recording, test_starts in target.iterate_recordings("test"):
            tested = target.get_covered_intervals(test_starts)
            starts = events.compute_timeline_starts(tested, window)
            stops = (starts + window).tolist()
            scores = self.predictor.predict_windows(recording, starts)
            alarms = events.find_recording_alarms(recording, starts, window, scores)
            faulty = merge_intervals(
                item[:2] for item in recording.annotations if item.label not in (healthy, None)
            )
            yield AlarmTimeline(
                alarms=[(stops[alarm.raised], stops[alarm.stop - 1] + 1) for alarm in alarms],
                faulty=intersect_intervals(faulty, tested),
                healthy=intersect_intervals(recording.find_label_intervals(healthy), tested),
            )

    def diagnose_files(self, labels: Collection[str]) -> Iterator[FileVerdict]:
        """Yield the verdict of ``diagnose`` on each contiguous test segment of ``labels``."""
        target, model = self.data.domains["target"], create_model(self.predictor)
        for recording, starts in target.iterate_recordings("test"):
            tested = target.get_covered_intervals(starts)
            for label in sorted(labels):
                intervals = intersect_intervals(recording.find_label_intervals(label), tested)
                for start, stop in intervals:
                    if stop - start >= target.pipeline.window:
                        segment = slice_recording(recording, start, stop)
                        diagnosis = model.diagnose_recording(segment)
                        yield FileVerdict(label, diagnosis.verdict, diagnosis.confidence)
