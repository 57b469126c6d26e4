"""The embedding size of an arbitrary backbone."""

from collections.abc import Sequence

import torch
from torch import nn

from faultshift.core.errors import FaultshiftError
from faultshift.models.evaluation_mode import use_evaluation_mode


def measure_output_size(backbone: nn.Module, shape: Sequence[int]) -> int:
    """Return the flattened size of the output of ``backbone`` for one input of ``shape``.

    The forward pass also initialises any lazy modules, and changes no batch-norm statistics.
    """
    try:
        with use_evaluation_mode(backbone):
            return backbone(torch.zeros(2, *shape)).flatten(1).shape[1]
    except (RuntimeError, ValueError, TypeError, AttributeError, IndexError) as error:
        raise FaultshiftError(
            f"The backbone {type(backbone).__name__} must map features of shape "
            f"(n, {', '.join(map(str, shape))}) to one tensor of shape (n, ...), but: {error}"
        ) from error
