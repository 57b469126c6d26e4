"""A network from its settings and weights in a model file."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from faultshift.core.custom_objects import CustomObjects, build_custom_object
from faultshift.models import catalog
from faultshift.models.nets.network import Network


def build_network(
    stored: Mapping[str, Any], state_dict: Mapping[str, Tensor], custom_objects: CustomObjects
) -> Network:
    """Return the network in evaluation mode, in single precision and on the CPU.

    Args:
        stored: The result of ``Network.to_dict``.
        state_dict: That of the method which holds the network.
        custom_objects: Any network or backbone class from outside the package.
    """
    settings, backbone = dict(stored["settings"]), stored["backbone"]
    # On the meta device, false sizes in the settings allocate no memory.
    with torch.device("cpu" if backbone and custom_objects else "meta"), _SkipMetaInit():
        if backbone:
            settings["backbone"] = _build_module(
                "backbone", **backbone, custom_objects=custom_objects
            )
        network = _build_module("network", stored["name"], settings, custom_objects)
    assert isinstance(network, Network)
    weights = {
        key.removeprefix("net."): value
        for key, value in state_dict.items()
        if key.startswith("net.")
    }
    network.load_state_dict(weights, assign=True)
    return network.float().eval().requires_grad_(False)


class _SkipMetaInit(TorchFunctionMode):
    """Skips initializers on meta tensors, where they set no value but import SymPy in 0.3 s."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if getattr(func, "__module__", None) == "torch.nn.init" and kwargs["tensor"].is_meta:
            return kwargs["tensor"]
        if func in (Tensor.normal_, Tensor.uniform_, Tensor.div_) and args[0].is_meta:
            return args[0]
        return func(*args, **kwargs or {})


def _build_module(
    role: str, name: str, arguments: dict[str, Any] | None, custom_objects: CustomObjects
) -> nn.Module:
    module_class = catalog.find_module_class(name)
    return build_custom_object(role, name, arguments, [*custom_objects, module_class])
