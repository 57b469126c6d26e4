"""Deep adaptation network (Long, Cao, Wang and Jordan, 2015)."""

from typing import Any

from torch import Tensor

from faultshift.datamodules.batch import Batch, Schema
from faultshift.models.adaptation import Adaptation
from faultshift.models.losses.discrepancy import compute_gaussian_kernel, compute_kernel_mmd
from faultshift.models.nets.network import Output, TaskOutput
from faultshift.models.schedules import compute_reversal_ramp


class DAN(Adaptation):
    """Minimizes the MMD of the domains' embeddings, under a sum of five Gaussian kernels.

    Args:
        schema: The feature shape and each task's classes.
        weight: With the ramp, it scales the MMD.
    """

    def __init__(self, schema: Schema, weight: float = 1.0, **kwargs: Any) -> None:
        super().__init__(schema, **kwargs)
        self.weight = weight

    def compute_kernel(self, output: TaskOutput) -> Tensor:
        """Return the ``(n, n)`` kernel between the rows of ``output``."""
        return compute_gaussian_kernel(output.embedding)

    def alignment(self, batch: Batch, output: Output) -> dict[str, Tensor]:
        """Return the weighted MMD of the health task."""
        mmd = compute_kernel_mmd(self.compute_kernel(output["health"]), batch.is_target)
        return {"mmd": self.weight * compute_reversal_ramp(self.progress) * mmd}
