"""Reading a study's YAML file. ``docs/studies.md`` is its reference."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from faultshift import conf
from faultshift.core.errors import FaultshiftError, add_error_context
from faultshift.core.validation import check_choice
from faultshift.study.spec import MethodSpec, Study, Transfer

_FIELDS_BY_YAML_KEY = {
    "set": "overrides",
    "own": "excluded_overrides",
    "like": "extends",
    "also_score": "extra_metrics",
}


def load_study(name: str) -> Study:
    """Return the study in the YAML file ``name``, which may be a shipped ``conf/studies/`` path."""
    path = conf.find_config(name)
    with translate_yaml_errors(path):
        study = OmegaConf.to_object(OmegaConf.merge(Study, _read_fields(path)))
    assert isinstance(study, Study)
    _check_references(study, path)
    return study


@contextmanager
def translate_yaml_errors(path: Path) -> Iterator[None]:
    """Turn a failure to read or validate the study file ``path`` into a ``FaultshiftError``."""
    try:
        yield
    except (OmegaConfBaseException, YAMLError, TypeError, RecursionError, UnicodeError) as error:
        cause = " ".join(str(error).split("\n    full_key")[0].split())
        raise FaultshiftError(f"{path}: not a study ({cause}). See docs/studies.md.") from error


def _check_references(study: Study, path: Path) -> None:
    for name, method in study.methods.items():
        if bool(method.config) == bool(method.best_of):
            raise FaultshiftError(f"{path}: the method {name} needs either `config` or `best_of`.")
    items: list[MethodSpec | Transfer] = [*study.methods.values(), *study.transfers]
    if not (study.protocols and study.transfers and study.methods):
        raise FaultshiftError(f"{path}: it needs at least one protocol, transfer and method.")
    with add_error_context(str(path)):
        for item in items:
            for name in item.protocols or ():
                check_choice("protocol", name, study.protocols)


def _read_fields(path: Path) -> dict[str, Any]:
    fields = _rename_keys(OmegaConf.to_container(OmegaConf.load(path)))
    if not isinstance(fields, dict):
        raise TypeError("it holds a list")
    if isinstance(methods := fields.get("methods"), dict):
        fields["methods"] = {name: _rename_keys(method) for name, method in methods.items()}
    if isinstance(transfers := fields.get("transfers"), list):
        fields["transfers"] = [_rename_keys(transfer) for transfer in transfers]
    if "extends" in fields:
        return _read_fields(conf.find_config(fields["extends"])) | fields
    return fields


def _rename_keys(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    return {_FIELDS_BY_YAML_KEY.get(key, key): value for key, value in node.items()}
