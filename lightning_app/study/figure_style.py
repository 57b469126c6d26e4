"""The line styles and legends that a study's figures share."""

from collections.abc import Iterator
from typing import Any

from matplotlib.figure import Figure

from faultshift.reporting.legend import add_figure_legend
from faultshift.reporting.plots import escape_mathtext
from faultshift.study.results import StudyResults

type NamedFigures = Iterator[tuple[str, str, Figure]]
"""Each figure's file name without a suffix, its title, and the figure."""

_COLOR_COUNT = 10


def get_method_style(results: StudyResults, method: str) -> dict[str, Any]:
    """Return the label, color and line style that ``method`` has in every figure of ``results``."""
    index = list(results.scores["method"].cat.categories).index(method)
    line_style = "-" if index < _COLOR_COUNT else "--"
    return {"label": escape_mathtext(method), "color": f"C{index}", "linestyle": line_style}


def add_method_legend(figure: Figure) -> None:
    """Add one legend to the right of ``figure``, with every label of its axes once."""
    add_figure_legend(figure, "right center")
