"""Variance risk extrapolation (Krueger and others, 2021)."""

from typing import Any

from torch import Tensor

from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.baselines.source_only import SourceOnly
from faultshift.models.losses.classification import compute_weighted_mean
from faultshift.models.multi_source import compute_domain_risks, get_source_count
from faultshift.models.nets.network import Output


class VREx(SourceOnly):
    """Penalizes the variance of the sources' risks, from the end of ``pretraining``.

    Args:
        schema: The feature shape, each task's classes, and the number of sources.
        weight: Of the variance.
    """

    def __init__(self, schema: Schema, weight: float = 1.0, **kwargs: Any) -> None:
        super().__init__(schema, **kwargs)
        self.weight, self.source_count = weight, get_source_count(schema)

    def compute_auxiliary_losses(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return the weighted variance of the risks of health, over the sources in ``batch``."""
        if self.current_epoch < self._pretraining_epochs:
            return {}
        risks, is_present = compute_domain_risks(output["health"].logits, batch, self.source_count)
        weights = is_present.to(risks)
        deviations = risks - compute_weighted_mean(risks, weights)
        return {"risk_variance": self.weight * compute_weighted_mean(deviations.square(), weights)}
