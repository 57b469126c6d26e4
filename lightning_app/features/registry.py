"""The package's feature extractors, by the names that configs and model files use."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from faultshift.core.custom_objects import CustomObjects, build_custom_object
from faultshift.core.errors import FaultshiftError
from faultshift.features.extractor import FeatureExtractor

_EXTRACTORS = {
    "bispectrum": "images:BispectrumImage",
    "stockwell": "images:StockwellImage",
    "time_frequency": "images:SpectrogramImage",
    "wavelet": "images:WaveletPacketImage",
    "raw": "images:WaveformImage",
    "waveform": "waveform:Waveform",
    "spectrum": "spectrum:LogSpectrum",
    "welch": "welch:LogWelchSpectrum",
    "views": "views:SpectralViews",
    "extended_views": "extended_views:ExtendedViews",
    "window": "process:CompressedWindow",
    "statistics": "process:WindowStatistics",
    "dynamics": "process:WindowDynamics",
}
"""Each module is imported on first use, since numba and PyWavelets are slow to import."""

type ExtractorSpec = dict[str, Any] | str | FeatureExtractor
"""``{name: NAME, OPTION: VALUE}``, ``{class_path: PATH, init_args: {...}}``, a name or import
path alone, or an instance."""


def find_extractor_class(name: str) -> type[FeatureExtractor] | None:
    """Return the package's extractor called ``name``, or None."""
    return resolve_name(f"faultshift.features.{_EXTRACTORS[name]}") if name in _EXTRACTORS else None


def restore_extractor(
    stored: Mapping[str, Any], custom_objects: CustomObjects = ()
) -> FeatureExtractor:
    """Rebuild a model file's extractor from its ``features`` and ``feature_version`` entries.

    Args:
        stored: The entries.
        custom_objects: Any extractor class from outside the package. None is ever imported.
    """
    options = dict(stored["features"])
    name = options.pop("name")
    candidates = [*custom_objects, find_extractor_class(name)]
    extractor = build_custom_object("feature extractor", name, options, candidates)
    if extractor.version != stored["feature_version"]:
        raise FaultshiftError(
            f"it needs version {stored['feature_version']} of the {name} features, not "
            f"{extractor.version}. Upgrade the package that defines them."
        )
    return extractor


def create_extractor(spec: ExtractorSpec) -> FeatureExtractor:
    """Build the extractor that a config's ``features`` option describes, and check its options.

    This imports any class that ``spec`` names, so ``spec`` must never come from a model file.
    """
    if isinstance(spec, FeatureExtractor):
        return spec
    from jsonargparse import ArgumentError, ArgumentParser  # slow to import

    options: dict[str, Any] = {"name": spec} if isinstance(spec, str) else dict(spec)
    name = str(options.pop("class_path", None) or options.pop("name", None))
    options |= options.pop("init_args", {})
    extractor_class = find_extractor_class(name) or _import_extractor_class(name)
    parser = ArgumentParser(exit_on_error=False)
    option_names = parser.add_class_arguments(extractor_class, fail_untyped=False)
    try:
        return extractor_class(**parser.parse_object(options).as_dict())
    except ArgumentError as error:
        expected = ", ".join(option_names) or "no options"
        raise FaultshiftError(f"The {name} features take {expected}. {error}") from error


def _import_extractor_class(path: str) -> type[FeatureExtractor]:
    expected = f"Choose from {', '.join(_EXTRACTORS)}, or give a FeatureExtractor's import path."
    try:
        extractor_class = resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise FaultshiftError(f"No features are named {path!r} ({error}). {expected}") from error
    if not (isinstance(extractor_class, type) and issubclass(extractor_class, FeatureExtractor)):
        raise FaultshiftError(f"{path} is not a subclass of FeatureExtractor. {expected}")
    return extractor_class
