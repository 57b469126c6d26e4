"""Checking that a stored model fits the run that loads it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from torch import Tensor

from faultshift.core.errors import FaultshiftError
from faultshift.datamodules.recordings import RecordingData
from faultshift.features.defect_evidence import DefectPrior
from faultshift.features.registry import find_extractor_class, restore_extractor
from faultshift.inference.metadata import ModelMetadata
from faultshift.inference.model_file import ModelFile
from faultshift.io.names import normalize_name

_REMEDY = "Use the settings in the config.yaml beside it, or fit a new model."


def check_checkpoint_compatibility(
    file: ModelFile, expected: ModelMetadata, ignored: Collection[str] = ()
) -> None:
    """Reject ``file`` if its settings differ from ``expected``, apart from the ``ignored`` keys."""
    stored_settings = _get_settings(file.metadata)
    for key, value in _get_settings(expected).items():
        if key not in ignored and (stored := stored_settings.get(key)) != value:
            difference = (
                f"another {key}" if key in ("scaling", "prior") else f"{key} {stored}, not {value}"
            )
            raise FaultshiftError(f"{file.path} was made with {difference}. {_REMEDY}")


def load_weights(file: ModelFile, load: Callable[[Mapping[str, Tensor]], object]) -> None:
    """Pass the state of ``file`` to ``load``, and report a mismatch of shapes or keys."""
    state_dict = file.read_state_dict()
    try:
        load(state_dict)
    except RuntimeError as error:
        detail = str(error).splitlines()[1].strip()[:200]
        raise FaultshiftError(
            f"{file.path} does not fit this network ({detail}) {_REMEDY}"
        ) from error


def use_stored_prior(file: ModelFile, data: object) -> None:
    """Make the data module ``data`` compute its features with the prior inside ``file``."""
    if isinstance(data, RecordingData) and (weights := file.metadata.pipeline.get("prior")):
        for domain in data.domains.values():
            domain.pipeline = replace(
                domain.pipeline, prior=domain.pipeline.prior and DefectPrior(weights)
            )


def _get_settings(metadata: ModelMetadata) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "method": metadata.method,
        "target": metadata.target,
        "classes": metadata.classes,
    }
    settings |= metadata.pipeline
    settings["channels"] = [*map(normalize_name, settings.get("channels") or ())]
    if weights := settings.get("prior"):
        settings["prior"] = DefectPrior(weights).content_hash
    # Format 1 stored only the options that a config named, so fill in the defaults.
    if "features" in settings and find_extractor_class(settings["features"]["name"]):
        settings["features"] = restore_extractor(settings).to_dict()
    return settings
