"""The two hashes that decide whether a stored result belongs to a trial.

The *settings hash* covers what the study file says: a mismatch is an error. The *method version*
covers the config file and the method's revision: after a mismatch the trial runs again, and the
earlier result is tabulated separately.
"""

import json
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from faultshift import conf
from faultshift.core.errors import FaultshiftError
from faultshift.core.hashing import compute_hash
from faultshift.study.spec import Trial

METHOD_REVISIONS = {"BearingViews": 3, "ProcessEnsemble": 3}
"""By class name; the default is 1. Increment it when a code change alters a method's results."""

type ConfigReader = Callable[[str], dict[str, Any]]


def compute_settings_hash(trial: Trial) -> str:
    """Return a hash of the options that the study file gives to ``trial``."""
    return compute_hash(trial.overrides, trial.estimator, trial.extra_metrics)


def compute_method_version(trial: Trial) -> str:
    """Return a hash of the values in ``trial``'s config files, and of its method's revision.

    Comments, layout, key order and the module part of class paths do not affect it.
    """
    return _compute_version(trial, _read_config, METHOD_REVISIONS)


def migrate_fingerprint(fingerprint: str, trial: Trial) -> tuple[str, str]:
    """Return the settings hash and method version of a format 1 record of ``trial``.

    Its ``fingerprint`` is one hash of the settings and the config, so the config must be known: a
    shipped one as released with format 1, or else the file as it is now. If neither matches, the
    settings differ, and ``fingerprint`` stands for both hashes.
    """
    for read_config in (_read_format1_config, _read_config):
        config = read_config(trial.config)
        if fingerprint == compute_hash(
            config, trial.overrides, trial.estimator, trial.extra_metrics
        ):
            return compute_settings_hash(trial), _compute_version(trial, read_config, {})
    return fingerprint, fingerprint


def _compute_version(trial: Trial, read_config: ConfigReader, revisions: Mapping[str, int]) -> str:
    config = _strip_modules(read_config(trial.config))
    if trial.estimator:
        return compute_hash(config.get("data"))
    model = trial.overrides.get("model", config.get("model"))
    class_path = model.get("class_path") if isinstance(model, dict) else model
    revision = revisions.get(str(class_path).rpartition(".")[2], 1)
    first_stage = str(trial.overrides.get("init_from", config.get("init_from")))
    stage_config = _strip_modules(read_config(first_stage)) if first_stage.endswith(".yaml") else {}
    return compute_hash(config, stage_config, revision)


def _strip_modules(node: Any) -> Any:
    """Return the config ``node`` with each ``class_path`` reduced to the class name."""
    if isinstance(node, list):
        return [_strip_modules(item) for item in node]
    if not isinstance(node, dict):
        return node
    return {
        key: str(value).rpartition(".")[2] if key == "class_path" else _strip_modules(value)
        for key, value in node.items()
    }


def _read_config(name: str) -> dict[str, Any]:
    try:
        config = _parse_yaml(conf.find_config(name).read_text("utf-8"))
    except (OmegaConfBaseException, YAMLError, UnicodeError) as error:
        raise FaultshiftError(f"{name}: not a config ({' '.join(str(error).split())}).") from error
    if not isinstance(config, dict):
        raise FaultshiftError(f"{name}: not a config (it holds a list).")
    return config


@lru_cache
def _parse_yaml(text: str) -> Any:
    return OmegaConf.to_container(OmegaConf.create(text))


def _read_format1_config(name: str) -> dict[str, Any]:
    return _load_format1_configs().get(PurePath(name).name) or _read_config(name)


@cache
def _load_format1_configs() -> dict[str, dict[str, Any]]:
    return json.loads(files("faultshift.study").joinpath("format1_configs.json").read_bytes())
