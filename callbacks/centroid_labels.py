"""SHOT's pseudo-labels: each target window gets the class of the nearest centroid."""

from lightning import Trainer
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from faultshift.callbacks.protocols import TwoPhaseMethod
from faultshift.callbacks.pseudo_labels import PseudoLabels
from faultshift.datamodules.loaders import SequentialLoader


class CentroidLabels(PseudoLabels):
    """Labels all the target's training windows anew, before each epoch of adaptation."""

    def update_labels(self, trainer: Trainer, model: TwoPhaseMethod) -> None:
        """Cluster the embeddings of ``model``, if the next epoch adapts."""
        if model.is_adaptation_epoch(trainer.current_epoch + 1):
            output = model.predict_batches(SequentialLoader([self.target]))
            for task, (logits, embedding) in output.items():
                self.pool[task][self.indices] = assign_to_centroids(logits.softmax(1), embedding)


def assign_to_centroids(probabilities: Tensor, embedding: Tensor) -> Tensor:
    """Return the ``(n,)`` classes after two rounds of cosine k-means.

    Args:
        probabilities: Shape ``(n, classes)``. They weight the rows in the first centroids.
        embedding: Shape ``(n, width)``.
    """
    embedding, weights = normalize(embedding), probabilities
    for _ in range(2):
        similarities = embedding @ normalize(weights.T @ embedding).T
        labels = similarities.masked_fill(weights.sum(dim=0) == 0, -2).argmax(dim=1)
        weights = one_hot(labels, weights.shape[1]).to(embedding)
    return labels
