"""The likelihood of envelope-analysis results under classes that the user has named."""

from itertools import product

import torch
from torch import Tensor, nn

from faultshift.core.labels import UNLABELLED
from faultshift.physics.bearings import DEFECTS

_SMOOTHING = 0.01  # the probability of a pattern that a class never showed in the source


class DefectPatternLikelihood(nn.Module):
    """Maps ``(n, defects)`` probabilities to ``(n, classes)`` log likelihoods.

    Attributes:
        patterns: Every combination of present and absent defects, shape ``(patterns, defects)``.
        table: The frequency of each pattern in each class, shape ``(patterns, classes)``. It is
            counted in the source, so the classes may have any names.
    """

    table: Tensor
    patterns: Tensor

    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.register_buffer("patterns", torch.tensor([*product((0.0, 1.0), repeat=len(DEFECTS))]))
        self.register_buffer("table", torch.ones(len(self.patterns), class_count))

    def forward(self, probabilities: Tensor) -> Tensor:
        """Return the log likelihood of each window's defect ``probabilities`` under each class."""
        return (self._compute_pattern_probabilities(probabilities) @ self.table + _SMOOTHING).log()

    def fit(self, probabilities: Tensor, labels: Tensor) -> None:
        """Count the patterns of windows with defect ``probabilities`` and class ``labels``."""
        members = nn.functional.one_hot(labels, self.table.shape[1]).float()
        counts = self._compute_pattern_probabilities(probabilities).T @ members
        self.table.copy_(counts / members.sum(dim=0).clamp(min=1))

    def label_detections(self, probabilities: Tensor) -> Tensor:
        """Return the class that each window's certain detections identify, or ``UNLABELLED``.

        The class must show that pattern of defects twice as often as all others together, and in
        at least a third of its windows.
        """
        is_detected = probabilities == 1
        likelihoods = self._compute_pattern_probabilities(is_detected.float()) @ self.table
        best, labels = likelihoods.max(dim=1)
        is_specific = (best > 1 / 3) & (best > 2 * (likelihoods.sum(dim=1) - best))
        return labels.where(is_specific & is_detected.any(dim=1), UNLABELLED)

    def _compute_pattern_probabilities(self, probabilities: Tensor) -> Tensor:
        present = probabilities[:, None]
        return (self.patterns * present + (1 - self.patterns) * (1 - present)).prod(dim=2)
