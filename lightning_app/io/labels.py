"""Columns that hold labels, which would give a perfect score and a useless model as inputs."""

from collections.abc import Sequence

import numpy as np

from faultshift.core.recording import Annotation
from faultshift.io.names import split_words

_MAX_CODE_COUNT = 30
_MIN_MIRROR_CORRELATION = 0.9
# In a column with one of these words in its name, code 0 means that nothing is wrong.
_FAULT_WORDS = {"fault", "faults", "faulty", "faultnumber", "anomaly", "attack", "failure"}
_LABEL_WORDS = {*_FAULT_WORDS, "label", "labels", "class", "health", "domain", "changepoint"}
_LABEL_NAMES = {"label", "class", "state", "fault", "health", "target", "domain"}
_CODED_LABEL_NAMES = {"status", "quality", "condition", "outlier", "change point", "simulation run"}


def is_discrete(values: np.ndarray) -> bool:
    """Return whether the finite ``values`` are a few integer codes."""
    values = values[np.isfinite(values)]
    return not (values % 1).any() and len(np.unique(values)) <= _MAX_CODE_COUNT


def is_label_column(name: str, values: np.ndarray) -> bool:
    """Return whether ``name`` is usual for a label. Most such names need discrete ``values`` too.

    ``Fan Status`` and ``Valve State`` are process variables, unlike ``Status`` alone.
    """
    words = split_words(name)
    if " ".join(words) in _LABEL_NAMES:
        return True
    has_label_name = " ".join(words) in _CODED_LABEL_NAMES or _LABEL_WORDS.intersection(words)
    return bool(has_label_name) and is_discrete(values)


def is_label_mirror(values: np.ndarray, labels: np.ndarray) -> bool:
    """Return whether ``values`` are discrete, and one of their codes coincides with one label.

    Args:
        values: A variable, with shape ``(rows,)``.
        labels: The label of each row, as integer codes.
    """
    if not is_discrete(values):
        return False
    codes = np.unique(values, return_inverse=True)[1]
    joint = np.zeros((codes.max() + 1, labels.max() + 1))
    np.add.at(joint, (codes, labels), 1 / len(codes))
    code_fractions, label_fractions = joint.sum(axis=1)[:, None], joint.sum(axis=0)
    covariance = joint - code_fractions * label_fractions
    variances = code_fractions * (1 - code_fractions) * label_fractions * (1 - label_fractions)
    is_varying = variances > 1e-9
    correlations = covariance[is_varying] / np.sqrt(variances[is_varying])
    return bool((correlations >= _MIN_MIRROR_CORRELATION).any())


def build_annotations(column_name: str, values: Sequence[object]) -> tuple[Annotation, ...]:
    """Return one annotation for each run of equal ``values`` in the column ``column_name``.

    A blank is no label. Under a name such as ``anomaly`` or ``faultNumber``, 0 is ``normal``.
    """
    texts = np.asarray(values).astype(str)
    starts = [0, *(np.flatnonzero(texts[1:] != texts[:-1]) + 1).tolist()]
    has_fault_codes = bool(_FAULT_WORDS.intersection(split_words(column_name)))
    annotations = []
    for start, stop in zip(starts, [*starts[1:], len(texts)], strict=True):
        label = normalize_label(texts[start].removesuffix(".0"))
        if has_fault_codes and label in ("0", "False"):
            label = "normal"
        annotations.append(Annotation(start, stop, label))
    return tuple(annotations)


def normalize_label(text: str) -> str | None:
    """Return ``text`` with single spaces, or None if it is blank or stands for no label."""
    label = " ".join(text.split())
    return None if label.casefold() in ("", "n/a", "#n/a", "nan", "<na>", "-", "?") else label
