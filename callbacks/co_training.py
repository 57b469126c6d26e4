"""Co-training: target windows on which two views agree get a permanent pseudo-label."""

from lightning import Trainer
from torch import Tensor

from faultshift.callbacks.protocols import TwoViewClassifier
from faultshift.callbacks.pseudo_labels import PseudoLabels, gather_probabilities
from faultshift.core.labels import UNLABELLED


class CoTraining(PseudoLabels):
    """MMEC's pool of pseudo-labels, which grows after each epoch of adaptation."""

    def update_labels(self, trainer: Trainer, model: TwoViewClassifier) -> None:
        """Label the windows on which the views of ``model`` agree, and that have no label yet."""
        if not model.is_adaptation_epoch(trainer.current_epoch):
            return
        rank_probabilities = model.predict_view_probabilities(self.create_rank_loader(trainer))
        for task, probabilities in gather_probabilities(rank_probabilities).items():
            current = self.pool[task][self.indices]
            agreed = select_agreed_labels(probabilities, model.threshold)
            self.pool[task][self.indices] = current.where(current != UNLABELLED, agreed)


def select_agreed_labels(probabilities: Tensor, threshold: float) -> Tensor:
    """Return the class that both views predict if either exceeds ``threshold``, or ``UNLABELLED``.

    Args:
        probabilities: Shape ``(2, n, classes)``.
        threshold: A probability.
    """
    confidence, (first, second) = probabilities.max(dim=2)
    return first.where((first == second) & (confidence > threshold).any(dim=0), UNLABELLED)
