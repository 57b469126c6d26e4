"""A split of the source that holds out whole recordings or events, for the acceptance check."""

import copy
import math
from dataclasses import replace

import numpy as np
import pandas as pd

from faultshift.datamodules.recording_domain import RecordingDomain
from faultshift.datamodules.recordings import RecordingData

_HELD_OUT_FRACTION = 1 / 3


def hold_out_events(data: RecordingData) -> tuple[RecordingData, list[str]]:
    """Return ``data`` as one domain, whose test split is the last third of each class's events.

    An event is a run of one label within one recording. Windows of one event resemble each other
    far more than those of two, so testing within an event would overstate the accuracy.

    Returns:
        The data module, and the classes that have a single event. Those are split in time.
    """
    source = data.domains["source"]
    windows = source.windows.assign(label=source.ground_truth["health"])
    windows["event"] = _number_events(source, windows)
    splits, single_event_classes = pd.Series("train", windows.index), []
    for label, class_windows in windows.groupby("label"):
        events = class_windows["event"].unique()
        if len(events) > 1:
            held_out = events[-math.ceil(_HELD_OUT_FRACTION * len(events)) :]
            splits[class_windows.index[class_windows["event"].isin(held_out)]] = "test"
            continue
        single_event_classes.append(str(label))
        starts, window = class_windows["start"], source.pipeline.window
        boundary = starts.max() - _HELD_OUT_FRACTION * (starts.max() - starts.min())
        boundary = max(boundary, starts.min() + window)
        splits[starts.index[starts + window > boundary]] = "unused"  # they overlap the test windows
        splits[starts.index[starts >= boundary]] = "test"
    domain = replace(source, windows=source.windows.assign(split=splits))
    holdout = copy.copy(data)
    holdout.domains = {"source": domain, "target": domain}
    holdout.target, holdout.target_labelled, holdout.training_roles = None, 0.0, ("source",)
    return holdout, single_event_classes


def _number_events(source: RecordingDomain, windows: pd.DataFrame) -> np.ndarray:
    intervals = []
    for (index, label), starts in windows.groupby(["recording", "label"])["start"]:
        bounds = [start for start, _ in source.recordings[index].find_label_intervals(label)]
        intervals.append(pd.Series(np.searchsorted(bounds, starts, "right"), starts.index))
    keys = windows[["recording", "label"]].assign(interval=pd.concat(intervals))
    return keys.groupby(list(keys), sort=False).ngroup().to_numpy()
