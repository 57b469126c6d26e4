"""This package's model classes. A model file can import no other."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import walk_packages
from types import ModuleType

from torch import nn

from faultshift import models
from faultshift.models import backbones, nets


def iterate_classes[T](base: type[T], *packages: ModuleType) -> Iterator[type[T]]:
    """Yield the subclasses of ``base`` that are defined in ``packages``, by default all models.

    They are found by importing each module, so a new file needs no entry anywhere.
    """
    for package in packages or (models,):
        for module in walk_packages(package.__path__, f"{package.__name__}."):
            for value in vars(import_module(module.name)).values():
                is_subclass = isinstance(value, type) and issubclass(value, base)
                if is_subclass and value.__module__ == module.name:
                    yield value


def find_module_class(name: str) -> type[nn.Module] | None:
    """Return the network or backbone whose stored name is ``name``, or None."""
    # The plain modules come first, so that finding one does not wait for Lightning's import.
    for module_class in iterate_classes(nn.Module, nets, backbones, models):
        if getattr(module_class, "name", module_class.__name__) == name:
            return module_class
    return None
