"""Training without adaptation."""

from faultshift.models.adaptation import Adaptation


class SourceOnly(Adaptation):
    """The other baselines' network, scaling and steps. No target window passes through it."""

    def is_adaptation_epoch(self, epoch: int) -> bool:
        """Return False for every ``epoch``."""
        return False
