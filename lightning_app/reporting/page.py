"""Self-contained HTML pages, with embedded images and no script."""

from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from faultshift.core.atomic import write_text
from faultshift.core.recording import format_time

_GENERATOR_TAG = b'<meta name="generator" content="faultshift'


def check_page_path(path: Path) -> None:
    """Reject a ``path`` that holds any file but one of our reports."""
    if path.exists():
        with path.open("rb") as file:
            if _GENERATOR_TAG not in file.read(400):
                raise FileExistsError(f"{path} exists, and is no report. Give another name.")


def write_page(path: Path, template: str, **values: Any) -> None:
    """Render the file ``template`` with ``values``, and write the page atomically to ``path``."""
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.globals["format_time"] = format_time
    page = environment.get_template(template).render(
        created=datetime.now().astimezone(), version=version("faultshift"), **values
    )
    write_text(path, page.encode(errors="replace").decode())
