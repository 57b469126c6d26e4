"""The JSON files of runs and studies."""

import json
from pathlib import Path
from typing import Any

from faultshift.core.atomic import write_text
from faultshift.core.errors import FaultshiftError


def write_json(path: Path, value: Any) -> None:
    """Write ``value`` to ``path`` atomically."""
    write_text(path, json.dumps(value, indent=2) + "\n")


def read_json(path: Path) -> Any:
    """Return the value in the file ``path``."""
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise FaultshiftError(f"{path}: damaged ({error}). Delete it to regenerate it.") from error
