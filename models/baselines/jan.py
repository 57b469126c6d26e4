"""Joint adaptation network (Long, Zhu, Wang and Jordan, 2017)."""

from torch import Tensor

from faultshift.models.baselines.dan import DAN
from faultshift.models.losses.discrepancy import compute_gaussian_kernel
from faultshift.models.nets.network import TaskOutput


class JAN(DAN):
    """DAN on the joint distribution of the embedding and the predicted probabilities."""

    def compute_kernel(self, output: TaskOutput) -> Tensor:
        """Return the product of the embeddings' kernel and one Gaussian of the probabilities."""
        probabilities = output.logits.softmax(dim=1)
        return super().compute_kernel(output) * compute_gaussian_kernel(probabilities, 1)
