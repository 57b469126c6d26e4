"""The recommended method for vibration."""

from faultshift.core.errors import FaultshiftError
from faultshift.datamodules.batch import Schema
from faultshift.datamodules.transfer import TransferData
from faultshift.models.closed_form import ClosedFormMethod
from faultshift.models.nets.prototype_ensemble import REQUIRED_BLOCKS, PrototypeEnsemble

_MAX_WINDOWS_PER_LABEL = 2000  # in each domain; the unlabelled windows count as one label


class BearingViews(ClosedFormMethod):
    """Fits a ``PrototypeEnsemble`` when training starts. It has no hyperparameters.

    Args:
        schema: The feature blocks and each task's classes, from the data module.
    """

    net: PrototypeEnsemble
    is_refitted_for_acceptance = True

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.save_hyperparameters(logger=False)
        if not set(REQUIRED_BLOCKS) <= set(schema.get("views", ())):
            raise FaultshiftError("BearingViews needs --data.features extended_views.")
        self.net = PrototypeEnsemble(schema).requires_grad_(False)

    def on_train_start(self) -> None:
        """Fit the network on the CPU in float32. Every DDP rank computes the same result."""
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        if not isinstance(data, TransferData):
            raise FaultshiftError(
                "BearingViews needs a TransferData module, such as VibrationData."
            )
        source, target = (
            subset.sample_each_class(_MAX_WINDOWS_PER_LABEL, _MAX_WINDOWS_PER_LABEL)
            for subset in (data.get_subset("source", "train"), data.get_adaptation_subset())
        )
        fitted = PrototypeEnsemble(self.schema)
        fitted.fit(source, target, data.label_set.healthy_index)
        self.net.float().load_state_dict(fitted.state_dict())
