"""Reading config files, including the ``config.yaml`` of an earlier release's run."""

from pathlib import Path
from typing import Any

import yaml

from faultshift.core.errors import FaultshiftError

FORMAT_HEADER = "faultshift config format 2"

# A run of format 1 wrote only Lightning's own header.
_FORMAT_1_PREFIX = "# lightning.pytorch=="


def read_config_text(path: Path) -> str:
    """Return the UTF-8 config ``path`` as ASCII YAML, migrated to the current format."""
    try:
        text = path.read_text("utf-8-sig")
        config = yaml.safe_load(text)
    except (UnicodeDecodeError, yaml.YAMLError) as error:
        raise FaultshiftError(f"{path}: not a YAML file in UTF-8. {error}") from error
    if not isinstance(config, dict):
        raise FaultshiftError(f"{path}: not a config. It needs keys such as `model` and `data`.")
    if text.startswith(_FORMAT_1_PREFIX):
        config = _migrate_format_1(config)
    return yaml.safe_dump(config, sort_keys=False)


def _migrate_format_1(config: dict[str, Any]) -> dict[str, Any]:
    data_options = config.get("data", {}).get("init_args", {})
    if data_options.get("window_seconds") == 0:
        data_options["window_seconds"] = None
    if config.get("data", {}).get("class_path", "").endswith(".VibrationData"):
        data_options["measure_rpm"] = False
    model = config.get("model", {})
    if model.get("class_path", "").endswith((".BearingViews", ".ProcessEnsemble")):
        model.get("init_args", {}).pop("pretraining", None)
    return config
