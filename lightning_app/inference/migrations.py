"""Conversion of a model file's metadata from each earlier format to the next."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from faultshift.features.defect_evidence import DefectPrior
from faultshift.features.process import DYNAMICS_BLOCKS

type Stored = dict[str, Any]

# The prior that every format 1 model was trained with. `make weights` never replaces this copy.
_FORMAT_1_PRIOR_PATH = Path(__file__).with_name("format_1_prior.npz")
_FORMAT_1_NETWORKS = {
    "OneView": "single_head",
    "TwoViews": "two_view_cosine",
    "MultitaskCNN": "multitask_cnn",
    "Committee": "mlp_ensemble",
    "ViewPanel": "multi_view_lda",
}


def migrate_metadata(stored: Stored) -> Stored:
    """Return the metadata ``stored``, of any released format, in the current format."""
    while stored["format"] in _MIGRATIONS:
        stored = _MIGRATIONS[stored["format"]](stored)
    return stored


def _migrate_format_1(stored: Stored) -> Stored:
    network_name, settings = stored["network"]
    unchanged = ("method", "target", "classes", "trained_on", "window", "rate_hz", "features")
    return {
        **{key: stored[key] for key in (*unchanged, "channels", "scaling", "unit_power")},
        "format": 2,
        "modality": "process" if stored["channels"] else "vibration",
        "feature_version": 1,
        "fixed_rpm": stored["rpm"],
        "measures_rpm": False,
        "prior": DefectPrior.load(_FORMAT_1_PRIOR_PATH).weights if stored["physics"] else None,
        "network": {
            "name": _FORMAT_1_NETWORKS.get(network_name, network_name),
            "settings": settings,
            "backbone": None,
        },
        "postprocessors": _migrate_postprocessors(stored) if "commission" in stored else None,
    }


def _migrate_postprocessors(stored: Stored) -> Stored:
    old = stored["commission"]
    migrate = _migrate_process_detectors if stored["channels"] else _migrate_vibration_detectors
    return {
        "healthy_index": old["healthy"],
        "is_healthy_named": old["healthy_is_named"],
        "temperature": old["temperature"],
        "confidence_caps": old["ceilings"],
        "min_confidence": 0.0,
        "acceptance": None,
        "detector_state": {
            **migrate(stored),
            "defect_signatures": old["signatures"] if stored["physics"] else None,
        },
        "profile": {
            "baseline_windows": old["reference"],
            "rpms": old["speeds"],
            "bearing": old["bearing"],
            "disabled_quality_checks": old["excused"],
        },
    }


def _migrate_vibration_detectors(stored: Stored) -> Stored:
    # Below 512 samples, format 1 took some columns of the next block too. They are dropped.
    width = min(128, stored["window"] // 4) - 1 + 254
    return {
        "descriptors": {
            "features": {"name": "views"},
            "feature_version": 1,
            "fixed_rpm": 1800.0,
            "blocks": ["shape", "envelope"],
        },
        "detectors": {"knn": _migrate_knn(stored["commission"]["familiarity"], width)},
    }


def _migrate_process_detectors(stored: Stored) -> Stored:
    variable_count = len(stored["channels"])
    knn = _migrate_knn(stored["commission"]["familiarity"], 6 * variable_count)
    exemplars = np.vstack(knn["exemplars"]).astype(float)
    return {
        "descriptors": {
            "features": {"name": "dynamics"},
            "feature_version": 1,
            "fixed_rpm": None,
            "blocks": list(DYNAMICS_BLOCKS),
        },
        "detectors": {
            "knn": knn,
            "range": {
                "scaler": knn["scaler"],
                "minimum": exemplars.min(0),
                "maximum": exemplars.max(0),
            },
            "stuck_sensor": {
                "log_std_columns": 2 * variable_count + np.arange(variable_count),
                "is_nonconstant": stored["commission"]["restless"],
            },
        },
    }


def _migrate_knn(old: Stored, width: int) -> Stored:
    keys = {"location": "centre", "scale": "spread", "weight": "weight"}
    return {
        "scaler": {key: old["space"][old_key][:width] for key, old_key in keys.items()},
        "exemplars": [values[:, :width] for values in old["exemplars"]],
        "distance_thresholds": old["limits"],
    }


_MIGRATIONS: dict[int, Callable[[Stored], Stored]] = {1: _migrate_format_1}
