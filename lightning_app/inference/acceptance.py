"""How well a model classifies labelled data that it was not trained on."""

from dataclasses import dataclass
from typing import Any

_MIN_KAPPA = 0.25  # the fraction of the way from chance to a perfect score


@dataclass(frozen=True, kw_only=True)
class AcceptanceResult:
    """The scores of the acceptance check, in percent.

    Attributes:
        held_out: What was held out, in words.
        chance: The balanced accuracy of random predictions.
        balanced_accuracy: The method's.
        healthy_recall: The method's, or None if no healthy window was held out.
        baseline: The name of the baseline.
        baseline_balanced_accuracy: The baseline's, on the same windows.
        baseline_healthy_recall: The baseline's.
    """

    held_out: str
    chance: float
    balanced_accuracy: float
    healthy_recall: float | None
    baseline: str
    baseline_balanced_accuracy: float
    baseline_healthy_recall: float | None

    @property
    def is_near_chance(self) -> bool:
        """Whether the method is too close to chance for any of its verdicts to be trusted."""
        return self.balanced_accuracy < self.chance + _MIN_KAPPA * (100 - self.chance)

    @property
    def caveat(self) -> str:
        """What every verdict of a model that is near chance must say, or else nothing."""
        if not self.is_near_chance:
            return ""
        return (
            f"the model is near chance on held-out data ({self.balanced_accuracy:.0f}% balanced "
            f"accuracy, where chance is {self.chance:.0f}%)"
        )

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, which are also the constructor's arguments."""
        return {
            "held_out": self.held_out,
            "chance": self.chance,
            "balanced_accuracy": self.balanced_accuracy,
            "healthy_recall": self.healthy_recall,
            "baseline": self.baseline,
            "baseline_balanced_accuracy": self.baseline_balanced_accuracy,
            "baseline_healthy_recall": self.baseline_healthy_recall,
        }
