"""A stored network as a LightningModule, for evaluation."""

from faultshift.models.method import Method
from faultshift.models.nets.network import Network


class StoredMethod(Method):
    """Evaluates ``net``, whichever method and release trained it."""

    required_callbacks = ()

    def __init__(self, net: Network) -> None:
        super().__init__(net.settings["schema"])
        self.net = net
