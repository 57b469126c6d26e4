"""Process variables that repeat the labels, and so would leak them into a model's input."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from faultshift.core.recording import Modality, Recording
from faultshift.io.labels import is_label_mirror
from faultshift.io.manifest import ManifestRow
from faultshift.io.names import format_names, normalize_name


def find_label_mirrors(
    recordings: Sequence[Recording], groups: Sequence[list[ManifestRow]]
) -> list[str]:
    """Return the discrete process variables of ``recordings`` that repeat their labels.

    Args:
        recordings: The recordings of one domain.
        groups: Their manifest rows. A variable that a ``channel`` cell names is never returned.
    """
    if recordings[0].modality is not Modality.PROCESS or any(rows[0].channel for rows in groups):
        return []
    segments = [(item, part) for item in recordings for part in item.annotations if part.label]
    if len(classes := sorted({str(part.label) for _, part in segments})) < 2:
        return []
    labels = np.concatenate(
        [np.full(a.stop - a.start, classes.index(str(a.label))) for _, a in segments]
    )
    frames = [
        pd.DataFrame(
            item.signal[part.start : part.stop], columns=[*map(normalize_name, item.channels)]
        )
        for item, part in segments
    ]
    values = pd.concat(frames, join="inner")
    return [
        name
        for name in recordings[0].channels
        if (key := normalize_name(name)) in values
        and is_label_mirror(values[key].to_numpy(), labels)
    ]


def describe_label_mirrors(names: Sequence[str]) -> str:
    """Return the note for the variables ``names``, which are left out as copies of the labels."""
    return (
        f"Left out because they mirror the labels: {format_names(names)}. To use them, list the "
        "variables in the manifest's `channel`."
    )
