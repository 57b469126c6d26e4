"""Class names, and the one rule that decides which class is healthy."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

UNLABELLED = -1
"""The class index of a window whose label is missing or hidden."""

UNKNOWN = "unknown"
"""The verdict for input that resembles no class."""

HEALTHY_NAMES = ("healthy", "normal", "ok", "good", "baseline", "no fault", "fault free")

_HEALTHY_PREFIXES = ("healthy ", "normal ", "ok ", "good ", "no fault ")  # not `baseline drift`


def find_healthy_class(classes: Sequence[str], reference_labels: Iterable[str] = ()) -> int | None:
    """Return the index of the class whose name says that it is healthy, or None.

    Args:
        classes: Class names, in any letter case, with spaces, hyphens or underscores. A name such
            as ``normal_operation`` matches only if no class matches in full.
        reference_labels: The labels of healthy references, which precede ``HEALTHY_NAMES``.
    """
    names = [*map(_fold_label, classes)]
    for healthy_name in (*map(_fold_label, reference_labels), *HEALTHY_NAMES):
        if healthy_name in names:
            return names.index(healthy_name)
    matches = (index for index, name in enumerate(names) if name.startswith(_HEALTHY_PREFIXES))
    return next(matches, None)


def _fold_label(label: str) -> str:
    return label.casefold().replace("_", " ").replace("-", " ")


@dataclass(frozen=True)
class LabelSet:
    """The classes of the health task.

    Attributes:
        classes: The names, by class index.
        healthy_index: The class that alarms and reports treat as healthy.
        is_healthy_named: Whether its name says so. Otherwise it is only the most frequent class.
    """

    classes: tuple[str, ...]
    healthy_index: int
    is_healthy_named: bool = True

    @classmethod
    def from_classes(
        cls, classes: Sequence[str], most_frequent: str, reference_labels: Iterable[str] = ()
    ) -> Self:
        """Choose the healthy one of ``classes`` by its name, or else take ``most_frequent``."""
        index = find_healthy_class(classes, reference_labels)
        if index is None:
            return cls(tuple(classes), classes.index(most_frequent), is_healthy_named=False)
        return cls(tuple(classes), index)

    @property
    def healthy(self) -> str:
        """The name of the healthy class."""
        return self.classes[self.healthy_index]
