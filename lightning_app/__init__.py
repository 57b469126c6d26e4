"""Machine fault diagnosis that holds when operating conditions shift."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faultshift.dsp.bispectrum import bispectrum, bispectrum_images
    from faultshift.inference.loading import load
    from faultshift.inference.rule import diagnose
    from faultshift.io.reader import read_recording

__all__ = ["bispectrum", "bispectrum_images", "diagnose", "load", "read_recording"]

_MODULE_NAMES = {
    "bispectrum": "dsp.bispectrum",
    "bispectrum_images": "dsp.bispectrum",
    "diagnose": "inference.rule",
    "load": "inference.loading",
    "read_recording": "io.reader",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts at once."""
    if name not in _MODULE_NAMES:
        raise AttributeError(f"module 'faultshift' has no attribute {name!r}")
    return getattr(import_module(f"faultshift.{_MODULE_NAMES[name]}"), name)
